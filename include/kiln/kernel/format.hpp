// Checks the format of `kiln::print` against its values, when compiling.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "kiln/detail/abi/records.hpp"
#include "kiln/kernel/half.hpp"

namespace kiln::detail {

// Never defined: a call to one is a compile error that shows its name.
void format_needs_one_pair_of_braces_for_each_value();
void format_has_a_lone_brace_so_write_it_twice();
void format_specification_does_not_suit_its_value();

template <class T>
constexpr PrintType print_type() {
  if constexpr (std::is_same_v<T, bool>) {
    return PrintType::boolean;
  } else if constexpr (std::is_same_v<T, char>) {
    return PrintType::character;
  } else if constexpr (std::is_enum_v<T>) {
    return print_type<decltype(+std::underlying_type_t<T>{})>();
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    return std::is_signed_v<T> ? PrintType::signed_integer : PrintType::unsigned_integer;
  } else if constexpr (std::is_same_v<T, float> || is_float16<T>) {
    return PrintType::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return PrintType::float64;
  } else if constexpr (std::is_convertible_v<const T&, const char*> && !std::is_null_pointer_v<T>) {
    return PrintType::text;
  } else {
    static_assert(std::is_pointer_v<T>,
                  "kiln: print takes numbers, characters, string literals and pointers");
    return PrintType::pointer;
  }
}

/// Whether `text` is `[[fill]align][sign][#][0][width][.precision][type]`, with only parts that `type` has.
constexpr bool suits(std::string_view text, PrintType type) {
  const auto take = [&](std::string_view letters, std::size_t most = 1) {
    std::size_t count = 0;
    while (count < most && count < text.size() && letters.find(text[count]) != std::string_view::npos)
      ++count;
    text.remove_prefix(count);
    return count > 0;
  };
  constexpr std::size_t most_digits = 4;
  if (text.size() >= 2 && (text[1] == '<' || text[1] == '>' || text[1] == '^')) {
    if (text[0] == '{' || static_cast<unsigned char>(text[0]) > 127) return false;
    text.remove_prefix(1);
  }
  take("<>^");
  const bool is_real = type == PrintType::float32 || type == PrintType::float64;
  const bool is_integer = type == PrintType::signed_integer || type == PrintType::unsigned_integer;
  if (is_real || is_integer) {
    take("+- ");
    take("#");
    take("0");
  }
  if (take("123456789")) take("0123456789", most_digits - 1);
  if ((is_real || type == PrintType::text) && take(".") && !take("0123456789", most_digits)) return false;
  switch (type) {
    case PrintType::boolean:
      take("sd");
      break;
    case PrintType::character:
      take("cdxX");
      break;
    case PrintType::text:
      take("s");
      break;
    case PrintType::pointer:
      take("p");
      break;
    default:
      take(is_real ? "aAeEfFgG" : "bBdoxX");
  }
  return text.empty();
}

/// A literal with a field for each of the values.
template <PrintType... types>
struct Format {
  consteval Format(const char* literal) : text(literal) {
    constexpr std::array<PrintType, sizeof...(types)> values{types...};
    std::size_t fields = 0;
    for (std::string_view rest = literal; !rest.empty();) {
      const std::size_t end = rest.find('}');
      if (rest.starts_with("{{") || rest.starts_with("}}")) {
        rest.remove_prefix(2);
      } else if (rest.starts_with("{}") || (rest.starts_with("{:") && end != std::string_view::npos)) {
        if (fields == values.size()) format_needs_one_pair_of_braces_for_each_value();
        if (end > 1 && !suits(rest.substr(2, end - 2), values[fields]))
          format_specification_does_not_suit_its_value();
        ++fields;
        rest.remove_prefix(end + 1);
      } else {
        if (rest.front() == '{' || rest.front() == '}') format_has_a_lone_brace_so_write_it_twice();
        rest.remove_prefix(1);
      }
    }
    if (fields != values.size()) format_needs_one_pair_of_braces_for_each_value();
  }

  const char* text;
};

}  // namespace kiln::detail
