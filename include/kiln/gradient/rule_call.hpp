// Ties a pullback of `with_rule` to the moment at which its function was called.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kiln/gradient/tape.hpp"

namespace kiln::gradient {
class LaterWrites;
}  // namespace kiln::gradient

namespace kiln::detail {

class [[gnu::visibility("default")]] RuleCall {
 public:
  /// Make it inside the step, once the function has returned.
  RuleCall();

  /// Calls `pullback`, which returns its results. Throws if it has used an array, other than those `given`
  /// to it, that has been written since the call.
  void run_pullback(std::span<const TapeArray> given,
                    const std::function<std::vector<TapeArray>()>& pullback) const;

 private:
  gradient::LaterWrites* writes_ = nullptr;
  std::uint64_t time_ = 0;
};

}  // namespace kiln::detail
