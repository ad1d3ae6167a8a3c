// How a figure is measured: the median wall-clock time, after a warm-up.
#include <algorithm>
#include <chrono>
#include <vector>

#include "harness/row.hpp"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

// Long enough for a GPU to raise its clock after idling through the check.
constexpr std::chrono::milliseconds warm_up_time{10};
constexpr std::chrono::milliseconds sampling_time{25};
constexpr std::size_t fewest_samples = 5;
constexpr std::size_t most_samples = 301;

double median_microseconds(const Action& action) {
  for (const auto end = Clock::now() + warm_up_time; Clock::now() < end;) action();

  std::vector<double> samples;
  const auto end = Clock::now() + sampling_time;
  while (samples.size() < fewest_samples || (samples.size() < most_samples && Clock::now() < end)) {
    const auto start = Clock::now();
    action();
    samples.push_back(Microseconds(Clock::now() - start).count());
  }
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

}  // namespace

void Trial::measure(const Action& call, const Action& check) { measure_batch(1, call, check); }

void Trial::measure_once(const Action& call, const Action& check) {
  wait_();
  const auto start = Clock::now();
  call();
  wait_();
  microseconds_ = Microseconds(Clock::now() - start).count();
  check();
}

void Trial::measure_batch(int batch, const Action& call, const Action& check) {
  call();
  wait_();
  check();
  const auto run_batch = [&] {
    for (int i = 0; i < batch; ++i) call();
    wait_();
  };
  microseconds_ = median_microseconds(run_batch) / batch;
}

}  // namespace bench
