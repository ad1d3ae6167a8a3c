// Sums of exponentials that never overflow. As in SciPy, they run over all elements unless they are given an
// `Axis` or `Axes`. Each function takes an optional leading `Queue`.
#pragma once

#include "kiln/arrays/detail/axes.hpp"
#include "kiln/arrays/detail/reduce.hpp"
#include "kiln/detail/algorithms/reduce/exponentials.hpp"
#include "kiln/detail/algorithms/softmax/cpu.hpp"
#include "kiln/detail/algorithms/softmax/gpu.hpp"
#include "kiln/detail/expression/flat.hpp"

namespace kiln {

namespace detail::inline KILN_DETAIL_MODE {

template <bool logarithm, class E, class... O>
auto shares_of_sums(const char* operation, const E& source, const O&... options) {
  Require<RealNumber<ValueOf<E>>, "kiln: a softmax takes real numbers"> real_numbers;
  using R = MeanOf<E>;
  auto submission = detail::submit<option::axis | option::axes | option::into>(operation, options...);
  detail::use(submission, source);
  const Queue& queue = submission.queue();
  const auto axes = option::find<option::axis | option::axes>(options..., AllAxes{});
  const auto removal = detail::removal_of(operation, source.shape(), axes);
  auto result = detail::result_among<Inexact<ValueOf<E>>>(submission, source.shape(), options...);
  if (source.empty() ||
      by_rule<Operation::softmax>(submission, std::bool_constant<logarithm>{}, source, axes, removal, result))
    return result;

  constexpr int kept = decltype(removal.kept)::rank;
  const Index rows = removal.kept.count(), length = source.size() / rows;
  constexpr Index longest = 16 * max_group_items;
  if ((removal.axes & ((1U << kept) - 1)) == 0 && length <= longest) {
    const DenseOutput output(submission, result, source.shape(), source);
    const Flat flat(submission, source);
    if (wants_cpu_body(queue)
            ? detail::softmax_on_cpu<R, logarithm>(submission, flat.reader(), output.data(), rows, length)
            : detail::softmax_on_gpu<R, logarithm>(submission, flat.reader(), output.data(), rows, length)) {
      output.commit();
      return result;
    }
  }
  const ShareOfSum<R, logarithm> share{};
  const Rule<ExpSum<R>, Add, ShareOfSum<R, logarithm>> rule{{}, {}, share};
  const auto sums = detail::reduce_with(operation, source, rule, axes, keepdims, queue);
  detail::assign_elements(Mode{}, {operation, &queue}, result,
                          detail::express(operation, share, source, sums));
  return result;
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// `log(sum(exp(a)))`, as a reduction in one pass.
template <ArrayLike E>
auto logsumexp(const E& a, const ReductionOption auto&... options) {
  detail::Require<detail::RealNumber<typename E::value_type>, "kiln: logsumexp takes real numbers">
      real_numbers;
  using Sum = detail::ExpSum<detail::MeanOf<E>>;
  const detail::Rule<Sum, detail::Add, detail::LogOfSum> rule{detail::Partial<Sum>(Sum()), {}};
  return detail::reduce_with("logsumexp", a, rule, options...);
}
auto logsumexp(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::logsumexp(a, options..., queue);
}

/// `exp(a) / sum(exp(a))`, as a new array or by `into`.
auto softmax(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::shares_of_sums<false>("softmax", a, options...);
}
auto softmax(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::softmax(a, options..., queue);
}

/// The logarithm of that, with all its digits.
auto log_softmax(const ArrayLike auto& a, const ReductionOption auto&... options) {
  return detail::shares_of_sums<true>("log_softmax", a, options...);
}
auto log_softmax(const Queue& queue, const ArrayLike auto& a, const ReductionOption auto&... options) {
  return kiln::log_softmax(a, options..., queue);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
