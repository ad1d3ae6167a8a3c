// The working memory that a queue lends to algorithms.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/runtime/queue.hpp"

#pragma GCC visibility push(default)

namespace kiln::detail {

/// What a kernel tells the host by its flag.
enum class Flagged : std::uint8_t {
  result,
  /// Every group has also done all of its work, so a later wait need not ask the driver.
  end,
};

/// Sole use of a queue's scratch memory, held while an algorithm queues its launches; the work may outlast
/// it. In steady state nothing here calls the driver's allocator. Leases nest on one thread. Addresses are
/// for kernels, and aligned to `buffer_alignment`.
class ScratchLease {
 public:
  explicit ScratchLease(const Queue& queue);
  ScratchLease(const ScratchLease&) = delete;
  ScratchLease& operator=(const ScratchLease&) = delete;
  ~ScratchLease();

  /// Uninitialized memory. Each call gives a separate region.
  void* memory(std::size_t bytes);

  /// Counters that are all zero, and that the algorithm's kernels must leave zero. Call it once.
  std::uint32_t* counters(std::size_t count);
  /// Words that start as zero, and are then as the last lease that asked for just so many left them. The
  /// queue keeps each size until it closes.
  std::uint32_t* kept_words(std::size_t count);

  /// Where a kernel writes a value for `read_result`. Call it once.
  void* result(std::size_t bytes);
  /// Null unless the host can watch memory while kernels run. Then the item that wrote the result may store
  /// 1 here, with release order and system scope, to end `read_result` before the driver notices.
  /// Call it after `result`, and before the launch.
  std::uint32_t* result_flag(Flagged meaning);
  /// Waits for the result and copies it out. Like any wait, it shows printed text and throws on failure.
  void read_result(void* to, std::size_t bytes);

 private:
  Queue queue_;
  Scratch* scratch_;
};

}  // namespace kiln::detail

#pragma GCC visibility pop
