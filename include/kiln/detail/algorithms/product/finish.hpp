// The two ways in which a product's sums become its result.
#pragma once

#include <utility>

#include "kiln/detail/algorithms/product/quad.hpp"
#include "kiln/detail/expression/arithmetic.hpp"

namespace kiln::detail {

/// `alpha * sum + beta * old`.
template <class Sum, class Out>
struct Scaling {
  using Result = Out;
  static constexpr int operands = 0;
  static constexpr bool may_read_old = true;

  Sum alpha, beta;

  /// With a `beta` of 0 the old elements are not read, so they may be anything.
  bool reads_old() const { return beta != Sum{}; }
  Out operator()(const Sum& sum, const Index* /*offsets*/) const {
    return static_cast<Out>(detail::multiply_add(alpha, sum, Sum{}));
  }
  Out added_to(const Out& old, const Sum& sum) const {
    const Sum kept = detail::multiply_add(beta, static_cast<Sum>(old), Sum{});
    return static_cast<Out>(detail::multiply_add(alpha, sum, kept));
  }
};

/// A function of the sum and of one element of each part. `Formula` is a `Call` that lacks its first
/// argument.
template <class Formula, class Out>
struct Fusing;

template <class F, std::size_t... k, class... Parts, class Out>
struct Fusing<Call<F, std::index_sequence<k...>, Parts...>, Out> {
  using Formula = Call<F, std::index_sequence<k...>, Parts...>;
  using Result = Out;
  static constexpr int operands = Formula::operands;
  static constexpr bool may_read_old = false;

  Fusing(const Formula& given, std::span<const Operand> arrays) : formula(given) {
    for (int each = 0; each < operands; ++each) data[each] = arrays[each].data;
  }

  static bool reads_old() { return false; }
  Out operator()(const auto& sum, const Index* offsets) const {
    Slots<typename Formula::Fetched, 1> fetched;
    Formula::template fetch<0>(fetched.values[0], data, offsets);
    return detail::convert<Out>(detail::own_copy(formula.function)(
        sum, detail::stored<k>(formula.parts).compute(detail::stored<k>(fetched.values[0]))...));
  }

  Formula formula;
  const void* data[operands + 1] = {};
};

}  // namespace kiln::detail
