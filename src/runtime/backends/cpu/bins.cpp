// The compiler has seen that the kernel does nothing else through the pointer of an array with bins. Whether
// another pointer leads to the same array is known only now.
#include "runtime/backends/cpu/bins.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "kiln/detail/abi/cpu.hpp"
#include "runtime/backends/cpu/pool.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::cpu {
namespace {

using detail::PointerSlot;
using detail::SlotUse;

/// Stands for the memory that no array of Kiln's own holds, all of which may be one.
constexpr const void* elsewhere = nullptr;

const void* memory_at(const Launch& launch, const PointerSlot& slot) {
  std::uintptr_t address = 0;
  std::memcpy(&address, static_cast<const std::byte*>(launch.arguments) + slot.offset, sizeof address);
  for (detail::DeviceState* device = detail::DeviceState::first(); device != nullptr; device = device->next) {
    const auto lock = device->allocator.lock();
    // Wrapped memory that lies in an array shares its history.
    if (const Allocation* found = device->allocator.find(lock, address).allocation)
      return found->foreign && found->history == &found->own_history ? elsewhere : found->history;
  }
  return elsewhere;
}

bool writes_only_unshared_arrays(const Launch& launch) {
  constexpr std::size_t most_pointers = 64;
  const CompiledKernel& kernel = *launch.descriptor->compiled;
  const void* memories[most_pointers];
  bool is_written[most_pointers];
  std::size_t count = 0;
  for (const PointerSlot& slot : std::span(kernel.pointer_slots, kernel.pointer_slot_count)) {
    if ((slot.uses & (bit(SlotUse::may_read) | bit(SlotUse::may_write))) == 0) continue;
    if (count == most_pointers) return false;
    memories[count] = memory_at(launch, slot);
    is_written[count] = (slot.uses & bit(SlotUse::may_write)) != 0;
    for (std::size_t other = 0; other < count; ++other) {
      if (memories[other] == memories[count] && (is_written[other] || is_written[count])) return false;
    }
    ++count;
  }
  return true;
}

}  // namespace

std::uint64_t bin_bytes_for(const Launch& launch) {
  // Only an image with a large arena can have bins. A walk would merge them after every block.
  if (launch.image == nullptr || detail::cpu_arena_bytes(*launch.image) < detail::cpu_bin_bytes ||
      launch.geometry.walk.run != nullptr || !writes_only_unshared_arrays(launch)) {
    return 0;
  }
  // Each of a thread's spans clears and searches its bins, which must take less time than its items do.
  auto items = static_cast<std::uint64_t>(std::max<Index>(launch.geometry.iterations_per_item, 1));
  for (const int dimension : {0, 1, 2})
    items *= launch.geometry.groups[dimension] * launch.geometry.group_size[dimension];
  constexpr std::uint64_t fewest_bytes = 4096;
  return round_up(std::clamp<std::uint64_t>(items / thread_count(), fewest_bytes, detail::cpu_bin_bytes), 64);
}

}  // namespace kiln::runtime::cpu
