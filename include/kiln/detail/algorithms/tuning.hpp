// The numbers that the algorithms' GPU bodies are compiled with. They were measured on NVIDIA GPUs, and serve
// every target. Those that are chosen at run time, by the family of the device, are in
// src/algorithms/tuning.cpp.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kiln::detail::tuning {

// The most registers for an item. With fewer, a compute unit holds more groups, which hide each other's
// waits.
inline constexpr std::uint32_t scan_registers = 80;
inline constexpr std::uint32_t select_registers = 48;
inline constexpr std::uint32_t radix_sort_registers = 80;
constexpr std::uint32_t fft_registers(std::size_t real_bytes) { return real_bytes == 4 ? 80 : 128; }

/// The most that an item of a scan holds. Working out which elements are its own costs as much as scanning
/// fifty floats, so it should have many.
inline constexpr std::size_t scan_item_bytes = 244;

/// Keys for each item of a merge sort. Odd, so that items' keys start in different banks of local memory.
constexpr int merge_sort_depth(std::size_t key_bytes) {
  if (key_bytes <= 4) return 17;
  if (key_bytes <= 8) return 9;
  return key_bytes <= 32 ? 5 : 1;
}

/// Keys that an item of a radix sort loads at once: to count their digits, and in a pass.
inline constexpr int radix_histogram_depth = 8;
constexpr int radix_sort_batch(std::size_t key_bytes, bool has_values) {
  return key_bytes <= 4 && !has_values ? 16 : 8;
}

}  // namespace kiln::detail::tuning
