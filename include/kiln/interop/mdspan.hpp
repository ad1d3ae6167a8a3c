// Sharing elements with `std::mdspan`, or any type with its interface, without copies.
#pragma once

#include <array>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "kiln/arrays/creation.hpp"

namespace kiln {

/// Borrows the elements of a strided mdspan, as `wrap` does.
template <class Mdspan>
[[nodiscard]] auto from_mdspan(const Mdspan& span, Device device = current_device()) {
  using T = typename Mdspan::element_type;
  static_assert(std::is_same_v<typename Mdspan::data_handle_type, T*> && Mdspan::is_always_strided(),
                "kiln: from_mdspan needs a plain pointer and a strided layout");
  constexpr int rank = static_cast<int>(Mdspan::rank());
  Shape<rank> shape;
  Shape<rank> strides;
  if constexpr (rank > 0) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = static_cast<Index>(span.extent(axis));
      strides[axis] = static_cast<Index>(span.stride(axis));
    }
  }
  return kiln::wrap(View<T, rank>(span.data_handle(), shape, strides), device);
}

/// An mdspan of the named type over a view: `array.view()` for the device's addresses, or
/// `array.host_view()`. Throws unless that type can have the view's extents and strides.
template <class Mdspan, class T, int Rank>
[[nodiscard]] Mdspan to_mdspan(const View<T, Rank>& view) {
  static_assert(Mdspan::rank() == Rank && Rank > 0,
                "kiln: an mdspan has the rank of its view, which is at least 1");
  using Extents = typename Mdspan::extents_type;
  using Mapping = typename Mdspan::mapping_type;
  using Size = typename Mdspan::index_type;
  const auto require = [](bool fits, const char* what, int axis, Index value) {
    if (fits) return;
    throw Error(std::string("to_mdspan: the mdspan's type cannot have the ") + what + " " +
                std::to_string(value) + " along axis " + std::to_string(axis));
  };

  std::array<Size, Rank> extents{};
  std::array<Size, Rank> strides{};
  for (int axis = 0; axis < Rank; ++axis) {
    const Index extent = view.extent(axis);
    const Index stride = extent > 1 && !view.empty() ? view.strides()[axis] : 1;
    const std::size_t fixed = Mdspan::static_extent(axis);
    require(std::in_range<Size>(extent) && (fixed == std::dynamic_extent || std::cmp_equal(fixed, extent)),
            "extent", axis, extent);
    require(stride > 0 && std::in_range<Size>(stride), "stride", axis, stride);
    extents[axis] = static_cast<Size>(extent);
    strides[axis] = static_cast<Size>(stride);
  }
  // Each library has its own array type for these lists.
  const auto box = std::apply([](auto... each) { return Extents{each...}; }, extents);
  if constexpr (requires(Mapping mapping) { Mapping(box, mapping.strides()); }) {
    using Strides = decltype(std::declval<Mapping>().strides());
    return Mdspan(view.data(),
                  Mapping(box, std::apply([](auto... each) { return Strides{each...}; }, strides)));
  } else {
    const Mdspan span(view.data(), Mapping(box));
    for (int axis = 0; axis < Rank && !view.empty(); ++axis) {
      require(extents[axis] == 1 || span.stride(axis) == strides[axis], "stride", axis, view.strides()[axis]);
    }
    return span;
  }
}

}  // namespace kiln
