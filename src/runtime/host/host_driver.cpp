// Host memory and immediate queues.
#include "runtime/host/host_driver.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

/// The machine's memory, or its container's share.
std::size_t memory_bytes() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (std::FILE* file = std::fopen("/sys/fs/cgroup/memory.max", "r")) {
    char line[32] = {};
    if (std::fgets(line, sizeof line, file) != nullptr) {
      bytes = std::min<std::size_t>(bytes, parse_number({line, std::strcspn(line, "\n")}).value_or(bytes));
    }
    std::fclose(file);
  }
  return bytes;
}

template <class Word>
void fill_words(std::byte* to, std::size_t bytes, std::uint32_t pattern) {
  std::fill_n(reinterpret_cast<Word*>(to), bytes / sizeof(Word), static_cast<Word>(pattern));
}

}  // namespace

void HostQueue::write(Place to, const void* from, std::size_t bytes) {
  copy_memory(to.address(), from, bytes);
}
void HostQueue::read(void* to, Place from, std::size_t bytes) { copy_memory(to, from.address(), bytes); }
void HostQueue::copy(Place to, Place from, std::size_t bytes) {
  copy_memory(to.address(), from.address(), bytes);
}
void HostQueue::copy_memory(void* to, const void* from, std::size_t bytes) { std::memmove(to, from, bytes); }

void HostQueue::fill(Place to, std::size_t bytes, std::uint32_t pattern, std::size_t width) {
  if (width == 1) fill_words<std::uint8_t>(to.address(), bytes, pattern);
  if (width == 2) fill_words<std::uint16_t>(to.address(), bytes, pattern);
  if (width == 4) fill_words<std::uint32_t>(to.address(), bytes, pattern);
}

std::unique_ptr<EventDriver> HostQueue::record(bool /*timed*/) { return std::make_unique<HostEvent>(); }

HostDevice::HostDevice() {
  traits.runs_in_call = true;
  traits.synchronous = true;
  traits.edge_groups = EdgeGroups::exact;
  traits.capabilities.unified_memory = true;
  traits.capabilities.pinned_memory = true;
  traits.capabilities.device_fences = true;
  traits.limits.local_bytes = std::size_t{256} << 10;
  traits.limits.argument_bytes = std::size_t{64} << 10;
  traits.limits.memory_bytes = memory_bytes();
}

std::unique_ptr<KernelDriver> HostDevice::load(const KernelDescriptor& /*descriptor*/,
                                               const Image* /*image*/) {
  return std::make_unique<KernelDriver>();
}

bool HostDevice::reserve(std::size_t bytes) {
  const std::size_t limit = traits.limits.memory_bytes;
  if (bytes > limit - std::min(limit, allocated_bytes_.load())) return false;
  allocated_bytes_ += bytes;
  return true;
}

std::optional<Memory> HostDevice::allocate(std::size_t bytes, MemoryKind kind) {
  if (!reserve(bytes)) return std::nullopt;
  // Arrays that all start on a huge page would compete for the same cache sets, so each is shifted.
  const bool huge = bytes >= 2 * huge_page_bytes;
  const std::size_t shift = huge ? (next_shift_++ % 32) * (4096 + detail::buffer_alignment) : 0;
  void* start = nullptr;
  if (posix_memalign(&start, huge ? huge_page_bytes : detail::buffer_alignment, bytes + shift) != 0) {
    unreserve(bytes);
    return std::nullopt;
  }
#ifdef MADV_HUGEPAGE
  if (huge) madvise(start, bytes + shift, MADV_HUGEPAGE);
#endif
  void* address = static_cast<std::byte*>(start) + shift;
  return Memory{.address = address, .host = address, .handle = start, .bytes = bytes, .kind = kind};
}

void HostDevice::free(const Memory& memory) noexcept {
  std::free(memory.handle);
  unreserve(memory.bytes);
}

Memory HostDevice::adopt(void* address, std::size_t bytes) {
  return {.address = address, .host = address, .bytes = bytes};
}

}  // namespace kiln::runtime
