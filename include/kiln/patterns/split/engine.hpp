// The part of split arrays that knows neither their rank nor their element type.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "kiln/arrays/array.hpp"
#include "kiln/kernel/range.hpp"
#include "kiln/patterns/split/network.hpp"

#pragma GCC visibility push(default)

namespace kiln::detail {

class GhostFlight;
struct SplitState;
struct SplitStorage;

/// Global indices from `begin` up to but excluding `end`.
struct CellBox {
  Shape<max_rank> begin, end;
};

/// `SplitOptions`, with the shape.
struct SplitRequest {
  std::span<const Index> shape, ghosts, parts;
  std::span<const bool> periodic;
  std::span<const double> weights;
  bool corners;
};

/// As much of a type as processes can compare, whichever compilers built them.
struct ElementType {
  enum class Kind : std::uint8_t { other, boolean, signed_integer, unsigned_integer, floating };

  std::size_t bytes;
  Kind kind;
  int digits;
};

template <class T>
constexpr ElementType element_type_of() {
  using Limits = std::numeric_limits<T>;
  using enum ElementType::Kind;
  const auto integer = std::is_same_v<T, bool> ? boolean
                       : Limits::is_signed     ? signed_integer
                                               : unsigned_integer;
  return {sizeof(T),
          !Limits::is_specialized ? other
          : Limits::is_integer    ? integer
                                  : floating,
          Limits::digits};
}

/// A part that this process holds.
struct HeldPart {
  Device device;
  CellBox cells;
  /// With its ghost cells.
  CellBox stored;
};

/// With a network, `devices` holds only that of this process.
std::shared_ptr<SplitState> make_split(const SplitRequest& request, std::span<const Device> devices,
                                       std::unique_ptr<Network> network);
std::span<const Index> shape_of(const SplitState& split);
std::span<const Index> parts_along_axes(const SplitState& split);
int held_count(const SplitState& split);
/// Throws if there is no such part.
const HeldPart& held_part(const SplitState& split, int part);
/// Does nothing without a network.
void combine_across_processes(SplitState& split, const ElementType& result, void* value,
                              const Combiner& combiner);

/// Which of a part's cells a launch covers: the interior reads no ghost cell that another process sends.
enum class Zone : std::uint8_t { whole, interior, rim };

/// One launch of a loop.
struct SplitLaunch {
  int part;
  std::array<RangeAxis, max_rank> axes;
};

/// The launches that cover a zone of a range, with those that block the host last. Throws if the range goes
/// beyond the cells and the ghost cells of fixed edges.
std::vector<SplitLaunch> plan_split_loop(const char* operation, const SplitState& split,
                                         std::span<const RangeAxis> range, Zone zone);

/// While it lives, the split arrays that this thread passes to a launch stand for one of their parts.
class PartScope {
 public:
  PartScope(const SplitState& split, int part) noexcept;
  PartScope(const PartScope&) = delete;
  PartScope& operator=(const PartScope&) = delete;
  ~PartScope();

  /// Throws outside a scope, and in one of another split.
  static int part_of(const char* operation, const SplitState& split);

 private:
  const SplitState* split_;
  int part_;
  const PartScope* outer_;
};

/// Queues copies between the cells at `offsets` and consecutive elements of `packed`.
using Packer = void (*)(const Array<Index>& offsets, void* cells, void* packed, bool unpack);

/// Queues the same copies for derivatives, whose first element has the offset `first`. With `Packing::add`,
/// several offsets may be equal.
enum class Packing : std::uint8_t { pack, unpack, add };
using DerivativePacker = void (*)(const Array<Index>& offsets, Index first, void* cells, void* packed,
                                  Packing packing);

/// Zeros for each held part.
std::shared_ptr<SplitStorage> make_split_storage(const std::shared_ptr<SplitState>& split,
                                                 const ElementType& element);
const Buffer& buffer_of(const SplitStorage& storage, int part);

/// `all` has room for every cell on the process `root`.
void gather_cells(const SplitStorage& storage, void* all, int root);
void scatter_cells(const SplitStorage& storage, const void* all, std::size_t count, int root);
/// Another storage with the same cells.
std::shared_ptr<SplitStorage> share_cells(const SplitStorage& storage);
/// Gives one part new cells, which are zeros.
void renew_cells(SplitStorage& storage, int part);
/// Waits, and replaces the dense numbers of `array` by their sums over all processes, which are added in one
/// order everywhere. Does nothing without a network.
void add_across_processes(const char* operation, SplitState& split, const ElementType& number,
                          const Operand& array);
bool is_process(const SplitState& split, int process);

/// Ghost cells on their way. Work that is queued between `start` and `finish` overlaps with the messages.
class GhostExchange {
 public:
  GhostExchange();
  GhostExchange(const GhostExchange&) = delete;
  GhostExchange& operator=(const GhostExchange&) = delete;
  /// Never waits for another process, which may be why an exception is passing.
  ~GhostExchange();

  void start(const std::shared_ptr<SplitStorage>& storage, Packer packer);
  /// Whether `finish` has anything left to do.
  bool in_flight() const;
  void finish();

 private:
  std::vector<GhostFlight> flights_;
};

}  // namespace kiln::detail

#pragma GCC visibility pop
