// Keeps the ranks of a split in step while the first of them uses a file, so that none waits for one that has
// failed. Without MPI there is one rank.
#pragma once

#include <functional>
#include <string>

#include "kiln/patterns/split/engine.hpp"

#pragma GCC visibility push(default)

namespace kiln::io {

/// All ranks call the members that communicate in the same order.
class Ranks {
 public:
  /// Those that share an array.
  explicit Ranks(const detail::SplitStorage& array);

  int own() const;
  int count() const;
  bool is_first() const { return own() == 0; }

  /// Throws on all ranks unless they make the same claim.
  void agree(const char* operation, const std::string& claim) const;
  /// Runs `step`, which must not communicate. If it throws on any rank, this throws on all.
  void on_each(const std::function<void()>& step) const;
  /// The same, but only the first rank runs it.
  void on_first(const std::function<void()>& step) const;
  /// Gives all ranks the bytes of the lowest one that has any.
  std::string share(const std::string& bytes) const;

 private:
  detail::SplitState& split_;
};

}  // namespace kiln::io

#pragma GCC visibility pop
