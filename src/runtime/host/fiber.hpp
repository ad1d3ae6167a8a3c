// Stacks that a thread can switch between, with the sanitizers kept informed.
#pragma once

#include <cstddef>

namespace kiln::runtime {

/// A function with a stack of its own. It runs between a call to `resume` and its own call to `suspend`.
class Fiber {
 public:
  /// Never returns.
  using Body = void (*)(Fiber& fiber, void* context);

  Fiber(Body body, void* context);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  void resume();
  void suspend();
  /// Forgets the frames of a suspended fiber without unwinding them, so that its body starts afresh.
  void restart();

 private:
  struct Launcher;

  Body body_;
  void* context_;
  std::byte* stack_;
  std::size_t stack_bytes_;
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
