// Dekker's handshake: a thread raises its own flag and then looks at the gate, while the closer shuts the
// gate and then looks at every flag. Threads share no cache line on the way in. Waiting is so rare that it
// polls, which leaves nothing locked for the child of a fork to inherit.
#include "runtime/process/gate.hpp"

#include <pthread.h>
#ifdef __linux__
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <atomic>
#include <memory>
#include <thread>
#include <utility>

#include "kiln/runtime/mutex.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using Clock = std::chrono::steady_clock;

/// One thread's flag. Flags are never freed; that of a thread that has ended goes to the next new one.
struct alignas(128) Flag {
  std::atomic<bool> inside = false;
  std::atomic<bool> taken = true;
  Flag* next = nullptr;
};

struct Thread {
  int depth = 0;
  bool closed_gate = false;
  Flag* flag = nullptr;
};

constexpr Clock::time_point open{};
constexpr Clock::time_point until_opened = Clock::time_point::max();

constinit std::atomic<Clock::time_point> closed_until = open;
constinit Published<Flag> first_flag;
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread thread;

/// The forks in this process's ancestry that gave up waiting.
constinit unsigned impatient_forks = 0;
constinit std::mutex probe_mutex;

// Each side needs a memory barrier between its write and its look. Linux lets the closer run one on behalf of
// every thread, which spares each call into Kiln its own.
#ifdef __linux__
bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }
const bool closer_fences_all = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
void fence_all_threads() { membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED); }
#else
constexpr bool closer_fences_all = false;
void fence_all_threads() {}
#endif

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

/// Not by a `thread_local` destructor, which would run ahead of global destructors that may still use Kiln.
void release_flag_when_thread_ends() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  static constinit pthread_key_t key{};
  static constinit bool has_key = false;
  pthread_once(&once, [] {
    has_key = pthread_key_create(
                  &key, [](void* /*value*/) { std::exchange(thread.flag, nullptr)->taken = false; }) == 0;
  });
  if (has_key) pthread_setspecific(key, thread.flag);
}

[[gnu::noinline]] void take_flag() {
  Flag* flag = first_flag.get();
  while (flag != nullptr && flag->taken.exchange(true)) flag = flag->next;
  if (flag == nullptr) {
    flag = new Flag;
    while (!first_flag.replace(flag->next, flag)) {
    }
  }
  thread.flag = flag;
  release_flag_when_thread_ends();
}

[[gnu::noinline]] void wait_at_gate() {
  while (!thread.closed_gate && Clock::now() < closed_until.load()) {
    thread.flag->inside = false;
    while (Clock::now() < closed_until.load()) nap();
    thread.flag->inside = true;
  }
}

void enter() {
  if (thread.depth++ != 0) return;
  if (thread.flag == nullptr) take_flag();
  if (closer_fences_all) {
    thread.flag->inside.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  } else {
    thread.flag->inside = true;
  }
  if (closed_until.load() != open) wait_at_gate();
}

void leave() {
  if (--thread.depth == 0) thread.flag->inside.store(false, std::memory_order_release);
}

bool others_are_inside() {
  for (const Flag* flag = first_flag.get(); flag != nullptr; flag = flag->next) {
    if (flag != thread.flag && flag->inside) return true;
  }
  return false;
}

}  // namespace

Inside::Inside() noexcept { enter(); }
Inside::~Inside() { leave(); }

bool is_inside() noexcept { return thread.depth != 0; }
void stay_inside() noexcept { ++thread.depth; }

bool close_gate(std::chrono::seconds patience) noexcept {
  // Another closer goes first.
  while (closed_until.exchange(until_opened) == until_opened) nap();
  thread.closed_gate = true;
  fence_all_threads();
  for (const Clock::time_point deadline = Clock::now() + patience; others_are_inside(); nap()) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

void open_gate(std::chrono::seconds after) noexcept {
  thread.closed_gate = after.count() != 0;
  closed_until = thread.closed_gate ? Clock::now() + after : open;
}

void reset_gate_in_child(bool was_empty) noexcept {
  for (Flag* flag = first_flag.get(); flag != nullptr; flag = flag->next) {
    if (flag != thread.flag) flag->inside = flag->taken = false;
  }
  if (!was_empty) ++impatient_forks;
  std::construct_at(&probe_mutex);
  open_gate();
}

}  // namespace kiln::runtime

namespace kiln::detail {

using namespace runtime;

void Mutex::lock() {
  if (survived_forks_.load(std::memory_order_acquire) != impatient_forks) refuse_if_abandoned();
  enter();
  mutex_.lock();
}

void Mutex::unlock() noexcept {
  mutex_.unlock();
  leave();
}

// No thread of this process gets past here until the mutex has been seen unlocked, so a holder is the
// parent's.
[[gnu::noinline]] void Mutex::refuse_if_abandoned() {
  const std::scoped_lock lock(probe_mutex);
  if (survived_forks_ == impatient_forks) return;
  if (!mutex_.try_lock()) {
    fail(
        "this process was forked in the middle of another thread's long call to Kiln, and cannot use what "
        "that ",
        "call was using; fork between such calls");
  }
  mutex_.unlock();
  survived_forks_ = impatient_forks;
}

}  // namespace kiln::detail
