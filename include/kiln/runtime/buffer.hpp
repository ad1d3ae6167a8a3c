// Untyped device memory, and the copies and fills that arrays are built on.
#pragma once

#include <cstddef>

#include "kiln/detail/abi/origin.hpp"
#include "kiln/runtime/handle.hpp"
#include "kiln/runtime/memory.hpp"
#include "kiln/runtime/queue.hpp"

#pragma GCC visibility push(default)

namespace kiln::detail {

inline constexpr std::size_t buffer_alignment = 256;

/// The part of an allocation that `Buffer` reads without a call.
struct BufferState : Counted {
  DeviceState* device = nullptr;
  void* data = nullptr;
  void* host_data = nullptr;
  std::size_t bytes = 0;
  MemoryKind kind = MemoryKind::device;
  /// See `Origin`.
  std::uint32_t serial = Origin::no_array;

  /// Notes that the address may now be stored anywhere, such as in a table of views on the device.
  void expose() noexcept { __atomic_store_n(&exposed_, 1, __ATOMIC_RELAXED); }
  bool is_exposed() const noexcept { return __atomic_load_n(&exposed_, __ATOMIC_RELAXED) != 0; }

 private:
  int exposed_ = 0;
};

/// Called once foreign memory has no more buffers and no queued work.
struct ForeignOwner {
  void (*release)(void* context) = nullptr;
  void* context = nullptr;
};

/// Shared ownership of an allocation. Dropping it while work is queued is safe.
class Buffer {
 public:
  /// Holds nothing, and reports the current device.
  Buffer() = default;
  explicit Buffer(Handle<BufferState> state) noexcept : state_(std::move(state)) {}

  /// Uninitialized memory, aligned to `buffer_alignment`. With no bytes, `data` is null.
  static Buffer allocate(Device device, std::size_t bytes, MemoryKind kind = MemoryKind::device);
  /// Lets the device's kernels use memory that Kiln did not allocate. Dropping the last copy waits for them.
  /// If it throws, `owner` is not called.
  static Buffer wrap(Device device, void* data, std::size_t bytes, ForeignOwner owner = {});

  /// The address that kernels use.
  void* data() const noexcept { return state_ ? state_->data : nullptr; }
  /// The address that the host uses, which may differ from `data`; null if the host has no access.
  void* host_data() const noexcept { return state_ ? state_->host_data : nullptr; }
  std::size_t bytes() const noexcept { return state_ ? state_->bytes : 0; }
  MemoryKind kind() const noexcept { return state_ ? state_->kind : MemoryKind::device; }
  Device device() const { return state_ ? Device(*state_->device) : current_device(); }
  long use_count() const noexcept { return state_ ? state_->references() : 0; }

  explicit operator bool() const noexcept { return static_cast<bool>(state_); }
  bool operator==(const Buffer& other) const { return state_ == other.state_; }

  /// What views of it tell the runtime.
  Origin origin() const noexcept { return {state_ ? state_->serial : Origin::no_array, unordered_}; }
  /// The same memory, for operations that wait for no other queue's work on it.
  Buffer unordered() const noexcept {
    Buffer buffer = *this;
    buffer.unordered_ = true;
    return buffer;
  }

  const Handle<BufferState>& state() const noexcept { return state_; }

 private:
  Handle<BufferState> state_;
  bool unordered_ = false;
};

/// Throws if the view at `data` came from an array that is gone.
void require_alive(const char* operation, const void* data, Origin origin);

/// How many threads are capturing a graph. While any is, arrays report that they are rebound or moved from,
/// which replays would not repeat. `note_rebinding` throws if that would make them wrong.
extern int capturing_threads;
inline bool is_any_thread_capturing() {
  return !kiln_is_kernel_copy() && __atomic_load_n(&capturing_threads, __ATOMIC_RELAXED) != 0;
}
[[gnu::cold]] void note_rebinding(const Buffer& handle, const Buffer& next);
[[gnu::cold]] void note_move(const Buffer& handle) noexcept;

/// Whether a copy to or from plain host memory has finished when it returns. If not, the caller leaves that
/// memory alone until the next wait.
enum class Completion : bool { queued, finished };

// Offsets are in bytes, and are checked. The queue must be of the buffer's device.

void copy_to_device(const Queue& queue, const Buffer& to, std::size_t offset, const void* from,
                    std::size_t bytes, Completion completion = Completion::finished);

/// When `finished`, this is a wait, even for no bytes: it shows printed text and throws if work failed.
void copy_to_host(const Queue& queue, void* to, const Buffer& from, std::size_t offset, std::size_t bytes,
                  Completion completion = Completion::finished);

/// The two ranges may overlap. If the buffers are of different devices, the queue is of either, and the copy
/// also takes its place in the default queue of the other.
void copy_bytes(const Queue& queue, const Buffer& to, std::size_t to_offset, const Buffer& from,
                std::size_t from_offset, std::size_t bytes);

/// Writes `count` copies of a pattern of any size. Patterns that repeat within 4 bytes are the fastest.
void fill_bytes(const Queue& queue, const Buffer& to, std::size_t offset, const void* pattern,
                std::size_t pattern_bytes, std::size_t count);

}  // namespace kiln::detail

#pragma GCC visibility pop
