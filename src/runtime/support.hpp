// Small tools for the whole runtime: messages, settings and objects that outlive `main`.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kiln/runtime/error.hpp"
#include "runtime/process/gate.hpp"
#include "runtime/published.hpp"

namespace kiln::runtime {

/// A size, which a message shows as "49152 bytes (48 KiB)".
struct Bytes {
  std::size_t count;
};

/// A user's text, which a message shows in quotes and on one line. It is also a valid JSON string.
struct Quoted {
  std::string_view text;
};

void append(std::string& message, Bytes bytes);
void append(std::string& message, Quoted quoted);
void append(std::string& message, std::string_view text);
void append(std::string& message, std::integral auto number) { message += std::to_string(number); }

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string message;
  (append(message, parts), ...);
  return message;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

/// Writes "kiln: message" to the standard error stream, for what cannot be thrown.
void warn(std::string_view message) noexcept;

/// The number that is the whole of `text`.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// The value of an environment variable; empty if it is not set.
std::string_view setting(const char* name);
/// The same, for one that must be 0 or 1.
bool flag_setting(const char* name);

/// The process's one `T`. It is never destroyed, so global destructors and other threads may use it at exit.
template <class T>
T& immortal() {
  static constinit Published<T> object;
  if (T* const made = object.get()) return *made;
  // The child of a fork must not inherit a static that is half made.
  const Inside inside;
  [[maybe_unused]] static const bool is_made = (object.set(new T), true);
  return *object.get();
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace kiln::runtime
