// Tells whether an array has changed since a function of `with_rule` was called.
//
// A tape keeps a rule's arguments and its result, but learns what else the pullback reads only when that
// runs, which is too late to keep it. So it notes when each array is written, and refuses a pullback that
// would find other values than its function did.
#pragma once

#include <optional>
#include <unordered_map>

#include "gradient/variable.hpp"
#include "runtime/queue/observer.hpp"

namespace kiln::gradient {

class LaterWrites {
 public:
  /// The number of calls of rules so far.
  using Time = std::uint64_t;

  /// While it lives, writes are the work of the tape's adjoints, and not the program's.
  class Reversal {
   public:
    explicit Reversal(LaterWrites& writes);
    Reversal(const Reversal&) = delete;
    Reversal& operator=(const Reversal&) = delete;
    ~Reversal();

   private:
    LaterWrites& writes_;
  };

  explicit LaterWrites(const Recorder& recorder) : recorder_(recorder) {}
  LaterWrites(const LaterWrites&) = delete;
  LaterWrites& operator=(const LaterWrites&) = delete;
  ~LaterWrites();

  /// Writes are noted from the first call on, so a tape with no such rule pays nothing.
  Time note_call();
  /// Whether `area` may differ from what it was at that call.
  bool has_changed(Allocation& root, const Area& area, Time call);

  // These tell all tapes, and the pullbacks that are running on this thread.

  /// `uses` are the operation's, with all that it may reach indirectly.
  static void admit(const runtime::Request& operation, const runtime::Uses& uses);
  /// Says that all of `area` has been set, to values that were not read there.
  static void note_overwritten(const Area& area);
  /// For a new array, or one that has been written by no operation.
  static void note_new_values(Allocation& allocation);
  static void forget(const Allocation& root) noexcept;

 private:
  struct History {
    struct Write {
      Area area;
      Time time;
    };
    /// A hash of all the bytes, from before something that may or may not have written them.
    struct Suspicion {
      std::size_t hash;
      Time time;
    };

    void add(const Area& area, Time now);
    bool is_written(const Area& area, Time since) const;

    /// In the order of their times.
    std::vector<Write> writes;
    std::optional<Suspicion> suspicion;
    /// The time of the last suspicion that has proved true, or 0.
    Time last_change = 0;
  };

  History& history_of(const Allocation& root);
  void note_write(const runtime::Use& use);

  const Recorder& recorder_;
  Time now_ = 0;
  int reversals_ = 0;
  std::unordered_map<const Allocation*, History> histories_;
};

}  // namespace kiln::gradient
