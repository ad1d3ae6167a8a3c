// Makes, wraps and releases buffers, and keeps the list of those that must be resident.
#include "runtime/backends/metal/heap.hpp"

#include <unistd.h>

#include "runtime/support.hpp"

namespace kiln::runtime::metal {
namespace {

std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

bool holds(const void* start, std::size_t length, const void* address, std::size_t bytes) {
  const std::uintptr_t offset = number(address) - number(start);
  return offset <= length && bytes <= length - offset;
}

Memory part_of(Memory memory, std::size_t offset, std::size_t bytes) {
  memory.address = static_cast<std::byte*>(memory.address) + offset;
  if (memory.host != nullptr) memory.host = static_cast<std::byte*>(memory.host) + offset;
  memory.bytes = bytes;
  return memory;
}

}  // namespace

Location locate(Place place) {
  const auto buffer = static_cast<Id>(place.memory->handle);
  return {buffer, number(place.address()) - send<"gpuAddress", UInteger>(buffer)};
}

Heap::Heap(const Gpu& gpu) : device_(*gpu.device) {
  if (!gpu.has_residency_sets) return;
  const Pool pool;
  // If this fails, encoders declare the buffers, as on older systems.
  Id error = nullptr;
  residency_set_ = Object(send<"newResidencySetWithDescriptor:error:", Id>(
      device_, *Object::create("MTLResidencySetDescriptor"), &error));
}

std::optional<Memory> Heap::allocate(std::size_t bytes, MemoryKind kind) {
  const Pool pool;
  // Metal grants more than it can keep resident, and then fails the command buffers.
  if (bytes > send<"maxBufferLength", UInteger>(device_) ||
      bytes + send<"currentAllocatedSize", UInteger>(device_) >
          send<"recommendedMaxWorkingSetSize", UInteger>(device_)) {
    return std::nullopt;
  }
  const Storage storage = kind == MemoryKind::device ? Storage::gpu_only : Storage::shared;
  Object buffer(send<"newBufferWithLength:options:", Id>(device_, UInteger{bytes}, storage));
  if (!buffer) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  Entry& entry = add(std::move(buffer), kind);
  ++entry.users;
  if (entry.whole.host != nullptr) by_host_address_.emplace(entry.whole.host, &entry.whole);
  return entry.whole;
}

Memory Heap::adopt(void* address, std::size_t bytes) {
  const Pool pool;
  const std::scoped_lock lock(mutex_);
  for (auto& [handle, entry] : entries_) {
    if (!holds(entry.whole.address, entry.whole.bytes, address, 1)) continue;
    if (!holds(entry.whole.address, entry.whole.bytes, address, bytes)) {
      fail(Bytes{bytes}, " reach past the end of the buffer that they start in");
    }
    ++entry.users;
    return part_of(entry.whole, number(address) - number(entry.whole.address), bytes);
  }
  const Memory* known = allocation_at_host(address, bytes);
  Entry& entry = known != nullptr ? entries_.at(known->handle) : wrap_pages(address, bytes);
  ++entry.users;
  return part_of(entry.whole, number(address) - number(entry.whole.host), bytes);
}

Heap::Entry& Heap::wrap_pages(const void* address, std::size_t bytes) {
  const auto limit = send<"maxBufferLength", UInteger>(device_);
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t lead = number(address) % page;
  if (bytes > limit - lead) fail(Bytes{bytes}, " are too many for a buffer; the limit is ", Bytes{limit});
  Object buffer(send<"newBufferWithBytesNoCopy:length:options:deallocator:", Id>(
      device_, static_cast<const std::byte*>(address) - lead, UInteger{round_up(lead + bytes, page)},
      Storage::shared, Id{}));
  if (!buffer) fail("Metal cannot map this memory; it must be writable host memory from one allocation");
  return add(std::move(buffer), MemoryKind::unified);
}

Heap::Entry& Heap::add(Object buffer, MemoryKind kind) {
  const Memory whole{.address = reinterpret_cast<void*>(send<"gpuAddress", UInteger>(*buffer)),
                     .host = kind == MemoryKind::device ? nullptr : send<"contents", void*>(*buffer),
                     .handle = *buffer,
                     .bytes = send<"length", UInteger>(*buffer),
                     .kind = kind};
  if (residency_set_) {
    send<"addAllocation:">(*residency_set_, *buffer);
    send<"commit">(*residency_set_);
  }
  declared_.reset();
  return entries_.emplace(whole.handle, Entry{std::move(buffer), whole, 0}).first->second;
}

void Heap::release(const Memory& memory) {
  const Pool pool;
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.at(memory.handle);
  if (--entry.users > 0) return;
  if (residency_set_) {
    send<"removeAllocation:">(*residency_set_, *entry.buffer);
    send<"commit">(*residency_set_);
  }
  declared_.reset();
  if (allocation_at_host(entry.whole.host, 1) == &entry.whole) by_host_address_.erase(entry.whole.host);
  entries_.erase(memory.handle);
}

const Memory* Heap::allocation_at_host(const void* address, std::size_t bytes) const {
  const auto after = by_host_address_.upper_bound(address);
  if (after == by_host_address_.begin()) return nullptr;
  const Memory* memory = std::prev(after)->second;
  return holds(memory->host, memory->bytes, address, bytes) ? memory : nullptr;
}

std::optional<Location> Heap::find_host(const void* address, std::size_t bytes) const {
  const std::scoped_lock lock(mutex_);
  const Memory* memory = allocation_at_host(address, bytes);
  if (memory == nullptr) return std::nullopt;
  return Location{static_cast<Id>(memory->handle), number(address) - number(memory->host)};
}

void Heap::attach_to(Id queue) const {
  const std::scoped_lock lock(mutex_);
  if (residency_set_) send<"addResidencySet:">(queue, *residency_set_);
}

void Heap::commit(Id commands) const {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (residency_set_) lock.lock();
  send<"commit">(commands);
}

Heap::Buffers Heap::buffers_to_declare() const {
  if (residency_set_) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (!declared_) {
    auto buffers = std::make_shared<std::vector<Object>>();
    for (const auto& [handle, entry] : entries_) buffers->push_back(entry.buffer);
    declared_ = std::move(buffers);
  }
  return declared_;
}

}  // namespace kiln::runtime::metal
