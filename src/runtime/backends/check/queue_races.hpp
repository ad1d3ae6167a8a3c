// Finds two operations on different queues of a device that conflict on a byte, and that nothing orders.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "kiln/runtime/mutex.hpp"
#include "runtime/backend.hpp"
#include "runtime/backends/check/queue_order.hpp"
#include "runtime/backends/check/shadow_memory.hpp"

namespace kiln::runtime {

/// What a report says of an operation.
struct OperationName {
  /// Such as "a copy"; null for a launch.
  const char* transfer = nullptr;
  std::uint32_t label = 0;
  /// A program waits before it unloads a kernel, so this lasts as long as the launch can race.
  const CompiledKernel* kernel = nullptr;
};

/// The "file:line" for a `detail::Access::line` of this kernel.
const char* source_line(const CompiledKernel& kernel, std::uint32_t line);

/// An operation that is running.
struct RunningOperation {
  OperationId id;
  OperationName name;
  /// What happens before its next access.
  QueueClock before;
  /// What was released to its relaxed atomic reads, for a later fence to acquire.
  QueueClock seen;
};

/// The earlier access of a race between queues.
struct QueueRace {
  AccessKind kind;
  /// Its operation, and for a kernel its line.
  std::string origin;
};

/// The end of a report: "is not ordered with", the earlier access, and the remedy.
std::string describe(const QueueRace& race);

/// A queue runs in order, so its latest access of each kind to a byte stands for its earlier ones.
class QueueRaceFinder {
 public:
  /// Notes an access, unless it races.
  std::optional<QueueRace> access(RunningOperation& operation, const void* address, std::size_t bytes,
                                  detail::Access access);
  void fence(RunningOperation& operation, detail::Access access);
  /// Drops the accesses of each queue whose work the host has waited for.
  void forget(const QueueClock& finished);

 private:
  struct Pending {
    std::uint64_t number;
    OperationName name;
    /// What another kernel is ordered after, once it acquires a value that this one wrote atomically. That is
    /// this whole kernel, and not only its past, so that a lock which both use gives no false report.
    QueueClock released;
  };
  /// A queue's unfinished work. A stamp's actor is a position in `operations`, from 1.
  struct Track {
    std::deque<Pending> operations;
    std::vector<std::uintptr_t> pages;
  };
  struct QueuePage {
    std::size_t queue;
    ShadowPage shadow;
  };

  /// Lists the operation as its queue's latest, unless it is already.
  Track& enter(const RunningOperation& operation, detail::Access access);
  std::optional<QueueRace> compare(RunningOperation& operation, QueuePage& other, std::size_t offset,
                                   std::size_t bytes, detail::Access access);

  detail::Mutex mutex_;
  std::map<std::size_t, Track> tracks_;
  std::unordered_map<std::uintptr_t, std::vector<QueuePage>> pages_;
};

}  // namespace kiln::runtime
