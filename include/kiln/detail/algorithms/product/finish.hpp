// The two ways in which a product's sums become its result.
#pragma once

#include <utility>

#include "kiln/detail/algorithms/product/quad.hpp"
#include "kiln/detail/expression/arithmetic.hpp"

namespace kiln::detail {

// Each has two steps for a quad of results, so that an item can start many loads before it waits for the
// first. `fetch` is given the offsets of the quad's first element and their steps, and how many are inside
// the result.

/// `alpha * sum + beta * old`.
template <class Sum, class Out>
struct Scaling {
  using Result = Out;
  using Fetched = Quad<Out>;
  static constexpr int operands = 0;

  Sum alpha, beta;

  /// With a `beta` of 0 the old elements are not read, so they may be anything.
  template <class At>
  void fetch(Fetched& old, const Out* c, const At& first, const At& step, int count, bool is_packed) const {
    old.clear();
    if (beta != Sum{}) old.load(c + first.of[0], step.of[0], count, is_packed);
  }
  Out operator()(const Sum& sum, const Fetched& old, int k) const {
    const Sum kept = detail::multiply_add(beta, static_cast<Sum>(old[k]), Sum{});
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
  using Fetched = Slots<typename Formula::Fetched, 4>;
  static constexpr int operands = Formula::operands;

  Fusing(const Formula& given, std::span<const Operand> arrays) : formula(given) {
    for (int each = 0; each < operands; ++each) data[each] = arrays[each].data;
  }

  template <class At>
  void fetch([[maybe_unused]] Fetched& to, const Out* /*c*/, const At& first, const At& step,
             [[maybe_unused]] int count, bool /*is_packed*/) const {
    if constexpr (operands > 0) {
      unroll<4>([&](int n) {
        Formula::template fetch<0>(to.values[n], data, first.advanced(n < count ? n : 0, step).of);
      });
    }
  }
  Out operator()(const auto& sum, [[maybe_unused]] const Fetched& fetched, [[maybe_unused]] int n) const {
    return detail::convert<Out>(detail::own_copy(formula.function)(
        sum, detail::stored<k>(formula.parts).compute(detail::stored<k>(fetched.values[n]))...));
  }

  Formula formula;
  const void* data[operands + 1] = {};
};

}  // namespace kiln::detail
