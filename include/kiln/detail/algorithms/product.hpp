// The CPU and the GPU body of a product of matrices with any strides.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>

#include "kiln/detail/expression/arithmetic.hpp"
#include "kiln/detail/expression/operand.hpp"
#include "kiln/kernel/library.hpp"
#include "kiln/runtime/matrix_library.hpp"

namespace kiln::detail {

#pragma GCC visibility push(default)

void check_factors(const char* operation, std::span<const Index> left, std::span<const Index> right);
void check_square(const char* operation, std::span<const Index> shape);
void check_same_shape(const char* operation, std::span<const Index> a, std::span<const Index> b);

/// Returns whether a BLAS has taken `c = alpha * a * b + beta * c`. None of them is empty.
bool offer_to_library(const Queue& queue, BlasType type, const void* alpha, const Operand& a,
                      const Operand& b, const void* beta, const Operand& c);

#pragma GCC visibility pop

/// Unlike a view, it gives a kernel no second variant for unit strides.
template <class T>
struct Strided {
  explicit Strided(const Operand& matrix)
      : data(static_cast<T*>(matrix.data)), row_stride(matrix.strides[0]), column_stride(matrix.strides[1]) {}

  T& operator()(Index row, Index column) const { return data[row * row_stride + column * column_stride]; }

  T* data;
  Index row_stride, column_stride;
};

template <class T>
struct Product {
  using Sum = Computed<T>;

  Strided<const T> a, b;
  Strided<T> c;
  Index rows, columns, terms;
  Sum alpha, beta;

  /// With a `beta` of 0 the old element is not read, so it may be anything.
  void store(Index row, Index column, const Sum& sum) const {
    T& element = c(row, column);
    const Sum kept = beta == Sum{} ? Sum{} : multiply_add(beta, static_cast<Sum>(element), Sum{});
    element = static_cast<T>(multiply_add(alpha, sum, kept));
  }
};

inline namespace KILN_DETAIL_MODE {

/// Each group has a block of the result, and packs panels of `b` so that its inner loop is dense.
template <class T>
struct CpuProduct : Product<T> {
  using Sum = typename Product<T>::Sum;
  using Product<T>::a, Product<T>::b, Product<T>::terms;

  static constexpr Index height = 64;
  static constexpr Index width = fitting<Sum>(256, 64);
  static constexpr Index panel_rows = 8;

  void operator()() const {
    const Item<2> item = current_item_2d();
    const Index top = item.group(0) * height;
    const Index left = item.group(1) * width;
    const Index rows = lesser(height, this->rows - top);
    const Index columns = lesser(width, this->columns - left);
    Sum sums[height][width] = {};
    Sum panel[panel_rows][width] = {};
    for (Index first = 0; first < terms; first += panel_rows) {
      const Index depth = lesser(panel_rows, terms - first);
      for_each_rolled(panel_rows, [&](Index k) {
        for (Index j = 0; j < columns; ++j)
          panel[k][j] = k < depth ? static_cast<Sum>(b(first + k, left + j)) : Sum{};
      });
      for_each_rolled(rows, [&](Index i) {
        Sum factors[panel_rows];
        unroll<panel_rows>(
            [&](Index k) { factors[k] = k < depth ? static_cast<Sum>(a(top + i, first + k)) : Sum{}; });
        for_each_independent(width, [&](Index j) {
          Sum sum = sums[i][j];
          unroll<panel_rows>([&](Index k) { sum = detail::multiply_add(factors[k], panel[k][j], sum); });
          sums[i][j] = sum;
        });
      });
    }
    for_each_rolled(rows, [&](Index i) {
      for_each_rolled(columns, [&](Index j) { this->store(top + i, left + j, sums[i][j]); });
    });
  }
};

/// A square of items has a tile of the result, and each item a smaller square of it in its registers.
template <class T>
struct GpuProduct : Product<T> {
  using Sum = typename Product<T>::Sum;

  static constexpr std::uint32_t widest_side = 16;
  static constexpr std::uint32_t each = sizeof(Sum) <= 8 ? 4 : 2;
  using Panel = Local<Sum, widest_side, widest_side * each + 1>;

  void operator()() const {
    const Item<2> item = current_item_2d();
    const auto side = static_cast<std::uint32_t>(item.group_size(1));
    const auto x = static_cast<std::uint32_t>(item.local(1));
    const auto y = static_cast<std::uint32_t>(item.local(0));
    const Index top = item.group(0) * side * each;
    const Index left = item.group(1) * side * each;
    const Panel from_a(item);
    const Panel from_b(item);
    Sum sums[each * each] = {};
    for (Index first = 0; first < this->terms; first += side) {
      unroll<each>([&](std::uint32_t n) {
        from_a(x, y + n * side) = padded(this->a, top + y + n * side, this->rows, first + x, this->terms);
        from_b(y, x + n * side) = padded(this->b, first + y, this->terms, left + x + n * side, this->columns);
      });
      item.barrier();
      for (std::uint32_t k = 0; k < side; ++k) {
        unroll<each * each>([&](std::uint32_t n) {
          sums[n] =
              detail::multiply_add(from_a(k, y + n / each * side), from_b(k, x + n % each * side), sums[n]);
        });
      }
      item.barrier();
    }
    unroll<each * each>([&](std::uint32_t n) {
      const Index row = top + y + n / each * side;
      const Index column = left + x + n % each * side;
      if (row < this->rows && column < this->columns) this->store(row, column, sums[n]);
    });
  }

 private:
  static Sum padded(const Strided<const T>& matrix, Index row, Index rows, Index column, Index columns) {
    const auto nearest = static_cast<Sum>(matrix(lesser(row, rows - 1), lesser(column, columns - 1)));
    return row < rows && column < columns ? nearest : Sum{};
  }
};

/// `c` is not empty, and overlaps neither factor.
template <class T, class Sum = typename Product<T>::Sum>
void multiply_matrices(const Submission& submission, const Sum& alpha, const Operand& a, const Operand& b,
                       const Sum& beta, const Operand& c) {
  static_assert(Number<T> && !std::same_as<T, bool>, "kiln: the elements of a matrix product are numbers");
  const Queue& queue = submission.queue();
  if constexpr (std::floating_point<Real<T>>) {
    constexpr auto type = static_cast<BlasType>(2 * Complex<T> + (sizeof(Real<T>) == 8));
    if (offer_to_library(queue, type, &alpha, a, b, &beta, c)) return;
  }
  const Product<T> product{Strided<const T>(a), Strided<const T>(b), Strided<T>(c), c.shape[0],
                           c.shape[1],          a.shape[1],          alpha,         beta};
  const auto start = [&](KernelDescriptor& kernel, Index height, Index width, std::uint32_t side) {
    detail::launch(queue, kernel, &product,
                   {.groups = {divide_up(product.columns, width), divide_up(product.rows, height), 1},
                    .group_size = {side, side, 1}},
                   submission.operation(), submission.footprint());
  };
  if (wants_cpu_body(queue)) {
    start(descriptor<CpuProduct<T>, cpu_body>, CpuProduct<T>::height, CpuProduct<T>::width, 1);
  } else {
    KernelDescriptor& kernel = descriptor<GpuProduct<T>, gpu_body>;
    std::uint32_t side = GpuProduct<T>::widest_side;
    while (Index{side} * side > kernel_info(queue.device(), kernel, &product).max_group_items) side /= 2;
    start(kernel, side * GpuProduct<T>::each, side * GpuProduct<T>::each, side);
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
