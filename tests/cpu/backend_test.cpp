// The cpu back end's threads and settings.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <kiln/kiln.hpp>
#include <numeric>
#include <thread>
#include <vector>

#include "runtime/backends/cpu/placement.hpp"

namespace {

using kiln::Index;
using testing::Each;

void add_one(const kiln::Queue& queue, const kiln::Array<int, 3>& counts, Index group_width) {
  const auto kernel = [](kiln::Item<3> item, kiln::View<int, 3> counts) { ++counts(item.global()); };
  kiln::launch(queue, kiln::Range(counts.shape()).group(2, 3, group_width), kernel, counts);
}

/// Whether each item of many launches, from one group to thousands, runs exactly once.
bool counts_right(const kiln::Queue& queue, int launches) {
  for (const Index width : {1, 7, 100, 3001}) {
    const auto counts = kiln::zeros<int>({width == 1 ? Index{1} : 5, width == 1 ? Index{1} : 7, width});
    for (int launch = 0; launch < launches; ++launch) add_one(queue, counts, 1 + launch % 16);
    queue.synchronize();
    if (!testing::Value(kiln::to_host(counts), Each(launches))) return false;
  }
  return true;
}

bool counts_right() { return counts_right(kiln::current_device().default_queue(), 10); }

TEST(CpuBackend, ManyThreadsLaunchAtOnce) {
  std::vector<std::thread> threads;
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([] { EXPECT_TRUE(counts_right(kiln::Queue(kiln::current_device()), 40)); });
  }
  for (std::thread& thread : threads) thread.join();
}

// Each group waits for all the others, so the launch ends early only if every thread takes one.
bool all_threads_take_part() {
  const int threads = kiln::current_device().limits().compute_units;
  const auto state = kiln::zeros<int>({2});
  const auto kernel = [threads](kiln::Item<1>, kiln::View<int> state) {
    kiln::atomic_add(state(0), 1);
    Index patience = 20'000'000'000;
    while (kiln::atomic_load(state(0)) < threads && --patience > 0) {
    }
    if (patience > 0) kiln::atomic_add(state(1), 1);
  };
  kiln::launch(kiln::Range{threads}.group(1), kernel, state);
  return kiln::to_host(state)[1] == threads;
}

TEST(CpuBackend, SleepingWorkersWake) {
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(all_threads_take_part());
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

TEST(CpuBackend, TheChildOfAForkHasWorkersOfItsOwn) {
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "ThreadSanitizer starts no threads after a fork";
#endif
#endif
  ASSERT_TRUE(counts_right());
  const pid_t child = fork();
  if (child == 0) _exit(counts_right() && all_threads_take_part() ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(CpuBackend, LargeCopiesAndFillsCoverEveryByte) {
  for (const Index count : {Index{1} << 16, (Index{1} << 18) + 1, (Index{5} << 18) - 3}) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 1);
    const auto array = kiln::to_device(values);
    ASSERT_EQ(kiln::to_host(array), values);
    array.slice(kiln::Slice{1, count - 1}).fill(0);
    std::fill(values.begin() + 1, values.end() - 1, 0);
    ASSERT_EQ(kiln::to_host(array), values);
  }
}

TEST(CpuPlacement, HoldsThreadsOnlyWhereOtherProcessesLoseNothing) {
  using namespace kiln::runtime::cpu;
  using testing::ElementsAre;
  using testing::IsEmpty;
  // Two nodes of two cores, each of which has two hardware threads.
  const std::vector<Processor> job = {{0, 0, 0}, {0, 0, 4}, {0, 1, 1}, {0, 1, 5},
                                      {1, 2, 2}, {1, 2, 6}, {1, 3, 3}, {1, 3, 7}};
  const Seat first{0, {0, 4, 1, 5}}, second{1, {2, 6, 3, 7}};
  EXPECT_THAT(assign_seats(job, 4, Pinning::nodes), ElementsAre(first, first, second, second));
  EXPECT_THAT(assign_seats(job, 4, Pinning::processors),
              ElementsAre(Seat{0, {0}}, Seat{0, {1}}, Seat{1, {2}}, Seat{1, {3}}));
  EXPECT_THAT(assign_seats(job, 4, Pinning::none), IsEmpty());
  EXPECT_THAT(assign_seats(job, 3, Pinning::nodes), IsEmpty());
  EXPECT_THAT(assign_seats(std::span(job).first(4), 4, Pinning::nodes), IsEmpty());
  EXPECT_THAT(assign_seats(std::span(job).first(6), 3, Pinning::nodes),
              ElementsAre(first, first, Seat{1, {2, 6}}));
}

/// Each case runs in a fresh process.
class CpuProcess : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  [[noreturn]] static void open_with(const char* name, const char* value) {
    setenv(name, value, 1);
    try {
      std::fprintf(stderr, "%d threads", kiln::device("cpu").limits().compute_units);
    } catch (const kiln::Error& error) {
      std::fputs(error.what(), stderr);
    }
    std::exit(0);
  }
};

TEST_F(CpuProcess, SettingsAreUsedOrRefusedByName) {
  const testing::ExitedWithCode ends(0);
  EXPECT_EXIT(open_with("KILN_CPU_THREADS", "3"), ends, "^3 threads");
  for (const char* bad : {"0", "-1", "2x", "1025", "99999999999999999999"}) {
    EXPECT_EXIT(open_with("KILN_CPU_THREADS", bad), ends, "KILN_CPU_THREADS is .* from 1 to 1024");
  }
  EXPECT_EXIT(open_with("KILN_CPU_PIN", "yes"), ends, "KILN_CPU_PIN is \"yes\"; choose from");
  EXPECT_EXIT(open_with("KILN_CPU_ISA", "mmx"), ends,
              "KILN_CPU_ISA is \"mmx\", which is not one of (baseline|neon)");
}

TEST_F(CpuProcess, LaunchesStillWorkAtExit) {
  const auto launch_at_exit = [] {
    std::atexit([] { std::fputs(counts_right() ? "right" : "wrong", stderr); });
    std::exit(counts_right() ? 0 : 1);
  };
  EXPECT_EXIT(launch_at_exit(), testing::ExitedWithCode(0), "right");
}

}  // namespace
