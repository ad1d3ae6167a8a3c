// The hooks of AddressSanitizer and ThreadSanitizer, each null unless the program has it. They are looked up
// at run time, because the program may be built with a sanitizer although this library is not.
#pragma once

#include <dlfcn.h>

#include <cstddef>

namespace kiln::runtime {

class Sanitizers {
  template <class Function>
  static Function* find(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  }

  using Start = void(void** fake_stack, const void* bottom, std::size_t bytes);
  using Finish = void(void* fake_stack, const void** old_bottom, std::size_t* old_bytes);

 public:
  Start* start_switch = find<Start>("__sanitizer_start_switch_fiber");
  Finish* finish_switch = find<Finish>("__sanitizer_finish_switch_fiber");
  void (*unpoison)(void*, std::size_t) = find<void(void*, std::size_t)>("__asan_unpoison_memory_region");
  void* (*current_thread)() = find<void*()>("__tsan_get_current_fiber");
  void* (*create_thread)(unsigned) = find<void*(unsigned)>("__tsan_create_fiber");
  void (*destroy_thread)(void*) = find<void(void*)>("__tsan_destroy_fiber");
  void (*switch_thread)(void*, unsigned) = find<void(void*, unsigned)>("__tsan_switch_to_fiber");
  void (*release)(void*) = find<void(void*)>("__tsan_release");
  void (*acquire)(void*) = find<void(void*)>("__tsan_acquire");
};

inline const Sanitizers sanitizers;

/// Tells ThreadSanitizer of an order between threads that rests on this library's atomics. Where the library
/// is built with it, it sees those atomics, and is left to judge them.
class Handover {
 public:
  void give() { note(sanitizers.release); }
  void take() { note(sanitizers.acquire); }

 private:
  void note([[maybe_unused]] void (*hook)(void*)) {
#ifndef __SANITIZE_THREAD__
    if (hook != nullptr) hook(this);
#endif
  }
};

}  // namespace kiln::runtime
