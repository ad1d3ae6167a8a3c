// Atomic operations and fences on ordinary elements of global or local memory.
//
// Each operation but a store returns the value that it found. Orders and scopes are compile-time constants.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/detail/abi/primitives.hpp"
#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/plain_data.hpp"

namespace kiln {

/// As `std::memory_order`.
enum class Order : int {
  relaxed = __ATOMIC_RELAXED,
  acquire = __ATOMIC_ACQUIRE,
  release = __ATOMIC_RELEASE,
  acq_rel = __ATOMIC_ACQ_REL,
  seq_cst = __ATOMIC_SEQ_CST,
};

/// The items for which an operation is atomic and ordered. `system` adds the host and other devices.
enum class Scope : int { subgroup, group, device, system };

namespace detail {

// Clang has builtins for floating-point addition and for integer extrema.
#ifdef __clang__
inline constexpr bool has_extended_atomics = true;
#else
inline constexpr bool has_extended_atomics = false;
#endif

template <class T>
concept AtomicInteger = std::integral<T> && !std::same_as<T, bool>;

template <class T>
concept AddsNatively = AtomicInteger<T> || (has_extended_atomics && std::floating_point<T>);

/// The address of `target` as a `U`, marked with a scope.
template <class U, class T>
U* scoped(T& target, Scope scope) {
  static_assert(
      PlainData<T> && sizeof(T) <= 8 && alignof(T) == sizeof(T),
      "kiln: an atomic acts on plain data of 1, 2, 4 or 8 bytes, aligned to its size (use alignas)");
  return static_cast<U*>(
      kiln_scoped(const_cast<std::remove_const_t<T>*>(&target), static_cast<AtomicScope>(scope)));
}

/// Stores a value of any size that other items may be storing too, which `check` must not take for a race.
template <class T>
void store_racing(T& target, const T& value) {
  *static_cast<T*>(kiln_scoped(&target, AtomicScope::device)) = value;
}

template <class T>
Word<sizeof(T)>* scoped_word(T& target, Scope scope) {
  return scoped<Word<sizeof(T)>>(target, scope);
}

/// The part of `order` that applies to a load.
constexpr int load_order(Order order) {
  if (order == Order::release) return __ATOMIC_RELAXED;
  return order == Order::acq_rel ? __ATOMIC_ACQUIRE : static_cast<int>(order);
}

/// The part of `order` that applies to a store.
constexpr int store_order(Order order) {
  if (order == Order::acquire) return __ATOMIC_RELAXED;
  return order == Order::acq_rel ? __ATOMIC_RELEASE : static_cast<int>(order);
}

/// Something that an atomic may change.
template <class T>
concept Writable = !std::is_const_v<T>;

}  // namespace detail

/// Reads `target`.
template <class T>
std::remove_const_t<T> atomic_load(T& target, Order order = Order::relaxed, Scope scope = Scope::device) {
  return detail::from_bits<std::remove_const_t<T>>(
      __atomic_load_n(detail::scoped_word(target, scope), detail::load_order(order)));
}

/// Writes `value` to `target`.
template <detail::Writable T>
void atomic_store(T& target, std::type_identity_t<T> value, Order order = Order::relaxed,
                  Scope scope = Scope::device) {
  __atomic_store_n(detail::scoped_word(target, scope), detail::bits_of(value), detail::store_order(order));
}

/// Writes `value` to `target`, and returns what was there.
template <detail::Writable T>
T atomic_exchange(T& target, std::type_identity_t<T> value, Order order = Order::relaxed,
                  Scope scope = Scope::device) {
  return detail::from_bits<T>(__atomic_exchange_n(detail::scoped_word(target, scope), detail::bits_of(value),
                                                  static_cast<int>(order)));
}

/// Stores `desired` if `target` holds the bits of `expected`, which is so exactly when the result does.
template <detail::Writable T>
T atomic_compare_exchange(T& target, std::type_identity_t<T> expected, std::type_identity_t<T> desired,
                          Order success, Order failure, Scope scope = Scope::device) {
  auto found = detail::bits_of(expected);
  __atomic_compare_exchange_n(detail::scoped_word(target, scope), &found, detail::bits_of(desired), false,
                              static_cast<int>(success), detail::load_order(failure));
  return detail::from_bits<T>(found);
}

template <detail::Writable T>
T atomic_compare_exchange(T& target, std::type_identity_t<T> expected, std::type_identity_t<T> desired,
                          Order order = Order::relaxed, Scope scope = Scope::device) {
  return kiln::atomic_compare_exchange(target, expected, desired, order, order, scope);
}

/// Replaces the value `x` of `target` with `f(x)`. `f` may be called several times.
template <detail::Writable T, class F>
T atomic_update(T& target, F f, Order order = Order::relaxed, Scope scope = Scope::device) {
  auto* word = detail::scoped_word(target, scope);
  auto found = __atomic_load_n(word, __ATOMIC_RELAXED);
  for (;;) {
    const auto wanted = detail::bits_of(static_cast<T>(f(detail::from_bits<T>(found))));
    // Skipping a store that changes nothing spares a contended minimum nearly all of its traffic.
    if ((order == Order::relaxed && wanted == found) ||
        __atomic_compare_exchange_n(word, &found, wanted, false, static_cast<int>(order), __ATOMIC_RELAXED)) {
      return detail::from_bits<T>(found);
    }
  }
}

/// Adds `value` to `target`.
template <detail::Writable T>
T atomic_add(T& target, std::type_identity_t<T> value, Order order = Order::relaxed,
             Scope scope = Scope::device) {
  if constexpr (detail::AddsNatively<T>) {
    return __atomic_fetch_add(detail::scoped<T>(target, scope), value, static_cast<int>(order));
  } else {
    return kiln::atomic_update(target, [&](const T& old) { return old + value; }, order, scope);
  }
}

/// Subtracts `value` from `target`.
template <detail::Writable T>
T atomic_sub(T& target, std::type_identity_t<T> value, Order order = Order::relaxed,
             Scope scope = Scope::device) {
  if constexpr (detail::AtomicInteger<T>) {
    return __atomic_fetch_sub(detail::scoped<T>(target, scope), value, static_cast<int>(order));
  } else if constexpr (detail::Floating<T>) {
    return kiln::atomic_add(target, -value, order, scope);  // GPUs add in hardware, but do not subtract
  } else {
    return kiln::atomic_update(target, [&](const T& old) { return old - value; }, order, scope);
  }
}

/// A NaN, stored or given, stays.
template <detail::Writable T>
T atomic_min(T& target, std::type_identity_t<T> value, Order order = Order::relaxed,
             Scope scope = Scope::device) {
  if constexpr (detail::has_extended_atomics && detail::AtomicInteger<T>) {
    return __atomic_fetch_min(detail::scoped<T>(target, scope), value, static_cast<int>(order));
  } else {
    return kiln::atomic_update(target, [&](const T& old) { return minimum(old, value); }, order, scope);
  }
}

/// A NaN, stored or given, stays.
template <detail::Writable T>
T atomic_max(T& target, std::type_identity_t<T> value, Order order = Order::relaxed,
             Scope scope = Scope::device) {
  if constexpr (detail::has_extended_atomics && detail::AtomicInteger<T>) {
    return __atomic_fetch_max(detail::scoped<T>(target, scope), value, static_cast<int>(order));
  } else {
    return kiln::atomic_update(target, [&](const T& old) { return maximum(old, value); }, order, scope);
  }
}

/// Clears the bits of `target` that `value` lacks.
template <detail::Writable T>
  requires std::integral<T>
T atomic_and(T& target, std::type_identity_t<T> value, Order order = Order::relaxed,
             Scope scope = Scope::device) {
  return static_cast<T>(__atomic_fetch_and(detail::scoped_word(target, scope), detail::bits_of(value),
                                           static_cast<int>(order)));
}

/// Sets the bits of `target` that `value` has.
template <detail::Writable T>
  requires std::integral<T>
T atomic_or(T& target, std::type_identity_t<T> value, Order order = Order::relaxed,
            Scope scope = Scope::device) {
  return static_cast<T>(
      __atomic_fetch_or(detail::scoped_word(target, scope), detail::bits_of(value), static_cast<int>(order)));
}

/// Flips the bits of `target` that `value` has.
template <detail::Writable T>
  requires std::integral<T>
T atomic_xor(T& target, std::type_identity_t<T> value, Order order = Order::relaxed,
             Scope scope = Scope::device) {
  return static_cast<T>(__atomic_fetch_xor(detail::scoped_word(target, scope), detail::bits_of(value),
                                           static_cast<int>(order)));
}

/// Orders this item's accesses to memory, as `std::atomic_thread_fence` does, for the items in `scope`.
inline void atomic_fence(Order order = Order::seq_cst, Scope scope = Scope::device) {
  detail::kiln_fence(static_cast<int>(order), static_cast<detail::AtomicScope>(scope));
}

}  // namespace kiln
