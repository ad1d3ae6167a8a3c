// A compile-time check of a function's arguments that gives one error, and no others after it.
#pragma once

#include <cstddef>
#include <type_traits>

namespace kiln::detail {

/// A string literal as a template argument.
template <std::size_t length>
struct Advice {
  constexpr Advice(const char (&literal)[length]) {
    for (std::size_t k = 0; k < length; ++k) text[k] = literal[k];
  }
  constexpr const char* data() const { return text; }
  constexpr std::size_t size() const { return length - 1; }

  char text[length] = {};
};

struct Approval {
  struct [[maybe_unused]] Met {};
};

template <Advice advice>
struct Refusal {
#if defined(__clang__) && __cpp_static_assert >= 202306L
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc++26-extensions"
  static_assert(false, advice);
#pragma clang diagnostic pop
#else
  static_assert(advice.size() == 0, "kiln: the Advice in this type's name says what to write");
#endif
  using Met = Approval::Met;
};

/// False, but only once the types are known.
template <class... T>
inline constexpr bool never = false;

/// Declaring a variable of this type is like a `static_assert`. After one of those fails, clang compiles the
/// rest of the function, and reports whatever follows from the mistake. After this it stops, and if the
/// return type is deduced, it also drops whatever the callers do with the result.
template <bool condition, Advice advice>
using Require = typename std::conditional_t<condition, Approval, Refusal<advice>>::Met;

}  // namespace kiln::detail
