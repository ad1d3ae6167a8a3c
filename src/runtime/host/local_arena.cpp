// Places local memory as a kernel declares it.
#include "runtime/host/local_arena.hpp"

#include <algorithm>
#include <cstring>

#include "kiln/detail/abi/records.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

constexpr std::size_t padding_bytes = std::size_t{64} << 10;
/// Between declarations, so that an address just past one is not in the next.
constexpr std::size_t gap_bytes = 16;
/// NaN in every float type, and -1 in every signed one.
constexpr int poison_byte = 0xff;

std::byte* aligned(std::byte* address, std::size_t alignment) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  return address + (round_up(number, alignment) - number);
}

}  // namespace

void LocalArena::start_run(std::size_t dynamic_bytes, std::size_t limit, bool poison) {
  limit_ = std::max(limit, dynamic_bytes);
  if (capacity_ < limit_ + padding_bytes) {
    memory_ =
        std::make_unique_for_overwrite<std::byte[]>(limit_ + padding_bytes + detail::dynamic_local_alignment);
    capacity_ = limit_ + padding_bytes;
    start_ = aligned(memory_.get(), detail::dynamic_local_alignment);
  }
  end_ = used_ = dynamic_bytes_ = dynamic_bytes;
  poison_ = poison;
  declarations_.clear();
}

void LocalArena::start_group() {
  if (poison_) std::memset(start_, poison_byte, end_);
}

void* LocalArena::acquire(Held& held, std::size_t bytes, std::size_t alignment, std::uint64_t site) {
  for (const Declaration& each : declarations_) {
    const bool same = each.site == site && each.bytes == bytes && each.alignment == alignment;
    if (same && std::ranges::find(held, each.storage) == held.end()) return held.emplace_back(each.storage);
  }
  const auto offset = static_cast<std::size_t>(aligned(start_ + end_ + gap_bytes, alignment) - start_);
  if (bytes > limit_ - used_ || offset + bytes >= capacity_) {
    fail("too much local memory: the kernel needs at least ", Bytes{used_ + bytes}, "; the limit is ",
         Bytes{limit_});
  }
  used_ += bytes;
  end_ = offset + bytes;
  if (poison_) std::memset(start_ + offset, poison_byte, bytes);
  declarations_.push_back({site, bytes, alignment, start_ + offset});
  return held.emplace_back(start_ + offset);
}

std::span<const std::byte> LocalArena::find(std::uintptr_t address) const {
  const auto covers = [&](const void* storage, std::size_t bytes) {
    return address - reinterpret_cast<std::uintptr_t>(storage) <= bytes;
  };
  if (covers(start_, dynamic_bytes_)) return {start_, dynamic_bytes_};
  for (const Declaration& each : declarations_) {
    if (covers(each.storage, each.bytes)) return {static_cast<const std::byte*>(each.storage), each.bytes};
  }
  return {};
}

}  // namespace kiln::runtime
