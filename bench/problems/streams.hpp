// The bandwidth/ rows: copy, triad and sum over long vectors of floats.
#pragma once

#include <atomic>
#include <vector>

#include "harness/data.hpp"

namespace bench {

struct Streams {
  static constexpr float factor = 2.5F;

  /// `vectors` is how many vectors one call reads or writes.
  Streams(Trial& trial, int vectors) : count(trial.extent(512'000, Index{1} << 27)) {
    trial.set_bytes(vectors * count * 4);
  }

  std::vector<float> x() const { return random_floats(count, 1); }
  std::vector<float> y() const { return random_floats(count, 2); }

  void check_copy(const std::vector<float>& result) const {
    expect_elements(result, count, [](Index i) { return random_float(1, i); });
  }
  /// x + factor * y
  void check_triad(const std::vector<float>& result) const {
    expect_elements(
        result, count, [](Index i) { return random_float(1, i) + factor * random_float(2, i); }, 1e-6);
  }
  void check_sum(float result) const {
    std::atomic<double> sum = 0;
    split_among_cores(count, [&](Index begin, Index end) {
      double part = 0;
      for (Index i = begin; i < end; ++i) part += random_float(1, i);
      sum += part;
    });
    expect_near(result, sum, 1e-5);
  }

  Index count;
};

}  // namespace bench
