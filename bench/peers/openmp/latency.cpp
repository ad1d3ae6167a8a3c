// The cost of doing nothing: in a parallel loop, and in a new process.
#include <omp.h>

#include <atomic>

#include "harness/process.hpp"

namespace bench {
namespace {

void idle_loop(int iterations) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < iterations; ++i) std::atomic_signal_fence(std::memory_order_seq_cst);  // keeps the loop
}

void measure_loop(Trial& trial, int iterations) {
  trial.measure([=] { idle_loop(iterations); }, [] {});
}

const Row launch_and_wait_row("launch+wait", Size::small, [](Trial& trial) { measure_loop(trial, 1); });
const Row spread_row("launch+wait/spread", Size::small,
                     [](Trial& trial) { measure_loop(trial, omp_get_max_threads()); });

const Row first_kernel_row("latency/ttfp", Size::small, [](Trial& trial) {
  trial.set_peer("empty");
  measure_process(trial, {program_beside("empty")});
});

}  // namespace
}  // namespace bench
