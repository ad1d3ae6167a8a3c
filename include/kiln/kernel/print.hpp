// Printing from kernels, and failing in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/abi/primitives.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/kernel/format.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/runtime/launch.hpp"

namespace kiln {
namespace detail {

struct Printed {
  PrintType type;
  std::uint64_t word;
};

template <class T>
Printed printed(const T& value) {
  constexpr PrintType type = print_type<T>();
  if constexpr (type == PrintType::float32) {
    return {type, bits_of<float>(value)};
  } else if constexpr (type == PrintType::float64) {
    return {type, bits_of(value)};
  } else if constexpr (type == PrintType::text) {
    return {type, kiln_text(value)};
  } else if constexpr (std::is_pointer_v<T>) {
    return {type, reinterpret_cast<std::uintptr_t>(value)};
  } else if constexpr (type != PrintType::pointer) {
    return {type, static_cast<std::uint64_t>(value)};
  } else {
    return {};  // after an error
  }
}

/// Room for a record in the status block, or null if that is full.
inline std::uint64_t* reserve_record(Status& status, std::uint32_t words) {
  // Looking first keeps billions of late prints from wrapping the count round.
  if (kiln::atomic_load(status.print_used) > print_capacity) return nullptr;
  const std::uint32_t first = kiln::atomic_add(status.print_used, words);
  return first + words <= print_capacity ? status.print + first : nullptr;
}

template <std::same_as<Printed>... P>
void write_record(std::uint64_t* record, const char* format, P... values) {
  std::uint64_t types = 0;
  [[maybe_unused]] int k = 0;
  ((types |= static_cast<std::uint64_t>(values.type) << print_type_bits * k, record[2 + k++] = values.word),
   ...);
  record[0] = kiln_text(format);
  record[1] = types;
}

}  // namespace detail

/// Prints `format` with each `{}`, or a field such as `{:8.3f}`, replaced by the next value, as `std::format`
/// does; `{{` and `}}` print one brace. What a kernel prints appears at the next wait, and one call's text is
/// never split. On the host it prints at once.
template <class... T>
void print(std::type_identity_t<detail::Format<detail::print_type<T>()...>> format, const T&... values) {
  static_assert(sizeof...(T) <= 16, "kiln: print takes at most 16 values");
  constexpr std::uint32_t words = 2 + sizeof...(T);
  if (detail::Status* status = detail::kiln_status()) {
    if (std::uint64_t* record = detail::reserve_record(*status, words)) {
      detail::write_record(record, format.text, detail::printed(values)...);
    }
  } else {
    std::uint64_t record[words];
    detail::write_record(record, format.text, detail::printed(values)...);
    detail::print_record(record);
  }
}

/// Unless `condition` holds, ends the item, and the next wait throws an `Error` with `literal`, this line and
/// the item's index. On the host it throws at once. `NDEBUG` does not remove it.
inline void require(bool condition, const char* literal = "a requirement does not hold",
                    detail::Site site = detail::Site::here()) {
  if (!condition) detail::kiln_fail(literal, site.file, site.line);
}

}  // namespace kiln
