// Refuses pointers that a device cannot follow, before they fault or read rubbish.
#include "runtime/launch/pointers.hpp"

#include <cstring>

#include "runtime/device/device_state.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::Buffer;
using detail::DeviceState;

std::uintptr_t pointer_at(const void* arguments, std::uint32_t offset) {
  std::uintptr_t address = 0;
  std::memcpy(&address, static_cast<const std::byte*>(arguments) + offset, sizeof address);
  return address;
}

bool can_reach(const DeviceState& device, const Allocation& allocation) {
  if (allocation.kind == MemoryKind::device) return false;
  const bool host_address = allocation.host_data == allocation.data;
  return device.is_peer_of(*allocation.device) || (device.backend.target == Target::cpu && host_address);
}

/// The place of `address` in an allocation that was just found, under its allocator's lock.
Place claim(Allocation& allocation, std::uintptr_t address, std::vector<Buffer>* holders) {
  if (holders != nullptr && allocation.try_retain()) {
    holders->emplace_back(detail::Handle<detail::BufferState>(&allocation));
  }
  return {&allocation.memory, address - reinterpret_cast<std::uintptr_t>(allocation.data)};
}

/// The place of an address that is not the device's own; empty for plain host memory.
Place resolve_elsewhere(DeviceState& device, std::uintptr_t address, std::vector<Buffer>* holders) {
  const bool on_cpu = device.backend.target == Target::cpu;
  for (DeviceState* owner = DeviceState::first(); owner != nullptr; owner = owner->next) {
    const auto lock = owner->allocator.lock();
    const Lookup found = owner->allocator.find(lock, address);
    if (found.freed)
      fail("an argument points into an array that has been freed; a view does not keep its array alive");
    if (found.allocation == nullptr) continue;
    // Host memory does not stop being the CPU's because it was wrapped for another device.
    const bool wrapped_host = found.allocation->foreign && found.allocation->host_data != nullptr;
    if (can_reach(device, *found.allocation) || (on_cpu && wrapped_host)) {
      return claim(*found.allocation, address, holders);
    }
    // The end of an allocation may be the start of some host memory.
    if (on_cpu && claim(*found.allocation, address, nullptr).offset == found.allocation->memory.bytes)
      continue;
    fail("an argument points into the memory of another device, ", owner->name, "; copy the array to ",
         device.name, " first");
  }
  if (on_cpu) return {};
  fail("an argument or capture is a host pointer, as from [&] or this; capture views and values by copy, or ",
       "use kiln::wrap for memory that the device can reach");
}

}  // namespace

bool resolve_pointers(DeviceState& device, const CompiledKernel& kernel, const void* arguments,
                      std::span<Place> places, std::vector<Buffer>* holders) {
  bool uses_host = false;
  auto lock = device.allocator.lock();
  for (std::size_t slot = 0; slot < places.size(); ++slot) {
    const std::uintptr_t address = pointer_at(arguments, kernel.pointer_slots[slot]);
    if (address == 0) {
      places[slot] = {};
    } else if (Allocation* allocation = device.allocator.find(lock, address).allocation) {
      places[slot] = claim(*allocation, address, holders);
    } else {
      lock.unlock();
      places[slot] = resolve_elsewhere(device, address, holders);
      uses_host |= places[slot].memory == nullptr;
      lock.lock();
    }
  }
  return uses_host;
}

void hold_possible_pointers(const KernelDescriptor& kernel, const void* arguments,
                            std::vector<Buffer>& holders) {
  for (DeviceState* owner = DeviceState::first(); owner != nullptr; owner = owner->next) {
    const auto lock = owner->allocator.lock();
    for (std::uint32_t offset = 0; offset + sizeof(void*) <= kernel.argument_bytes;
         offset += alignof(void*)) {
      const std::uintptr_t address = pointer_at(arguments, offset);
      if (Allocation* allocation = owner->allocator.find(lock, address).allocation)
        claim(*allocation, address, &holders);
    }
  }
}

}  // namespace kiln::runtime
