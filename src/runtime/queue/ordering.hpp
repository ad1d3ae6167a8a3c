// Runs operations that share elements, one of them writing, in the order of the calls, on whichever queues.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "kiln/runtime/mutex.hpp"
#include "runtime/memory/use.hpp"
#include "runtime/memory/watches.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kiln::runtime {

/// Holds back later work on `later` until the work up to `ticket` on `earlier` is done.
void order_after(Timeline& later, Timeline& earlier, Ticket ticket);
/// The same for all work that is now on `earlier`.
inline void order_after(const Queue& later, const Queue& earlier) {
  order_after(timeline_of(later), timeline_of(earlier), timeline_of(earlier).submitted());
}

/// The same, for work that `event` is known to follow.
void wait_for_marker(Timeline& later, Timeline& earlier, Ticket ticket, EventDriver& event);

/// One operation's place among those that share its memory, from before it is submitted until after.
class Turn {
 public:
  /// Makes the timeline wait for the conflicting work of other queues, and inherit their failures.
  Turn(Timeline& timeline, const Uses& uses);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  /// Leaves the operation in the history of its memory, for later ones to wait for.
  ~Turn() { finish(); }

 private:
  void add_entries();
  void finish() noexcept;

  Timeline& timeline_;
  std::unique_lock<detail::Mutex> lock_;
  Uses expanded_;
  const std::vector<Use>* uses_;
  /// Whether the timeline now follows all that conflicts with the operation.
  bool is_ordered_ = false;
};

/// `submit_using`, for an operation that tapes need not see.
template <class Command>
void submit_in_turn(const Queue& queue, const Uses& uses, const Command& command) {
  Timeline& timeline = timeline_of(queue);
  const bool is_indirect = uses.indirect_reads || uses.indirect_writes;
  const bool skips_indirect = is_indirect && (timeline.synchronous() || timeline.device().open_queues == 1);
  if (!uses.list.empty() || is_indirect) note_writes(timeline.device(), uses);
  std::optional<Turn> turn;
  if (uses.is_shared || (is_indirect && !skips_indirect)) turn.emplace(timeline, uses);
  timeline.submit([&](QueueDriver& driver) {
    if (uses.is_partial || skips_indirect) timeline.note_untracked();
    command(driver);
  });
}

/// `Timeline::submit`, for an operation that uses memory. `name` and `repeat` are for tapes.
template <class Command, class Again = std::nullptr_t>
void submit_using(const Queue& queue, const Uses& uses, const Command& command,
                  const char* name = "a call of a vendor's library", const Again& repeat = nullptr) {
  if (!is_observed()) return submit_in_turn(queue, uses, command);
  observer.load()->perform({name, queue, uses, Request::Opaque{repeat}},
                           [&] { submit_in_turn(queue, uses, command); });
}

}  // namespace kiln::runtime
