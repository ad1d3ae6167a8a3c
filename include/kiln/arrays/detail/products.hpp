// The ways from arrays to a product: scaled and added to a result, or with an expression fused into it.
#pragma once

#include <type_traits>
#include <utility>

#include "kiln/arrays/reduce.hpp"
#include "kiln/detail/algorithms/product.hpp"

namespace kiln {

struct Tf32;
template <class F, class... A>
struct Then;

namespace detail {

template <class O>
inline constexpr bool is_then = false;
template <class F, class... A>
inline constexpr bool is_then<Then<F, A...>> = true;

template <class... O>
inline constexpr bool has_tf32 = (std::same_as<O, Tf32> || ...);

template <class First, class... Rest>
const auto& then_among(const First& first, const Rest&... rest) {
  if constexpr (is_then<First>) {
    return first;
  } else {
    return detail::then_among(rest...);
  }
}

/// What two factors are multiplied in, for a product that is added to elements of type `T`.
template <class A, class B, class T>
using FactorOf = typename Common<Promoted<A, B>, T>::type;

/// Narrow factors stay narrow for a result that holds their sums.
template <class A, class B, class T>
using StoredFactor = std::conditional_t<std::same_as<ProductSum<Promoted<A, B>>, T>, Promoted<A, B>, T>;

template <class A, class B>
auto product_shape(const char* operation, const A& a, const B& b) {
  Shape<highest_rank<A::rank, B::rank>> shape;
  find_product_shape(operation, a.shape(), b.shape(), shape);
  return shape;
}

inline namespace KILN_DETAIL_MODE {

/// Where a product is written. `others` are read element by element, and are followed by room for two more.
template <class T, int Rank>
Output product_output(Submission& submission, const Array<T, Rank>& c, const Operand& a, const Operand& b,
                      std::span<Operand> others) {
  others[others.size() - 2] = a, others.back() = b;
  if (shares_elements(c, a) || shares_elements(c, b))
    return {submission, c, others, Writing::strided, repacking_kernel<T>()};
  use_operands(submission, others.last(2));
  return {submission, c, others.first(others.size() - 2), Writing::elementwise, repacking_kernel<T>()};
}

/// `c = alpha * a * b + beta * c`, computed in the type of `c`. The factors' leading axes broadcast to its
/// own. Every product of matrices that has no fused expression comes through here.
template <bool rounds_factors = false, class A, class B, class T, int Rank>
void multiply_into(const char* operation, const Queue& queue, const Computed<T>& alpha, const A& a,
                   const B& b, const Computed<T>& beta, const Array<T, Rank>& c,
                   const ProductOptions& options = {}) {
  check_product_shape(operation, a.shape(), b.shape(), c.shape());
  if (!options.lower_only && by_rule<Operation::product>(operation, queue, alpha, a, b, beta, c)) return;
  using Factor = StoredFactor<A, B, T>;
  const auto left = detail::materialize<Factor>(operation, queue, a);
  const auto right = detail::materialize<Factor>(operation, queue, b);
  Submission submission(operation, &queue);
  Operand factors[2];
  const Output output = detail::product_output(submission, c, left, right, factors);
  if (c.empty()) return;
  if (beta != Computed<T>{} || options.lower_only) output.preload();
  detail::multiply_matrices<Factor, T, rounds_factors>(submission, alpha, left, right, beta, output.operand(),
                                                       options);
  output.commit();
}

/// `c = f(a * b, operands...)`, where `c` has the shape of the product.
template <bool rounds_factors, class A, class B, class Out, int Rank, class F, class... Operands>
void multiply_then(const Queue& queue, const A& a, const B& b, const Array<Out, Rank>& c, const F& f,
                   const Operands&... operands) {
  const char* const operation = "matmul";
  using T = Promoted<A, B>;
  using Sum = ProductSum<T>;
  const auto left = detail::materialize<T>(operation, queue, a);
  const auto right = detail::materialize<T>(operation, queue, b);
  if (by_rule<Operation::fused_product>(queue, left, right, c, f, operands...)) return;
  using Formula = Call<F, std::index_sequence_for<Operands...>, FormulaOf<Part<Operands>>...>;
  const Formula formula{f, {{detail::formula_of(detail::as_part(operands))}...}};
  Operand arrays[Formula::operands + 2];
  [[maybe_unused]] Operand* next = arrays;
  (detail::list_operands(detail::as_part(operands), next), ...);
  const std::span<const Operand> others(arrays, Formula::operands);
  check_fused_shapes(operation, others, c.shape());

  const Sum one(1), none{};
  ProductCall call{factor_type<T>, left, right, c, &one, &none, {}, rounds_factors && std::same_as<T, float>};
  if (!c.empty() && prefers_unfused(queue, call)) {
    const Array<Sum, Rank> sums(c.shape(), queue.device());
    Submission submission(operation, &queue);
    use_operands(submission, detail::operands_of(left, right));
    use_destination(submission, call.c = sums);
    if (multiply_without_kernels(submission, call, repacking_kernel<T>()))
      return detail::assign_elements(Mode{}, {operation, &queue}, c,
                                     detail::express(operation, f, sums, operands...));
  }
  Submission submission(operation, &queue);
  const Output output = detail::product_output(submission, c, left, right, arrays);
  if (c.empty()) return;
  call.c = output.operand(), call.others = others;
  detail::multiply_on_gpu<T, rounds_factors>(submission, call, Fusing<Formula, Out>(formula, others));
  output.commit();
}

/// A product with a vector reads each element of the matrices once, so it is a reduction, into which
/// expressions fuse. Only a large matrix of floating-point numbers has a faster body on a GPU.
template <class Sum, class A, class B>
auto multiply_vector(const char* operation, const Queue& queue, const A& a, const B& b) {
  check_factors(operation, a.shape(), std::span<const Index>(b.shape()).last(lesser(B::rank, 2)));
  using T = ValueOf<A>;
  if constexpr (is_array<A> && is_array<B> && A::rank + B::rank == 3 && std::same_as<T, ValueOf<B>> &&
                std::same_as<Sum, Computed<T>> && kind_of<T> >= kind_of<float> &&
                (build_targets & ~(bit(Target::cpu) | bit(Target::check))) != 0) {
    constexpr Index shortest_side = 128;
    const Index terms = a.extent(-1), lines = A::rank == 1 ? b.extent(-1) : a.extent(0);
    if (lesser(terms, lines) >= shortest_side && !wants_cpu_body(queue) && !is_differentiating()) {
      Array<Sum> sums(lines, queue.device());
      const Array<T, 2> left = a.reshape({-1, terms}), right = b.reshape({terms, -1});
      const Array<Sum, 2> c = sums.reshape({left.extent(0), -1});
      Submission submission(operation, &queue);
      use_operands(submission, detail::operands_of(left, right));
      use_destination(submission, c);
      detail::multiply_vector_on_gpu<T>(submission, left, right, c);
      return sums;
    }
  }
  if constexpr (B::rank == 1) {
    return detail::reduce_with(operation, detail::express(operation, DotTerm<Sum, false>{}, a, b),
                               adding<Sum>(), Axis{-1}, queue);
  } else {
    return detail::reduce_with(operation,
                               detail::express(operation, DotTerm<Sum, false>{}, a.unsqueezed(1), b),
                               adding<Sum>(), Axis{-2}, queue);
  }
}

/// The array of an `into` among the options, or else a new one of `T`.
template <class T, int Rank, class... O>
auto product_result(const Queue& queue, const Shape<Rank>& shape, const O&... options) {
  return detail::result_among<T>(Submission("matmul", &queue), shape, options...);
}

/// `matmul` with a function of its sums.
template <class A, class B, class F, class... Operands, std::size_t... k, class... O>
auto multiply_with(const Queue& queue, const A& a, const B& b, const F& f,
                   const Pack<std::index_sequence<k...>, Operands...>& operands, const O&... options) {
  using Sum = ProductSum<Promoted<A, B>>;
  constexpr bool has_vector = A::rank == 1 || B::rank == 1;
  constexpr int rank = highest_rank<A::rank, B::rank> - (has_vector ? 1 : 0);
  Require<((Part<Operands>::rank <= rank) && ...),
          "kiln: an operand of then(..) has more axes than the product">
      ranks;
  using Result = typename decltype(detail::express_own("matmul", f, std::declval<const Array<Sum, rank>&>(),
                                                       detail::stored<k>(operands)...))::value_type;
  if constexpr (has_vector) {
    const auto sums = detail::multiply_vector<Sum>("matmul", queue, a, b);
    const auto c = detail::product_result<Result>(queue, sums.shape(), options...);
    detail::assign_elements(Mode{}, {"matmul", &queue}, c,
                            detail::express("matmul", f, sums, detail::stored<k>(operands)...));
    return c;
  } else {
    const auto c = detail::product_result<Result>(queue, detail::product_shape("matmul", a, b), options...);
    detail::multiply_then<has_tf32<O...>>(queue, a, b, c, f, detail::stored<k>(operands)...);
    return c;
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail
}  // namespace kiln
