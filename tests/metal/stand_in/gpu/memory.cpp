// Hands out memory and device addresses.
#include "gpu/memory.hpp"

#include <sys/mman.h>

#include <atomic>

namespace stand_in {
namespace {

/// No x86-64 host has addresses with this bit.
constexpr std::uint64_t device_bit = std::uint64_t{1} << 62;

std::atomic<std::uint64_t> storages_made = 0;

void* map(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  return pages != MAP_FAILED ? pages : nullptr;
}

}  // namespace

Storage::Storage(std::size_t bytes, void* borrowed)
    : bytes(bytes),
      address(device_bit | ++storages_made << offset_bits),
      host(static_cast<std::byte*>(borrowed != nullptr ? borrowed : map(bytes))),
      owned_(borrowed == nullptr) {}

Storage::~Storage() {
  if (owned_ && host != nullptr) munmap(host, bytes);
}

}  // namespace stand_in
