// The inputs of the array library's rows.
#pragma once

#include <cstdint>
#include <kiln/kiln.hpp>

#include "harness/data.hpp"
#include "rows/placing.hpp"

namespace bench {

using kiln::Array;
using kiln::Axis;
using kiln::MemoryKind;
using kiln::Shape;

inline Shape<2> matrix_shape(const Trial& trial) {
  return {trial.extent(1000, 16000), trial.extent(512, 8192)};
}
inline Shape<2> long_shape(const Trial& trial) { return {trial.extent(1'000'000, 40'000'000), 3}; }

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
Array<T, Rank> input(const Trial& trial, const Shape<Rank>& shape, std::uint64_t seed = 0,
                     MemoryKind kind = MemoryKind::device) {
  const Array<T> flat = reserve<T>(trial, shape.count(), kind);
  kiln::parallel_for(flat.size(), [seed](Index i, kiln::View<T> out) { out(i) = element<T>(seed, i); }, flat);
  return flat.reshape(shape);
}

/// Times `make`, with the allocation of its result, and has `check` look at the elements of one result.
template <class Make, class Check>
void measure_new(Trial& trial, const Make& make, const Check& check) {
  trial.measure([&] { static_cast<void>(make()); }, [&] { check(kiln::to_host(make())); });
}

}  // namespace bench
