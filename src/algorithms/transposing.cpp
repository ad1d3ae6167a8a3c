// The CPU's copy between arrays that are dense along different axes. It is here once for each size of
// element, so that programs need not compile it.
#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "algorithms/sharing.hpp"
#include "algorithms/space.hpp"
#include "kiln/detail/algorithms/copy/copying.hpp"
#include "kiln/detail/algorithms/launching.hpp"

namespace kiln::detail {
namespace {

/// Every processor shuffles vectors of this size.
constexpr Index square_bytes = 16;
constexpr Index line_bytes = 64;
/// The most rows and columns in a tile. Its lines and their pages stay in the caches.
constexpr Index tile_side = 256;

/// The source's rows are the destination's columns.
template <class Unit>
struct Transposer {
  // NOLINTNEXTLINE(modernize-use-using): g++ would drop the size
  typedef Unit Vector [[gnu::vector_size(square_bytes)]];
  static constexpr Index side = square_bytes / sizeof(Unit);
  static constexpr Index line = line_bytes / sizeof(Unit);

  const std::byte* from;
  std::byte* to;
  Index rows, columns;
  /// In bytes, from one row to the next.
  Index from_pitch, to_pitch;
  /// Of each tile: its offsets in the source and the destination, and its first column and row.
  Nest<4> origins{};
  /// Tiles for each task.
  Index share = 0;

  void operator()(Index task) const {
    for (Index tile = task * share; tile < std::min((task + 1) * share, origins.levels.size); ++tile) {
      const Offsets<4> origin = origins.locate(tile);
      turn_tile(from + origin.of[0] * Index{sizeof(Unit)}, to + origin.of[1] * Index{sizeof(Unit)},
                std::min(tile_side, rows - origin.of[3]), std::min(tile_side, columns - origin.of[2]));
    }
  }

 private:
  /// Rows that are a power of two apart evict each other, so each line is used up at once.
  void turn_tile(const std::byte* source, std::byte* target, Index height, Index width) const {
    const Index in = from_pitch, out = to_pitch;
    constexpr Index unit = sizeof(Unit);
    if (height < side || width < side) {
      for (Index row = 0; row < height; ++row) {
        for (Index column = 0; column < width; ++column)
          std::memcpy(target + column * out + row * unit, source + row * in + column * unit, unit);
      }
      return;
    }
    // The last squares along each side overlap those before them.
    for (Index left = 0; left < width; left += line) {
      for (Index top = 0; top < height; top += side) {
        const Index row = std::min(top, height - side);
        const auto turn = [&](Index column) {
          turn_square(source + row * in + column * unit, in, target + column * out + row * unit, out,
                      std::make_integer_sequence<int, side>{});
        };
        if (left + line <= width) {
          unroll<line / side>([&](Index k) { turn(left + k * side); });
        } else {
          for (Index column = left; column < width; column += side) turn(std::min(column, width - side));
        }
      }
    }
  }

  /// Interleaving the upper half of the rows with the lower, once for each bit of an index, transposes them.
  template <int... k>
  static void turn_square(const std::byte* source, Index in, std::byte* target, Index out,
                          std::integer_sequence<int, k...> lanes) {
    Vector held[side];
    (std::memcpy(&held[k], source + k * in, square_bytes), ...);
    unroll<std::countr_zero(sizeof...(k))>([&](Index /*round*/) {
      const Vector mixed[] = {interleave<k % 2>(held[k / 2], held[k / 2 + side / 2], lanes)...};
      ((held[k] = mixed[k]), ...);
    });
    (std::memcpy(target + k * out, &held[k], square_bytes), ...);
  }

  template <int half, int... k>
  static Vector interleave(Vector a, Vector b, std::integer_sequence<int, k...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (half * side / 2 + k / 2 + k % 2 * side)...);
  }
};

template <class Unit>
bool transpose_as(const Submission& submission, const Operand& to, const Operand& from, Space& space,
                  int crossing) {
  constexpr Index unit = sizeof(Unit);
  Transposer<Unit> transposer{.from = static_cast<const std::byte*>(from.data),
                              .to = static_cast<std::byte*>(to.data),
                              .rows = space.extent(0),
                              .columns = space.extent(crossing),
                              .from_pitch = space.stride(0, 0) * unit,
                              .to_pitch = space.stride(crossing, 1) * unit};
  if (std::min(transposer.rows, transposer.columns) < transposer.side) return false;
  const Index shares = count_shares(submission.queue(), space.size());
  space.add_coordinate(crossing);
  space.add_coordinate(0);
  space.split(crossing, 1, tile_side);
  space.split(0, 1, tile_side);
  space.fill(transposer.origins.to_fill());
  transposer.share = divide_up(space.size(), shares);
  run_tasks(submission, divide_up(space.size(), transposer.share), transposer);
  return true;
}

}  // namespace

bool transpose_on_cpu(const Submission& submission, const Operand& to, const Operand& from) {
  const Operand operands[] = {from, to};
  Space space(operands, to.shape);
  space.arrange(1, 2);
  const int crossing = space.densest_level(0);
  if (crossing == 0 || space.stride(crossing, 0) != 1 || space.stride(0, 1) != 1) return false;
  switch (to.element_bytes) {
    case 1:
      return transpose_as<std::uint8_t>(submission, to, from, space, crossing);
    case 2:
      return transpose_as<std::uint16_t>(submission, to, from, space, crossing);
    case 4:
      return transpose_as<std::uint32_t>(submission, to, from, space, crossing);
    case 8:
      return transpose_as<std::uint64_t>(submission, to, from, space, crossing);
    default:
      return false;
  }
}

}  // namespace kiln::detail
