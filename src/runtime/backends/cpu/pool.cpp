// Each thread has a contiguous share of the work, takes it a slice at a time, and then helps with the others.
// The caller waits only for workers that have joined in, so one that is asleep or has lost its processor
// delays nothing.
#include "runtime/backends/cpu/pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "runtime/backends/cpu/placement.hpp"
#include "runtime/process/affinity.hpp"
#include "runtime/process/gate.hpp"
#include "runtime/published.hpp"
#include "runtime/sanitizers.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::cpu {
namespace {

constexpr int max_threads = 1024;
constexpr std::uint64_t slices_per_share = 16;
constexpr std::size_t worker_stack_bytes = std::size_t{8} << 20;
/// Long enough to bridge the host code between two launches.
constexpr std::chrono::microseconds spin_time{200};
/// Two lines, since processors fetch them in pairs.
constexpr std::size_t no_false_sharing = 128;

int read_thread_count() {
  const std::string_view text = setting("KILN_CPU_THREADS");
  if (text.empty()) return std::min(processor_count(), max_threads);
  const std::uint64_t count = parse_number(text).value_or(0);
  if (count < 1 || count > max_threads) {
    fail("KILN_CPU_THREADS is ", Quoted{text}, ", which is not a whole number from 1 to ", max_threads);
  }
  return static_cast<int>(count);
}

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/// Where threads wait for a condition on sequentially consistent atomics: spinning at first, then asleep.
class Waiting {
 public:
  template <class Condition>
  void until(const Condition& holds) {
    if (spin(holds)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    woken_.wait(lock, holds);
    --sleepers_;
  }

  /// Call after making the condition true.
  void wake() {
    if (sleepers_ == 0) return;
    // A thread that found the condition false holds the mutex until it sleeps.
    mutex_.lock();
    mutex_.unlock();
    woken_.notify_all();
  }

 private:
  template <class Condition>
  static bool spin(const Condition& holds) {
    const auto spin_briefly = [&] {
      for (int round = 0; round < 128; ++round) {
        if (holds()) return true;
        relax();
      }
      return false;
    };
    if (spin_briefly()) return true;
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    do {
      // With more threads than processors, the one that is waited for may need this one's.
      std::this_thread::yield();
      if (spin_briefly()) return true;
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
  }

  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable woken_;
};

/// Never destroyed, and its workers never end, so that static destructors can still launch.
class Pool {
 public:
  explicit Pool(int threads) : shares_(threads), placement_(threads) {}

  void run(std::uint64_t count, SpanTask task) {
    // While another caller has the workers, this one works alone and keeps asking.
    std::uint64_t first = 0;
    while (taken_.exchange(true, std::memory_order_acquire)) {
      const std::uint64_t last = first + std::min(count - first, slice_of(count));
      task(first, last);
      if ((first = last) == count) return;
    }
    if (!started_) start_workers();
    open(first, count, task);
    work(0);
    close();
    taken_.store(false, std::memory_order_release);
  }

 private:
  struct alignas(no_false_sharing) Share {
    std::atomic<std::uint64_t> next = 0;
    std::uint64_t end = 0;
  };

  // `state_` holds the number of workers inside the job, whether more may enter, and the job's number.
  static constexpr std::uint64_t open_bit = std::uint64_t{1} << 16;
  static constexpr std::uint64_t workers_mask = open_bit - 1;
  static constexpr std::uint64_t one_job = open_bit << 1;

  std::uint64_t slice_of(std::uint64_t count) const {
    return 1 + (count - 1) / (shares_.size() * slices_per_share);
  }

  void open(std::uint64_t first, std::uint64_t last, SpanTask task) {
    const std::uint64_t count = last - first;
    task_ = task;
    slice_ = slice_of(count);
    const std::uint64_t each = count / shares_.size();
    const std::uint64_t extra = count % shares_.size();
    for (std::size_t index = 0; index < shares_.size(); ++index) {
      shares_[index].next.store(first, std::memory_order_relaxed);
      first += each + (index < extra ? 1 : 0);
      shares_[index].end = first;
    }
    job_.give();
    state_ += one_job + open_bit;
    idle_workers_.wake();
  }

  void close() {
    if (((state_ -= open_bit) & workers_mask) != 0)
      caller_.until([this] { return (state_ & workers_mask) == 0; });
    results_.take();
  }

  void work(std::size_t own) {
    // The shares of the thread's own node come first, since their memory is near.
    const auto [first, last] = placement_.neighbours_of(own);
    for (std::size_t step = 0; step < last - first; ++step)
      drain(shares_[first + (own - first + step) % (last - first)]);
    const std::size_t others = shares_.size() - (last - first);
    for (std::size_t step = 0; step < others; ++step)
      drain(shares_[(last + (own + step) % others) % shares_.size()]);
  }

  void drain(Share& share) {
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const std::uint64_t first = share.next.fetch_add(slice_, std::memory_order_relaxed);
      if (first < share.end) task_(first, std::min(first + slice_, share.end));
    }
  }

  [[noreturn]] void serve() {
    const std::size_t own = ++workers_;
    // The first seat is left for the caller, whose thread is the program's, and is never pinned.
    placement_.take_seat(own);
    std::uint64_t last_job = 0;
    for (;;) {
      std::uint64_t state = 0;
      idle_workers_.until([&] { return (state = state_) / one_job != last_job; });
      if ((state & open_bit) != 0) {
        state = state_++;
        if ((state & open_bit) != 0) {
          job_.take();
          work(own);
          results_.give();
        }
        if ((--state_ & (open_bit | workers_mask)) == 0) caller_.wake();
      }
      last_job = state / one_job;
    }
  }

  /// A worker that cannot be started leaves its share to the others.
  void start_workers() {
    started_ = true;
    const Unpinned unpinned;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, worker_stack_bytes);

    // The program's signals are for its own threads; only faults are the workers' concern.
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF})
      sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    for (std::size_t index = 1; index < shares_.size(); ++index) {
      pthread_t thread;
      if (pthread_create(&thread, &attributes, &Pool::worker_main, this) != 0) break;
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    pthread_attr_destroy(&attributes);
  }

  static void* worker_main(void* pool) {
#if defined(__linux__)
    pthread_setname_np(pthread_self(), "kiln-worker");
#endif
    stay_inside();
    static_cast<Pool*>(pool)->serve();
  }

  std::vector<Share> shares_;
  const Placement placement_;
  std::atomic<std::size_t> workers_ = 0;
  alignas(no_false_sharing) std::atomic<bool> taken_ = false;
  bool started_ = false;
  alignas(no_false_sharing) std::atomic<std::uint64_t> state_ = 0;
  SpanTask task_{};
  std::uint64_t slice_ = 1;
  alignas(no_false_sharing) Waiting idle_workers_;
  Waiting caller_;
  Handover job_;
  Handover results_;
};

constinit Published<Pool> current_pool;

// The child of a fork has none of the workers, so it abandons the pool and makes its own.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { current_pool.set(nullptr); });

Pool& pool() {
  Pool* existing = current_pool.get();
  if (existing != nullptr) return *existing;
  auto made = std::make_unique<Pool>(thread_count());
  return current_pool.replace(existing, made.get()) ? *made.release() : *existing;
}

}  // namespace

int thread_count() {
  static const int count = read_thread_count();
  return count;
}

void run_in_pool(std::uint64_t count, SpanTask task) {
  if (count == 1 || thread_count() == 1) {
    task(0, count);
  } else {
    pool().run(count, task);
  }
}

}  // namespace kiln::runtime::cpu
