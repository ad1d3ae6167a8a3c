// Printing from kernels, and failing in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/abi/primitives.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/kernel/half.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/runtime/launch.hpp"

namespace kiln {
namespace detail {

// Never defined: a call to one is a compile error that shows its name.
void format_needs_one_pair_of_braces_for_each_value();
void format_has_a_lone_brace_so_write_it_twice();

template <std::size_t values>
struct Format {
  consteval Format(const char* literal) : text(literal) {
    std::size_t placeholders = 0;
    for (const char* c = literal; *c != 0; ++c) {
      if (c[0] != '{' && c[0] != '}') continue;
      if (c[0] == '{' && c[1] == '}') {
        ++placeholders;
      } else if (c[1] != c[0]) {
        format_has_a_lone_brace_so_write_it_twice();
      }
      ++c;
    }
    if (placeholders != values) format_needs_one_pair_of_braces_for_each_value();
  }

  const char* text;
};

struct Printed {
  PrintType type;
  std::uint64_t word;
};

template <class T>
Printed printed(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return {PrintType::boolean, value};
  } else if constexpr (std::is_same_v<T, char>) {
    return {PrintType::character, static_cast<unsigned char>(value)};
  } else if constexpr (std::is_enum_v<T>) {
    return printed(+static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    return {std::is_signed_v<T> ? PrintType::signed_integer : PrintType::unsigned_integer,
            static_cast<std::uint64_t>(value)};
  } else if constexpr (std::is_same_v<T, float> || is_float16<T>) {
    return {PrintType::float32, bits_of<float>(value)};
  } else if constexpr (std::is_same_v<T, double>) {
    return {PrintType::float64, bits_of(value)};
  } else if constexpr (std::is_convertible_v<const T&, const char*> && !std::is_null_pointer_v<T>) {
    return {PrintType::text, kiln_text(value)};
  } else if constexpr (std::is_pointer_v<T>) {
    return {PrintType::pointer, reinterpret_cast<std::uintptr_t>(value)};
  } else {
    static_assert(sizeof(T) == 0, "kiln: print takes numbers, characters, string literals and pointers");
    return {};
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
  ((types |= static_cast<std::uint64_t>(values.type) << 4 * k, record[2 + k++] = values.word), ...);
  record[0] = kiln_text(format);
  record[1] = types;
}

}  // namespace detail

/// Prints `format` with each `{}` replaced by the next value; `{{` and `}}` print one brace. What a kernel
/// prints appears at the next wait, and one call's text is never split. On the host it prints at once.
template <class... T>
void print(detail::Format<sizeof...(T)> format, const T&... values) {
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
