// What a tape has written down of a run, and how it is played backward.
//
// Until the run marks a time step, the log holds only adjoints, each of which holds the values that it needs.
// From then on it holds no such values, but all the work, and checkpoints from which that can be done again.
// The number of steps is not known ahead, so checkpoints are evenly spaced, and every other one is dropped
// when there are too many. Going backward, the stretch after each is replayed: with checkpoints of its own if
// it is long, and keeping the values if it is short. See Griewank, "Achieving logarithmic growth of temporal
// and spatial complexity in reverse automatic differentiation", 1992.
//
// A replay runs the logged launches on copies of their arrays. It calls none of the program's code and
// changes none of its arrays, and a random fill has its stream among its arguments.
#pragma once

#include <functional>
#include <unordered_map>
#include <variant>

#include "gradient/variable.hpp"

namespace kiln::gradient {

/// Values that an adjoint needs. With checkpoints, `version` is set only while its stretch is reversed.
struct Saved {
  VariablePointer variable;
  Span span;
  std::shared_ptr<Version> version;
};

/// One operation's use of part of a variable.
struct Touch {
  VariablePointer variable;
  Span span;
  bool reads = false, writes = false;
  /// Whether it sets every byte, and reads none.
  bool overwrites = false;
};

class Stage;

/// An operation that can be done again.
struct Work {
  std::vector<Touch> touches;
  std::function<void(Stage&)> redo;
};

/// What a replay cannot compute, such as data from the host.
struct Given {
  VariablePointer variable;
  std::shared_ptr<Version> version;
};

struct Adjoint {
  std::function<void()> run;
  /// The variables that no earlier adjoint uses.
  std::vector<VariablePointer> activated;
};

using Entry = std::variant<Adjoint, Work, Given, std::shared_ptr<Saved>>;

/// The values from which a stretch of the log can be replayed. Each is taken when it is first used there.
class Checkpoint {
 public:
  struct Start {
    std::size_t position;
    Given given;
  };

  explicit Checkpoint(std::size_t begin) : begin_(begin) {}

  std::size_t begin() const { return begin_; }
  /// In the order of their positions.
  std::span<const Start> starts() const { return starts_; }

  /// Notes a use by the entry at `position`. If that needs earlier values, it calls `version()` for them.
  void touch(std::size_t position, const Touch& touch,
             const std::function<std::shared_ptr<Version>()>& version);
  /// Makes the next use of a variable take its values anew.
  void uncover(const Variable& variable) { covered_.erase(&variable); }
  /// Drops the values of arrays that work has only ever written, such as a record of measurements.
  void drop_unread();
  /// Takes over the stretch of the next checkpoint.
  void absorb(Checkpoint&& next);

 private:
  bool covers(const Variable& variable, Span span) const;
  void cover(const Variable& variable, Span span);

  std::size_t begin_;
  std::vector<Start> starts_;
  std::unordered_map<const Variable*, std::vector<Span>> covered_;
};

class Log {
 public:
  void mark_time_step(int checkpoints);
  /// Whether it takes `Work`. That starts when the first values are needed after a mark.
  bool holds_work() const { return !checkpoints_.empty(); }

  void note_birth(Variable& variable) const { variable.born_at = entries_.size(); }
  std::shared_ptr<Saved> save(const VariablePointer& variable, Allocation& allocation, Span span);
  void add(Adjoint adjoint) { entries_.emplace_back(std::move(adjoint)); }
  /// Call this for each touch of some work before it runs, and `add` afterwards.
  void prepare(const Touch& touch, Allocation& allocation);
  void add(Work work) { entries_.emplace_back(std::move(work)); }
  /// Logs the present values of `span`, in place of the work that has written them.
  void add_values(const VariablePointer& variable, Allocation& allocation, Span span);

  /// Runs the adjoints, from the last to the first. If it is the last time, what they hold is freed on the
  /// way.
  void reverse(bool is_last_time);
  /// Frees what a `reverse` that has thrown has left behind.
  void reset();

 private:
  void reverse_stretch(const Checkpoint& checkpoint, std::size_t end, bool is_last_time);
  void run_adjoints(std::size_t begin, std::size_t end, bool is_last_time);

  std::vector<Entry> entries_;
  /// The most checkpoints on one level; 0 until a step is marked.
  std::size_t budget_ = 0;
  /// Where time steps begin.
  std::vector<std::size_t> marks_;
  std::vector<Checkpoint> checkpoints_;
  /// The steps between checkpoints, and those since the last.
  std::size_t spacing_ = 4, steps_ = 0;
};

}  // namespace kiln::gradient
