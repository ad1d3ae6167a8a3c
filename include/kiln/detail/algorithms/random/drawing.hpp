// The distributions of random arrays, and the CPU and the GPU body that draw them.
//
// Elements come in blocks. Each of a block's lanes turns its counter into four words, and those into one to
// four elements that lie a row of lanes apart, so that stores coalesce and loops vectorize. An element
// depends only on the seed, on how many arrays were drawn before, and on its row-major index.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <limits>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/detail/expression/promotion.hpp"
#include "kiln/kernel/random.hpp"

namespace kiln::detail {

using RandomWords = std::array<std::uint32_t, 4>;

inline std::uint64_t wide_word(const RandomWords& words, Index k) {
  return words[2 * k] | std::uint64_t{words[2 * k + 1]} << 32;
}

template <class T, Index count, class F>
std::array<T, count> draw_each(const F& f) {
  std::array<T, count> values;
  unroll<count>([&](Index k) { values[k] = static_cast<T>(f(k)); });
  return values;
}

/// Floats from 0 up to but excluding 1, and integers with every bit random.
template <class T>
struct Uniform {
  static constexpr Index draws = sizeof(T) > 4 ? 2 : 4;

  std::array<T, draws> operator()(const RandomWords& words) const {
    return draw_each<T, draws>([&](Index k) {
      if constexpr (std::same_as<T, bool>) {
        return words[k] >> 31;
      } else if constexpr (std::same_as<T, double>) {
        return unit_interval(wide_word(words, k));
      } else if constexpr (Floating<T>) {
        // Only as many bits as the type holds, so that nothing rounds up to 1.
        return unit_interval(words[k] & ~(UINT32_MAX >> std::numeric_limits<T>::digits));
      } else if constexpr (sizeof(T) > 4) {
        return wide_word(words, k);
      } else {
        return words[k];
      }
    });
  }
};

/// Each draw scales at least 32 more bits than the type has, which keeps the bias below 2^-32.
template <class T>
struct UniformBetween {
  static constexpr Index draws = sizeof(T) > 4 ? 1 : 2;

  std::uint64_t lowest, choices;

  std::array<T, draws> operator()(const RandomWords& words) const {
    return draw_each<T, draws>([&](Index k) {
      const std::uint64_t bits = wide_word(words, k);
      std::uint64_t choice = multiply_high(bits, choices);
      if constexpr (draws == 1)
        choice += ~(bits * choices) < multiply_high(wide_word(words, 1), choices) ? 1 : 0;
      return lowest + choice;
    });
  }
};

/// The logarithm of a normal float, within 2 units in the last place. It has no branch and no table.
inline float plain_log(float x) {
  constexpr std::int32_t root_of_half = 0x3f35'04f3;
  const std::int32_t shifted = __builtin_bit_cast(std::int32_t, x) - root_of_half;
  const float f = __builtin_bit_cast(float, (shifted & 0x7f'ffff) + root_of_half) - 1;
  // A least-squares fit of (log(1 + f) - f) / f^2.
  const float high = -0.16565159F + f * (0.149023309F + f * (-0.143374026F + f * 0.0881287828F));
  const float series =
      -0.499999881F + f * (0.333339274F + f * (-0.250020355F + f * (0.199631378F + f * high)));
  return static_cast<float>(shifted >> 23) * 0.693147181F + (f + f * f * series);
}

/// Box and Muller's transform. The angle is drawn within one quadrant, where short series are exact enough,
/// and two more bits reflect the point into any of the four.
inline std::array<float, 2> normal_floats(std::uint32_t radial, std::uint32_t angular) {
  const float radius = __builtin_sqrtf(-2 * plain_log(static_cast<float>(radial) * 0x1p-32F + 0x1p-33F));
  const float angle = static_cast<float>(static_cast<std::int32_t>(angular)) * (0.785398163F * 0x1p-31F);
  const float square = angle * angle;
  const float sine =
      angle +
      angle * square * (-1.F / 6 + square * (1.F / 120 + square * (-1.F / 5040 + square * (1.F / 362880))));
  const float cosine =
      1 + square * (-0.5F + square * (1.F / 24 + square * (-1.F / 720 + square * (1.F / 40320))));
  const float length = (angular & 1) != 0 ? -radius : radius;
  const bool swap = (angular & 2) != 0;
  return {length * (swap ? sine : cosine), length * (swap ? cosine : sine)};
}

template <class T>
struct Normal {
  static constexpr Index draws = sizeof(T) > 4 ? 2 : 4;

  std::array<T, draws> operator()(const RandomWords& words) const {
    if constexpr (draws == 2) {
      return normal_pair(unit_interval(wide_word(words, 0)), unit_interval(wide_word(words, 1)));
    } else {
      const std::array pairs{normal_floats(words[0], words[1]), normal_floats(words[2], words[3])};
      return draw_each<T, draws>([&](Index k) { return pairs[k / 2][k % 2]; });
    }
  }
};

/// What sets one random array apart from all others.
struct Drawing {
  std::uint64_t seed;
  std::uint64_t number;
};

inline constexpr Index drawing_lanes = 64;

#pragma GCC visibility push(default)

/// An empty array takes a place in the sequence too.
void skip_drawing();
[[noreturn]] void refuse_empty_interval();

/// Queues a CPU body over so many blocks, after setting `share`, which is part of the closure.
void start_drawing_blocks(const PendingLaunch& launch, Index blocks, Drawing& drawing, Index& share);
/// The same for a GPU body and its `depth`.
void start_drawing_lanes(const PendingLaunch& launch, Index blocks, Drawing& drawing, int& depth);

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

template <class T, class Distribution>
struct Drawer {
  static constexpr Index block = drawing_lanes * Distribution::draws;

  T* out;
  Index count;
  Drawing drawing;
  Distribution distribution;

  auto draw(Index block_number, Index lane) const {
    const auto half = [](std::uint64_t word, int k) { return static_cast<std::uint32_t>(word >> 32 * k); };
    const auto first = static_cast<std::uint64_t>(block_number) * drawing_lanes;
    // Philox's first round does not multiply the odd words, so its first products are the same for all lanes.
    return distribution(
        philox4x32({half(drawing.number, 0), half(first, 0) + static_cast<std::uint32_t>(lane),
                    half(drawing.number, 1), half(first, 1)},
                   {half(drawing.seed, 0), half(drawing.seed, 1)}));
  }
};

template <class T, class Distribution>
struct BlockDrawer {
  Drawer<T, Distribution> drawer;
  /// Blocks for each group.
  Index share = 0;

  void operator()() const {
    Hoisted<Drawer<T, Distribution>> own = drawer;
    const Index first = kiln_group_id(0) * share;
    for_each_rolled(lesser(share, divide_up(own.count, own.block) - first), [&](Index number) {
      T* const out = own.out + (first + number) * own.block;
      const Index room = own.count - (first + number) * own.block;
      T spare[Drawer<T, Distribution>::block];
      T* const to = room < own.block ? spare : out;
      for_each_independent(drawing_lanes, [&](Index lane) {
        const auto values = own.draw(first + number, lane);
        unroll<Distribution::draws>([&](Index k) { to[k * drawing_lanes + lane] = values[k]; });
      });
      if (room < own.block) for_each_rolled(room, [&](Index k) { out[k] = spare[k]; });
    });
  }
};

template <class T, class Distribution>
struct LaneDrawer {
  static constexpr int draws = Distribution::draws;
  static constexpr int lanes = drawing_lanes;

  Drawer<T, Distribution> drawer;
  /// The blocks in which each item has a lane.
  int depth = 0;

  /// Items are turned round so that subgroups write whole cache lines. Those that then have a lane from the
  /// start of the next row are a row ahead of the others, and hold each value back for one store.
  void operator()() const {
    const auto item = static_cast<std::uint64_t>(kiln_group_id(0) * kiln_local_size(0) + kiln_local_id(0));
    const auto turned = static_cast<int>(item % lanes + elements_to_line(drawer.out, 0) % lanes);
    const int lane = turned % lanes;
    const auto first = static_cast<Index>(item / lanes) * depth;
    const Index start = first * drawer.block + lane;
    if (start >= drawer.count) return;
    const Index room = drawer.count - start;
    const bool lags = turned < lanes;
    T* out = drawer.out + start;
    if (room < depth * drawer.block) {
      for_each_rolled(divide_up(room, drawer.block), [&](Index number) {
        const auto values = drawer.draw(first + number, lane);
        unroll<draws>([&](int k) {
          if (const Index at = number * drawer.block + k * lanes; at < room) out[at] = values[k];
        });
      });
      return;
    }
    T held{};
    Index at = lags ? -lanes : 0;
    KILN_DETAIL_UNROLL(2)
    for (int number = 0; number < depth; ++number, at += drawer.block) {
      const auto values = drawer.draw(first + number, lane);
      unroll<draws>([&](int k) {
        if (k > 0 || number > 0 || !lags) out[at + k * lanes] = lags ? held : values[k];
        held = values[k];
      });
    }
    if (lags) out[at] = held;
  }
};

/// Fills dense memory.
template <class T, class Distribution>
void draw_elements(const Submission& submission, T* out, Index count, const Distribution& distribution) {
  const Drawer<T, Distribution> drawer{out, count, {}, distribution};
  const Index blocks = divide_up(count, drawer.block);
  if (blocks == 0) return skip_drawing();
  if (wants_cpu_body(submission.queue())) {
    BlockDrawer<T, Distribution> body{drawer};
    start_drawing_blocks({submission, descriptor<decltype(body), cpu_body>, &body, submission.operation()},
                         blocks, body.drawer.drawing, body.share);
  } else {
    LaneDrawer<T, Distribution> body{drawer};
    start_drawing_lanes({submission, descriptor<decltype(body), gpu_body>, &body, submission.operation()},
                        blocks, body.drawer.drawing, body.depth);
  }
}

/// The two parts of a complex number are drawn as real ones.
template <class T, class Distribution>
void draw_dense(const Submission& submission, T* out, Index count, const Distribution& distribution) {
  static_assert(Number<T>, "kiln: random elements are numbers");
  detail::draw_elements(submission, reinterpret_cast<Real<T>*>(out), Complex<T> ? 2 * count : count,
                        distribution);
}

template <class T, int Rank, class Distribution>
Array<T, Rank> draw_new(Submission&& submission, const Shape<Rank>& shape, const Distribution& distribution) {
  Array<T, Rank> array(shape, submission.queue().device());
  detail::draw_dense(submission, array.data(), array.size(), distribution);
  return array;
}

template <class T, int Rank, class Distribution>
void draw_into(Submission&& submission, const Array<T, Rank>& array, const Distribution& distribution) {
  const DenseOutput<T> out(submission, array, array.shape());
  detail::draw_dense(submission, out.data(), array.size(), distribution);
  out.commit();
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
