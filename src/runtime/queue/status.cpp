// Formats print records and failures.
#include "runtime/queue/status.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdio>

#include "kiln/runtime/launch.hpp"
#include "runtime/launch/texts.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::PrintType;

constexpr int type_bits = 4;

std::size_t value_count(std::uint64_t types) {
  return round_up(std::bit_width(types), type_bits) / type_bits;
}

std::string_view text_of(std::uint64_t id) {
  const char* text = find_text(id);
  return text == nullptr ? "(unknown text)" : text;
}

/// Floats get the fewest digits that read back exactly, whatever the locale.
template <class... Arguments>
std::string digits(Arguments... arguments) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, arguments...).ptr};
}

std::string format_value(PrintType type, std::uint64_t word) {
  switch (type) {
    case PrintType::boolean:
      return word != 0 ? "true" : "false";
    case PrintType::character:
      return {static_cast<char>(word)};
    case PrintType::signed_integer:
      return digits(static_cast<std::int64_t>(word));
    case PrintType::float32:
      return digits(std::bit_cast<float>(static_cast<std::uint32_t>(word)));
    case PrintType::float64:
      return digits(std::bit_cast<double>(word));
    case PrintType::text:
      return std::string(text_of(word));
    case PrintType::pointer:
      return "0x" + digits(word, 16);
    default:
      return digits(word);
  }
}

void append_record(std::string& out, std::string_view format, std::uint64_t types,
                   std::span<const std::uint64_t> values) {
  while (!format.empty()) {
    if (format.starts_with("{}") && !values.empty()) {
      out += format_value(static_cast<PrintType>(types % (1 << type_bits)), values.front());
      types >>= type_bits;
      values = values.subspan(1);
      format.remove_prefix(2);
    } else {
      out += format.front();
      format.remove_prefix(format.starts_with("{{") || format.starts_with("}}") ? 2 : 1);
    }
  }
}

}  // namespace

void show_records(std::span<const std::uint64_t> words) {
  std::string out;
  while (words.size() >= 2 && words[0] != 0) {
    const std::size_t count = value_count(words[1]);
    if (2 + count > words.size()) break;
    append_record(out, text_of(words[0]), words[1], words.subspan(2, count));
    words = words.subspan(2 + count);
  }
  std::fwrite(out.data(), 1, out.size(), stdout);
  std::fflush(stdout);
}

std::string describe_kernel(std::string_view label) {
  return label.empty() ? "a kernel" : concat("kernel ", Quoted{label});
}

std::string describe_failure(const detail::Failure& failure, std::string_view device) {
  std::string message = concat(describe_kernel(find_label(failure.label)), " failed on ", device);
  const std::uint32_t rank = std::min<std::uint32_t>(failure.rank, max_rank);
  for (std::uint32_t axis = 0; axis < rank; ++axis) {
    message += concat(axis == 0 ? " at item (" : ", ", failure.position[axis], axis + 1 == rank ? ")" : "");
  }
  message += concat(": ", text_of(failure.text));
  if (failure.has_index != 0) message += concat(" (index ", failure.index, ", extent ", failure.extent, ")");
  return message;
}

}  // namespace kiln::runtime

void kiln::detail::print_record(const std::uint64_t* record) {
  runtime::show_records({record, 2 + runtime::value_count(record[1])});
}
