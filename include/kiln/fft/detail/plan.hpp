// What the host decides for the GPU body of a transform.
//
// Along one axis, every transform reads each line into complex numbers, takes their forward transform, and
// finishes those into its result. A group does all of that for a tile of lines in local memory. Longer lines
// take several such passes. The kernel knows no length: tables tell each item what to do.
#pragma once

#include <cstdint>

#include "kiln/detail/expression/formula.hpp"
#include "kiln/fft/detail/butterflies.hpp"

namespace kiln::detail::fourier {

/// How element `j` of the complex line comes from the input `x`.
enum class Reading : std::uint32_t {
  /// `x[j]`
  single,
  /// `x[j] * chirp[j]`
  chirp,
  /// `x[2 * j] + i * x[2 * j + 1]`
  packed,
  /// The `fold` of `x[j]` and `x[length - j]`.
  folded,
  /// By a `Tap` of its own.
  taps,
};

/// How the result comes from the transformed line: each is the reverse of that way of reading. The `chirp`
/// multiplies conjugates.
using Finishing = Reading;

/// The value `of_first * x[first] + of_second * conj(x[second])`.
template <class T>
struct Tap {
  Phasor<T> of_first, of_second;
  std::uint32_t first, second;

  template <class V>
  [[gnu::always_inline]] Phasor<V> operator()(const Phasor<V>& a, const Phasor<V>& b) const {
    return a * of_first + conjugate(b) * of_second;
  }
};

/// A position past the end of any line, which reads as zero.
inline constexpr std::uint32_t nowhere = UINT32_MAX;

/// The powers of a root of unity, as products of two short tables.
template <class T>
struct Roots {
  const Phasor<T>*low = nullptr, *high = nullptr;
  std::uint32_t low_bits = 0;

  Phasor<T> operator[](std::uint32_t power) const {
    const Phasor<T> root = low[power & ((1U << low_bits) - 1)];
    return power >> low_bits == 0 ? root : root * high[power >> low_bits];
  }
};

inline constexpr int max_stages = 12;

/// A root's powers 1 and 2, 3 and 4, or 8 and 12. Each of its others is one product of those.
template <class T>
struct alignas(16) Powers {
  Phasor<T> first, second;
};

/// One item's share of a stage. The tasks of a pass come in rounds, each with one for every item of a group.
class alignas(8) Task {
 public:
  /// Each is below 2^16. They are kept in two words, which take two registers.
  constexpr Task(Index slot, Index line, Index index, Index powers)
      : place_(static_cast<std::uint32_t>(slot | line << 16)),
        numbers_(static_cast<std::uint32_t>(index | powers << 16)) {}

  /// Where its first element is in the tile, and in which of the tile's lines.
  std::uint32_t slot() const { return place_ & UINT16_MAX; }
  std::uint32_t line() const { return place_ >> 16; }
  /// That element's index in the line, in a stage that needs it, and the number of the task's `Powers`.
  std::uint32_t index() const { return numbers_ & UINT16_MAX; }
  std::uint32_t powers() const { return numbers_ >> 16; }

 private:
  std::uint32_t place_, numbers_;
};

/// The line of a task that only fills up its round.
inline constexpr std::uint16_t no_line = UINT16_MAX;

/// A `fold` within a tile: its root, and the slots of its two elements in their line.
template <class T>
struct alignas(16) Fold {
  Phasor<T> root;
  std::uint32_t low, high;
};

/// One butterfly for each task, in place. Its steps come in the order of these flags.
struct Stage {
  static constexpr std::uint32_t loads = 1, twiddles = 2, turns = 4, filters = 8, stores = 16;

  std::uint32_t rounds = 0, flags = 0;
  /// With 0 it only moves elements: one from each of up to `max_radix` lines, 2^`line_shift` apart.
  std::uint32_t radix = 0, line_shift = 0;
  /// From one element of a task to the next.
  std::uint32_t slot_step = 0, index_step = 0;
  /// Its three tables of `Powers`, and the distance between them.
  std::uint32_t first_powers = 0, powers_pitch = 0;
};

/// A loop over the pieces of each line, which the line's tasks share.
struct Pieces {
  std::uint32_t rounds = 0, count = 0, step = 0;
};

/// Fills the tile, where the first stage cannot load for itself. A piece reads two inputs.
template <class T>
struct Gathering {
  Pieces pieces;
  Reading reading = Reading::single;
  /// For element `j` they are `first_scale * j` and `second_start + second_scale * j`, modulo 2^32.
  std::uint32_t first_scale = 1, second_start = 0, second_scale = 1;
  /// Piece `k` makes element `k` of the tile's line, and `other_start + second_scale * k` if the line has it.
  std::uint32_t other_start = 0, tile_length = 0;
  /// How many inputs a line has, and how many elements have a tap or a chirp. One more entry gives zero.
  std::uint32_t inputs = 0, length = 0;
  /// Whether some that are read lie past those, and whether a whole array is only to be folded.
  bool pads = false, folds_array = false;
  /// Whether the imaginary parts of the inputs of element 0 are ignored.
  bool has_real_ends = false;
  /// A line in the tile has gaps of `gap` slots, at a distance whose reciprocal is `per_gap / 2^32`.
  std::uint32_t gap = 0, per_gap = 0;
  const Tap<T>* taps = nullptr;
  const Phasor<T>* chirp = nullptr;
  Roots<T> roots;
};

/// Writes the result.
template <class T>
struct Finisher {
  T* out = nullptr;
  /// Between neighbours along a line, in elements of the result.
  Index stride = 0;
  /// For `scaled`.
  Phasor<T> scale = {1, 1};
  Finishing finishing = Finishing::single;
  std::uint32_t length = 0;
  bool is_complex = true;
  const Tap<T>* taps = nullptr;
  const Phasor<T>* chirp = nullptr;
  Roots<T> roots;
};

/// A `LineNest` for the host to fill in.
struct LineNestToFill {
  std::uint32_t &count, &inner_levels;
  Index *origin, *outer_strides, *inner_strides;
  Divisor* extents;
};

/// Turns the number of a line into an offset for each operand. Unlike a `Nest` it counts in 32 bits, since
/// every task does this.
template <int operands>
struct LineNest {
  std::uint32_t count, inner_levels;
  Offsets<operands> origin, outer_strides;
  Divisor extents[max_levels];
  Offsets<operands> inner_strides[max_levels];

  LineNestToFill to_fill() {
    return {count, inner_levels, origin.of, outer_strides.of, inner_strides[0].of, extents};
  }
};

/// The operands of a pass. Where a pass takes one digit of a long line's indices, the position is
/// what the other digits add up to.
inline constexpr int result_operand = 0, position_operand = 1, first_source_operand = 2;

template <class T>
struct Pass {
  std::uint32_t tile_lines = 1, stage_count = 0;
  /// Group `g` takes tile `first_tile + g * tile_step`, modulo 2^32.
  std::uint32_t first_tile = 0, tile_step = 1;
  const Task* tasks = nullptr;
  const Powers<T>* powers = nullptr;
  /// From one element of a task to the next, in the stages that load and store, and from one index to the
  /// next.
  Index load_step = 0, store_step = 0, load_stride = 0;
  /// -1 conjugates the input.
  T sign = 1;
  bool is_scaled = false;
  /// What the position gains with each index along a line of the tile.
  std::uint32_t position_step = 1;
  /// Output `k` of a stage that turns is multiplied by `turns[k * position * turn_scale]`.
  std::uint32_t turn_scale = 1;
  Roots<T> turns;
  /// Each output of a stage that filters becomes the conjugate of its product with this.
  const Phasor<T>* filter = nullptr;
  /// Where the last stage does not store: the pieces of the result, and the slot of each transformed element.
  Pieces finishing;
  const std::uint16_t* slots = nullptr;
  /// One for each piece, if the gathering or the finishing folds.
  const Fold<T>* folds = nullptr;
  Finisher<T> finisher;
  Gathering<T> gathering;
  Stage stages[max_stages];
};

/// Real or complex numbers of the transform's precision.
template <class T>
struct ArraySource {
  static constexpr int operands = 1, depth = 8;
  static constexpr bool is_array = true;

  const T* data;
  bool is_complex;

  const Phasor<T>* phasors() const { return static_cast<const Phasor<T>*>(static_cast<const void*>(data)); }

  template <int count>
  void read(Phasor<T>* to, const Offsets<1>& line, const Offsets<1>& step, const std::uint32_t* at) const {
    const Index bytes = is_complex ? sizeof(Phasor<T>) : sizeof(T), step_bytes = step.of[0] * bytes;
    const char* const first = reinterpret_cast<const char*>(data) + line.of[0] * bytes;
    if (is_complex) {
      unroll<count>([&](int k) { to[k] = *reinterpret_cast<const Phasor<T>*>(first + at[k] * step_bytes); });
    } else {
      unroll<count>([&](int k) { to[k] = {*reinterpret_cast<const T*>(first + at[k] * step_bytes), 0}; });
    }
  }
};

template <class T, class Formula>
struct FormulaSource {
  static constexpr int operands = Formula::operands;
  /// How many elements an item loads at once, as far as its registers allow.
  static constexpr int depth = Formula::bytes <= 3 * sizeof(T) ? 8 : Formula::bytes <= 8 * sizeof(T) ? 4 : 2;
  static constexpr bool is_array = false;

  Reader<Formula> reader;

  template <int count>
  void read(Phasor<T>* to, const Offsets<operands>& line, const Offsets<operands>& step,
            const std::uint32_t* at) const {
    Slots<typename Formula::Fetched, count> fetched;
    unroll<count>([&](int k) { reader.fetch(fetched.values[k], line.advanced(at[k], step)); });
    unroll<count>([&](int k) {
      const auto value = reader.compute(fetched.values[k]);
      if constexpr (requires { value.imag(); }) {
        to[k] = {value.real(), value.imag()};
      } else {
        to[k] = {static_cast<T>(value), 0};
      }
    });
  }
};

template <class T, class Source>
struct TileArguments {
  Pass<T> pass;
  Source source;
  /// Between neighbours along a line, for each operand of the source.
  Offsets<Source::operands> steps{};
  LineNest<first_source_operand + Source::operands> lines{};
};

/// For lines that are too long for a tile. Each item takes one piece, whose number is the position.
template <class T>
struct FinishingArguments {
  Finisher<T> finisher;
  const Phasor<T>* in;
  Index stride;
  Nest<first_source_operand + 1> pieces{};
};

}  // namespace kiln::detail::fourier
