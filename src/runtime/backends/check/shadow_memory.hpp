// Shadow memory: the latest accesses to each byte, which the race detectors compare a new access with.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "kiln/detail/abi/check.hpp"

namespace kiln::runtime {

enum class AccessKind : std::uint8_t { read, write, atomic_read, atomic_write };

inline AccessKind kind_of(detail::Access access) {
  if (access.atomic) return access.writes ? AccessKind::atomic_write : AccessKind::atomic_read;
  return access.writes ? AccessKind::write : AccessKind::read;
}

inline const char* name_of(AccessKind kind) {
  constexpr const char* names[] = {"a read", "a write", "an atomic read", "an atomic write"};
  return names[static_cast<int>(kind)];
}

inline bool is_atomic(AccessKind kind) { return kind >= AccessKind::atomic_read; }

/// The kinds of access that `kind` can race with: one of the two must write.
inline std::span<const AccessKind> rivals_of(AccessKind kind) {
  using enum AccessKind;
  static constexpr AccessKind writes_first[] = {write, atomic_write, read, atomic_read};
  return {writes_first, kind == write || kind == atomic_write ? 4U : 2U};
}

/// The record of one access.
struct Stamp {
  /// Who made it, in the race detector's own numbering; 0 for no access.
  std::uint32_t actor = 0;
  /// As in `detail::Access`.
  std::uint32_t line = 0;
  /// When it was made, by the clock of its group.
  std::uint32_t time : 30 = 0;
  std::uint32_t scope : 2 = 0;
};

/// The accesses of one kind to one page. The page is cut into equal cells, as wide as the narrowest access so
/// far, so that an array needs one cell for each element and not for each byte.
class Cells {
 public:
  static constexpr std::size_t page_bytes = 1024;

  /// The stamps of all cells that overlap some bytes.
  std::span<Stamp> overlapping(std::size_t offset, std::size_t bytes) {
    if (stamps_.empty()) return {};
    const std::size_t first = offset >> width_bits_, last = (offset + bytes - 1) >> width_bits_;
    return {&stamps_[first * depth_], (last - first + 1) * depth_};
  }

  /// The stamps, `depth` for each cell, of exactly these bytes.
  std::span<Stamp> covering(std::size_t offset, std::size_t bytes, std::size_t depth) {
    const int width_bits = std::countr_zero(offset | bytes | std::size_t{1} << width_bits_);
    if (stamps_.empty() || width_bits < width_bits_) split(width_bits, depth);
    return overlapping(offset, bytes);
  }

 private:
  void split(int width_bits, std::size_t depth) {
    std::vector<Stamp> narrow((page_bytes >> width_bits) * depth);
    for (std::size_t cell = 0; !stamps_.empty() && cell * depth < narrow.size(); ++cell) {
      std::copy_n(&stamps_[(cell >> (width_bits_ - width_bits)) * depth], depth, &narrow[cell * depth]);
    }
    stamps_ = std::move(narrow);
    width_bits_ = width_bits;
    depth_ = depth;
  }

  std::vector<Stamp> stamps_;
  int width_bits_ = std::countr_zero(page_bytes);
  std::size_t depth_ = 1;
};

/// The accesses of all kinds to one page.
class ShadowPage {
 public:
  Cells& operator[](AccessKind kind) { return cells_[static_cast<std::size_t>(kind)]; }

 private:
  std::array<Cells, 4> cells_;
};

/// Calls `visit(page number, offset, bytes)` for the part of some memory in each page, until one of the calls
/// returns a value, which is then the result.
template <class Visit>
auto find_in_pages(const void* address, std::size_t bytes, const Visit& visit) -> decltype(visit(0, 0, 0)) {
  for (auto next = reinterpret_cast<std::uintptr_t>(address); bytes > 0;) {
    const std::size_t offset = next % Cells::page_bytes, part = std::min(bytes, Cells::page_bytes - offset);
    if (auto found = visit(next / Cells::page_bytes, offset, part)) return found;
    next += part;
    bytes -= part;
  }
  return {};
}

/// A race detector forgets all accesses when it has this many pages, which take about 1 GiB. It then misses a
/// race between accesses that are far apart, but a large launch does not exhaust the machine's memory.
inline constexpr std::size_t max_shadow_pages = std::size_t{1} << 17;

/// The pages that one launch has touched.
class ShadowMemory {
 public:
  ShadowPage& page(std::uintptr_t number) {
    auto& [cached, page] = recent_[number % recent_.size()];
    if (cached == number) return *page;
    if (pages_.size() >= max_shadow_pages) clear();
    page = &pages_[cached = number];
    return *page;
  }

  void clear() {
    pages_.clear();
    recent_.fill({});
  }

 private:
  std::unordered_map<std::uintptr_t, ShadowPage> pages_;
  /// A direct-mapped cache over `pages_`.
  std::array<std::pair<std::uintptr_t, ShadowPage*>, 256> recent_{};
};

}  // namespace kiln::runtime
