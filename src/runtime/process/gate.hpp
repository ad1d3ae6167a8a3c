// Lets `fork` and `exit` have the runtime to themselves. A thread is inside the gate while it holds a `Mutex`
// or an `Inside`, and only there does it change shared state or call a driver.
#pragma once

#include <chrono>

namespace kiln::runtime {

/// For work that holds no `Mutex`, but that a fork must not cut in half. They nest.
class Inside {
 public:
  Inside() noexcept;
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside();
};

bool is_inside() noexcept;

/// For a thread that works only while another waits for it inside the gate, and so must never be kept out.
void stay_inside() noexcept;

/// Keeps other threads out, and waits for those inside to leave. False if some have not within `patience`.
bool close_gate(std::chrono::seconds patience) noexcept;
void open_gate(std::chrono::seconds after = {}) noexcept;

/// Forgets the parent's other threads, in the child of a fork. `was_empty` is what `close_gate` returned.
void reset_gate_in_child(bool was_empty) noexcept;

}  // namespace kiln::runtime
