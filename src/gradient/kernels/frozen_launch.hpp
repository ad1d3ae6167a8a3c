// A launch as its derivatives must see it: its arguments with the host's data, its range and its operands.
#pragma once

#include <array>
#include <string>

#include "gradient/kernels/recorded_kernel.hpp"
#include "kiln/kernel/range.hpp"
#include "runtime/launch/block.hpp"

namespace kiln::gradient {

/// The layout of some elements, in bytes.
struct Lattice {
  std::uintptr_t first = 0;
  Index element_bytes = 0;
  int rank = 0;
  std::array<Index, max_rank> extents{}, strides{};

  /// Requires strides that are multiples of the element's size.
  runtime::Area area() const;
  /// May say no although the answer is yes.
  bool has_distinct_elements() const;
};

/// One of `detail::Derivatives::operands`, at this launch.
struct FrozenOperand {
  std::uintptr_t pointer = 0;
  std::optional<Lattice> view;
  /// All of its allocation; empty if it is in none.
  runtime::Area allocation{nullptr, 0};
  /// Its place among `FrozenLaunch::operands`, if the kernel follows it.
  std::optional<std::size_t> listed;
  bool overlaps_another = false;

  runtime::Area area() const { return view ? view->area() : allocation; }
};

class FrozenLaunch {
 public:
  FrozenLaunch(const Queue& queue, detail::KernelDescriptor& kernel, const void* closure,
               const detail::Geometry& geometry, const char* label);

  std::span<const detail::OperandFacts> facts() const {
    return {derivatives.operands, derivatives.operand_count};
  }
  detail::KernelDescriptor* kernel(detail::Derived which) const {
    return derivatives.kernels[static_cast<std::size_t>(which)];
  }
  bool is_on_cpu() const;
  /// From the compiler's numbers of the operands to those of the list.
  detail::Sources listed(detail::Sources sources) const;

  const detail::Derivatives& derivatives;
  Queue queue;
  detail::Geometry geometry;
  std::string label;
  std::vector<std::byte> block;
  /// Empty unless the kernel is a loop over it.
  std::vector<detail::RangeAxis> range;
  std::vector<FrozenOperand> slots;
  std::vector<KernelOperand> operands;
  /// The operands from this one on are parts of arrays that have been copied into the block.
  std::size_t first_copied = 0;
  /// Whether something that the kernel writes may overlap another operand.
  bool is_aliased = false;

 private:
  void read_range(const void* closure);
  void freeze_block(const void* closure);
  void copy_tables(const detail::HostData& data);
  void copy_assumed_pieces(const detail::HostData& data);
  bool is_followed(const detail::OperandFacts& facts, const FrozenOperand& slot) const;
  void find_operands();
  void describe_operands();

  runtime::Block::Attachment tables_;
  std::vector<detail::Buffer> checked_tables_;
  std::vector<runtime::Area> copied_;
};

}  // namespace kiln::gradient
