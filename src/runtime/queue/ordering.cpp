// Each allocation has a history of the unfinished work on it. An operation looks there for the work of other
// queues that it conflicts with, and makes its own queue wait for a marker behind that work.
#include "runtime/queue/ordering.hpp"

#include <algorithm>

#include "kiln/runtime/mutex.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using Entry = UseHistory::Entry;

/// Past this many entries in one history, those of each queue are joined into one that spans them.
constexpr std::size_t max_entries = 64;

/// Guards every history, and the leads of every timeline. It is never held while a driver is called.
struct Ordering {
  detail::Mutex mutex;
};

Timeline::Lead& lead_of(Timeline& later, Timeline& earlier) {
  const auto found = std::ranges::find(later.leads, earlier.id(), &Timeline::Lead::timeline_id);
  if (found != later.leads.end()) return *found;
  std::erase_if(later.leads, [](const Timeline::Lead& lead) { return lead.timeline.expired(); });
  return later.leads.emplace_back(Timeline::Lead{earlier.weak_from_this(), earlier.id()});
}

bool conflicts(const Entry& entry, const Use& use) {
  return (entry.writes || use.may_write()) && (!use.unordered || entry.is_first) &&
         entry.area.overlaps(use.area);
}

/// Whether no later work needs to know of an entry.
bool is_settled(const Entry& entry) {
  if (entry.ticket == Entry::pending) return false;
  const auto timeline = entry.timeline.lock();
  return !timeline || (timeline->passed(entry.ticket) && !(entry.writes && timeline->reports().any()));
}

/// Work of another queue that an operation must wait for.
struct Dependency {
  std::shared_ptr<Timeline> timeline;
  Ticket ticket = 0;
  /// Whether the operation uses what that work wrote, and so inherits its failure.
  bool uses_result = false;
};

class Dependencies {
 public:
  explicit Dependencies(Timeline& timeline) : timeline_(timeline) {}

  /// Returns the timeline of any conflicting work that another thread is still submitting.
  std::shared_ptr<Timeline> add(const Use& use) {
    UseHistory& history = *use.allocation->history;
    std::erase_if(history.entries, is_settled);
    for (const Entry& entry : history.entries) {
      if (entry.timeline_id == timeline_.id()) {
        if (entry.writes && !use.may_write()) own_write = std::max(own_write, entry.ticket);
      } else if (conflicts(entry, use)) {
        if (entry.ticket == Entry::pending) return entry.timeline.lock();
        add(entry.timeline.lock(), entry.ticket, entry.writes);
      }
    }
    // What ran while the default queue was alone has no entries.
    Timeline& shared = timeline_of(use.allocation->device->default_queue());
    const Ticket untracked = shared.last_untracked();
    if (shared.passed(untracked) && !shared.reports().any()) {
      history.written_untracked = false;
    } else if (&shared != &timeline_) {
      add(shared.shared_from_this(), untracked, history.written_untracked);
    }
    return nullptr;
  }

  std::vector<Dependency> list;
  /// The last operation of the same queue that wrote something which this one only reads.
  Ticket own_write = 0;

 private:
  void add(std::shared_ptr<Timeline> source, Ticket ticket, bool uses_result) {
    if (!source) return;
    Timeline::Lead& lead = lead_of(timeline_, *source);
    const bool passed = source->passed(ticket);
    uses_result = uses_result && (passed ? source->reports().any() : lead.followed < ticket);
    if (!uses_result && (passed || lead.awaited >= ticket)) return;
    auto known = std::ranges::find(list, source, &Dependency::timeline);
    if (known == list.end()) known = list.insert(known, {std::move(source)});
    known->ticket = std::max(known->ticket, ticket);
    known->uses_result |= uses_result;
  }

  Timeline& timeline_;
};

void join_entries(std::vector<Entry>& entries) {
  std::vector<Entry> joined;
  for (const Entry& entry : entries) {
    const auto twin = std::ranges::find_if(joined, [&](const Entry& other) {
      return other.timeline_id == entry.timeline_id && other.writes == entry.writes &&
             other.is_first == entry.is_first && std::max(other.ticket, entry.ticket) != Entry::pending;
    });
    if (twin == joined.end()) {
      joined.push_back(entry);
    } else {
      twin->ticket = std::max(twin->ticket, entry.ticket);
      twin->area.widen(entry.area);
    }
  }
  entries = std::move(joined);
}

}  // namespace

void order_after(Timeline& later, Timeline& earlier, Ticket ticket) {
  if (&later == &earlier || earlier.passed(ticket)) return;
  if (const std::scoped_lock lock(immortal<Ordering>().mutex); lead_of(later, earlier).awaited >= ticket)
    return;
  const Marker marker = earlier.marker_after(ticket);
  wait_for_marker(later, earlier, marker.ticket, *marker.event);
}

void wait_for_marker(Timeline& later, Timeline& earlier, Ticket ticket, EventDriver& event) {
  if (&later == &earlier) return;
  if (&later.device().backend != &earlier.device().backend) {
    const DriverCall call(earlier.device());
    event.synchronize();
    return earlier.mark_passed(ticket);
  }
  later.submit([&](QueueDriver& driver) { driver.wait(event); });
  const std::scoped_lock lock(immortal<Ordering>().mutex);
  Timeline::Lead& lead = lead_of(later, earlier);
  lead.awaited = std::max(lead.awaited, ticket);
}

Turn::Turn(Timeline& timeline, const Uses& uses)
    : timeline_(timeline), lock_(timeline.turn_mutex), uses_(&uses.list) {
  if ((uses.indirect_reads || uses.indirect_writes) && !timeline.synchronous()) {
    expanded_ = with_indirect_uses(timeline.device(), uses);
    uses_ = &expanded_.list;
  }
  auto& ordering = immortal<Ordering>();
  Dependencies dependencies(timeline);
  try {
    std::unique_lock lock(ordering.mutex);
    for (std::size_t next = 0; next < uses_->size();) {
      const std::shared_ptr<Timeline> busy = dependencies.add((*uses_)[next++]);
      if (!busy) continue;
      // Waits for that thread's turn to end, with no lock that it may need.
      lock.unlock();
      lock_.unlock();
      busy->turn_mutex.lock();
      busy->turn_mutex.unlock();
      lock_.lock();
      lock.lock();
      next = 0;
    }
    add_entries();
    lock.unlock();

    for (const auto& [source, ticket, uses_result] : dependencies.list) {
      order_after(timeline, *source, ticket);
      if (!uses_result) continue;
      timeline.reports().follow(*source);
      const std::scoped_lock following(ordering.mutex);
      lead_of(timeline, *source).followed = ticket;
    }
    if (!timeline.passed(dependencies.own_write)) timeline.anticipate_wait(dependencies.own_write);
  } catch (...) {
    finish();
    throw;
  }
  is_ordered_ = true;
}

void Turn::add_entries() {
  for (const Use& use : *uses_) {
    UseHistory& history = *use.allocation->history;
    const bool is_new = history.initializer == UseHistory::nobody_yet ||
                        (history.initializer == timeline_.id() && !use.reads);
    history.entries.push_back({timeline_.weak_from_this(), timeline_.id(), Entry::pending, use.area,
                               use.may_write(), is_new && use.may_write() && !use.unordered});
  }
  for (const Use& use : *uses_) {
    int& initializer = use.allocation->history->initializer;
    const bool goes_on =
        !use.reads && (initializer == UseHistory::nobody_yet || initializer == timeline_.id());
    initializer = goes_on ? timeline_.id() : UseHistory::nobody;
  }
}

void Turn::finish() noexcept {
  auto& ordering = immortal<Ordering>();
  const Ticket ticket = timeline_.submitted();
  const auto is_own = [&](const Entry& entry) { return entry.timeline_id == timeline_.id(); };
  const std::scoped_lock lock(ordering.mutex);
  for (const Use& use : *uses_) {
    // Whoever would have waited for these entries will wait for the new one, which follows them.
    std::erase_if(use.allocation->history->entries, [&](const Entry& entry) {
      const bool is_followed = is_own(entry) || (is_ordered_ && !use.unordered);
      return entry.ticket != Entry::pending && !entry.is_first && is_followed &&
             use.area.contains(entry.area) && (use.may_write() || (is_own(entry) && !entry.writes));
    });
  }
  for (const Use& use : *uses_) {
    UseHistory& history = *use.allocation->history;
    for (Entry& entry : history.entries) {
      if (is_own(entry) && entry.ticket == Entry::pending) entry.ticket = ticket;
    }
    if (history.entries.size() > max_entries) join_entries(history.entries);
  }
}

}  // namespace kiln::runtime
