// Sharing elements with Eigen, without copies.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "kiln/arrays/creation.hpp"

namespace kiln {

/// A map of a vector or a matrix with any strides. It works in kernels too.
template <class T, int Rank, detail::Promise promise>
auto to_eigen(const View<T, Rank, promise>& view) {
  static_assert(Rank == 1 || Rank == 2, "kiln: Eigen has vectors and matrices, of rank 1 and 2");
  using Element = std::remove_const_t<T>;
  using Plain = std::conditional_t<Rank == 1, Eigen::Matrix<Element, Eigen::Dynamic, 1>,
                                   Eigen::Matrix<Element, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;
  using Mapped = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;
  if constexpr (Rank == 1) {
    using Stride = Eigen::InnerStride<>;
    return Eigen::Map<Mapped, Eigen::Unaligned, Stride>(view.data(), view.extent(0), Stride(view.stride(0)));
  } else {
    using Stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    return Eigen::Map<Mapped, Eigen::Unaligned, Stride>(view.data(), view.extent(0), view.extent(1),
                                                        Stride(view.stride(0), view.stride(1)));
  }
}

/// Waits for the device, and maps an array that the host can reach. The map does not keep it alive.
template <class T, int Rank>
auto to_eigen(const Array<T, Rank>& array) {
  synchronize(array.device());
  return kiln::to_eigen(array.host_view());
}

/// Borrows the elements of an Eigen matrix, array, map or block, as `wrap` does. A type that is a vector at
/// compile time gives rank 1.
template <class Dense>
  requires(std::is_base_of_v<Eigen::DenseBase<std::remove_cvref_t<Dense>>, std::remove_cvref_t<Dense>>)
[[nodiscard]] auto from_eigen(Dense&& dense, Device device = current_device()) {
  using Type = std::remove_cvref_t<Dense>;
  using T = typename Type::Scalar;
  static_assert(
      requires { static_cast<T*>(dense.data()); },
      "kiln: from_eigen needs elements that lie in memory and may be written, so no expression and nothing "
      "const");
  static_assert(std::is_lvalue_reference_v<Dense> || !std::is_base_of_v<Eigen::PlainObjectBase<Type>, Type>,
                "kiln: from_eigen borrows its elements, so the matrix cannot be a temporary");
  if constexpr (Type::IsVectorAtCompileTime) {
    return kiln::wrap(View<T>(dense.data(), dense.size(), dense.innerStride()), device);
  } else {
    return kiln::wrap(
        View<T, 2>(dense.data(), {dense.rows(), dense.cols()}, {dense.rowStride(), dense.colStride()}),
        device);
  }
}

}  // namespace kiln
