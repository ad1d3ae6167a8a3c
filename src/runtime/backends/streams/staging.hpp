// Large copies between a device and pageable memory.
//
// A device reaches only pinned memory, so the driver passes such a copy through a buffer of its own, at the
// pace of one core. Here several threads each pass pieces through a pinned buffer, and the bus carries one
// thread's piece while the others fill or empty theirs.
#pragma once

#include <deque>
#include <mutex>

#include "runtime/backends/streams/api.hpp"

namespace kiln::runtime::streams {

class StreamDevice;

/// One device's buffers. It is never destroyed.
class Staging {
 public:
  enum class Direction : std::uint8_t { to_device, to_host };

  explicit Staging(StreamDevice& device) : device_(device) {}

  /// Waits for the stream, copies, and waits for the copy. False, with nothing copied, if the driver would do
  /// as well alone.
  bool copy(Direction direction, std::byte* to, const std::byte* from, std::size_t bytes, Stream stream);

 private:
  /// What one thread works with.
  struct Lane {
    void* buffer = nullptr;
    EventHandle crossed = nullptr;
  };

  bool is_pageable(const std::byte* address) const;
  /// Returns how many there are, which is fewer if pinned memory has run out.
  std::size_t provide_lanes(std::size_t count);
  void pass(const Lane& lane, Direction direction, void* to, const void* from, std::size_t bytes,
            Stream stream) const;

  StreamDevice& device_;
  std::mutex mutex_;
  std::deque<Lane> lanes_;
};

}  // namespace kiln::runtime::streams
