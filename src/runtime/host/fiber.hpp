// Stacks that a thread can switch between, with the sanitizers kept informed.
#pragma once

#include <csetjmp>
#include <cstddef>

#include "runtime/host/faults.hpp"

namespace kiln::runtime {

/// Both are address space only: a fiber pays for the pages that it touches.
struct StackSize {
  std::size_t bytes;
  /// The inaccessible memory below the stack. A frame that is larger than this can step over it.
  std::size_t guard_bytes;
};

/// A function with a stack of its own. It runs between a call to `resume` and its own call to `suspend`.
class Fiber {
 public:
  /// Never returns.
  using Body = void (*)(Fiber& fiber, void* context);

  Fiber(Body body, void* context, StackSize size);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Makes an overflow of a stack on this thread end `resume`, and not the process.
  static void catch_overflows();

  /// False if the stack overflowed. The fiber must then be restarted.
  [[nodiscard]] bool resume();
  void suspend();
  /// Forgets the frames of a suspended fiber without unwinding them, so that its body starts afresh.
  void restart();

 private:
  struct Launcher;

  static bool on_fault(const Fault& fault);

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Fiber* running = nullptr;

  Body body_;
  void* context_;
  StackSize size_;
  /// The lowest address of the stack, just above the guard.
  std::byte* stack_;
  std::size_t stack_bytes_;
  /// The fiber's first frame, to which it jumps back after an overflow.
  sigjmp_buf base_{};
  bool overflowed_ = false;
  /// Where the fiber, and the caller of `resume`, carry on.
  void* own_ = nullptr;
  void* caller_ = nullptr;

  // For AddressSanitizer and ThreadSanitizer.
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_bytes_ = 0;
  void* own_thread_ = nullptr;
  void* caller_thread_ = nullptr;
};

}  // namespace kiln::runtime
