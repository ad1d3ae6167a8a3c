// Arrays on their way to and from files, with their types and ranks erased.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "kiln/arrays/transfer.hpp"
#include "kiln/kernel/half.hpp"

namespace kiln::detail {

/// An element type as files describe it.
struct StoredType {
  /// `opaque` is any type that is not a number: a file knows only its size.
  enum class Kind : std::uint8_t {
    boolean,
    signed_integer,
    unsigned_integer,
    floating,
    bfloat,
    complex,
    opaque
  };

  Kind kind = Kind::opaque;
  std::size_t bytes = 0;

  bool operator==(const StoredType&) const = default;
};

template <class T>
concept StandardFloat = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, long double>;

template <class T>
constexpr StoredType stored_type_of() {
  using enum StoredType::Kind;
  if (std::same_as<T, bool>) return {boolean, 1};
  if (std::integral<T> && sizeof(T) <= 8)
    return {std::is_signed_v<T> ? signed_integer : unsigned_integer, sizeof(T)};
  if (StandardFloat<T> || std::same_as<T, half>) return {floating, sizeof(T)};
  if (std::same_as<T, bfloat16>) return {bfloat, sizeof(T)};
  if (Complex<T> && StandardFloat<Real<T>> && sizeof(T) == 2 * sizeof(Real<T>)) return {complex, sizeof(T)};
  return {opaque, sizeof(T)};
}

/// What a program has asked to load.
struct LoadRequest {
  /// It names a queue.
  Transfer transfer;
  StoredType type;
  /// Has the rank that is asked for, and receives the extents.
  std::span<Index> shape;
};

inline namespace KILN_DETAIL_MODE {

/// The array that `read(request)` puts in a new buffer.
template <class T, int Rank, class Read>
Array<T, Rank> load_with(const char* operation, const Queue& queue, const Read& read) {
  Shape<Rank> shape;
  const Buffer buffer = read(LoadRequest{transfer_of<T>(operation, &queue), stored_type_of<T>(), shape});
  return {buffer, {static_cast<T*>(buffer.data()), shape, row_major_strides(shape)}};
}

/// An array as it is, or the values of an expression. `queue` may be null.
template <ArrayLike E>
Array<typename E::value_type, E::rank> array_to_save(const char* operation, const Queue* queue,
                                                     const E& source) {
  if constexpr (is_array<E>) {
    return source;
  } else {
    return detail::evaluate<typename E::value_type>({operation, queue}, source);
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
