// The rules of products, which are linear in each factor: of dense and of sparse matrices, and convolutions.
#pragma once

#include "kiln/gradient/rules/reduce.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Gives `result` the derivatives of a product, which `multiply(result, a, b)` writes. `pull_a(g, b)` and
/// `pull_b(g, a)` return the shares of its adjoint `g`, from the conjugate of the other factor.
template <class Y, int Rank, class T, int A, int B, class Multiply, class PullA, class PullB>
void write_bilinear(const char* operation, const Array<Y, Rank>& result, const Array<T, A>& a,
                    const Array<T, B>& b, const Multiply& multiply, const PullA& pull_a,
                    const PullB& pull_b) {
  Step step(operation);
  const auto left = step.input(a);
  const auto right = step.input(b);
  const auto kept_a = right.is_active() ? step.keep(a) : Kept<T, A>{};
  const auto kept_b = left.is_active() ? step.keep(b) : Kept<T, B>{};
  multiply(result, a, b);
  const auto out = step.output(result);
  step.finish(
      [=](Pass& pass) {
        const Array<Y, Rank> sum = pass.derivative(out);
        if (left.is_active()) multiply(sum, pass.derivative(left), pass.value(kept_b));
        if (!right.is_active()) return;
        const Array<Y, Rank> term = left.is_active() ? Array<Y, Rank>(sum.shape(), sum.device()) : sum;
        multiply(term, pass.value(kept_a), pass.derivative(right));
        if (left.is_active()) detail::add_to(operation, sum, term);
      },
      [=](Pass& pass) {
        const Array<Y, Rank> g = pass.derivative(out);
        if (left.is_active())
          detail::add_share(operation, pass, left,
                            pull_a(g, detail::conjugated(operation, pass.value(kept_b))));
        if (right.is_active())
          detail::add_share(operation, pass, right,
                            pull_b(g, detail::conjugated(operation, pass.value(kept_a))));
      });
}

/// `c = alpha * product + beta * c`, where `write(product)` makes a product with its derivatives.
template <class T, int Rank, class Write>
void update_with_product(const char* operation, const Queue& queue, const Computed<T>& alpha,
                         const Computed<T>& beta, const Array<T, Rank>& c, bool is_apart,
                         const Write& write) {
  if (is_apart && c.is_contiguous() && alpha == Computed<T>(1) && beta == Computed<T>{}) return write(c);
  const Array<T, Rank> product(c.shape(), queue.device());
  write(product);
  detail::assign_elements(Mode{}, {operation, &queue}, c,
                          detail::linear_combination(alpha, product, beta, c));
}

/// A new array with the product of each pair of matrices, whose leading axes broadcast.
template <class T, int A, int B>
auto product_of(const char* operation, const Array<T, A>& a, const Array<T, B>& b) {
  const Array<T, highest_rank<A, B>> c(detail::product_shape(operation, a, b), a.device());
  detail::multiply_into(operation, c.device().default_queue(), 1, a, b, 0, c);
  return c;
}

/// Narrow factors are widened first, so that the adjoints have one type.
template <Continuous T, int Rank, class A, class B>
bool apply_rule(RuleOf<Operation::product> /*rule*/, const char* operation, const Queue& queue,
                const Computed<T>& alpha, const A& a, const B& b, const Computed<T>& beta,
                const Array<T, Rank>& c) {
  if (c.empty() || !detail::any_varies(a, b, c)) return false;
  const auto left = detail::materialize<T>(operation, queue, a);
  const auto right = detail::materialize<T>(operation, queue, b);
  const auto multiply = [operation](const auto& out, const auto& x, const auto& y) {
    detail::multiply_into(operation, out.device().default_queue(), 1, x, y, 0, out);
  };
  const auto pull_left = [operation](const auto& g, const auto& y) {
    return detail::product_of(operation, g, kiln::matrix_transpose(y));
  };
  const auto pull_right = [operation](const auto& g, const auto& x) {
    return detail::product_of(operation, kiln::matrix_transpose(x), g);
  };
  const bool is_apart = !detail::overlaps(c, left) && !detail::overlaps(c, right);
  detail::update_with_product(operation, queue, alpha, beta, c, is_apart, [&](const Array<T, Rank>& product) {
    detail::write_bilinear(operation, product, left, right, multiply, pull_left, pull_right);
  });
  return true;
}

template <Continuous T, int A, int B, class Out, int Rank, class F, class... Operands>
bool apply_rule(RuleOf<Operation::fused_product> /*rule*/, const Queue& queue, const Array<T, A>& a,
                const Array<T, B>& b, const Array<Out, Rank>& c, const F& f, const Operands&... operands) {
  const Array<ProductSum<T>, Rank> sums(c.shape(), queue.device());
  detail::multiply_into("matmul", queue, 1, a, b, 0, sums);
  detail::assign_elements(Mode{}, {"matmul", &queue}, c, detail::express("matmul", f, sums, operands...));
  return true;
}

template <Continuous T, SparseFormat Format, class I>
bool apply_rule(RuleOf<Operation::sparse_product> /*rule*/, const Submission& submission,
                const Computed<T>& alpha, const SparseMatrix<Format, T, I>& matrix, const Array<T>& x,
                const Computed<T>& beta, const Array<T>& y) {
  if (y.empty() || !detail::any_varies(matrix.values(), x, y)) return false;
  const char* const operation = submission.operation();
  constexpr bool by_columns = Format == SparseFormat::csc;
  using Matrix = std::conditional_t<by_columns, CscMatrix<T, I>, CsrMatrix<T, I>>;
  // A pattern never changes, so the rules may hold it.
  const SharedPattern<I>& pattern = matrix.pattern();
  const auto multiply = [=](const Array<T>& out, const Array<T>& values, const Array<T>& vector) {
    detail::multiply_sparse({operation, nullptr}, T(1), Matrix(pattern, values), vector, T{}, out);
  };
  const auto pull_values = [=](const Array<T>& g, const Array<T>& vector) {
    const Array<T> shares(pattern->indices.size(), g.device());
    const auto share = [](Index k, View<const I> offsets, View<const I> indices, View<const T> lines,
                          View<const T> in,
                          View<T> out) { out(k) = lines(detail::line_of(offsets, k)) * in(indices(k)); };
    detail::loop_over({operation, nullptr}, shares.size(), share, pattern->offsets, pattern->indices,
                      by_columns ? vector : g, by_columns ? g : vector, shares);
    return shares;
  };
  const auto pull_vector = [=](const Array<T>& g, const Array<T>& values) {
    const Array<T> shares(pattern->shape[by_columns ? 0 : 1], g.device());
    detail::multiply_sparse({operation, nullptr}, T(1), Matrix(pattern, values).transposed(), g, T{}, shares);
    return shares;
  };
  const bool is_apart = !detail::overlaps(y, x) && !detail::overlaps(y, matrix.values());
  detail::update_with_product(
      operation, submission.queue(), alpha, beta, y, is_apart, [&](const Array<T>& product) {
        detail::write_bilinear(operation, product, matrix.values(), x, multiply, pull_values, pull_vector);
      });
  return true;
}

/// Both transposes of a convolution are convolutions.
template <Continuous T>
bool apply_rule(RuleOf<Operation::convolve> /*rule*/, const char* operation, const Queue& /*queue*/,
                const Array<T>& result, const Array<T>& signal, const Array<T>& taps, Index first) {
  if (!detail::any_varies(signal, taps)) return false;
  const auto slid = [operation](Index size, const Array<T>& along, const Array<T>& weights, Index start) {
    const Array<T> out(size, along.device());
    detail::slide_into(operation, out.device().default_queue(), out, along, weights, start);
    return out;
  };
  const auto multiply = [=](const Array<T>& out, const Array<T>& x, const Array<T>& w) {
    detail::slide_into(operation, out.device().default_queue(), out, x, w, first);
  };
  const auto pull_signal = [=, size = signal.size()](const Array<T>& g, const Array<T>& w) {
    return slid(size, g, detail::values_of(operation, w.reversed(0)), 1 - first - w.size());
  };
  const auto pull_taps = [=, size = taps.size()](const Array<T>& g, const Array<T>& x) {
    return slid(size, x, g, first);
  };
  detail::write_bilinear(operation, result, signal, taps, multiply, pull_signal, pull_taps);
  return true;
}

/// `factor` times the sums of the products of the rows' deviations.
template <class T, class E>
Array<T, 2> products_of_deviations(const char* operation, const Queue& queue, const E& source,
                                   Real<T> factor) {
  const auto a = detail::materialize<T>(operation, queue, source);
  const Array<T, 2> centred = detail::copy_of(operation, queue, a - kiln::mean(queue, a, Axis{1}, keepdims));
  const Array<T, 2> products({a.extent(0), a.extent(0)}, queue.device());
  if constexpr (Complex<T>) {
    detail::multiply_into(operation, queue, factor, centred, kiln::conj(centred.transposed()), 0, products);
  } else {
    detail::multiply_into(operation, queue, factor, centred, centred.transposed(), 0, products);
  }
  return products;
}

template <MayVary E, class T>
bool apply_rule(RuleOf<Operation::covariance> /*rule*/, const Queue& queue, const E& source, Real<T> factor,
                Array<T, 2>* result) {
  if (!detail::any_varies(source)) return false;
  *result = detail::products_of_deviations<T>("cov", queue, source, factor);
  return true;
}

template <MayVary E, class T>
bool apply_rule(RuleOf<Operation::correlation> /*rule*/, const Queue& queue, const E& source,
                Array<T, 2>* result) {
  if (!detail::any_varies(source)) return false;
  const auto products = detail::products_of_deviations<T>("corrcoef", queue, source, 1);
  const auto squares = kiln::real(products.diagonal());
  *result = detail::copy_of("corrcoef", queue, products / kiln::sqrt(squares.unsqueezed(1) * squares));
  return true;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
