// What the rules share: moving and adding up derivatives, with kernels that serve every rank and have no
// rules of their own.
#pragma once

#include <bit>
#include <functional>
#include <span>

#include "kiln/arrays/detail/axes.hpp"
#include "kiln/arrays/detail/reduce.hpp"
#include "kiln/arrays/detail/rules.hpp"
#include "kiln/detail/algorithms/rearrange.hpp"
#include "kiln/gradient/rules/linearization.hpp"
#include "kiln/gradient/step.hpp"

namespace kiln::detail {

/// The kernels that move elements of one type. Their sources broadcast to their destinations.
struct Movers {
  std::size_t real_bytes;
  CopyFunction copy;
  /// `to += from`.
  CopyFunction add;
  /// Sums over a bit for each axis. `strides` are those of the other axes in `to`.
  void (*sum)(const Submission& submission, void* to, std::span<const Index> strides, const Operand& from,
              std::uint32_t axes);
};

/// The chain rule of one formula, without its type.
struct ErasedChainRule {
  OperandSet varying;
  OperandSet (*needs)(OperandSet active, bool value);
  /// For each operand that varies, and then for the result.
  const Movers* const* movers;
  /// Queues a `ChainRule`.
  std::function<void(const char* operation, std::span<const Index> shape, std::span<const Operand> streams,
                     const ChainPlan& plan)>
      launch;
};

#pragma GCC visibility push(default)

/// Adds `from` to `to`, or assigns it. It sums over the axes that `to` lacks, or is broadcast along.
void accumulate(const char* operation, const Movers& movers, const Operand& to, const Operand& from,
                bool replaces = false);

/// Copies the elements, and has their derivatives follow. The two do not overlap.
void copy_with_derivatives(const char* operation, const Queue& queue, const Movers& movers, const Operand& to,
                           const Operand& from);

/// Calls `work`, and gives `result` the derivative of a formula of `operands` over `shape`, summed over the
/// axes along which `result` has an extent of 1.
void differentiate_formula(const char* operation, const ErasedChainRule& rule, std::span<const Index> shape,
                           std::span<const Operand> operands, const Operand& result,
                           const std::function<void()>& work);

/// Declares the streams of a `ChainRule`, and fills in their addresses, and their strides along the axes of
/// `extents`. Axes merge where they can, so that the innermost loop is long.
void lay_out_streams(Submission& submission, std::span<const Index> shape, std::span<const Operand> streams,
                     bool transposed, void** data, std::span<Index> extents, Index* strides);

/// Whether an index of `target` may name an element that another index of a source names.
bool overlaps_elsewhere(const Operand& target, std::span<const Operand> sources);

/// Whether the elements of any of them depend on the arguments of the gradient.
bool any_differentiated(std::span<const Operand> operands);

#pragma GCC visibility pop

/// An operand that the reduction engine reads as an array.
template <class T>
struct OperandSource {
  std::span<const Index> shape() const { return operand.shape; }
  static Load<T> formula() { return {}; }
  void list_operands(Operand*& next) const { *next++ = operand; }

  Operand operand;
};

/// Whether a formula calls a function that has no slopes and holds data, through which it may reach any
/// array.
template <class Formula>
inline constexpr bool may_capture = false;
template <class F, class Sequence, class... Parts>
inline constexpr bool may_capture<Call<F, Sequence, Parts...>> =
    !Linearization<Call<F, Sequence, Parts...>>::is_known &&
    (!std::is_empty_v<F> || ... || may_capture<Parts>);

/// Whether the type of an array or an expression lets it depend on the arguments of a gradient.
template <class E>
concept MayVary = ArrayLike<E> && !std::integral<ValueOf<E>> &&
                  (!reads_integers<FormulaOf<E>> || may_capture<FormulaOf<E>>);

/// Whether any of these arrays and expressions may depend on them.
template <class... E>
bool any_varies(const E&... sources) {
  return (may_capture<FormulaOf<E>> || ...) || any_differentiated(detail::operands_of(sources...));
}

inline namespace KILN_DETAIL_MODE {

template <class T>
void add_elements(const Submission& submission, const Operand& to, const Operand& from) {
  const Operand operands[] = {to, from, to};
  detail::write_elements<T>(submission, Call<InType<T, Add>, std::index_sequence<0, 1>, Load<T>, Load<T>>{},
                            operands);
}

template <class T>
void sum_elements(const Submission& submission, void* to, std::span<const Index> strides, const Operand& from,
                  std::uint32_t axes) {
  detail::run_rule<T>(submission, OperandSource<T>{from}, Removal<1>{axes, {}}, adding<Computed<T>>(),
                      {{to}, strides});
}

template <class T>
const Movers& movers_of() {
  static constexpr Movers movers{real_bytes<T>, &copy_elements<Bits<T>>, &add_elements<T>, &sum_elements<T>};
  return movers;
}

/// `to += from`, summed over the axes that `to` is broadcast along.
template <class T, int Rank, int FromRank>
void add_to(const char* operation, const Array<T, Rank>& to, const Array<T, FromRank>& from) {
  detail::accumulate(operation, detail::movers_of<T>(), to, from);
}

/// In an adjoint, adds an input's share to its derivative, summed over the axes that the input is broadcast
/// along.
template <class T, int Rank, int FromRank>
void add_share(const char* operation, const Pass& pass, const Port<T, Rank>& input,
               const Array<T, FromRank>& share) {
  const bool replaces = !share.empty() && pass.replace(input);
  detail::accumulate(operation, detail::movers_of<T>(), pass.derivative(input), share, replaces);
}

/// A new array with the elements of an expression, as constants. Unlike `evaluate`, it compiles no rule.
template <class T = void, class E>
auto values_of(const char* operation, const E& source) {
  using Element = NamedOr<T, E>;
  const Pause pause;
  Submission submission(operation, nullptr);
  detail::use(submission, source);
  Array<Element, E::rank> result(source.shape(), submission.queue().device());
  if (!result.empty()) detail::write_values<Element>(submission, result, source);
  return result;
}

/// The conjugates, as constants. A real array is not copied.
template <class T, int Rank>
Array<T, Rank> conjugated(const char* operation, const Array<T, Rank>& array) {
  if constexpr (Complex<T>) {
    return detail::values_of(operation, detail::express(operation, Conjugate{}, array));
  } else {
    return array;
  }
}

/// A dense array of `T` in which a rule computes a result: the result's own, if that can be.
template <class T, class Out, int Rank>
class RuleResult {
 public:
  template <class... E>
  RuleResult(const Submission& submission, const Array<Out, Rank>& target, const E&... sources)
      : submission_(submission), target_(target), array_(choose(sources...)) {}

  const Array<T, Rank>& array() const { return array_; }
  Array<T> vector() const { return array_.reshape(array_.size()); }

  /// Call it once the elements are written. It returns true, as the rule then does.
  bool commit() const {
    if (!(array_.buffer() == target_.buffer()))
      detail::assign_elements(Mode{}, {submission_.operation(), &submission_.queue()}, target_, array_);
    return true;
  }

 private:
  Array<T, Rank> choose(const auto&... sources) const {
    Submission submission(submission_.operation(), &submission_.queue());
    use_destination(submission, target_);
    if constexpr (std::same_as<T, Out>) {
      if (target_.is_contiguous() && !is_differentiated(target_) &&
          !(detail::overlaps(target_, sources) || ...))
        return target_;
    }
    return Array<T, Rank>(target_.shape(), submission.queue().device());
  }

  const Submission& submission_;
  Array<Out, Rank> target_;
  Array<T, Rank> array_;
};

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
