// An allocator with which standard containers and smart pointers hold memory that kernels can reach.
#pragma once

#include <cstddef>

#include "kiln/runtime/buffer.hpp"

namespace kiln {
namespace detail {

[[gnu::visibility("default")]] void* allocate_for_container(std::size_t count, std::size_t element_bytes,
                                                            std::size_t alignment);
[[gnu::visibility("default")]] void free_for_container(void* memory) noexcept;

}  // namespace detail

/// Allocates unified memory of the current device. The host may use it at any time, as it does the heap,
/// because a launch that may reach it waits for its kernel.
template <class T>
class Allocator {
 public:
  /// The type of the elements.
  using value_type = T;

  Allocator() = default;
  /// All allocators are equal, whatever their type.
  template <class U>
  constexpr Allocator(const Allocator<U>& /*other*/) noexcept {}

  /// Room for `count` elements. Throws if the host and the device have no addresses in common.
  [[nodiscard]] T* allocate(std::size_t count) const {
    static_assert(alignof(T) <= detail::buffer_alignment, "kiln: elements are aligned to at most 256 bytes");
    return static_cast<T*>(
        detail::allocate_for_container(count, sizeof(T), alignof(T)));  // NOLINT(*-sizeof-expression)
  }
  /// Gives back what `allocate` returned. A null pointer is ignored.
  void deallocate(T* memory, std::size_t /*count*/ = 0) const noexcept {
    detail::free_for_container(const_cast<void*>(static_cast<const void*>(memory)));
  }

  /// Always true.
  template <class U>
  constexpr bool operator==(const Allocator<U>& /*other*/) const noexcept {
    return true;
  }
};

}  // namespace kiln
