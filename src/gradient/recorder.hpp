// Follows one differentiated call, operation by operation: what depends on the arguments, and what is
// refused.
//
// An operation that reads differentiated data is a kernel with derivatives, or part of a `Step`, or paused.
// All else is refused here, whatever it is. An operation that writes over differentiated data by no known
// rule cuts those elements off: to read them later is refused too.
#pragma once

#include <optional>
#include <string>

#include "gradient/later_writes.hpp"
#include "gradient/log.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/support.hpp"

namespace kiln::gradient {

class OpenStep;

class Recorder {
 public:
  using Direction = detail::Tape::Direction;

  Recorder(const char* name, Direction direction, Arithmetic arithmetic);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// The innermost that is recording on this thread, or null.
  static Recorder* current();
  /// The one that was current when this one started, and is paused.
  Recorder* outer() const { return outer_; }
  bool is_recording() const { return is_recording_; }
  bool is_of_this_thread() const;
  bool is_paused() const;
  bool is_forward() const { return direction_ == Direction::forward; }

  /// Calls `call`. Throws if anything was refused meanwhile, even if `call` caught that.
  void record(const std::function<void()>& call);

  /// Fails the whole call, and throws.
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) {
    const std::string message = runtime::concat(parts...);
    note_failure(message);
    throw Error(message);
  }
  void note_failure(const std::string& message);

  /// Null if the tape has not met the allocation.
  VariablePointer find(Allocation& allocation) const { return find_variable(root_of(allocation), *this); }
  VariablePointer obtain(Allocation& allocation);
  /// Whether any of the elements may depend on the arguments, or have lost their derivatives.
  bool concerns(const runtime::Use& use) const;
  /// Whether `area` may depend on the arguments. Refuses if its derivatives are lost.
  bool reads_active(const char* reader, Allocation& allocation, const Area& area);

  /// Says that `area` now depends on the arguments. If the variable is new to that, it joins `activated`.
  void activate(const VariablePointer& variable, const Area& area, const char* writer,
                std::vector<VariablePointer>& activated);
  /// Says that all of `region` is now constant.
  void overwrite(Allocation& allocation, const Region& region);
  std::shared_ptr<Saved> save(Allocation& allocation, Span span);
  /// Notes a queue whose work may fail in a derivative, and waits for all such.
  void note_queue(const Queue& queue);
  void wait() const;

  /// What is left to do once an operation may run.
  struct Sequel {
    /// Runs in place of the operation, unless it is null.
    std::function<void()> substitute;
    /// Run after it, in order.
    std::vector<std::function<void()>> notes;
  };
  /// `uses` are the operation's, with all that it may reach indirectly.
  void admit(const runtime::Request& operation, const runtime::Uses& uses, bool is_logged, Sequel& sequel);
  /// For a use by another thread.
  void admit_stranger(const runtime::Request& operation, const runtime::Use& use, Variable& variable);

  const char* const name;
  const Arithmetic arithmetic;
  LaterWrites later_writes{*this};
  Log log;
  OpenStep* step = nullptr;

 private:
  void check_writes(const runtime::Uses& uses);
  void check_wrapped(const runtime::Uses& uses);
  void admit_constant(const runtime::Request& operation, const runtime::Uses& uses, Sequel& sequel);
  [[noreturn]] void refuse_read(const runtime::Request& operation, const Variable& variable);
  void log_work(const runtime::Request& operation, const runtime::Uses& uses, Sequel& sequel);

  Direction direction_;
  Recorder* outer_ = nullptr;
  bool is_recording_ = false;
  bool has_wrapped_ = false;
  std::optional<std::string> failure_;
  std::vector<Queue> queues_;
};

/// What an operation sets wholly, to values that it has not read there; or null.
const runtime::BufferElements* overwritten_by(const runtime::Request& operation);
/// The list of `uses`, which has all that the operation may reach indirectly. Without the plugin every kernel
/// would seem to follow pointers, so there it is only the operation's own.
std::span<const runtime::Use> reached_by(const runtime::Request& operation, const runtime::Uses& uses);
/// Whether a use reads what was there before. The kernels of array operations cannot always tell.
bool reads_old_values(const runtime::Request& operation, const runtime::Use& use);

}  // namespace kiln::gradient
