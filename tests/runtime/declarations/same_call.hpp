// Decides at compile time whether two declarations describe the same call.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <type_traits>

template <class T>
concept Complete = requires { sizeof(T); };

template <class Ours, class Theirs>
constexpr bool same_argument() {
  using OurTarget = std::remove_pointer_t<Ours>;
  using TheirTarget = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_class_v<Ours> || std::is_class_v<Theirs>) {
    // A structure that the driver fills in may have room to spare.
    return std::is_class_v<Ours> && sizeof(Ours) >= sizeof(Theirs);
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs> && Complete<OurTarget> &&
                       Complete<TheirTarget>) {
    return same_argument<OurTarget, TheirTarget>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class Ours, class Theirs>
inline constexpr bool same_call = false;

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
  requires(sizeof...(Ours) == sizeof...(Theirs))
inline constexpr bool same_call<OurResult (*)(Ours...), TheirResult (*)(Theirs...)> =
    same_argument<OurResult, TheirResult>() && (same_argument<Ours, Theirs>() && ...);

static_assert(same_call<int (*)(void**, unsigned), unsigned (*)(unsigned long long*, int)>);
static_assert(!same_call<int (*)(int*), int (*)(long long*)>);
static_assert(!same_call<int (*)(int), int (*)(float)>);
static_assert(!same_call<int (*)(int), int (*)(int, int)>);

constexpr bool same(long long ours, long long theirs) { return ours == theirs; }

constexpr bool includes(const auto& ours, std::initializer_list<int> theirs) {
  return std::ranges::includes(ours, theirs);
}
