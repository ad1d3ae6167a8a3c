// The inputs of the array library's rows.
//
// KILN_BENCH_LAYOUT=odd runs the rows on nearby odd shapes, and =offset on slices that start one element in.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <kiln/kiln.hpp>
#include <string_view>

#include "harness/data.hpp"

namespace bench {

using kiln::Array;
using kiln::Axis;
using kiln::MemoryKind;
using kiln::Shape;

inline bool has_layout(std::string_view name) {
  const char* setting = std::getenv("KILN_BENCH_LAYOUT");
  return setting != nullptr && name == setting;
}

inline Index extent(const Trial& trial, Index small, Index large) {
  return trial.pick(small, large) + (has_layout("odd") ? 1 : 0);
}

inline Shape<2> matrix_shape(const Trial& trial) {
  return {extent(trial, 1000, 16000), extent(trial, 512, 8192)};
}
inline Shape<2> long_shape(const Trial& trial) { return {extent(trial, 1'000'000, 40'000'000), 3}; }

/// Floats are uniform in [0, 1), and integers from -10 to 10.
template <class T>
T element(std::uint64_t seed, Index i) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>((random_bits(seed, i) >> 32) * 21 >> 32) - 10;
  } else {
    return random_float(seed, i);
  }
}

template <class T, int Rank>
Array<T, Rank> input(const Shape<Rank>& shape, std::uint64_t seed = 0, MemoryKind kind = MemoryKind::device) {
  const Index skipped = has_layout("offset") ? 1 : 0;
  const Array<T> flat = kiln::empty<T>(shape.count() + skipped, kind).slice(kiln::Slice{skipped});
  kiln::parallel_for(flat.size(), [seed](Index i, kiln::View<T> out) { out(i) = element<T>(seed, i); }, flat);
  return flat.reshape(shape);
}

/// Times `make`, with the allocation of its result, and has `check` look at the elements of one result.
template <class Make, class Check>
void measure_new(Trial& trial, const Make& make, const Check& check) {
  trial.measure([&] { static_cast<void>(make()); }, [&] { check(kiln::to_host(make())); });
}

}  // namespace bench
