// Runs a group's threads on fibers, in turns that end at barriers and SIMD functions.
#include "gpu/dispatch.hpp"

#include <pmmintrin.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>

#include "gpu/access.hpp"
#include "runtime/host/fiber.hpp"
#include "runtime/support.hpp"

namespace stand_in {
namespace {

using kiln::runtime::Fiber;

/// A thread that makes this many atomic operations in one turn is taken to wait for one that cannot run.
constexpr std::uint32_t spin_limit = 1U << 24;
/// What a lane reads from one that is not active.
constexpr std::uint32_t undefined_value = 0xdeadbeef;

struct Thread {
  enum State : std::uint8_t { finished, ready, at_barrier, at_simd };

  State state = finished;
  Fiber* fiber = nullptr;
  /// What it waits at.
  std::uint32_t site = 0;
  SimdOperation operation{};
  std::uint32_t value = 0;
  std::uint32_t operand = 0;
  std::uint64_t result = 0;
};

Size position_in(Size size, std::uint64_t index) {
  return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

template <class Element>
void store(Argument& argument, Size value) {
  const Element elements[] = {static_cast<Element>(value.x), static_cast<Element>(value.y),
                              static_cast<Element>(value.z), 0};
  std::memcpy(argument.bytes, elements, sizeof elements);
}

class Runner;

/// One dispatch runs at a time, in the whole process.
struct Processor {
  std::mutex mutex;
  std::vector<Fiber*> idle_fibers;
};

Runner* running = nullptr;

class Runner {
 public:
  Runner(const Dispatch& dispatch, std::span<const Grants* const> grants, std::vector<Fiber*>& idle_fibers)
      : dispatch_(dispatch),
        memory_(dispatch, grants),
        idle_fibers_(idle_fibers),
        threads_(dispatch.threads.volume()),
        gathered_((threads_.size() + simd_width - 1) / simd_width) {
    for (std::size_t i = 0; i < threads_.size(); ++i) positions_.push_back(position_in(dispatch.threads, i));
  }

  /// Takes back the fibers of threads that a fault cut short.
  ~Runner() {
    for (Thread& thread : threads_) {
      if (thread.state == Thread::finished) continue;
      thread.fiber->restart();
      idle_fibers_.push_back(thread.fiber);
    }
  }

  void run_group(std::uint64_t number) {
    group_ = position_in(dispatch_.groups, number);
    memory_.start_group();
    // Nothing may depend on the order of threads, so it changes from group to group.
    backward_ = number % 2 == 0;
    started_ = 0;
    while (started_ < threads_.size()) resume(take_fiber());
    while (unfinished_ > 0) {
      if (!release_simd_groups()) release_barrier();
      for (std::uint32_t turn = 0; turn < threads_.size(); ++turn) {
        enter(in_order(turn));
        if (threads_[current_].state == Thread::ready) resume(*threads_[current_].fiber);
      }
    }
  }

  // These run on a thread's fiber.

  std::byte* reach(const Access& access) {
    if (access.is_atomic && ++atomics_ > spin_limit) {
      stop({Fault::timeout, "a thread waits for another, and Metal does not promise that the other runs"});
    }
    try {
      return memory_.reach(access, current_);
    } catch (const Fault& fault) {
      fault_ = fault;
    }
    stop();
  }

  std::uint64_t wait(Thread request) {
    Thread& thread = threads_[current_];
    request.fiber = thread.fiber;
    thread = request;
    thread.fiber->suspend();
    return thread.result;
  }

  const std::uint32_t* gathered() const { return gathered_[current_ / simd_width].data(); }
  bool fails_spuriously() { return ++exchanges_ % 5 == 1; }

  [[noreturn, gnu::noinline]] void stop(Fault&& fault) {
    fault_ = std::move(fault);
    stop();
  }

 private:
  [[noreturn]] void stop() {
    threads_[current_].fiber->suspend();
    std::abort();
  }

  std::uint32_t in_order(std::uint32_t turn) const { return backward_ ? threads_.size() - 1 - turn : turn; }

  void enter(std::uint32_t thread) {
    current_ = thread;
    atomics_ = 0;
  }

  Fiber& take_fiber() {
    if (idle_fibers_.empty())
      return *new Fiber(fiber_body, nullptr, {.bytes = 1 << 20, .guard_bytes = 64 << 10});
    Fiber& fiber = *idle_fibers_.back();
    idle_fibers_.pop_back();
    return fiber;
  }

  static void fiber_body(Fiber& fiber, void* /*context*/) {
    for (;; fiber.suspend()) running->run_threads(fiber);
  }

  /// A fiber goes on to the next thread, so kernels that never wait need no switching.
  void run_threads(Fiber& fiber) {
    while (started_ < threads_.size()) {
      enter(in_order(started_++));
      Thread& thread = threads_[current_];
      thread.state = Thread::ready;
      thread.fiber = &fiber;
      ++unfinished_;
      Argument arguments[Signature::max_parameters];
      fill_arguments(arguments);
      dispatch_.kernel->run_thread(arguments);
      thread.state = Thread::finished;
      --unfinished_;
    }
    idle_fibers_.push_back(&fiber);
  }

  void resume(Fiber& fiber) {
    if (!fiber.resume()) std::abort();
    if (fault_) throw *fault_;
  }

  void fill_arguments(Argument* arguments) const {
    const Signature& signature = dispatch_.kernel->signature;
    for (std::size_t i = 0; i < signature.parameter_count; ++i) {
      const Parameter parameter = signature.parameters[i];
      if (parameter.source == Source::buffer || parameter.source == Source::threadgroup) {
        const std::uint64_t address = memory_.argument(i);
        std::memcpy(arguments[i].bytes, &address, sizeof address);
      } else if (parameter.is_short) {
        store<std::uint16_t>(arguments[i], built_in(parameter.source));
      } else {
        store<std::uint32_t>(arguments[i], built_in(parameter.source));
      }
    }
  }

  Size built_in(Source source) const {
    const Size size = dispatch_.threads;
    const Size groups = dispatch_.groups;
    const Size local = positions_[current_];
    switch (source) {
      case Source::thread_position_in_grid:
        return {group_.x * size.x + local.x, group_.y * size.y + local.y, group_.z * size.z + local.z};
      case Source::thread_position_in_threadgroup:
        return local;
      case Source::threadgroup_position_in_grid:
        return group_;
      case Source::threads_per_threadgroup:
        return size;
      case Source::threadgroups_per_grid:
        return groups;
      case Source::threads_per_grid:
        return {groups.x * size.x, groups.y * size.y, groups.z * size.z};
      case Source::thread_index_in_threadgroup:
        return {current_, 0, 0};
      case Source::thread_index_in_simdgroup:
        return {current_ % simd_width, 0, 0};
      case Source::simdgroup_index_in_threadgroup:
        return {current_ / simd_width, 0, 0};
      case Source::simdgroups_per_threadgroup:
        return {gathered_.size(), 0, 0};
      default:
        return {simd_width, 0, 0};
    }
  }

  /// Threads that have finished no longer count, as on Apple silicon.
  void release_barrier() {
    const Thread first = *std::ranges::find(threads_, Thread::at_barrier, &Thread::state);
    for (Thread& thread : threads_) {
      if (thread.state == Thread::finished) continue;
      if (thread.site != first.site)
        throw Fault{Fault::internal, "the threads of a group wait at different barriers"};
      thread.state = Thread::ready;
    }
    memory_.pass_barrier(first.value);
  }

  bool release_simd_groups() {
    bool released = false;
    for (std::size_t group = 0; group < gathered_.size(); ++group) {
      const std::span rest = std::span(threads_).subspan(group * simd_width);
      released |= release_lanes(rest.first(std::min<std::size_t>(rest.size(), simd_width)), gathered_[group]);
    }
    return released;
  }

  /// The active lanes are those that wait at the earliest place, which lets them catch up with the others.
  static bool release_lanes(std::span<Thread> lanes, std::array<std::uint32_t, simd_width>& gathered) {
    const Thread* leader = nullptr;
    for (const Thread& lane : lanes) {
      if (lane.state == Thread::at_simd && (leader == nullptr || lane.site < leader->site)) leader = &lane;
    }
    if (leader == nullptr) return false;
    std::uint32_t active = 0;
    std::uint32_t votes = 0;
    for (std::uint32_t i = 0; i < lanes.size(); ++i) {
      if (lanes[i].state != Thread::at_simd || lanes[i].site != leader->site) continue;
      if (leader->operation != SimdOperation::read && lanes[i].operand != leader->operand) {
        throw Fault{Fault::internal, "a SIMD function's lane, delta or mask differs between lanes"};
      }
      gathered[std::popcount(active)] = lanes[i].value;
      active |= 1U << i;
      votes |= std::uint32_t{lanes[i].value != 0} << i;
    }
    for (std::uint32_t i = 0; i < lanes.size(); ++i) {
      if ((active >> i & 1) == 0) continue;
      lanes[i].result = simd_result(lanes, i, active, votes);
      lanes[i].state = Thread::ready;
    }
    return true;
  }

  static std::uint64_t simd_result(std::span<const Thread> lanes, std::uint32_t lane, std::uint32_t active,
                                   std::uint32_t votes) {
    const auto value_of = [&](std::uint32_t other) {
      return other < simd_width && (active >> other & 1) != 0 ? lanes[other].value : undefined_value;
    };
    const std::uint32_t operand = lanes[lane].operand;
    switch (lanes[lane].operation) {
      case SimdOperation::up:
        return value_of(operand <= lane ? lane - operand : lane);
      case SimdOperation::down:
        return value_of(lane + operand < simd_width ? lane + operand : lane);
      case SimdOperation::exclusive_or:
        return value_of(lane ^ operand);
      case SimdOperation::ballot:
        return std::uint64_t{lane} << 32 | votes;
      case SimdOperation::gather:
        return std::popcount(active);
      default:
        return value_of(operand);
    }
  }

  const Dispatch& dispatch_;
  Memory memory_;
  std::vector<Fiber*>& idle_fibers_;
  std::vector<Thread> threads_;
  std::vector<Size> positions_;
  std::vector<std::array<std::uint32_t, simd_width>> gathered_;
  Size group_{};
  bool backward_ = false;
  std::uint32_t started_ = 0;
  std::uint32_t unfinished_ = 0;
  std::uint32_t current_ = 0;
  std::uint32_t atomics_ = 0;
  std::uint32_t exchanges_ = 0;
  std::optional<Fault> fault_;
};

}  // namespace

void run(const Dispatch& dispatch, std::span<const Grants* const> grants) {
  auto& processor = kiln::runtime::immortal<Processor>();
  const std::scoped_lock lock(processor.mutex);
  // Metal may flush subnormals in any mode. New fibers take this over from the queue's thread.
  _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  Runner runner(dispatch, grants, processor.idle_fibers);
  running = &runner;
  for (std::uint64_t group = dispatch.groups.volume(); group-- > 0;) runner.run_group(group);
}

// What compiled kernels call.
#pragma GCC visibility push(default)
extern "C" {

[[gnu::flatten]] void* stand_in_access(std::uint64_t address, Space space, std::uint32_t bytes,
                                       std::uint32_t alignment, std::uint32_t writes) {
  return running->reach({address, space, bytes, alignment, writes != 0, false});
}

[[gnu::flatten]] void* stand_in_atomic(std::uint64_t address, Space space, std::uint32_t bytes, bool writes) {
  return running->reach({address, space, bytes, bytes, writes, true});
}

bool stand_in_spurious_failure() { return running->fails_spuriously(); }
void stand_in_fence() {}

void stand_in_barrier(std::uint32_t site, std::uint32_t flags) {
  running->wait({.state = Thread::at_barrier, .site = site, .value = flags});
}

std::uint64_t stand_in_simd(std::uint32_t site, SimdOperation operation, std::uint32_t value,
                            std::uint32_t operand) {
  return running->wait(
      {.state = Thread::at_simd, .site = site, .operation = operation, .value = value, .operand = operand});
}

const std::uint32_t* stand_in_simd_values() { return running->gathered(); }

void stand_in_overflow() { running->stop({Fault::internal, "signed overflow is undefined in MSL"}); }

void stand_in_check_remainder(std::int64_t left, std::int64_t right) {
  if (left < 0 || right < 0) running->stop({Fault::internal, "% of a negative value is undefined in MSL"});
}
}
#pragma GCC visibility pop

}  // namespace stand_in
