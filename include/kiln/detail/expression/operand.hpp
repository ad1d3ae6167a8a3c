// The arrays of an operation with their types and ranks erased, and what the host decides about them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kiln/kernel/arguments.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln {

/// The layers below arrays/ read arrays that they are given, and never make one.
template <class T, int Rank>
class Array;

namespace detail {

inline constexpr int max_operands = 40;

/// It refers to an array, which must outlive it.
struct Operand {
  Operand() = default;
  /// An operand with no memory, which stands for its own offsets.
  Operand(std::span<const Index> extents, std::span<const Index> steps) : shape(extents), strides(steps) {}
  template <class T, int Rank>
  Operand(const Array<T, Rank>& array)
      : buffer(&array.buffer()),
        data(const_cast<void*>(array.elements().data)),
        element_bytes(sizeof(T)),
        shape(array.shape()),
        strides(array.strides()) {}

  Elements elements() const { return {data, element_bytes, shape, strides}; }

  const Buffer* buffer = nullptr;
  void* data = nullptr;
  std::size_t element_bytes = 0;
  std::span<const Index> shape, strides;
};

#pragma GCC visibility push(default)

/// Notes the device of each operand, and that its elements are read.
void use_operands(Submission& submission, std::span<const Operand> operands);
/// The same for an operand that is written. Throws if several of its indices name one element.
void use_destination(Submission& submission, const Operand& target);

/// Throws for an expression whose arrays have been written since it was made.
[[noreturn]] void refuse_stale_expression(const char* operation);

/// Stretches `shape` to take in `other`, whose axes are its last. Throws if they do not broadcast.
void broadcast_shapes(const char* operation, std::span<Index> shape, int rank_so_far,
                      std::span<const Index> other);

/// The bytes that a dense array takes. Throws if an extent is negative or the size overflows.
std::size_t count_bytes(const char* operation, std::span<const Index> shape, std::size_t element_bytes);

/// Throws unless `axis` is from 0 to `rank` - 1.
void check_axis(const char* operation, Index axis, int rank);

/// Throws unless the destination has the shape of the result.
void check_shape(const char* operation, std::span<const Index> destination, std::span<const Index> result);

/// Throws if several indices of `target` name one element, as in a broadcast view.
void check_writable(const char* operation, const Operand& target);

/// Whether the addresses that `target` spans meet those of any source.
bool overlaps(const Operand& target, std::span<const Operand> sources);

/// Has the driver set every element of an array that has no gaps.
void fill_contiguous(const Queue& queue, const Operand& target, const void* element);

/// Dense memory that stands in for an array during one operation.
class StandIn {
 public:
  StandIn() = default;
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() = default;

  /// Uninitialised room for elements like those of `operand`. The result refers to this and to `shape`.
  Operand allocate(Device device, const Operand& operand, std::span<const Index> shape);
  explicit operator bool() const { return static_cast<bool>(buffer_); }

 private:
  Buffer buffer_;
  Index strides_[max_rank] = {};
};

/// What an operation's kernels need of the memory that they write.
enum class Writing : std::uint8_t {
  /// Each element is written after the same element of each source is read.
  elementwise,
  /// Any strides, but no memory of a source.
  strided,
  /// Row-major with no gaps, and no memory of a source.
  dense,
};

/// Where kernels write a result: in its array if they can, and otherwise in a stand-in.
class Output {
 public:
  /// Notes the devices of all operands. Throws if several indices of `target` name one element.
  Output(Submission& submission, const Operand& target, std::span<const Operand> sources, Writing writing,
         KernelDescriptor& repacking);

  const Operand& operand() const { return written_; }
  /// For kernels that read the old elements too.
  void preload() const;
  /// Call it after queueing the kernels.
  void commit() const;

 private:
  const Submission& submission_;
  KernelDescriptor& repacking_;
  StandIn stand_in_;
  Operand target_, written_;
};

/// Finds the one stride at which each source holds its elements in the row-major order of `shape`. A source
/// that has none is replaced by a dense copy.
void flatten_operands(const Submission& submission, std::span<const Index> shape, std::span<Operand> sources,
                      std::span<StandIn> copies, std::span<Index> strides, KernelDescriptor& repacking);

#pragma GCC visibility pop

}  // namespace detail
}  // namespace kiln
