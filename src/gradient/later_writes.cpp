#include "gradient/later_writes.hpp"

#include <algorithm>
#include <string_view>

#include "gradient/recorder.hpp"
#include "kiln/gradient/rule_call.hpp"

namespace kiln::gradient {
namespace {

using runtime::Request;
using runtime::Use;

/// The tapes that have met a rule. Changing the list takes both this lock and that of the variables. This one
/// also guards the keys of their histories, and is taken last, since an allocation may be released under any.
struct Watchers {
  detail::Mutex mutex;
  std::vector<LaterWrites*> list;
};

Watchers& watchers() { return runtime::immortal<Watchers>(); }

Area whole(const Allocation& root) { return {root.data, root.bytes}; }

std::size_t hash_of(Allocation& root) {
  const runtime::Unobserved unobserved;
  const Buffer buffer = runtime::share(root);
  std::string bytes(root.bytes, '\0');
  detail::copy_to_host(buffer.device().default_queue(), bytes.data(), buffer, 0, bytes.size());
  return std::hash<std::string_view>()(bytes);
}

/// One run of a pullback of the program's. It may take a gradient itself, so runs nest.
class PullbackRun {
 public:
  PullbackRun(LaterWrites& writes, LaterWrites::Time call)
      : outer(std::exchange(innermost, this)), writes_(writes), call_(call) {}
  PullbackRun(const PullbackRun&) = delete;
  PullbackRun& operator=(const PullbackRun&) = delete;
  ~PullbackRun() { innermost = outer; }

  /// Says that `area` holds what the pullback expects: it was given that, or has set it.
  void trust(const Area& area) {
    if (!is_trusted(area)) trusted_.push_back(area);
  }
  void read(Allocation& allocation, const Area& area) {
    is_stale_ = is_stale_ || (writes_.has_changed(root_of(allocation), area, call_) && !is_trusted(area));
  }
  bool is_stale() const { return is_stale_; }

  static inline constinit thread_local PullbackRun* innermost = nullptr;
  PullbackRun* const outer;

 private:
  bool is_trusted(const Area& area) const {
    return std::ranges::any_of(trusted_, [&](const Area& each) { return each.contains(area); });
  }

  LaterWrites& writes_;
  LaterWrites::Time call_;
  std::vector<Area> trusted_;
  bool is_stale_ = false;
};

}  // namespace

LaterWrites::Reversal::Reversal(LaterWrites& writes) : writes_(writes) {
  const auto lock = lock_variables();
  ++writes_.reversals_;
}

LaterWrites::Reversal::~Reversal() {
  const auto lock = lock_variables();
  --writes_.reversals_;
}

LaterWrites::~LaterWrites() {
  if (now_ == 0) return;
  const auto lock = lock_variables();
  const std::scoped_lock list_lock(watchers().mutex);
  std::erase(watchers().list, this);
}

LaterWrites::Time LaterWrites::note_call() {
  const auto lock = lock_variables();
  const std::scoped_lock list_lock(watchers().mutex);
  if (now_ == 0) watchers().list.push_back(this);
  return ++now_;
}

void LaterWrites::History::add(const Area& area, Time now) {
  // A loop writes the same few areas again and again, and a pullback may be kept through any number of those.
  constexpr std::size_t most_searched = 32;
  const auto recent = writes.end() - static_cast<std::ptrdiff_t>(std::min(writes.size(), most_searched));
  writes.erase(
      std::remove_if(recent, writes.end(), [&](const Write& old) { return area.contains(old.area); }),
      writes.end());
  if (writes.size() >= most_searched && writes[writes.size() - most_searched].time == now)
    return writes.back().area.widen(area);
  writes.push_back({area, now});
}

bool LaterWrites::History::is_written(const Area& area, Time since) const {
  for (auto write = writes.rbegin(); write != writes.rend() && write->time >= since; ++write) {
    if (write->area.overlaps(area)) return true;
  }
  return false;
}

LaterWrites::History& LaterWrites::history_of(const Allocation& root) {
  const std::scoped_lock lock(watchers().mutex);
  return histories_[&root];
}

bool LaterWrites::has_changed(Allocation& root, const Area& area, Time call) {
  const History& history = history_of(root);
  return history.last_change >= call || history.is_written(area, call) ||
         (history.suspicion && history.suspicion->time >= call && history.suspicion->hash != hash_of(root));
}

void LaterWrites::note_write(const Use& use) {
  Allocation& root = root_of(*use.allocation);
  History& history = history_of(root);
  // Hashing waits for the device, so it is spared where the array has changed anyway or is the run's state.
  if (use.write == runtime::Write::yes || history.is_written(use.area, now_) ||
      (recorder_.is_recording() && recorder_.concerns(use)))
    return history.add(use.area, now_);
  if (history.suspicion && history.suspicion->time == now_) return;
  const std::size_t hash = hash_of(root);
  if (history.suspicion && history.suspicion->hash != hash) history.last_change = history.suspicion->time;
  history.suspicion = {hash, now_};
}

void LaterWrites::admit(const Request& operation, const runtime::Uses& uses) {
  for (const Use& use : reached_by(operation, uses)) {
    if (use.allocation->is_scratch) continue;
    for (PullbackRun* run = PullbackRun::innermost; run != nullptr; run = run->outer) {
      if (reads_old_values(operation, use)) run->read(*use.allocation, use.area);
    }
    for (LaterWrites* each : watchers().list) {
      if (use.may_write() && each->reversals_ == 0) each->note_write(use);
    }
  }
  if (const runtime::BufferElements* target = overwritten_by(operation))
    note_overwritten(Area(target->elements));
}

void LaterWrites::note_overwritten(const Area& area) {
  for (PullbackRun* run = PullbackRun::innermost; run != nullptr; run = run->outer) run->trust(area);
}

void LaterWrites::note_new_values(Allocation& allocation) {
  const auto lock = lock_variables();
  const Allocation& root = root_of(allocation);
  for (LaterWrites* each : watchers().list) {
    if (each->reversals_ == 0) each->history_of(root).add(whole(root), each->now_);
  }
}

void LaterWrites::forget(const Allocation& root) noexcept {
  const std::scoped_lock lock(watchers().mutex);
  for (LaterWrites* each : watchers().list) each->histories_.erase(&root);
}

}  // namespace kiln::gradient

namespace kiln::detail {

RuleCall::RuleCall() {
  gradient::Recorder& recorder = *gradient::Recorder::current();
  if (recorder.is_forward()) return;
  writes_ = &recorder.later_writes;
  time_ = writes_->note_call();
}

void RuleCall::run_pullback(std::span<const TapeArray> given,
                            const std::function<std::vector<TapeArray>()>& pullback) const {
  gradient::PullbackRun run(*writes_, time_);
  for (const TapeArray& array : given) run.trust(runtime::Area(array.elements));
  const std::vector<TapeArray> results = pullback();
  const auto lock = gradient::lock_variables();
  for (const TapeArray& array : results) {
    const runtime::Area area(array.elements);
    if (!area.empty()) run.read(runtime::allocation_of(*array.buffer), area);
  }
  if (!run.is_stale()) return;
  runtime::fail(
      "with_rule: the pullback reads an array that it has captured, and that has been written since the "
      "function was called; pass that array as an argument, whose values are kept. If it is working memory, "
      "let the pullback fill it first, or make its own");
}

}  // namespace kiln::detail
