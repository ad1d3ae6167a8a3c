// Four neighbouring elements, which a GPU moves in one access where they are aligned.
#pragma once

#include "kiln/detail/algorithms/packs.hpp"

namespace kiln::detail {

template <class T>
inline constexpr std::size_t quad_alignment = lesser(4 * sizeof(T), pack_bytes);

template <class T>
T* as_aligned_quad(T* first) {
  return static_cast<T*>(__builtin_assume_aligned(first, quad_alignment<T>));
}

/// Narrow elements stay in their words until they are used, so that nothing waits for the load before then.
template <class T>
class Quad {
 public:
  void clear() {
    unroll<parts>([&](int k) { parts_.values[k] = Part{}; });
  }

  void load_packed(const T* first) {
    const T* const from = as_aligned_quad(first);
    unroll<parts>([&](int k) {
      if constexpr (is_narrow) {
        parts_.values[k] = static_cast<const PackWord*>(static_cast<const void*>(from))[k];
      } else {
        parts_.values[k] = from[k];
      }
    });
  }

  /// Elements from `count` on are not read, and become 0.
  void load_spaced(const T* first, Index stride, int count) {
    clear();
    unroll<4>([&](int k) {
      if (k >= count) return;
      if constexpr (is_narrow) {
        parts_.values[k * sizeof(T) / 4] |= Part{bits_of(first[k * stride])} << k * sizeof(T) % 4 * 8;
      } else {
        parts_.values[k] = first[k * stride];
      }
    });
  }

  void load(const T* first, Index stride, int count, bool is_packed) {
    if (is_packed && count >= 4) return load_packed(first);
    load_spaced(first, stride, count);
  }

  T operator[](int k) const {
    if constexpr (is_narrow) {
      return from_bits<T>(
          static_cast<Word<sizeof(T)>>(parts_.values[k * sizeof(T) / 4] >> k * sizeof(T) % 4 * 8));
    } else {
      return parts_.values[k];
    }
  }

 private:
  static constexpr bool is_narrow = sizeof(T) < 4;
  static constexpr int parts = is_narrow ? sizeof(T) : 4;
  using Part = std::conditional_t<is_narrow, std::uint32_t, T>;

  /// An array of complex numbers would be made by a loop, and so stay out of the registers.
  Slots<Part, parts> parts_;
};

template <class T>
void store_quad(T* first, const T* values) {
  if constexpr (sizeof(T) < 4) {
    detail::store_pack<4>(first, values);
  } else {
    T* const to = as_aligned_quad(first);
    unroll<4>([&](int k) { to[k] = values[k]; });
  }
}

/// How many of `count` there are, up to `most`. It may be negative.
inline int at_most(Index count, int most) { return static_cast<int>(lesser(count, most)); }

}  // namespace kiln::detail
