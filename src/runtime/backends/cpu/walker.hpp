// What the `cpu` back end gives to a launch's `Walk`, on each thread that takes part.
#pragma once

#include <cstddef>

#include "kiln/detail/abi/cpu.hpp"

namespace kiln::detail {

struct Walker {
  /// The arguments as they were at the launch.
  const void* original;
  /// This thread's copy, which the walk changes before each run.
  void* arguments;
  /// This thread's `Walk::scratch_bytes`, aligned to `cpu_arena_alignment`.
  std::byte* scratch;

  /// Null without the plugin, and then the walk itself runs as an item, which calls `entry`.
  CpuImage image;
  KernelEntry entry;
  const CpuLaunch* launch;
  void* arena;
  void* dynamic_local;

  /// Runs the kernel once, as a group of one item.
  void run() const {
    if (image == nullptr) return entry(arguments);
    image(arguments, launch, 0, 1, arena, dynamic_local);
  }
};

}  // namespace kiln::detail
