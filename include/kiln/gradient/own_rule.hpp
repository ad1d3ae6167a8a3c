// A function on arrays whose derivatives the program gives itself.
#pragma once

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "kiln/gradient/arguments.hpp"
#include "kiln/gradient/rule_call.hpp"

namespace kiln {
namespace detail {

/// A step's inputs or outputs, as a value of type `X` that holds none of their memory.
template <class X>
class PortsOf {
 public:
  PortsOf(Step& step, const X& x, bool is_output) : layouts_(detail::rebindable(x)) {
    detail::for_each_array(layouts_, [&](auto& array) {
      ports_.push_back(is_output ? RawPort(step.output(array)) : RawPort(step.input(array)));
      kept_.push_back(step.keep(array));
      move_to(array, {});
    });
  }

  X values(const Pass& pass) const {
    return filled([&](std::size_t k) { return pass.value(kept_[k]); });
  }
  X derivatives(const Pass& pass) const {
    return filled([&](std::size_t k) { return pass.derivative(ports_[k]); });
  }

  void receive(const Pass& pass, const X& derivatives) const {
    const std::vector<TapeArray> arrays = detail::list_arrays(derivatives);
    check_array_count("with_rule", "the rule's result", arrays.size(), ports_.size());
    for (std::size_t k = 0; k < arrays.size(); ++k)
      pass.pass_on(ports_[k], *arrays[k].buffer, arrays[k].elements);
  }

 private:
  template <class T, int Rank>
  static void move_to(Array<T, Rank>& array, const BufferPart& part) {
    array = LayoutOf<T, Rank>{array.shape(), array.strides()}.over(part);
  }

  X filled(const auto& part_of) const {
    X x = detail::rebindable(layouts_);
    std::size_t next = 0;
    detail::for_each_array(x, [&](auto& array) { move_to(array, part_of(next++)); });
    return x;
  }

  X layouts_;
  std::vector<RawPort> ports_;
  std::vector<RawKept> kept_;
};

inline namespace KILN_DETAIL_MODE {

template <class F, class Backward, class Forward>
struct WithRule {
  F function;
  Backward pullback;
  Forward pushforward;

  template <class... Given>
  auto operator()(const Given&... given) const {
    using Arguments = std::tuple<Evaluated<Given>...>;
    const Arguments arguments{detail::computed(given)...};
    const auto call = [&] {
      return apart_from(arguments, detail::computed(std::apply(function, arguments)));
    };
    using Result = decltype(call());
    if (!is_differentiating()) return call();

    Step step("a function of kiln::with_rule");
    const PortsOf<Arguments> inputs(step, arguments, false);
    const Result result = call();
    const PortsOf<Result> outputs(step, result, true);
    Step::Derivative tangent;
    if constexpr (!std::is_null_pointer_v<Forward>) {
      tangent = [&](Pass& pass) {
        const auto all =
            std::tuple_cat(std::make_tuple(inputs.derivatives(pass), result), inputs.values(pass));
        outputs.receive(pass, std::apply(pushforward, all));
      };
    }
    step.finish(tangent, [inputs, outputs, pullback = pullback, moment = RuleCall()](Pass& pass) {
      const auto all = std::tuple_cat(std::make_tuple(outputs.derivatives(pass), outputs.values(pass)),
                                      inputs.values(pass));
      moment.run_pullback(detail::list_arrays(all), [&] {
        const Arguments adjoints(detail::computed(std::apply(pullback, all)));
        inputs.receive(pass, adjoints);
        return detail::list_arrays(adjoints);
      });
    });
    return result;
  }

 private:
  /// Were the result an argument, the rule would apply to the argument's later uses too, and an array that is
  /// returned twice would count double. A plain call copies as well, so that later writes have the same
  /// effect in both.
  template <class Arguments, class Result>
  static Result apart_from(const Arguments& arguments, Result result) {
    std::vector<TapeArray> taken = detail::list_arrays(arguments);
    detail::for_each_array(result, [&](auto& array) {
      const auto is_same = [&](const TapeArray& other) { return *other.buffer == array.buffer(); };
      if (std::ranges::any_of(taken, is_same)) array = kiln::copy(array);
      taken.emplace_back(array);
    });
    return result;
  }
};

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// A function that returns `y = f(x...)`, and whose derivatives are those given here:
///
///     pullback(dy, y, x...)                  returns a tuple with the adjoint of each x
///     pushforward(std::tuple{dx...}, y, x...)  returns the tangent of y; without it, `jvp` is refused
///
/// `f` may do anything with its arguments but write them, and is not differentiated. `pullback` is copied,
/// and runs after its caller has returned, so let it capture by value. It is refused if it reads a captured
/// array that has been written since `f` ran. A result that shares memory with an argument, or with another
/// result, is copied.
template <class F, class Backward, class Forward = std::nullptr_t>
[[nodiscard]] auto with_rule(F f, Backward pullback, Forward pushforward = nullptr) {
  return detail::WithRule<F, Backward, Forward>{std::move(f), std::move(pullback), std::move(pushforward)};
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
