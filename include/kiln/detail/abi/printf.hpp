// How the compiler and the runtime read the format of a kernel's `printf`, and the record that it leaves.
//
// A record starts with the text id of the format. Its second word holds `PrintType::c_output` or `c_error`,
// and above that the number of words that follow. Each argument, those of a `*` too, has one. That of a
// string is the text id of a literal; or else 0, and the length and the bytes follow.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// One `%...` of a format.
struct Conversion {
  enum Kind : std::uint8_t { unknown, percent, integer, real, string, pointer };

  /// The plain text before it, and all of it.
  std::string_view before, text;
  /// Its length modifier, such as "ll", which comes before the last letter.
  std::string_view length;
  Kind kind = unknown;
  bool star_width = false, star_precision = false;
  /// Negative if the format gives none.
  int precision = -1;
};

/// Takes the next conversion, and the text before it, from the front of `format`.
constexpr std::optional<Conversion> next_conversion(std::string_view& format) {
  const std::size_t start = format.find('%');
  if (start == std::string_view::npos) return std::nullopt;
  std::size_t end = start + 1;
  const auto take = [&](std::string_view letters, std::size_t most = std::string_view::npos) {
    const std::size_t from = end;
    while (end < format.size() && end - from < most && letters.find(format[end]) != std::string_view::npos)
      ++end;
    return format.substr(from, end - from);
  };
  constexpr std::string_view digits = "0123456789";
  constexpr std::size_t most_digits = 9;  // an int holds them
  Conversion conversion;
  take("-+ #0'");
  conversion.star_width = !take("*", 1).empty();
  if (!conversion.star_width) take(digits, most_digits);
  if (!take(".", 1).empty()) {
    conversion.star_precision = !take("*", 1).empty();
    conversion.precision = 0;
    for (const char digit : take(digits, conversion.star_precision ? 0 : most_digits))
      conversion.precision = conversion.precision * 10 + (digit - '0');
  }
  const std::string_view length = conversion.length = take("hljzt", 2);
  if (!take("diouxX", 1).empty() || (length.empty() && !take("c", 1).empty())) {
    conversion.kind = Conversion::integer;
  } else if ((length.empty() || length == "l") && !take("fFeEgGaA", 1).empty()) {
    conversion.kind = Conversion::real;
  } else if (length.empty() && !take("sp", 1).empty()) {
    conversion.kind = format[end - 1] == 's' ? Conversion::string : Conversion::pointer;
  } else if (end == start + 1 && !take("%", 1).empty()) {
    conversion.kind = Conversion::percent;
  } else {
    end = std::min(end + 1, format.size());
  }
  conversion.before = format.substr(0, start);
  conversion.text = format.substr(start, end - start);
  format.remove_prefix(end);
  return conversion;
}

}  // namespace kiln::detail
