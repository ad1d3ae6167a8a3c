// Pending work finishes at exit, and its failure is the process's, however the exit comes about.
#include <atomic>
#include <cstdio>
#include <thread>

#include "work.hpp"

namespace process {
namespace {

void exit_from_another_thread() {
  std::thread([] { std::exit(0); }).join();
}

/// Keeps PoCL from finding its kernels compiled, so that it is still at work when the process ends.
void forget_compiled_kernels() { setenv("POCL_KERNEL_CACHE", "0", 1); }

TEST(Exit, WaitsForAFirstKernel) {
  expect_process([] { forget_compiled_kernels(), print_later(); }, "^finished\n$");
  expect_process([] { forget_compiled_kernels(), print_later(), exit_from_another_thread(); },
                 "^finished\n$");
}

TEST(Exit, ReportsAFailureFromAnyThread) {
  expect_process([] { std::thread(fail_later).join(), exit_from_another_thread(); }, "too far", EXIT_FAILURE);
}

TEST(Exit, EndsWhileAnotherThreadLaunches) {
  const auto exit_amid_launches = [] {
    static std::atomic<bool> started = false;
    std::thread([] {
      for (const auto counts = zeros(100);; started = true) add_one(counts), total(counts);
    }).detach();
    while (!started) std::this_thread::yield();
  };
  expect_process(exit_amid_launches, "^$");
}

TEST(Exit, LetsAStaticObjectFinishItsWork) {
  struct Solver {
    kiln::Array<int> counts = zeros(100);
    ~Solver() {
      add_one(counts);
      std::fprintf(stderr, "[%d]", static_cast<int>(total(counts)));
      // A driver may no longer be able to compile.
      EXPECT_THAT(error_of([] { draw(); }), testing::AnyOf("no error", testing::HasSubstr("is exiting")));
      std::fputs(testing::Test::HasFailure() ? "wrong" : "right", stderr);
      fail_later();
    }
  };
  const auto use_solver = [] {
    static const Solver solver;
    total(solver.counts);
    error_of([] { fail_later(), kiln::synchronize(); });
    add_one(solver.counts);
  };
  expect_process(use_solver, "^.200.right.*too far", EXIT_FAILURE);
}

}  // namespace
}  // namespace process
