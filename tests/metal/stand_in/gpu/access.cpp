// Enforces residency, bounds and alignment, and what barriers and coherence make visible.
#include "gpu/access.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

namespace stand_in {
namespace {

constexpr std::uint32_t mem_device = 1;
constexpr std::uint32_t mem_threadgroup = 2;
/// Local memory starts out undefined.
constexpr std::byte garbage{0xa7};

[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Access& access, const char* problem,
                                                   Fault::Code code = Fault::page_fault) {
  char text[200];
  std::snprintf(text, sizeof text, "a %s of %u bytes at %s address 0x%" PRIx64 " %s",
                access.writes ? "write" : "read", access.bytes,
                access.space == Space::threadgroup ? "threadgroup" : "device", access.address, problem);
  throw Fault{code, text};
}

bool fits(std::uint64_t offset, std::uint64_t bytes, std::uint64_t length) {
  return offset <= length && bytes <= length - offset;
}

}  // namespace

Memory::Memory(const Dispatch& dispatch, std::span<const Grants* const> grants)
    : kernel_(*dispatch.kernel), dispatch_number_(dispatch.number), grants_(grants) {
  std::size_t local_bytes = kernel_.signature.local_bytes;
  for (std::size_t i = 0; i < dispatch.bindings.size(); ++i) {
    const Binding& binding = dispatch.bindings[i];
    if (const Storage* storage = binding.storage.get()) {
      bound_.push_back({storage->address, storage->host, storage->bytes, usage_read | usage_write});
    } else if (binding) {
      const std::uint64_t address = Storage::address_of(i);
      bound_.push_back(
          {address, const_cast<std::byte*>(binding.bytes.data()), binding.bytes.size(), usage_read});
    }
    const std::size_t length = dispatch.local_lengths[i];
    arguments_.push_back(binding ? bound_.back().base + binding.offset
                                 : local_address(local_bytes, local_bytes + length));
    local_bytes += length;
  }
  local_.resize(local_bytes);
}

void Memory::start_group() {
  ++group_;
  std::ranges::fill(local_, garbage);
  pass_barrier(mem_device | mem_threadgroup);
}

void Memory::pass_barrier(std::uint32_t flags) {
  const auto is_ordered = [&](const GroupWrite& write) {
    return (flags & (write.is_local ? mem_threadgroup : mem_device)) != 0;
  };
  std::erase_if(unordered_writes_, [&](const auto& entry) { return is_ordered(entry.second); });
  for (const GroupWrite& write : recent_writes_) {
    if (!is_ordered(write)) unordered_writes_[write.address] = write;
  }
  recent_writes_.clear();
}

std::byte* Memory::reach(const Access& access, std::uint32_t thread) {
  if ((access.address & (access.alignment - 1)) != 0) refuse(access, "is misaligned");
  const bool is_local = access.space == Space::threadgroup;
  std::byte* host = is_local ? reach_local(access) : reach_buffer(access);
  if (access.space == Space::constant) return host;
  if (kernel_.signature.has_barriers && !access.is_atomic) check_barriers(access, thread);
  if (kernel_.signature.has_fences && !is_local) check_coherence(access);
  return host;
}

std::byte* Memory::reach_local(const Access& access) {
  const std::uint64_t start = access.address >> 24 & 0xffff;
  const std::uint64_t end = access.address >> 40;
  const std::uint64_t offset = access.address - local_address(start, end);
  if (start > end || end > local_.size() || !fits(offset, access.bytes, end - start)) {
    refuse(access, "is outside its variable");
  }
  return &local_[start + offset];
}

std::byte* Memory::reach_buffer(const Access& access) {
  if (access.space == Space::constant) {
    const std::span<const std::byte> constants = kernel_.constants;
    if (fits(access.address - reinterpret_cast<std::uint64_t>(constants.data()), access.bytes,
             constants.size())) {
      return reinterpret_cast<std::byte*>(access.address);
    }
  }
  const std::uint64_t base = Storage::base_of(access.address);
  Window& window = recent_[(base >> Storage::offset_bits) % recent_.size()];
  if (window.base != base) window = find_window(base);
  if (window.host == nullptr) refuse(access, "is not in a resident buffer");
  if (!fits(access.address - base, access.bytes, window.bytes)) refuse(access, "is outside its buffer");
  if ((window.usage & (access.writes ? usage_write : usage_read)) == 0) {
    refuse(access, "goes against the usage that was declared");
  }
  return window.host + (access.address - base);
}

[[gnu::noinline]] Memory::Window Memory::find_window(std::uint64_t base) {
  if (const auto bound = std::ranges::find(bound_, base, &Window::base); bound != bound_.end()) return *bound;
  for (const Grants* grants : grants_) {
    const auto found = grants->find(base);
    if (found == grants->end() || found->second.first_dispatch > dispatch_number_) continue;
    if (const auto storage = found->second.storage.lock()) {
      if (std::ranges::find(held_, storage) == held_.end()) held_.push_back(storage);
      return {base, storage->host, storage->bytes, found->second.usage};
    }
  }
  return {};
}

[[gnu::noinline]] void Memory::check_barriers(const Access& access, std::uint32_t thread) {
  if (access.writes) {
    recent_writes_.push_back({access.address, thread, access.space == Space::threadgroup});
  } else if (!unordered_writes_.empty()) {
    const auto write = unordered_writes_.find(access.address);
    if (write != unordered_writes_.end() && write->second.thread != thread) {
      refuse(access, "follows another thread's write, and the barrier between lacks the memory flag",
             Fault::internal);
    }
  }
}

[[gnu::noinline]] void Memory::check_coherence(const Access& access) {
  const bool is_coherent = access.is_atomic || access.space == Space::coherent_device;
  if (access.writes) {
    device_writes_[access.address] = {group_, is_coherent};
    return;
  }
  const auto write = device_writes_.find(access.address);
  if (write != device_writes_.end() && write->second.group != group_ &&
      !(is_coherent && write->second.is_coherent)) {
    refuse(access, "follows another group's write, and they are not both coherent(device)", Fault::internal);
  }
}

}  // namespace stand_in
