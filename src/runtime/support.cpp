// Formats messages and reads settings.
#include "runtime/support.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdio>
#include <cstdlib>

namespace kiln::runtime {
namespace {

/// The length of the well-formed UTF-8 sequence of several bytes that starts `text`, or 0.
std::size_t sequence_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (lead < 0xc2 || lead > 0xf4 || length > text.size()) return 0;
  const auto continues = [](char byte) { return (byte & 0xc0) == 0x80; };
  return std::ranges::all_of(text.substr(1, length - 1), continues) ? length : 0;
}

void append_escaped(std::string& message, unsigned char byte) {
  char escape[8];
  if (byte == '\n') {
    message += "\\n";
  } else if (byte < 0x20 || byte >= 0x7f) {
    std::snprintf(escape, sizeof escape, "\\u%04x", byte);
    message += escape;
  } else {
    if (byte == '"' || byte == '\\') message += '\\';
    message += static_cast<char>(byte);
  }
}

}  // namespace

void append(std::string& message, std::string_view text) { message += text; }

void append(std::string& message, Bytes bytes) {
  message += concat(bytes.count, bytes.count == 1 ? " byte" : " bytes");
  if (bytes.count < 1024) return;
  const int unit = (static_cast<int>(std::bit_width(bytes.count)) - 1) / 10;
  const double scaled = static_cast<double>(bytes.count) / static_cast<double>(1ULL << (10 * unit));
  char text[32];
  std::snprintf(text, sizeof text, " (%.4g %ciB)", scaled, " KMGTPE"[unit]);
  message += text;
}

void append(std::string& message, Quoted quoted) {
  message += '"';
  for (std::string_view rest = quoted.text; !rest.empty();) {
    const std::size_t length = sequence_length(rest);
    if (length == 0) append_escaped(message, static_cast<unsigned char>(rest[0]));
    message += rest.substr(0, length);
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  message += '"';
}

void warn(std::string_view message) noexcept {
  std::fprintf(stderr, "kiln: %.*s\n", static_cast<int>(message.size()), message.data());
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool flag_setting(const char* name) {
  const std::string_view value = setting(name);
  if (!value.empty() && value != "0" && value != "1")
    fail(name, " is ", Quoted{value}, ": it must be 0 or 1");
  return value == "1";
}

}  // namespace kiln::runtime
