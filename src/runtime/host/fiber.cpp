// Fibers on Boost.Context's bare switch, which unlike its classes can abandon a stack without unwinding it.
#include "runtime/host/fiber.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include <boost/context/detail/fcontext.hpp>

#include "runtime/sanitizers.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

namespace context = boost::context::detail;

/// Address space only: an item pays for the pages that it touches.
constexpr std::size_t mapping_bytes = std::size_t{1} << 20;
/// Each guard page costs two of the 65,530 mappings that Linux gives a process by default.
constexpr std::size_t max_guarded_stacks = 16384;

constinit std::atomic<std::size_t> stacks_made = 0;

}  // namespace

struct Fiber::Launcher {
  static void start(context::transfer_t from) {
    Fiber& fiber = *static_cast<Fiber*>(from.data);
    fiber.caller_ = from.fctx;
    if (sanitizers.finish_switch != nullptr) {
      sanitizers.finish_switch(nullptr, &fiber.caller_stack_, &fiber.caller_stack_bytes_);
    }
    fiber.body_(fiber, fiber.context_);
  }
};

Fiber::Fiber(Body body, void* context) : body_(body), context_(context) {
  void* mapping =
      mmap(nullptr, mapping_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) fail("out of memory for an item's stack of ", Bytes{mapping_bytes});
#ifdef MADV_NOHUGEPAGE
  madvise(mapping, mapping_bytes, MADV_NOHUGEPAGE);
#endif
  const std::size_t number = stacks_made++;
  if (number < max_guarded_stacks) mprotect(mapping, static_cast<std::size_t>(getpagesize()), PROT_NONE);
  stack_ = static_cast<std::byte*>(mapping);
  // Stacks that all began at the same offset would share a few cache sets.
  stack_bytes_ = mapping_bytes - number % 128 * 320;
  restart();
}

Fiber::~Fiber() {
  if (own_thread_ != nullptr) sanitizers.destroy_thread(own_thread_);
  munmap(stack_, mapping_bytes);
}

void Fiber::restart() {
  if (own_ != nullptr && sanitizers.unpoison != nullptr) sanitizers.unpoison(stack_, stack_bytes_);
  if (own_thread_ != nullptr) sanitizers.destroy_thread(own_thread_);
  if (sanitizers.create_thread != nullptr) own_thread_ = sanitizers.create_thread(0);
  own_ = context::make_fcontext(stack_ + stack_bytes_, stack_bytes_, Launcher::start);
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  void* const target = own_;
  if (sanitizers.start_switch != nullptr) sanitizers.start_switch(&fake_stack, stack_, stack_bytes_);
  if (own_thread_ != nullptr) {
    caller_thread_ = sanitizers.current_thread();
    sanitizers.switch_thread(own_thread_, 0);
  }
  own_ = context::jump_fcontext(target, this).fctx;
  if (sanitizers.finish_switch != nullptr) sanitizers.finish_switch(fake_stack, nullptr, nullptr);
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  void* const target = caller_;
  if (sanitizers.start_switch != nullptr)
    sanitizers.start_switch(&fake_stack, caller_stack_, caller_stack_bytes_);
  if (own_thread_ != nullptr) sanitizers.switch_thread(caller_thread_, 0);
  caller_ = context::jump_fcontext(target, nullptr).fctx;
  if (sanitizers.finish_switch != nullptr) {
    sanitizers.finish_switch(fake_stack, &caller_stack_, &caller_stack_bytes_);
  }
}

}  // namespace kiln::runtime
