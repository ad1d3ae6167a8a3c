// Arrays that start where a trial's layout says.
#pragma once

#include <kiln/kiln.hpp>
#include <vector>

#include "harness/row.hpp"

namespace bench {

template <class T>
kiln::Array<T> reserve(const Trial& trial, Index count, kiln::MemoryKind kind = kiln::MemoryKind::device) {
  return kiln::empty<T>(count + trial.skipped(), kind).slice(kiln::Slice{trial.skipped()});
}

template <class T>
kiln::Array<T> upload(const Trial& trial, const std::vector<T>& values) {
  const kiln::Array<T> array = reserve<T>(trial, std::ssize(values));
  kiln::transfer(array, values);
  return array;
}

template <class T, int Rank>
kiln::Array<T, Rank> cleared(const Trial& trial, const kiln::Shape<Rank>& shape) {
  const kiln::Array<T> array = reserve<T>(trial, shape.count());
  array.fill(0);
  return array.reshape(shape);
}

}  // namespace bench
