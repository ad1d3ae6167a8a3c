// The forms in which the math library is built, and how its code branches.
//
// A function is written for one number, and the CPU lowering widens it to a vector of them. All lanes then
// take the same path, so a function may branch only on `any`, and chooses a lane's value with `pick`. A
// lane's result must not depend on the path. Code may run for lanes that do not need it, and has to end for
// them too. Conditions are joined by `&` and `|`, since `&&` and `||` are branches.
//
//   KILN_MATH_FUSED      the processor has a fused multiply-add
//   KILN_MATH_ESTIMATES  it is a GPU, with instructions that estimate reciprocals, roots and powers
//   KILN_MATH_LANES      the code will be widened
#pragma once

#ifdef __clang__
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif

#ifdef KILN_MATH_LANES
/// Whether the condition holds in any lane. The compiler implements it.
extern "C" [[gnu::const]] bool kiln_any_lane(bool condition) noexcept;
#endif

namespace kiln::math {
namespace {

#ifdef KILN_MATH_FUSED
constexpr bool has_fma = true;
#else
constexpr bool has_fma = false;
#endif

#ifdef KILN_MATH_ESTIMATES
constexpr bool has_estimates = true;
#else
constexpr bool has_estimates = false;
#endif

#ifdef KILN_MATH_LANES
constexpr bool has_lanes = true;
inline bool any(bool condition) { return kiln_any_lane(condition); }
#else
constexpr bool has_lanes = false;
inline bool any(bool condition) { return condition; }
#endif

template <class T>
T pick(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

/// `pick` for values that are worth not computing.
template <class IfTrue, class IfFalse>
auto either(bool condition, IfTrue if_true, IfFalse if_false) {
  if constexpr (has_lanes) {
    decltype(if_true()) result = 0;
    if (any(condition)) result = if_true();
    if (any(!condition)) result = pick(condition, result, if_false());
    return result;
  } else {
    return condition ? if_true() : if_false();
  }
}

/// `usual`, but `instead()` in the rare case.
template <class T, class Instead>
T unless(bool is_rare, T usual, Instead instead) {
  if (any(is_rare)) [[unlikely]]
    return pick(is_rare, instead(), usual);
  return usual;
}

}  // namespace
}  // namespace kiln::math
