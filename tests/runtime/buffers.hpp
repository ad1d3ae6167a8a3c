// Errors as text, and memory with values in it, for tests that need no arrays.
#pragma once

#include <string>
#include <vector>

#include "kiln/runtime/runtime.hpp"

namespace kiln::test {

using detail::Buffer;

/// The message of the `Error` that `action` throws, or "no error".
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline Queue default_queue() { return current_device().default_queue(); }

inline int* ints(const Buffer& buffer) { return static_cast<int*>(buffer.data()); }

inline Buffer upload(const Queue& queue, const std::vector<int>& values) {
  Buffer buffer = Buffer::allocate(queue.device(), values.size() * sizeof(int));
  copy_to_device(queue, buffer, 0, values.data(), buffer.bytes());
  return buffer;
}

inline Buffer filled(const Queue& queue, std::size_t count, int value) {
  Buffer buffer = Buffer::allocate(queue.device(), count * sizeof(int));
  fill_bytes(queue, buffer, 0, &value, sizeof value, count);
  return buffer;
}

template <class T = int>
std::vector<T> download(const Queue& queue, const Buffer& buffer) {
  std::vector<T> values(buffer.bytes() / sizeof(T));
  copy_to_host(queue, values.data(), buffer, 0, buffer.bytes());
  return values;
}

}  // namespace kiln::test
