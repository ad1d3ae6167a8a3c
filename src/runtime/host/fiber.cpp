// Fibers on a bare switch of stacks, which can abandon a stack without unwinding it.
#include "runtime/host/fiber.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>

#include "runtime/host/stack_switch.hpp"
#include "runtime/sanitizers.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

/// Each guarded stack costs two of the 65,530 mappings that Linux gives a process by default.
constexpr std::size_t max_guarded_stacks = 16384;

constinit std::atomic<std::size_t> stacks_made = 0;

}  // namespace

struct Fiber::Launcher {
  static void start(void* argument) {
    Fiber& fiber = *static_cast<Fiber*>(argument);
    if (sanitizers.finish_switch != nullptr) {
      sanitizers.finish_switch(nullptr, &fiber.caller_stack_, &fiber.caller_stack_bytes_);
    }
    if (sigsetjmp(fiber.base_, 0) == 0) fiber.body_(fiber, fiber.context_);
    fiber.overflowed_ = true;
    fiber.suspend();
  }
};

Fiber::Fiber(Body body, void* context, StackSize size) : body_(body), context_(context), size_(size) {
  const std::size_t number = stacks_made++;
  const bool guarded = number < max_guarded_stacks;
  void* mapping = mmap(nullptr, size.guard_bytes + size.bytes, guarded ? PROT_NONE : PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) fail("out of memory for an item's stack of ", Bytes{size.bytes});
  stack_ = static_cast<std::byte*>(mapping) + size.guard_bytes;
  if (mprotect(stack_, size.bytes, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, size.guard_bytes + size.bytes);
    fail("out of memory for an item's stack of ", Bytes{size.bytes});
  }
#ifdef MADV_NOHUGEPAGE
  madvise(mapping, size.guard_bytes + size.bytes, MADV_NOHUGEPAGE);
#endif
  // Stacks that all began at the same offset would share a few cache sets.
  stack_bytes_ = size.bytes - number % 128 * 320;
  restart();
}

Fiber::~Fiber() {
  if (own_thread_ != nullptr) sanitizers.destroy_thread(own_thread_);
  munmap(stack_ - size_.guard_bytes, size_.guard_bytes + size_.bytes);
}

void Fiber::catch_overflows() {
  [[maybe_unused]] static const bool added = (add_fault_handler(on_fault), true);
  provide_signal_stack();
}

bool Fiber::on_fault(const Fault& fault) {
  Fiber* const fiber = running;
  if (fiber == nullptr) return false;
  const auto guard = reinterpret_cast<std::uintptr_t>(fiber->stack_ - fiber->size_.guard_bytes);
  if (reinterpret_cast<std::uintptr_t>(fault.address) - guard >= fiber->size_.guard_bytes) return false;
  pthread_sigmask(SIG_SETMASK, &fault.blocked, nullptr);
  siglongjmp(fiber->base_, 1);
}

void Fiber::restart() {
  overflowed_ = false;
  if (own_ != nullptr && sanitizers.unpoison != nullptr) sanitizers.unpoison(stack_, stack_bytes_);
  if (own_thread_ != nullptr) sanitizers.destroy_thread(own_thread_);
  if (sanitizers.create_thread != nullptr) own_thread_ = sanitizers.create_thread(0);
  own_ = prepare_stack(stack_ + stack_bytes_, Launcher::start, this);
}

bool Fiber::resume() {
  running = this;
  void* fake_stack = nullptr;
  void* const target = own_;
  if (sanitizers.start_switch != nullptr) sanitizers.start_switch(&fake_stack, stack_, stack_bytes_);
  if (own_thread_ != nullptr) {
    caller_thread_ = sanitizers.current_thread();
    sanitizers.switch_thread(own_thread_, 0);
  }
  kiln_switch_stack(&caller_, target);
  if (sanitizers.finish_switch != nullptr) sanitizers.finish_switch(fake_stack, nullptr, nullptr);
  running = nullptr;
  return !overflowed_;
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  void* const target = caller_;
  if (sanitizers.start_switch != nullptr)
    sanitizers.start_switch(&fake_stack, caller_stack_, caller_stack_bytes_);
  if (own_thread_ != nullptr) sanitizers.switch_thread(caller_thread_, 0);
  kiln_switch_stack(&own_, target);
  if (sanitizers.finish_switch != nullptr) {
    sanitizers.finish_switch(fake_stack, &caller_stack_, &caller_stack_bytes_);
  }
}

}  // namespace kiln::runtime
