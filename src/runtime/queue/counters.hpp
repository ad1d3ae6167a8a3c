// Keeps the counters of algorithms zero, although a kernel that fails may leave them half way.
#pragma once

#include <vector>

#include "kiln/runtime/buffer.hpp"

namespace kiln::runtime {

class Timeline;

/// The counters that algorithms keep on one queue.
class Counters {
 public:
  explicit Counters(Timeline& timeline) : timeline_(timeline) {}

  /// Zeroes `counters` now and after each failure, and keeps them until the queue closes.
  void guard(const detail::Buffer& counters);
  /// Zeroes them all, after an algorithm that was cut short.
  void reset();
  /// The same, for a caller that holds the timeline's lock.
  void zero();
  /// Follows each launch, within `Timeline::submit`. A host device drops the groups that follow a failure,
  /// and the next kernel would take its indices from the counters that they left.
  void after_launch();

 private:
  Timeline& timeline_;
  std::vector<detail::Buffer> buffers_;
};

}  // namespace kiln::runtime
