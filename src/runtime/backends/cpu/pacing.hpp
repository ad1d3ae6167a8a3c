// Decides, by the clock, whether a launch is worth the workers' help.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "runtime/backends/cpu/pool.hpp"

namespace kiln::runtime::cpu {

/// One kernel's pace. Where its groups have been quick, the caller starts alone and shares out only what it
/// cannot finish in the time that the workers would take to join in.
class Pace {
 public:
  /// Like `share_out`. `work` is how many items or iterations a group holds.
  template <class Body>
  void run(std::uint64_t groups, float work, const Body& body) {
    if (groups == 1 || thread_count() == 1) return body(0, groups);
    if (unit_nanoseconds_.load(std::memory_order_relaxed) * work >= quick_nanoseconds) {
      return share_out(groups, [&](std::uint64_t first, std::uint64_t last) {
        if (first != 0) return body(first, last);
        const Clock::time_point start = Clock::now();
        body(first, last);
        note(nanoseconds_since(start), work * last);
      });
    }
    const std::uint64_t done = start_alone(groups, work, body);
    if (done == groups) return;
    share_out(groups - done,
              [&](std::uint64_t first, std::uint64_t last) { body(done + first, done + last); });
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr float quick_nanoseconds = 2000;
  /// Shorter times are mostly the clock's own.
  static constexpr float telling_nanoseconds = 250;

  static float nanoseconds_since(Clock::time_point start) {
    return std::chrono::duration<float, std::nano>(Clock::now() - start).count();
  }

  void note(float nanoseconds, float units) {
    unit_nanoseconds_.store(nanoseconds / units, std::memory_order_relaxed);
  }

  /// Runs ever longer spans for as long as the rest looks quick, and returns how many groups that was.
  template <class Body>
  std::uint64_t start_alone(std::uint64_t groups, float work, const Body& body) {
    const Clock::time_point start = Clock::now();
    for (std::uint64_t done = 0;;) {
      const std::uint64_t last = std::min(groups, 4 * done + 1);
      body(done, last);
      done = last;
      const float spent = nanoseconds_since(start);
      if (done == groups ||
          (spent > telling_nanoseconds && spent / done * (groups - done) > quick_nanoseconds)) {
        note(spent, work * done);
        return done;
      }
    }
  }

  /// The first launch is taken to be slow.
  std::atomic<float> unit_nanoseconds_ = quick_nanoseconds;
};

}  // namespace kiln::runtime::cpu
