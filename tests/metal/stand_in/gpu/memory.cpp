// Hands out memory and device addresses.
#include "gpu/memory.hpp"

#include <sys/mman.h>

#include <atomic>

#include "gpu/interface.hpp"

namespace stand_in {
namespace {

std::atomic<std::uint64_t> next_number = Signature::max_parameters;

void* map(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  return pages != MAP_FAILED ? pages : nullptr;
}

}  // namespace

Storage::Storage(std::size_t bytes, void* borrowed)
    : bytes(bytes),
      address(address_of(next_number++)),
      host(static_cast<std::byte*>(next_number >> (55 - offset_bits) != 0 ? nullptr
                                   : borrowed != nullptr                  ? borrowed
                                                                          : map(bytes))),
      owned_(borrowed == nullptr) {}

Storage::~Storage() {
  if (owned_ && host != nullptr) munmap(host, bytes);
}

}  // namespace stand_in
