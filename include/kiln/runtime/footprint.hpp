// Telling the runtime which elements of its arrays an operation uses.
#pragma once

#include <cstddef>
#include <span>

#include "kiln/runtime/buffer.hpp"

#pragma GCC visibility push(default)

namespace kiln::detail {

/// Some elements of a buffer. The strides count elements.
struct Elements {
  const void* data;
  std::size_t element_bytes;
  std::span<const Index> shape, strides;
};

/// The elements that an operation reads and writes. A kernel's views say this themselves, but the kernels of
/// array operations hold bare pointers, each of which would otherwise stand for its whole buffer.
class Footprint {
 public:
  void add_source(const Buffer& buffer, const Elements& elements) { add(buffer, elements, false); }
  void add_destination(const Buffer& buffer, const Elements& elements) { add(buffer, elements, true); }

  /// Whether anything was added.
  explicit operator bool() const { return is_declared_; }
  /// Only what the runtime has a use for is kept, so this is null in most programs.
  const FootprintState* state() const;

 private:
  void add(const Buffer& buffer, const Elements& elements, bool writes);

  Handle<FootprintState> state_;
  bool is_declared_ = false;
};

/// Notices whether some elements are written after it is made. Copies share it.
class Watch {
 public:
  /// Watches nothing.
  Watch() = default;
  Watch(const Buffer& buffer, const Elements& elements);

  bool saw_write() const;

 private:
  Handle<WatchState> state_;
};

/// Holds `queue` back for the work that uses some elements, ahead of another library's use of them there.
void hand_over(const char* operation, const Queue& queue, const Buffer& buffer, const Elements& elements);

/// Waits for the work that uses some elements, ahead of the host's own use of them. Like any wait, it shows
/// printed text and throws on failure.
void hand_to_host(const char* operation, const Buffer& buffer, const Elements& elements);

}  // namespace kiln::detail

#pragma GCC visibility pop
