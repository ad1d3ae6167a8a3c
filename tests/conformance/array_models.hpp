// Arrays with random shapes and strides, beside plain copies of their elements on the host.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <vector>

#include "harness.hpp"

namespace conformance {

using kiln::Array;
using kiln::Axis;
using kiln::Shape;
using kiln::Slice;

template <class T, int Rank>
struct Model {
  Array<T, Rank> array;
  /// In row-major order.
  std::vector<T> values;

  /// Axes of extent 1 broadcast.
  T at(const kiln::Position<Rank>& position) const {
    Index linear = 0;
    for (int axis = 0; axis < Rank; ++axis)
      linear = linear * array.extent(axis) + position[axis] % array.extent(axis);
    return values[linear];
  }
};

/// `f(position)` for each position of a shape, in row-major order.
template <int Rank, class F>
auto tabulate(const Shape<Rank>& shape, F f) {
  return tabulate(shape.count(), [&](Index i) { return f(kiln::unravel(i, shape)); });
}

/// Seeded, so every run tries the same cases.
class Cases {
 public:
  Index below(Index count) { return static_cast<Index>(engine_() % static_cast<std::uint64_t>(count)); }

  template <int Rank>
  Shape<Rank> order() {
    Shape<Rank> axes;
    std::iota(axes.begin(), axes.end(), 0);
    for (int axis = Rank - 1; axis > 0; --axis) std::swap(axes[axis], axes[below(axis + 1)]);
    return axes;
  }

  /// At most `most` elements, with extents of every order of magnitude.
  template <int Rank>
  Shape<Rank> shape(Index most) {
    Shape<Rank> extents;
    for (const Index axis : order<Rank>()) {
      extents[axis] = 1 + below(std::min(most, Index{4} << below(14)));
      most /= extents[axis];
    }
    return extents;
  }

  /// Uninitialised. One in three is dense; the others are permuted, stepped, reversed and shifted.
  template <class T, int Rank>
  Array<T, Rank> layout(const Shape<Rank>& shape) {
    if (below(3) == 0) return kiln::empty<T>(shape);
    Shape<Rank> strides;
    Index room = 1;
    Index first = below(2);
    for (const Index axis : order<Rank>()) {
      strides[axis] = room * (below(6) == 0 ? 2 : 1);
      room = strides[axis] * shape[axis] + (below(4) == 0 ? 1 : 0);
      if (below(5) == 0) first += (shape[axis] - 1) * std::exchange(strides[axis], -strides[axis]);
    }
    const Array<T> storage = kiln::empty<T>(room + 1);
    return {storage.buffer(), {storage.data() + first, shape, strides}};
  }

  /// Elements `make(n)`, for random `n` from -`reach` to `reach`.
  template <class T, int Rank, class Make>
  Model<T, Rank> model(const Shape<Rank>& shape, Index reach, Make make) {
    Model<T, Rank> result{layout<T>(shape), tabulate(shape.count(), [&](Index) -> T {
                            return make(below(2 * reach + 1) - reach);
                          })};
    kiln::transfer(result.array, result.values);
    return result;
  }
  template <class T, int Rank>
  Model<T, Rank> model(const Shape<Rank>& shape, Index reach = 100) {
    return model<T>(shape, reach, [](Index n) { return static_cast<T>(n); });
  }

 private:
  std::mt19937_64 engine_{20261225};
};

template <class T, int Rank>
std::string layout_of(const Array<T, Rank>& array) {
  const auto list = [](const Shape<Rank>& values) {
    return testing::PrintToString(std::vector<Index>(values.begin(), values.end()));
  };
  return "shape " + list(array.shape()) + ", strides " + list(array.strides());
}

/// Several expressions as one, so that they share a kernel.
template <class T, class... E>
auto all_of(const E&... parts) {
  return kiln::to_host(
      kiln::map([](auto... values) { return std::array{static_cast<T>(values)...}; }, parts...));
}

/// How many allocations `action` asks for.
template <class Action>
std::uint64_t allocations_of(Action action) {
  const std::uint64_t before = kiln::memory_statistics().allocations;
  static_cast<void>(action());
  return kiln::memory_statistics().allocations - before;
}

/// How many launches, copies and fills `action` queues.
template <class Action>
std::size_t operations_of(Action action) {
  static_cast<void>(action());  // the first use of a queue's scratch memory clears its counters
  return kiln::capture([&] { static_cast<void>(action()); }).size();
}

}  // namespace conformance
