// The one exception type that Kiln throws.
#pragma once

#include <stdexcept>

namespace kiln {

/// A refused request or a failure of queued work. `what()` names the operation, the cause and the limit.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kiln
