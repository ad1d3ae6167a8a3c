// An arena grows to the largest need so far, and is freed when its thread ends.
#include "runtime/backends/cpu/arena.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "kiln/detail/abi/cpu.hpp"

namespace kiln::runtime::cpu {
namespace {

struct Arena {
  void* memory = nullptr;
  std::size_t bytes = 0;
};

// It has no destructor, which on the main thread would run ahead of static destructors that may still launch.
thread_local Arena arena;

void release(void* /*key_value*/) {
  std::free(arena.memory);
  arena = {};
}

void release_when_thread_ends() {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, release) == 0;
  if (has_key) pthread_setspecific(key, &arena);
}

}  // namespace

std::byte* thread_arena(std::size_t bytes) noexcept {
  if (arena.memory == nullptr || arena.bytes < bytes) {
    release(nullptr);
    const std::size_t rounded = std::bit_ceil(std::max(bytes, detail::cpu_arena_alignment));
    arena = {std::aligned_alloc(detail::cpu_arena_alignment, rounded), rounded};
    release_when_thread_ends();
  }
  return static_cast<std::byte*>(arena.memory);
}

}  // namespace kiln::runtime::cpu
