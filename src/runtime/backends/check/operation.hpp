// One launch, copy or fill on a `check` queue, from its start to its end.
#pragma once

#include <map>
#include <optional>

#include "runtime/backends/check/protected_memory.hpp"
#include "runtime/backends/check/queue_races.hpp"

namespace kiln::runtime {

/// It takes its place in the order of queues, keeps the memory that it uses accessible, and compares its
/// accesses with those of other queues.
class Operation {
 public:
  /// `races` is null not to look for races with other queues.
  Operation(std::size_t queue, const OperationName& name, QueueRaceFinder* races);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  const OperationName& name() const { return running_.name; }
  /// Comes before any access to the allocation that holds `address`.
  void use(const void* address);
  void note_write(const void* address);
  /// Notes an access to such an allocation, unless it races with the work of another queue.
  std::optional<QueueRace> access(const void* address, std::size_t bytes, detail::Access access);
  void fence(detail::Access access);

 private:
  struct Use {
    ProtectedMemory::Mapping* mapping;
    bool written = false;
  };

  Use* find_use(const void* address);

  RunningOperation running_;
  QueueRaceFinder* races_;
  /// By the start of the mapping.
  std::map<const void*, Use> uses_;
  bool uses_unified_memory_ = false;
};

}  // namespace kiln::runtime
