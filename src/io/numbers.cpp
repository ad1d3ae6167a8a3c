// A conversion passes through the widest type of its source's kind, so few loops serve all pairs of types.
#include "io/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>
#include <utility>

#include "runtime/process/float_environment.hpp"
#include "runtime/support.hpp"

namespace kiln::io {
namespace {

using enum StoredType::Kind;
using runtime::fail;

/// Calls `f` with a zero of the C++ type of a real number, if there is one. A boolean is a byte.
template <class F>
bool with_type(StoredType type, const F& f) {
  if (type == detail::stored_type_of<bool>()) type.kind = unsigned_integer;
  const auto call_matching = [&]<class... T>(T... zeros) {
    return ((type == detail::stored_type_of<T>() && (f(zeros), true)) || ...);
  };
  return call_matching(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{},
                       std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, half{}, bfloat16{}, 0.0F, 0.0,
                       0.0L);
}

/// The built-in type in which `T` is computed.
template <class T>
using BuiltIn = std::conditional_t<detail::is_float16<T>, float, T>;

/// Holds every value of `T`.
template <class T>
using Wide =
    std::conditional_t<(sizeof(T) >= 8), T, std::conditional_t<std::integral<T>, std::int64_t, double>>;

template <class T>
T read_number(const void* numbers, std::size_t index) {
  T number;
  std::memcpy(&number, static_cast<const std::byte*>(numbers) + index * sizeof(T), sizeof(T));
  return number;
}

template <class T>
void write_number(std::byte* numbers, std::size_t index, T number) {
  std::memcpy(numbers + index * sizeof(T), &number, sizeof(T));
}

/// Whether `result`, which is `value` converted, is still that value. A NaN stays one.
template <class From, class To>
bool is_same_value(From value, To result) {
  if constexpr (std::integral<To>) {
    return std::cmp_equal(value, result);
  } else if constexpr (std::integral<From>) {
    // Rounding may have left the integer's range, from where there is no converting back.
    using Limits = std::numeric_limits<From>;
    constexpr auto half_way = Limits::max() / 2 + 1;
    constexpr To beyond = 2 * static_cast<To>(half_way);
    return result >= static_cast<To>(Limits::min()) && result < beyond && static_cast<From>(result) == value;
  } else {
    return result == value || value != value;
  }
}

/// Writes a result at every `step`th place. Returns the index of the first value that changes, or `count`.
template <class From, class To>
std::size_t narrow(const From* values, std::size_t count, std::byte* results, std::size_t step) {
  for (std::size_t k = 0; k < count; ++k) {
    const auto result = static_cast<To>(static_cast<BuiltIn<To>>(values[k]));
    if (!is_same_value(values[k], static_cast<BuiltIn<To>>(result))) return k;
    write_number(results, k * step, result);
  }
  return count;
}

template <class From>
std::size_t narrow_to(StoredType type, const From* values, std::size_t count, std::byte* results,
                      std::size_t step) {
  std::size_t done = 0;
  with_type(type, [&]<class To>(To /*zero*/) {
    if constexpr (std::integral<From> || !std::integral<To>)
      done = narrow<From, To>(values, count, results, step);
  });
  return done;
}

template <class From>
std::size_t convert_from(const std::byte* numbers, std::size_t count, StoredType to, std::byte* results,
                         std::size_t step) {
  constexpr std::size_t block = 1024;
  Wide<From> values[block];
  for (std::size_t first = 0; first < count; first += block) {
    const std::size_t size = std::min(block, count - first);
    for (std::size_t k = 0; k < size; ++k)
      values[k] = static_cast<BuiltIn<From>>(read_number<From>(numbers, first + k));
    const std::size_t done = narrow_to(to, values, size, results + first * step * to.bytes, step);
    if (done < size) return first + done;
  }
  return count;
}

template <class Word, class Swap>
void swap_words(std::byte* words, std::size_t count, const Swap& swap) {
  for (std::size_t k = 0; k < count; ++k) write_number<Word>(words, k, swap(read_number<Word>(words, k)));
}

/// The place of a kind of number in the order of conversions.
int level_of(StoredType type) {
  if (type.kind == boolean) return 0;
  if (type.kind == signed_integer || type.kind == unsigned_integer) return 1;
  return type.kind == complex ? 3 : 2;
}

}  // namespace

StoredType part_of(StoredType type) {
  return type.kind == complex ? StoredType{floating, type.bytes / 2} : type;
}

bool is_number(StoredType type) {
  if (type.kind == complex && (type.bytes % 2 != 0 || type.bytes < 2 * sizeof(float))) return false;
  return with_type(part_of(type), [](auto /*zero*/) {});
}

std::string name_of(StoredType type) {
  if (type.kind == boolean) return "bool";
  constexpr const char* stems[] = {"", "int", "uint", "float", "bfloat", "complex", "void"};
  return stems[static_cast<int>(type.kind)] + std::to_string(8 * type.bytes);
}

std::string show_number(StoredType type, const void* number) {
  if (type.kind == complex) {
    const StoredType part = part_of(type);
    return runtime::concat("(", show_number(part, number), ", ",
                           show_number(part, static_cast<const std::byte*>(number) + part.bytes), ")");
  }
  const runtime::DefaultFloatEnvironment floats;
  char digits[64];
  char* end = digits;
  with_type(type, [&]<class T>(T /*zero*/) {
    end = std::to_chars(digits, std::end(digits), +static_cast<BuiltIn<T>>(read_number<T>(number, 0))).ptr;
  });
  return {digits, end};
}

void swap_bytes(StoredType type, std::byte* numbers, std::size_t count) {
  const std::size_t bytes = part_of(type).bytes;
  const std::size_t words = count * (type.bytes / bytes);
  if (bytes == 2)
    return swap_words<std::uint16_t>(numbers, words, [](auto w) { return __builtin_bswap16(w); });
  if (bytes == 4)
    return swap_words<std::uint32_t>(numbers, words, [](auto w) { return __builtin_bswap32(w); });
  if (bytes == 8)
    return swap_words<std::uint64_t>(numbers, words, [](auto w) { return __builtin_bswap64(w); });
  for (std::size_t k = 0; k < words; ++k) std::reverse(numbers + k * bytes, numbers + (k + 1) * bytes);
}

void normalize_booleans(std::byte* booleans, std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) booleans[k] = static_cast<std::byte>(booleans[k] != std::byte{});
}

void require_convertible(StoredType from, StoredType to) {
  if (from == to || (is_number(from) && is_number(to) && level_of(from) <= level_of(to))) return;
  fail("it holds ", name_of(from), ", not ", name_of(to),
       is_number(from) && is_number(to) ? "; load it as that, and convert with kiln::astype" : "");
}

void convert(StoredType from, const std::byte* numbers, StoredType to, std::byte* results,
             std::size_t count) {
  const runtime::DefaultFloatEnvironment floats;
  const std::size_t parts = from.kind == complex ? 2 : 1;
  // A real number fills every other part of complex results.
  const std::size_t step = to.kind == complex ? 2 / parts : 1;
  if (step == 2) std::memset(results, 0, count * to.bytes);
  std::size_t done = 0;
  with_type(part_of(from), [&]<class From>(From /*zero*/) {
    done = convert_from<From>(numbers, count * parts, part_of(to), results, step) / parts;
  });
  if (done == count) return;
  fail("it holds ", name_of(from), ", and the value ", show_number(from, numbers + done * from.bytes),
       " would change as ", name_of(to), "; load it as ", name_of(from), ", and convert with kiln::astype");
}

}  // namespace kiln::io
