// The call from the `cpu` back end into an image that the CPU lowering made.
// Changing anything here means raising `abi_version`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// What all groups of a launch share. Dimension 0 is x, the fastest.
struct CpuLaunch {
  Index groups[3];
  /// Added to each group's id.
  Index first_group[3];
  std::uint32_t group_size[3];
  /// The size of the last group along each dimension, from 1 to `group_size`.
  std::uint32_t last_group_size[3];
  Status* status;
  std::uint32_t label;
  /// For how many of an array's first bytes a thread may keep private bins: a multiple of 64, up to
  /// `cpu_bin_bytes`. It is 0 unless each array that the kernel writes has only one pointer into it.
  std::uint64_t bin_bytes;
};

/// The part of the arena that the private bins of one array take.
inline constexpr std::size_t cpu_bin_bytes = std::size_t{256} << 10;

/// Runs the groups numbered from `first` up to `last`, x fastest; there is at least one. Returns false, at
/// once, if the items of a group part ways at a barrier. `arena` and `dynamic_local` are the calling
/// thread's.
using CpuImage = bool (*)(const void* arguments, const CpuLaunch* launch, Index first, Index last,
                          void* arena, void* dynamic_local);

inline constexpr std::size_t cpu_arena_alignment = 4096;

/// The arena holds a group's local memory and what its items carry across barriers.
constexpr std::size_t cpu_arena_bytes(const Image& image) {
  return image.local_bytes + std::size_t{image.item_bytes} * max_group_items;
}

}  // namespace kiln::detail
