// The derivative of a formula at one element: the chain rule over its slopes, in either direction.
#pragma once

#include <cstdint>
#include <utility>

#include "kiln/gradient/rules/slopes.hpp"

namespace kiln::detail {

/// A bit for each operand of a formula.
using OperandSet = std::uint64_t;

/// What one launch of a `ChainRule` does.
struct ChainPlan {
  bool transposed;
  /// The operands whose values it reads, and those whose derivatives it reads or adds to.
  OperandSet valued, active;
  /// The derivatives that are to be assigned, and not added to.
  OperandSet replaced;
};

/// Where one element's values and derivatives are. Of `count` operands, `k` has its value in stream `k` and
/// its derivative in stream `count + k`.
template <int count>
struct Streams : ChainPlan {
  void* const* data;
  const Index* offsets;

  template <class T>
  T value(int operand) const {
    return (valued >> operand & 1) != 0 ? static_cast<const T*>(data[operand])[offsets[operand]] : T{};
  }

  template <class T>
  T tangent(int operand) const {
    return (active >> operand & 1) != 0
               ? static_cast<const T*>(data[count + operand])[offsets[count + operand]]
               : T{};
  }

  template <class T>
  void add(int operand, const Computed<T>& share) const {
    if ((active >> operand & 1) == 0) return;
    T& derivative = static_cast<T*>(data[count + operand])[offsets[count + operand]];
    derivative = static_cast<T>((replaced >> operand & 1) != 0 ? share : share + Computed<T>(derivative));
  }
};

/// A change as a `To`, which if it is real takes the real part.
template <class To, class From>
To change_as(const From& change) {
  if constexpr (Complex<From> && !Complex<To>) {
    return static_cast<To>(change.real());
  } else if constexpr (Complex<To> && !Complex<From>) {
    return To(static_cast<Real<To>>(change));
  } else {
    return static_cast<To>(change);
  }
}

/// A change of an argument times its slope, or with `transposed` that of the result times the conjugate. Zero
/// times anything is zero, so that an infinite slope in a branch that is not taken gives no NaN.
template <class To, bool transposed, class S, class From>
To through(const S& slope, const From& change) {
  if constexpr (std::same_as<S, UnitSlope>) {
    return detail::change_as<To>(change);
  } else if constexpr (std::same_as<S, bool>) {
    return slope ? detail::change_as<To>(change) : To{};
  } else if constexpr (requires { slope.factor; }) {
    if constexpr (transposed) return Conjugate{}(detail::through<To, true>(slope.factor, change));
    return detail::through<To, false>(slope.factor, Conjugate{}(change));
  } else {
    using Wide = typename Common<S, From>::type;
    const auto wide = detail::change_as<Wide>(change);
    Wide product;
    if constexpr (Complex<S>) {
      product = multiply_add(detail::change_as<Wide>(transposed ? Conjugate{}(slope) : slope), wide, Wide{});
    } else {
      product = wide * static_cast<Real<Wide>>(slope);
    }
    return slope == S{} || change == From{} ? To{} : detail::change_as<To>(product);
  }
}

/// The slopes within a formula whose first operand has the number `at`. Each form has these members:
///
///     is_known      whether all of its functions are Kiln's own, with slopes
///     varying       the operands that it has a derivative for
///     needs         the operands whose values it reads, for the derivatives of `active`, and perhaps its own
///     value take          finds the slopes, and returns the value push, pull    the chain rule from the
///     operands to the result, and back
template <class Formula, int at = 0>
struct Linearization {
  using Value = void;
  static constexpr bool is_known = false;
  static constexpr OperandSet varying = 0;
};

template <class T, int at>
struct Linearization<Constant<T>, at> {
  using Value = T;
  static constexpr bool is_known = Number<T>;
  static constexpr OperandSet varying = 0;
  static constexpr OperandSet needs(OperandSet /*active*/, bool /*value*/) { return 0; }
  static T take(const Constant<T>& formula, const auto& /*streams*/) { return formula.value; }
};

template <int at>
struct Linearization<Coordinate, at> {
  using Value = Index;
  static constexpr bool is_known = true;
  static constexpr OperandSet varying = 0;
  static constexpr OperandSet needs(OperandSet /*active*/, bool /*value*/) { return 0; }
  static Index take(Coordinate /*formula*/, const auto& streams) { return streams.offsets[at]; }
};

template <class T, int at>
struct Linearization<Load<T>, at> {
  using Value = T;
  static constexpr bool is_known = Number<T>;
  static constexpr OperandSet varying = OperandSet{Continuous<T>} << at;
  static constexpr OperandSet needs(OperandSet /*active*/, bool value) { return OperandSet{value} << at; }
  static T take(Load<T> /*formula*/, const auto& streams) { return streams.template value<T>(at); }

  static Computed<T> push(const auto& streams) { return streams.template tangent<T>(at); }
  static void pull(const Computed<T>& change, const auto& streams) { streams.template add<T>(at, change); }
};

/// Slope `k` of a function, or `NoSlope` if no change passes through it.
template <std::size_t k, bool passes, class F, class... Values>
struct SlopeOf : std::type_identity<NoSlope> {};
template <std::size_t k, class F, class... Values>
struct SlopeOf<k, true, F, Values...> {
  using type = decltype(slope<k>(std::declval<const F&>(), std::declval<const Values&>()...));
};

template <class F, class Y, class... Values>
concept HasSlopes = (std::integral<Y> && is_discrete<F>) ||
                    (Continuous<Y> && requires(const F& f, const Y& y, const Values&... values) {
                      slope<0>(f, y, values...);
                    });

template <class F, class Sequence, class... Below>
struct LinearCall;

template <class F, std::size_t... k, class... Below>
struct LinearCall<F, std::index_sequence<k...>, Below...> {
  using Value = std::remove_cvref_t<std::invoke_result_t<const F&, const typename Below::Value&...>>;
  static constexpr bool is_known = (Below::is_known && ...) && HasSlopes<F, Value, typename Below::Value...>;

  template <std::size_t j, class Part>
  using Slope = typename SlopeOf<j, is_known && Continuous<Value> && Part::varying != 0, F, Value,
                                 typename Below::Value...>::type;
  template <std::size_t j, class Part>
  static constexpr OperandSet varying_through = std::same_as<Slope<j, Part>, NoSlope> ? 0 : Part::varying;
  static constexpr OperandSet varying = (0 | ... | varying_through<k, Below>);

  static constexpr OperandSet needs(OperandSet active, bool value) {
    const auto is_read = [&](std::size_t other) {
      return value || (((active & varying_through<k, Below>) != 0 &&
                        slope_reads(static_cast<const F*>(nullptr), k, other)) ||
                       ...);
    };
    return (0 | ... | Below::needs(active & varying_through<k, Below>, is_read(k)));
  }

  Value take(const auto& formula, const auto& streams) {
    return take_at(formula.function, part<k>(below).take(detail::stored<k>(formula.parts), streams)...);
  }

  Computed<Value> push(const auto& streams) const {
    Computed<Value> sum{};
    (push_through<k, Below>(sum, streams), ...);
    return sum;
  }

  void pull(const Computed<Value>& change, const auto& streams) const {
    (pull_through<k, Below>(change, streams), ...);
  }

  Pack<std::index_sequence<k...>, Below...> below;
  Pack<std::index_sequence<k...>, Slope<k, Below>...> slopes;

 private:
  template <std::size_t j, class T>
  static T& part(Stored<j, T>& slot) {
    return slot.value;
  }

  Value take_at(const F& function, const typename Below::Value&... values) {
    const Value y = function(values...);
    (take_slope<k, Below>(function, y, values...), ...);
    return y;
  }

  template <std::size_t j, class Part>
  void take_slope([[maybe_unused]] const F& function, [[maybe_unused]] const auto&... values) {
    if constexpr (varying_through<j, Part> != 0) part<j>(slopes) = slope<j>(function, values...);
  }

  template <std::size_t j, class Part>
  void push_through([[maybe_unused]] Computed<Value>& sum, [[maybe_unused]] const auto& streams) const {
    if constexpr (varying_through<j, Part> != 0)
      sum += detail::through<Computed<Value>, false>(stored<j>(slopes), stored<j>(below).push(streams));
  }

  template <std::size_t j, class Part>
  void pull_through([[maybe_unused]] const Computed<Value>& change,
                    [[maybe_unused]] const auto& streams) const {
    if constexpr (varying_through<j, Part> != 0)
      stored<j>(below).pull(detail::through<Computed<typename Part::Value>, true>(stored<j>(slopes), change),
                            streams);
  }
};

template <class F, std::size_t... k, class... Parts, int at>
struct Linearization<Call<F, std::index_sequence<k...>, Parts...>, at>
    : LinearCall<F, std::index_sequence<k...>,
                 Linearization<Parts, at + Call<F, std::index_sequence<k...>,
                                                Parts...>::template operands_before<k>>...> {};

/// A loop body that carries the derivatives of one element from a formula's operands to its result, or back.
/// The two directions share the slopes, and so one kernel. With `sums`, the result is often broadcast.
template <class Formula, class Y, bool sums, class Axes>
struct ChainRule;

template <class Formula, class Y, bool sums, std::size_t... axis>
struct ChainRule<Formula, Y, sums, std::index_sequence<axis...>> {
  static constexpr int operands = Formula::operands, result = 2 * operands, rank = sizeof...(axis);

  Formula formula;
  ChainPlan plan;
  void* data[result + 1] = {};
  Offsets<result + 1> strides[rank] = {};

  void operator()(decltype(Index{axis})... i) const {
    Offsets<result + 1> last = strides[rank - 1], offsets{};
    unroll<sums ? result : result + 1>([&](auto k) {
      if constexpr (k >= operands || (Formula::coordinates >> k % 64 & 1) == 0)
        last.of[k] = usually_one(last.of[k]);
    });
    ((offsets = offsets.advanced(i, axis == rank - 1 ? last : strides[axis])), ...);
    const Streams<operands> streams{plan, data, offsets.of};

    Linearization<Formula> linear;
    using Value = Computed<decltype(linear.take(formula, streams))>;
    linear.take(formula, streams);
    Y& change = static_cast<Y*>(data[result])[offsets.of[result]];
    if (plan.transposed) {
      linear.pull(detail::change_as<Value>(change), streams);
    } else {
      change = detail::change_as<Y>(linear.push(streams));
    }
  }
};

}  // namespace kiln::detail
