// The latest accesses to each byte that a launch has touched.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

namespace kiln::runtime {

/// One access.
struct Stamp {
  /// The item or iteration that made it; 0 for no access.
  std::uint32_t actor = 0;
  std::uint32_t place = 0;
  std::uint32_t time : 30 = 0;
  std::uint32_t scope : 2 = 0;
};

/// The accesses of one kind to one page. A cell is as wide as the narrowest access so far, so that an array
/// has one for each element.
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
  int width_bits_ = 4;
  std::size_t depth_ = 1;
};

enum class AccessKind : std::uint8_t { read, write, atomic_read, atomic_write };

class History {
 public:
  /// Indexed by `AccessKind`.
  using Page = std::array<Cells, 4>;

  Page& page_of(std::uintptr_t address) {
    const std::uintptr_t number = address / Cells::page_bytes;
    auto& [cached, page] = recent_[number % recent_.size()];
    if (cached != number) page = &pages_[cached = number];
    return *page;
  }

 private:
  std::unordered_map<std::uintptr_t, Page> pages_;
  std::array<std::pair<std::uintptr_t, Page*>, 256> recent_{};
};

}  // namespace kiln::runtime
