// The memory that a thread's groups use, one after another.
#pragma once

#include <cstddef>

namespace kiln::runtime::cpu {

/// At least `bytes`, aligned to `cpu_arena_alignment` and good until this thread's next call; null if memory
/// is exhausted.
std::byte* thread_arena(std::size_t bytes) noexcept;

}  // namespace kiln::runtime::cpu
