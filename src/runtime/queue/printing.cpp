#include "runtime/queue/printing.hpp"

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cstdio>
#include <string>
#include <utility>

#include "kiln/detail/abi/printf.hpp"
#include "kiln/runtime/launch.hpp"
#include "runtime/launch/texts.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::Conversion;
using detail::print_type_bits;
using detail::PrintType;
using Words = std::span<const std::uint64_t>;

PrintType first_type(std::uint64_t types) { return static_cast<PrintType>(types % (1 << print_type_bits)); }

bool is_from_printf(std::uint64_t types) {
  return first_type(types) == PrintType::c_output || first_type(types) == PrintType::c_error;
}

std::size_t value_count(std::uint64_t types) {
  if (is_from_printf(types)) return types >> print_type_bits;
  return round_up(std::bit_width(types), print_type_bits) / print_type_bits;
}

/// 0 if there is none left, as after a kernel that stopped half way.
std::uint64_t take(Words& words) {
  return words.empty() ? 0 : std::exchange(words, words.subspan(1)).front();
}

/// `field` is `{}`, or has a specification that the compiler has checked against the type.
template <class T>
std::string format_as(std::string_view field, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    // The shortest text that reads back exactly, as `std::format` gives.
    char text[32];
    if (field == "{}") return {text, std::to_chars(text, text + sizeof text, value).ptr};
  }
  return fmt::vformat(field, fmt::make_format_args(value));
}

std::string format_value(std::string_view field, PrintType type, std::uint64_t word) {
  switch (type) {
    case PrintType::boolean:
      return format_as(field, word != 0);
    case PrintType::character:
      return format_as(field, static_cast<char>(word));
    case PrintType::signed_integer:
      return format_as(field, static_cast<std::int64_t>(word));
    case PrintType::float32:
      return format_as(field, std::bit_cast<float>(static_cast<std::uint32_t>(word)));
    case PrintType::float64:
      return format_as(field, std::bit_cast<double>(word));
    case PrintType::text:
      return format_as(field, text_of(word));
    case PrintType::pointer:
      return format_as(field, std::bit_cast<const void*>(word));
    default:
      return format_as(field, word);
  }
}

void append_print(std::string& out, std::string_view format, std::uint64_t types, Words values) {
  while (!format.empty()) {
    const bool is_doubled = format.starts_with("{{") || format.starts_with("}}");
    if (format.front() == '{' && !is_doubled && !values.empty()) {
      const std::string_view field = format.substr(0, format.find('}') + 1);
      out += format_value(field, first_type(types), take(values));
      types >>= print_type_bits;
      format.remove_prefix(field.size());
    } else {
      out += format.front();
      format.remove_prefix(is_doubled ? 2 : 1);
    }
  }
}

/// Has the C library format one value, after the arguments for the conversion's stars.
template <class T>
void append_conversion(std::string& out, const std::string& format, std::span<const int> stars, T value) {
  const auto print = [&](char* to, std::size_t room) {
    if (stars.size() == 2) return std::snprintf(to, room, format.c_str(), stars[0], stars[1], value);
    return stars.empty() ? std::snprintf(to, room, format.c_str(), value)
                         : std::snprintf(to, room, format.c_str(), stars[0], value);
  };
  const auto length = static_cast<std::size_t>(std::max(print(nullptr, 0), 0));
  out.resize(out.size() + length);
  print(out.data() + out.size() - length, length + 1);
}

std::string take_string(Words& values) {
  if (const std::uint64_t id = take(values); id != 0) return std::string(text_of(id));
  const std::uint64_t given = take(values);
  const std::size_t length = std::min<std::uint64_t>(given, values.size_bytes());
  std::string text(reinterpret_cast<const char*>(values.data()), length);
  values = values.subspan(round_up(length, sizeof(std::uint64_t)) / sizeof(std::uint64_t));
  return text;
}

void append_printf(std::string& out, std::string_view format, Words values) {
  while (const std::optional<Conversion> conversion = detail::next_conversion(format)) {
    out += conversion->before;
    int star_values[2] = {};
    const std::span stars(star_values, int{conversion->star_width} + int{conversion->star_precision});
    for (int& star : stars) star = static_cast<int>(take(values));
    const auto append = [&](auto value) {
      append_conversion(out, std::string(conversion->text), stars, value);
    };
    if (conversion->kind == Conversion::percent) {
      out += '%';
    } else if (conversion->kind == Conversion::string) {
      append(take_string(values).c_str());
    } else if (conversion->kind == Conversion::real) {
      append(std::bit_cast<double>(take(values)));
    } else if (conversion->kind == Conversion::pointer) {
      append(std::bit_cast<const void*>(take(values)));
    } else if (conversion->length.empty() || conversion->length.front() == 'h') {
      append(static_cast<int>(take(values)));
    } else {
      append(take(values));
    }
  }
  out += format;
}

}  // namespace

void show_records(Words words) {
  std::string out;
  std::FILE* stream = stdout;
  const auto flush = [&] {
    std::fwrite(out.data(), 1, out.size(), stream);
    std::fflush(stream);
    out.clear();
  };
  while (words.size() >= 2 && words[0] != 0 && value_count(words[1]) <= words.size() - 2) {
    const std::string_view format = text_of(take(words));
    const std::uint64_t types = take(words);
    const Words values = words.first(value_count(types));
    words = words.subspan(values.size());
    if (std::FILE* own = first_type(types) == PrintType::c_error ? stderr : stdout; own != stream) {
      flush();
      stream = own;
    }
    is_from_printf(types) ? append_printf(out, format, values) : append_print(out, format, types, values);
  }
  flush();
}

}  // namespace kiln::runtime

void kiln::detail::print_record(const std::uint64_t* record) {
  runtime::show_records({record, 2 + runtime::value_count(record[1])});
}
