// Passes each operation to the tapes that are recording on its thread, and saves the values that it is about
// to overwrite for all tapes, of any thread.
#include "gradient/observer.hpp"

#include <algorithm>

#include "gradient/open_step.hpp"
#include "gradient/recorder.hpp"

namespace kiln::gradient {
namespace {

using runtime::BufferElements;
using runtime::Request;

template <class Visit>
void for_each_recorder(const Visit& visit) {
  for (Recorder* each = Recorder::current(); each != nullptr; each = each->outer()) visit(*each);
}

/// The host's own work may launch kernels, which may read more than it has declared. So they are checked too,
/// but they are not logged, since the whole is.
class HostWorkScope {
 public:
  HostWorkScope() {
    ++depth;
    runtime::thread_observation.is_hidden = false;
  }
  HostWorkScope(const HostWorkScope&) = delete;
  HostWorkScope& operator=(const HostWorkScope&) = delete;
  ~HostWorkScope() {
    --depth;
    runtime::thread_observation.is_hidden = true;
  }

  static inline constinit thread_local int depth = 0;
};

class Tapes final : public runtime::Observer {
 public:
  void perform(const Request& operation, const Work& work) override {
    const runtime::Unobserved unobserved;
    const bool is_indirect = operation.uses.indirect_reads || operation.uses.indirect_writes;
    const runtime::Uses expanded =
        is_indirect ? with_indirect_uses(operation.queue.device().state(), operation.uses) : runtime::Uses();
    const Recorder::Sequel sequel = admit(operation, is_indirect ? expanded : operation.uses);
    try {
      if (std::holds_alternative<Request::Opaque>(operation.call)) {
        const HostWorkScope scope;
        work();
      } else {
        sequel.substitute ? sequel.substitute() : work();
      }
      const auto lock = lock_variables();
      for (const auto& note : sequel.notes) note();
    } catch (const std::exception& error) {
      // Nothing says how much of it was done.
      for_each_recorder([&](Recorder& recorder) { recorder.note_failure(error.what()); });
      throw;
    }
  }

  void copy(const char* name, const BufferElements& to, const BufferElements& from,
            const Work& work) override {
    if (std::ranges::equal(to.elements.shape, from.elements.shape) &&
        detail::is_differentiated(from.buffer, from.elements))
      return differentiate_copy(name, to, from, work);
    work();
    overwritten(to);
  }

  void overwritten(const BufferElements& target) override {
    if (target.buffer.bytes() == 0) return;
    LaterWrites::note_overwritten(Area(target.elements));
    const auto lock = lock_variables();
    for_each_recorder([&](Recorder& recorder) {
      if (recorder.step != nullptr) return;
      recorder.overwrite(runtime::allocation_of(target.buffer),
                         Region(target.buffer.device(), target.elements));
    });
  }

  void written_unseen(Allocation& allocation) override {
    LaterWrites::note_new_values(allocation);
    const auto lock = lock_variables();
    for (const VariablePointer& variable : variables_of(root_of(allocation))) {
      variable->present.before_write(variable->span);
      variable->has_unlogged_write = true;
    }
  }

  void allocated(Allocation& allocation) override {
    LaterWrites::note_new_values(allocation);
    for_each_recorder([&](Recorder& recorder) {
      if (recorder.log.holds_work()) recorder.log.note_birth(*recorder.obtain(allocation));
    });
  }

  void released(const Allocation& allocation) noexcept override {
    LaterWrites::forget(allocation);
    forget_variables(allocation);
  }

 private:
  static Recorder::Sequel admit(const Request& operation, const runtime::Uses& uses) {
    const auto lock = lock_variables();
    Recorder::Sequel sequel;
    for_each_recorder(
        [&](Recorder& recorder) { recorder.admit(operation, uses, HostWorkScope::depth == 0, sequel); });
    LaterWrites::admit(operation, uses);
    bool has_copied = false;
    for (const runtime::Use& use : uses.list) {
      for (const VariablePointer& variable : variables_of(root_of(*use.allocation))) {
        Recorder& recorder = variable->recorder;
        if (recorder.is_recording() && !recorder.is_of_this_thread())
          recorder.admit_stranger(operation, use, *variable);
        if (use.may_write()) has_copied |= variable->present.before_write(Span(use.area), &operation.queue);
      }
    }
    // The host's own work is not queued behind the copies.
    if (has_copied && std::holds_alternative<Request::Handover>(operation.call))
      runtime::Fence::now(nullptr).wait_quietly();
    return sequel;
  }
};

}  // namespace

void start_observing() {
  runtime::observer = &runtime::immortal<Tapes>();
  __atomic_add_fetch(&detail::live_tapes, 1, __ATOMIC_SEQ_CST);
}

void stop_observing() noexcept { __atomic_sub_fetch(&detail::live_tapes, 1, __ATOMIC_SEQ_CST); }

}  // namespace kiln::gradient
