// What a tape knows of one allocation, and the table that finds it.
#pragma once

#include <mutex>
#include <string>

#include "gradient/shadow.hpp"
#include "runtime/memory/allocator.hpp"
#include "runtime/process/recursive_mutex.hpp"

namespace kiln::gradient {

using runtime::Allocation;

class Recorder;

/// A set of bytes, which may hold more than it was given, but never less.
class Areas {
 public:
  bool empty() const { return areas_.empty(); }
  bool overlaps(const Area& area) const;
  void add(Area area);
  void remove(const Area& area);

 private:
  std::vector<Area> areas_;
};

/// It outlives its allocation for as long as the tape names it.
struct Variable {
  static constexpr std::size_t unknown = SIZE_MAX;

  Variable(Recorder& recorder, const Allocation& allocation, Arithmetic arithmetic);

  /// The values that `span` has now.
  std::shared_ptr<Version> version(Allocation& allocation, Span span);
  /// Whether the host, or another library, may write it at any time.
  bool may_change_unseen() const { return (is_shared_with_host || is_handed_over) && active.empty(); }

  Recorder& recorder;
  const Device device;
  const Span span;
  /// Its memory is a container's or is wrapped, and may be gone when a pullback needs it.
  const bool is_shared_with_host;
  /// The program has had its elements since the last operation that wrote it.
  bool is_handed_over = false;
  /// It has been written since the log last saw it, by what the log does not hold.
  bool has_unlogged_write = false;
  /// Whether any logged work has read it.
  bool is_ever_read = false;
  /// The length of the log when it was allocated, if the log was kept by then.
  std::size_t born_at = unknown;

  /// The elements that may depend on the arguments.
  Areas active;
  bool has_been_active = false;
  /// The elements whose derivatives are lost, and the operation that lost them.
  Areas cut;
  std::string cutter;
  /// The elements that two arguments share.
  Areas read_only;
  /// The source line or the name of what last gave it derivatives.
  std::string writer;
  std::size_t real_bytes = 0;

  PresentVersions present;
  Shadow shadow;
};

using VariablePointer = std::shared_ptr<Variable>;

/// Guards what other threads read and write of variables. It is not held while an operation runs.
std::unique_lock<runtime::RecursiveMutex> lock_variables();

/// The array that an allocation lies in, if it wraps a part of one, and otherwise itself.
inline Allocation& root_of(Allocation& allocation) {
  return allocation.parent ? runtime::allocation_of(allocation.parent) : allocation;
}

/// Those of all tapes.
std::vector<VariablePointer> variables_of(const Allocation& root);
VariablePointer find_variable(const Allocation& root, const Recorder& recorder);
void add_variable(const Allocation& root, VariablePointer variable);
void forget_variables(const Allocation& root);
void forget_variables(const Recorder& recorder);

/// A tape's variables whose allocations are still there.
std::vector<std::pair<Buffer, VariablePointer>> live_variables(const Recorder& recorder);

}  // namespace kiln::gradient
