#include "runtime/backends/check/host_copies.hpp"

#include <algorithm>

#include "runtime/launch/block.hpp"
#include "runtime/launch/host_memory.hpp"

namespace kiln::runtime {

HostCopies::HostCopies(const Launch& launch) : launch_(launch) {
  const CompiledKernel* compiled = launch.descriptor->compiled;
  const detail::HostData* data = compiled != nullptr ? compiled->host_data : nullptr;
  for (std::size_t k = 0; data != nullptr && k < data->piece_count; ++k) {
    if (is_in_place(*data, launch.arguments, k)) continue;
    const detail::HostPiece& piece = data->pieces[k];
    const std::byte* pointer = pointer_at(launch.arguments, piece.pointer);
    const std::byte* copy = (piece.traits & bit(detail::PieceTrait::table)) != 0
                                ? pointer_at(launch.arguments, piece.copy)
                                : static_cast<const std::byte*>(launch.arguments) + piece.copy;
    copies_.push_back({pointer, pointer + piece.distance, copy, piece.bytes});
  }
}

bool HostCopies::has_pointer(const void* pointer) const {
  return std::ranges::any_of(copies_, [&](const Copy& copy) { return copy.pointer == pointer; });
}

bool HostCopies::has_address(const std::byte* address) const {
  return std::ranges::any_of(copies_, [&](const Copy& copy) {
    return address >= copy.original && address < copy.original + copy.bytes;
  });
}

bool HostCopies::is_idle(const void* pointer) const {
  bool is_given = words_.contains(pointer);
  for (std::uint32_t at = 0; at + sizeof pointer <= launch_.descriptor->argument_bytes; at += sizeof pointer)
    is_given |= pointer_at(launch_.arguments, at) == pointer;
  const CompiledKernel& compiled = *launch_.descriptor->compiled;
  const auto is_followed = [&](const detail::PointerSlot& slot) {
    return (slot.uses & bit(detail::SlotUse::reads)) != 0 &&
           pointer_at(launch_.arguments, slot.offset) == pointer;
  };
  const bool is_indirect = (compiled.features & bit(Feature::indirect_reads)) != 0;
  return is_given && !is_indirect && is_host_memory(pointer) &&
         std::ranges::none_of(std::span(compiled.pointer_slots, compiled.pointer_slot_count), is_followed);
}

const void* HostCopies::read(const std::byte* address, std::size_t bytes) {
  room_.resize(std::max(room_.size(), bytes / sizeof(Room) + 1));
  auto* result = reinterpret_cast<std::byte*>(room_.data());
  // The source may read more than it uses, as when it copies a struct, and only what it uses has a copy.
  read_host_memory(result, address, bytes);
  for (const Copy& copy : copies_) {
    const std::byte* first = std::max(address, copy.original);
    const std::byte* end = std::min(address + bytes, copy.original + copy.bytes);
    if (first < end)
      std::memcpy(result + (first - address), copy.copy + (first - copy.original), end - first);
  }
  for (std::uint32_t at = 0; at + sizeof(void*) <= bytes; at += sizeof(void*))
    words_.insert(pointer_at(result, at));
  return result;
}

}  // namespace kiln::runtime
