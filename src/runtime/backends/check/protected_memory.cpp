#include "runtime/backends/check/protected_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "runtime/device/device_state.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using Mapping = ProtectedMemory::Mapping;

constexpr int accessible = PROT_READ | PROT_WRITE;
/// Small arrays share slabs, since a page each would waste memory, and a process may have only so many
/// mappings.
constexpr std::size_t slab_bytes = std::size_t{256} << 10;
constexpr std::size_t max_slot_bytes = std::size_t{32} << 10;

bool fits_slot(std::size_t bytes, MemoryKind kind) {
  return kind == MemoryKind::device && bytes <= max_slot_bytes;
}

std::size_t slot_bytes_for(std::size_t bytes) {
  return std::bit_ceil(std::max(bytes, detail::buffer_alignment));
}

bool set_protection(Mapping& mapping, int protection) {
  if (protection != mapping.protection && mprotect(mapping.start, mapping.bytes, protection) != 0)
    return false;
  mapping.protection = protection;
  return true;
}

[[noreturn]] void fail_to_open() {
  fail("check cannot make an array's pages accessible: ", std::strerror(errno));
}

Error host_access_error(const detail::DeviceState& device, MemoryKind kind) {
  const char* mistake =
      kind == MemoryKind::device
          ? ", which it cannot reach on a GPU; use kiln::to_host, or make the array with MemoryKind::unified"
          : " while queued work was using it; wait first, or use host_view()";
  return Error(concat("the host touched ", kind == MemoryKind::device ? "device" : "unified", " memory of ",
                      device.name, mistake, ". A debugger stops at the access"));
}

}  // namespace

ProtectedMemory::ProtectedMemory() { add_fault_handler(on_fault); }

void* ProtectedMemory::allocate(detail::DeviceState& device, std::size_t bytes, MemoryKind kind) {
  const std::scoped_lock lock(mutex_);
  if (!fits_slot(bytes, kind)) {
    const Mapping* own = map(device, round_up(bytes, getpagesize()), kind);
    return own != nullptr ? own->start : nullptr;
  }
  const std::size_t slot_bytes = slot_bytes_for(bytes);
  std::vector<std::byte*>& slots = free_slots_[{&device, slot_bytes}];
  if (slots.empty()) {
    const Mapping* slab = map(device, slab_bytes, kind);
    if (slab == nullptr) return nullptr;
    for (std::size_t end = slab_bytes; end > 0; end -= slot_bytes)
      slots.push_back(slab->start + end - slot_bytes);
  }
  std::byte* slot = slots.back();
  slots.pop_back();
  return slot;
}

void ProtectedMemory::free(void* address, std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  Mapping& mapping = *find(address);
  if (fits_slot(bytes, mapping.kind)) {
    const std::size_t slot_bytes = slot_bytes_for(bytes);
    free_slots_[{mapping.device, slot_bytes}].push_back(static_cast<std::byte*>(address));
    return;
  }
  munmap(mapping.start, mapping.bytes);
  in_use_.erase(&mapping);
  mappings_.erase(address);
}

Mapping* ProtectedMemory::map(detail::DeviceState& device, std::size_t bytes, MemoryKind kind) {
  void* start = mmap(nullptr, bytes, accessible, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (start == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  // Changing the protection takes time for each page.
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  Mapping& mapping = mappings_[start];
  mapping = {static_cast<std::byte*>(start), bytes, kind, &device, accessible, 0, 0, {}, {}};
  protect(mapping);
  return &mapping;
}

Mapping* ProtectedMemory::find(const void* address) {
  auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return nullptr;
  Mapping& mapping = (--after)->second;
  return mapping.holds(address) ? &mapping : nullptr;
}

bool ProtectedMemory::protect(Mapping& mapping) const {
  if (disabled_ || mapping.users > 0 || mapping.loans > 0) return set_protection(mapping, accessible);
  if (mapping.kind == MemoryKind::device || !finished_.covers(mapping.writers)) {
    return set_protection(mapping, PROT_NONE);
  }
  return set_protection(mapping, finished_.covers(mapping.readers) ? accessible : PROT_READ);
}

Mapping* ProtectedMemory::open(const void* address) {
  const std::scoped_lock lock(mutex_);
  Mapping* mapping = find(address);
  if (mapping == nullptr) return nullptr;
  if (!set_protection(*mapping, accessible)) fail_to_open();
  ++mapping->users;
  return mapping;
}

void ProtectedMemory::close(Mapping& mapping, OperationId operation, bool written) noexcept {
  const std::scoped_lock lock(mutex_);
  --mapping.users;
  if (mapping.kind == MemoryKind::unified) {
    (written ? mapping.writers : mapping.readers).add(operation);
    in_use_.insert(&mapping);
  }
  protect(mapping);
}

void ProtectedMemory::note_host_wait(const QueueClock& finished) {
  const std::scoped_lock lock(mutex_);
  finished_.merge(finished);
  std::erase_if(in_use_, [&](Mapping* mapping) {
    if (!protect(*mapping)) fail_to_open();
    return finished_.covers(mapping->readers) && finished_.covers(mapping->writers);
  });
}

bool ProtectedMemory::is_device_memory(const void* address) {
  const std::scoped_lock lock(mutex_);
  const Mapping* mapping = find(address);
  return mapping != nullptr && mapping->kind == MemoryKind::device && mapping->loans == 0;
}

void ProtectedMemory::start_loan(const void* address) {
  const std::scoped_lock lock(mutex_);
  if (Mapping* mapping = find(address)) {
    if (!set_protection(*mapping, accessible)) fail_to_open();
    ++mapping->loans;
  }
}

void ProtectedMemory::end_loan(const void* address) noexcept {
  const std::scoped_lock lock(mutex_);
  if (Mapping* mapping = find(address); mapping != nullptr && mapping->loans > 0) {
    --mapping->loans;
    protect(*mapping);
  }
}

void ProtectedMemory::disable() {
  const std::scoped_lock lock(mutex_);
  if (disabled_) return;
  for (auto& [start, mapping] : mappings_) {
    if (!set_protection(mapping, accessible)) fail_to_open();
  }
  disabled_ = true;
}

// Unlike most signal handlers this one may lock and allocate: it interrupts only the program's own access to
// an array, which neither the allocator nor a queue's bookkeeping makes.
bool ProtectedMemory::on_fault(const Fault& fault) {
  auto& self = immortal<ProtectedMemory>();
  std::unique_lock lock(self.mutex_);
  Mapping* mapping = self.find(fault.address);
  // The pages stay accessible until the next operation on them, so that a loop faults only once.
  if (mapping == nullptr || !set_protection(*mapping, accessible)) return false;
  detail::DeviceState& device = *mapping->device;
  const MemoryKind kind = mapping->kind;
  lock.unlock();
  timeline_of(device.default_queue()).reports().defer(host_access_error(device, kind));
  return true;
}

}  // namespace kiln::runtime
