// Schedules the items of a group, and notices when they deadlock.
#include "runtime/host/group.hpp"

#include <algorithm>
#include <exception>
#include <mutex>
#include <numeric>

#include "kiln/detail/abi/check.hpp"
#include "kiln/runtime/mutex.hpp"
#include "runtime/launch/texts.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

/// The first fiber runs every kernel that never waits, so it has as much stack as a thread usually does. It
/// also runs the first item of any other kernel, so its wide guard catches a huge frame for all the fibers.
constexpr StackSize first_stack{.bytes = std::size_t{8} << 20, .guard_bytes = std::size_t{256} << 20};
/// The runtime's own frames and a sanitizer's padding come on top of a kernel's variables.
constexpr StackSize further_stack{.bytes = 2 * detail::check_private_bytes,
                                  .guard_bytes = first_stack.bytes - 2 * detail::check_private_bytes};

/// Groups keep their stacks between runs. They are not thread-local, so that global destructors can launch.
struct SpareGroups {
  detail::Mutex mutex;
  std::vector<std::unique_ptr<Group>> groups;
};

std::unique_ptr<Group> take_group() {
  auto& spare = immortal<SpareGroups>();
  const std::scoped_lock lock(spare.mutex);
  if (spare.groups.empty()) return std::make_unique<Group>();
  std::unique_ptr<Group> group = std::move(spare.groups.back());
  spare.groups.pop_back();
  return group;
}

/// A Fisher-Yates shuffle on SplitMix64, which gives the same order with every standard library.
void shuffle(std::vector<std::uint32_t>& order, std::uint64_t state) {
  for (std::size_t count = order.size(); count > 1; --count) {
    std::uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    std::swap(order[count - 1], order[(bits >> 32) % count]);
  }
}

std::string describe_wait(const ItemState& item) {
  if (!item.waits_at) return "has returned";
  constexpr const char* names[] = {"a barrier", "a subgroup barrier", "a subgroup shuffle",
                                   "a subgroup vote"};
  const char* line = find_text(item.site);
  return concat("waits at ", names[static_cast<int>(*item.waits_at)],
                line != nullptr ? concat(" (", line, ")") : "");
}

}  // namespace

void run_groups(const Launch& launch, Index first, Index last, const RunnerOptions& options) noexcept {
  std::unique_ptr<Group> group = take_group();
  group->run(launch, first, last, options);
  auto& spare = immortal<SpareGroups>();
  const std::scoped_lock lock(spare.mutex);
  spare.groups.push_back(std::move(group));
}

bool inside_kernel() noexcept { return Group::current() != nullptr; }

void Group::run(const Launch& launch, Index first, Index last, const RunnerOptions& options) {
  launch_ = &launch;
  options_ = options;
  entry_ = launch.image != nullptr
               ? reinterpret_cast<detail::KernelEntry>(const_cast<void*>(launch.image->code))
               : launch.descriptor->entry;
  stopped_ = false;
  item_ = nullptr;
  running = this;
  try {
    Fiber::catch_overflows();
    if (!fibers_.empty()) {
      std::swap(*std::find(idle_fibers_.rbegin(), idle_fibers_.rend(), fibers_[0].get()),
                idle_fibers_.back());
    }
    arena_.start_run(launch.geometry.dynamic_local_bytes, options.local_bytes, options.poison);
    run_all(first, last);
  } catch (const std::exception& error) {
    record_failure(error.what());
    stopped_ = true;
  }
  running = nullptr;
  if (stopped_) discard_fibers();
}

void Group::run_all(Index first, Index last) {
  const Index* groups = launch_->geometry.groups;
  id_ = {first % groups[0], first / groups[0] % groups[1], first / groups[0] / groups[1]};
  for (Index remaining = last - first; remaining > 0 && !stopped_; --remaining) {
    start_group();
    schedule();
    for (int dimension = 0; dimension < 3 && ++id_[dimension] == groups[dimension]; ++dimension)
      id_[dimension] = 0;
  }
}

void Group::start_group() {
  const Geometry& geometry = launch_->geometry;
  std::array<std::uint32_t, 3> size{};
  for (int dimension = 0; dimension < 3; ++dimension) {
    const bool is_last = id_[dimension] + 1 == geometry.groups[dimension];
    size[dimension] = is_last ? geometry.last_group_size[dimension] : geometry.group_size[dimension];
  }
  if (size != size_) {
    size_ = size;
    count_ = size[0] * size[1] * size[2];
    if (items_.size() < count_) items_.resize(count_);
    for (std::uint32_t linear = 0; linear < count_; ++linear) {
      items_[linear].linear = linear;
      items_[linear].id = {linear % size[0], linear / size[0] % size[1], linear / size[0] / size[1]};
    }
  }
  order_.resize(count_);
  std::iota(order_.begin(), order_.end(), 0);
  if (options_.shuffle_seed != 0) {
    shuffle(order_, options_.shuffle_seed * 0x2545f491 +
                        static_cast<std::uint64_t>(id(0) ^ id(1) << 20 ^ id(2) << 40));
  }
  started_ = 0;
  arena_.start_group();
  if (observer() != nullptr) observer()->start_group(count_);
}

void Group::run_items() {
  while (started_ < count_ && !stopped_) {
    item_ = &items_[order_[started_++]];
    item_->rank = item_->actor = 0;
    item_->iterations = 0;
    item_->stack = __builtin_frame_address(0);
    item_->locals.clear();
    item_->together = detail::Together::group;
    item_->polled_address = nullptr;
    try {
      entry_(launch_->arguments);
      continue;
    } catch (const std::exception& error) {
      record_failure(concat("an exception was thrown: ", error.what()));
    } catch (...) {
      record_failure("an exception was thrown");
    }
    stopped_ = true;
  }
}

void Group::fiber_body(Fiber& fiber, void* group) {
  Group& self = *static_cast<Group*>(group);
  while (true) {
    self.run_items();
    self.idle_fibers_.push_back(&fiber);
    fiber.suspend();
  }
}

void Group::schedule() {
  at_subgroup_.assign((count_ + subgroup_width() - 1) / subgroup_width(), 0);
  while (!stopped_ && (!ready_.empty() || started_ < count_ || !yielded_.empty())) {
    if (!ready_.empty()) {
      item_ = ready_.back();
      ready_.pop_back();
      fiber_ = item_->fiber;
    } else if (started_ < count_) {
      fiber_ = take_idle_fiber();
    } else {
      item_ = yielded_.front();
      yielded_.pop_front();
      fiber_ = item_->fiber;
    }
    if (!fiber_->resume()) {
      record_failure(concat("stack overflow: an item needs more than ",
                            Bytes{(fiber_ == fibers_[0].get() ? first_stack : further_stack).bytes},
                            " for its private variables and calls; keep large data in an Array"));
      stopped_ = true;
    }
  }
  if (!stopped_ && waiting_ != 0) report_deadlock();
}

Fiber* Group::take_idle_fiber() {
  if (idle_fibers_.empty()) {
    const StackSize size = fibers_.empty() ? first_stack : further_stack;
    return fibers_.emplace_back(std::make_unique<Fiber>(fiber_body, this, size)).get();
  }
  Fiber* fiber = idle_fibers_.back();
  idle_fibers_.pop_back();
  return fiber;
}

void Group::yield() {
  item_->fiber = fiber_;
  yielded_.push_back(item_);
  fiber_->suspend();
}

void Group::wait(Collective collective, std::uint64_t site) {
  item_->waits_at = collective;
  item_->site = site;
  item_->fiber = fiber_;
  ++waiting_;
}

/// Makes the waiting items from `first` up to `last` ready, if they all wait at the same place.
void Group::wake(std::uint32_t first, std::uint32_t last) {
  const auto differs = [&](const ItemState& item) {
    return item.waits_at != item_->waits_at || item.site != item_->site;
  };
  if (std::any_of(&items_[first], &items_[first] + (last - first), differs)) return;
  const bool whole = last - first == count_;
  for (std::uint32_t i = last; i-- > first;) {
    ItemState& item = items_[whole ? order_[i] : i];
    item.waits_at.reset();
    ready_.push_back(&item);
  }
  waiting_ -= last - first;
}

void Group::barrier(std::uint64_t site) {
  if (at_barrier_ + 1 == count_ && observer() != nullptr) observer()->pass_barrier();
  if (count_ == 1) return;
  wait(Collective::barrier, site);
  if (++at_barrier_ == count_) {
    at_barrier_ = 0;
    wake(0, count_);
  }
  fiber_->suspend();
}

std::uint64_t Group::subgroup_collective(Collective collective, std::uint32_t value,
                                         std::uint32_t source_lane, std::uint64_t site) {
  const std::uint32_t width = subgroup_width();
  ItemState& self = *item_;
  const std::uint32_t first = self.linear & ~(width - 1);
  const std::uint32_t lanes = std::min(width, count_ - first);
  const bool is_last = lanes == 1 || at_subgroup_[first / width] + 1 == lanes;
  if (is_last && collective == Collective::subgroup_barrier && observer() != nullptr) {
    observer()->pass_subgroup_barrier(first / width);
  }
  if (lanes == 1) return value;

  self.value = value;
  self.source_lane = source_lane & (width - 1);
  wait(collective, site);
  if (std::uint32_t& arrived = at_subgroup_[first / width]; ++arrived == lanes) {
    arrived = 0;
    const std::span subgroup(&items_[first], lanes);
    std::uint64_t votes = 0;
    for (std::uint32_t lane = 0; lane < lanes; ++lane)
      votes |= std::uint64_t{subgroup[lane].value & 1} << lane;
    for (ItemState& item : subgroup) {
      const std::uint32_t shuffled = item.source_lane < lanes ? subgroup[item.source_lane].value : UINT32_MAX;
      item.result = collective == Collective::ballot ? votes : shuffled;
    }
    wake(first, first + lanes);
  }
  fiber_->suspend();
  return self.result;
}

std::string Group::describe(const ItemState& item) const {
  return concat("item ", item.linear, " ", describe_wait(item));
}

void Group::report_deadlock() {
  const std::span items(items_.data(), count_);
  // An unfinished subgroup operation is what holds up any barrier, so it is blamed first.
  item_ = &*std::ranges::max_element(items, {}, &ItemState::waits_at);
  const bool in_subgroup = item_->waits_at != Collective::barrier;
  const std::uint32_t first = in_subgroup ? item_->linear & ~(subgroup_width() - 1) : 0;
  const ItemState& other = *std::ranges::find_if(items.subspan(first), [&](const ItemState& item) {
    return item.waits_at != item_->waits_at || item.site != item_->site;
  });
  const char* cause = in_subgroup      ? "not every item of a subgroup reaches a subgroup operation"
                      : other.waits_at ? "the items of a group wait at different barriers"
                                       : "not every item of a group reaches a barrier";
  record_failure(concat(cause, ": within the group, ", describe(*item_), " while ", describe(other)));
  stopped_ = true;
}

void Group::discard_fibers() {
  std::ranges::sort(idle_fibers_);
  for (const auto& fiber : fibers_) {
    if (!std::ranges::binary_search(idle_fibers_, fiber.get())) fiber->restart();
  }
  idle_fibers_.clear();
  for (const auto& fiber : fibers_) idle_fibers_.push_back(fiber.get());
  for (ItemState& item : items_) item.waits_at.reset();
  ready_.clear();
  yielded_.clear();
  waiting_ = at_barrier_ = 0;
}

detail::Failure* Group::record_failure(std::string_view text) {
  detail::Failure& failure = static_cast<Status*>(launch_->status->host)->failure;
  std::uint32_t unclaimed = 0;
  if (!__atomic_compare_exchange_n(&failure.claimed, &unclaimed, 1, false, __ATOMIC_ACQ_REL,
                                   __ATOMIC_RELAXED)) {
    return nullptr;
  }
  failure.label = launch_->state.label;
  failure.text = add_text(text);
  if (item_ != nullptr) {
    failure.rank = item_->rank;
    std::ranges::copy(item_->position, failure.position);
  }
  detail::kiln_on_failure(find_text(failure.text));
  return &failure;
}

void Group::stop() {
  // A kernel's frames may have no unwind information, so this cannot throw.
  stopped_ = true;
  fiber_->suspend();
  std::terminate();
}

}  // namespace kiln::runtime
