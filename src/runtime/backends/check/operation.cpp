#include "runtime/backends/check/operation.hpp"

#include "runtime/support.hpp"

namespace kiln::runtime {

Operation::Operation(std::size_t queue, const OperationName& name, QueueRaceFinder* races) : races_(races) {
  running_.name = name;
  running_.id = immortal<QueueOrder>().start(queue, running_.before);
}

Operation::~Operation() {
  for (const auto& [start, use] : uses_)
    immortal<ProtectedMemory>().close(*use.mapping, running_.id, use.written);
  running_.before.add(running_.id);
  immortal<QueueOrder>().order_after(running_.id.queue, running_.before);
}

void Operation::use(const void* address) {
  if (find_use(address) != nullptr) return;
  if (ProtectedMemory::Mapping* mapping = immortal<ProtectedMemory>().open(address)) {
    uses_.emplace(mapping->start, Use{mapping});
    uses_unified_memory_ |= mapping->kind == MemoryKind::unified;
  }
}

void Operation::note_write(const void* address) {
  if (!uses_unified_memory_) return;
  if (Use* use = find_use(address)) use->written = true;
}

std::optional<QueueRace> Operation::access(const void* address, std::size_t bytes, detail::Access access) {
  if (access.writes) note_write(address);
  return races_ != nullptr ? races_->access(running_, address, bytes, access) : std::nullopt;
}

void Operation::fence(detail::Access access) {
  if (races_ != nullptr) races_->fence(running_, access);
}

Operation::Use* Operation::find_use(const void* address) {
  auto after = uses_.upper_bound(address);
  if (after == uses_.begin()) return nullptr;
  Use& use = (--after)->second;
  return use.mapping->holds(address) ? &use : nullptr;
}

}  // namespace kiln::runtime
