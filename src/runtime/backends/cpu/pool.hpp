// The threads that share out a launch.
#pragma once

#include <cstdint>

namespace kiln::runtime::cpu {

/// The threads of a launch, the caller's included: KILN_CPU_THREADS, or else one for each processor of the
/// job. Throws if the variable is not a sensible number.
int thread_count();

/// A reference to something that can be called with the bounds of a span.
struct SpanTask {
  void (*run)(const void* context, std::uint64_t first, std::uint64_t last) noexcept;
  const void* context;

  void operator()(std::uint64_t first, std::uint64_t last) const noexcept { run(context, first, last); }
};

void run_in_pool(std::uint64_t count, SpanTask task);

/// Calls `body(first, last)` for disjoint spans that cover 0 up to `count`, on this thread and on whichever
/// workers are free, and returns when all calls have.
template <class Body>
void share_out(std::uint64_t count, const Body& body) {
  const auto run = [](const void* context, std::uint64_t first, std::uint64_t last) noexcept {
    (*static_cast<const Body*>(context))(first, last);
  };
  run_in_pool(count, {run, &body});
}

}  // namespace kiln::runtime::cpu
