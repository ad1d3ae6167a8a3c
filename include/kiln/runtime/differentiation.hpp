// What the layers below gradients can ask about a gradient that is being taken.
#pragma once

#include "kiln/runtime/footprint.hpp"

#pragma GCC visibility push(default)

namespace kiln::detail {

/// How many tapes exist: one for each call of `grad`, `vjp` or `jvp` in progress, and for each pullback.
extern int live_tapes;
inline bool is_any_tape_live() { return __atomic_load_n(&live_tapes, __ATOMIC_RELAXED) != 0; }

[[gnu::cold]] bool is_thread_differentiating();
[[gnu::cold]] void add_pauses(int count) noexcept;
[[gnu::cold]] void report_overwritten(const Buffer& buffer, const Elements& elements);

/// Whether the work of this thread is being differentiated.
inline bool is_differentiating() { return is_any_tape_live() && is_thread_differentiating(); }

/// Says that the operation just queued sets every one of these elements to a constant. Otherwise a gradient
/// must assume that some have kept their derivatives, and refuses to go on from them.
inline void note_overwritten(const Buffer& buffer, const Elements& elements) {
  if (is_any_tape_live()) report_overwritten(buffer, elements);
}

/// While it lives, this thread's work may read differentiated data, and gives constants.
class Pause {
 public:
  Pause() : is_counted_(is_any_tape_live()) {
    if (is_counted_) add_pauses(1);
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() {
    if (is_counted_) add_pauses(-1);
  }

 private:
  bool is_counted_;
};

}  // namespace kiln::detail

#pragma GCC visibility pop
