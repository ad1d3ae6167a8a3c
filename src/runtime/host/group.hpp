// The group that a thread is running, as the kernel primitives see it.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/detail/abi/primitives.hpp"
#include "runtime/host/fiber.hpp"
#include "runtime/host/group_runner.hpp"
#include "runtime/host/local_arena.hpp"

namespace kiln::runtime {

/// An operation that all items of a group, or of a subgroup, must reach before any goes on.
enum class Collective : std::uint8_t { barrier, subgroup_barrier, shuffle, ballot };

struct ItemState {
  std::uint32_t linear = 0;
  std::array<std::uint32_t, 3> id{};
  /// How many axes of `position` the kernel has noted.
  std::uint32_t rank = 0;
  std::array<Index, max_rank> position{};
  /// How many positions it has noted: a loop notes one for each iteration.
  std::uint64_t iterations = 0;
  /// The number by which the race detector knows this item, or this iteration of its loop; 0 until it has
  /// one.
  std::uint32_t actor = 0;
  /// The address that its private memory lies below.
  const void* stack = nullptr;
  LocalArena::Held locals;
  detail::Together together{};
  /// Its last read, and how often it has been repeated with the same result, as in a spin loop.
  const void* polled_address = nullptr;
  std::uint64_t polled_value = 0;
  std::uint64_t polls = 0;

  // While it waits: where it carries on, what it waits at, and what it gives to and gets from a collective.
  Fiber* fiber = nullptr;
  std::optional<Collective> waits_at;
  std::uint64_t site = 0;
  std::uint32_t value = 0;
  std::uint32_t source_lane = 0;
  std::uint64_t result = 0;
};

/// Runs the items of one group after another. A fiber runs items until one of them waits, so a kernel that
/// never waits costs two switches a group. No item runs on the thread's own stack, whose size is unknown.
class Group {
 public:
  /// The group that this thread is running, or null.
  static Group* current() { return running; }

  void run(const Launch& launch, Index first, Index last, const RunnerOptions& options);

  const Launch& launch() const { return *launch_; }
  Index id(int dimension) const { return id_[dimension] + launch_->state.first_group[dimension]; }
  std::uint32_t size(int dimension) const { return size_[dimension]; }
  std::uint32_t subgroup_width() const { return options_.subgroup_width; }
  ItemState& item() const { return *item_; }
  GroupObserver* observer() const { return options_.observer; }
  LocalArena& arena() { return arena_; }

  /// Holds the running item until the group has arrived. Barriers with different nonzero sites differ.
  void barrier(std::uint64_t site);
  /// Holds the running item until its subgroup has arrived, and returns its share of the outcome.
  std::uint64_t subgroup_collective(Collective collective, std::uint32_t value, std::uint32_t source_lane,
                                    std::uint64_t site);
  /// Lets the group's other items run, and returns once each of them has waited, yielded or ended.
  void yield();

  /// Writes the status block's failure, unless it has one, and returns it if so.
  detail::Failure* record_failure(std::string_view text);
  /// Abandons the group and the rest of the run, without unwinding.
  [[noreturn]] void stop();

 private:
  static void fiber_body(Fiber& fiber, void* group);

  void run_all(Index first, Index last);
  void start_group();
  void schedule();
  Fiber* take_idle_fiber();
  void run_items();
  void wait(Collective collective, std::uint64_t site);
  void wake(std::uint32_t first, std::uint32_t last);
  void report_deadlock();
  void discard_fibers();
  std::string describe(const ItemState& item) const;

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Group* running = nullptr;

  const Launch* launch_ = nullptr;
  detail::KernelEntry entry_ = nullptr;
  RunnerOptions options_;
  bool stopped_ = false;

  std::array<Index, 3> id_{};
  std::array<std::uint32_t, 3> size_{};
  std::uint32_t count_ = 0;
  std::vector<ItemState> items_;
  /// The linear ids of the items, in the order that they start and wake.
  std::vector<std::uint32_t> order_;
  std::uint32_t started_ = 0;
  ItemState* item_ = nullptr;
  LocalArena arena_;

  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_fibers_;
  /// The one that is running.
  Fiber* fiber_ = nullptr;
  /// A stack: the next item to resume is at the back.
  std::vector<ItemState*> ready_;
  std::deque<ItemState*> yielded_;
  /// How many items wait at any collective, at the group's barrier, and in each subgroup.
  std::uint32_t waiting_ = 0;
  std::uint32_t at_barrier_ = 0;
  std::vector<std::uint32_t> at_subgroup_;
};

}  // namespace kiln::runtime
