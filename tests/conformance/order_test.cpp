// Work that shares an array runs in the order of the calls on any queues, and a view ends with its array.
#include <cstdlib>
#include <cstring>
#include <thread>

#include "harness.hpp"
#include "random_programs.hpp"

namespace conformance {
namespace {

using kiln::Array;
using kiln::Queue;
using kiln::View;

KILN_DEVICE_SUITE(Order);
KILN_DEVICE_SUITE(LargeOrder);

/// 1, after a while.
int slowly_one(Index seed, int rounds) {
  auto state = static_cast<unsigned>(seed) | 1;
  for (int round = 0; round < rounds; ++round)
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
  return state != 0 ? 1 : 0;
}

bool is_simulated() { return std::getenv("KILN_TEST_REDUCED_SIZES") != nullptr; }

/// Long enough for a GPU's other queues to overtake. `check` sees a missing wait without that.
int delay() { return kiln::current_device().is_gpu() && !is_simulated() ? 50'000 : 1; }

void add_slowly(const Queue& queue, const Array<int>& to) {
  kiln::parallel_for(
      queue, to.size(), [](Index i, auto to, int rounds) { to(i) += slowly_one(i, rounds); }, to, delay());
}

void mix(const Queue& queue, const Matrix& to, const Matrix& from, unsigned number) {
  const auto body = [number](Index i, Index j, auto to, auto from, int rounds) {
    const auto later = static_cast<Index>(slowly_one(i, rounds) - 1);
    to(i + later, j) = 3 * to(i + later, j) + from(i + later, j) + number;
  };
  kiln::parallel_for(queue, to.shape(), body, to, from, number % 3 == 0 ? delay() : 1);
}

std::vector<Operation> operations() {
  using kiln::Axis;
  using kiln::into;
  using Parts = const Matrix&;
  return {
      {mix},
      {mix},
      {mix},
      {[](const Queue& on, Parts to, Parts, unsigned number) { to.fill(on, number); }},
      {[](const Queue& on, Parts to, Parts, unsigned) { kiln::rand(on, into(to)); }},
      {[](const Queue& on, Parts to, Parts from, unsigned) { to.assign(on, from); }, true},
      {[](const Queue& on, Parts to, Parts from, unsigned number) { to.assign(on, to + from * number); },
       true},
      {[](const Queue& on, Parts to, Parts from, unsigned) {
         kiln::sum(on, from, Axis{0}, into(to.slice(0)));
       },
       true},
      {[](const Queue& on, Parts to, Parts from, unsigned) { kiln::cumsum(on, from, Axis{1}, into(to)); },
       true},
      {[](const Queue& on, Parts to, Parts from, unsigned) { kiln::sort(on, from, Axis{1}, into(to)); },
       true},
  };
}

TEST_P(Order, RandomProgramsAgreeWithTheirSerialRuns) {
  EXPECT_EQ(programs_that_differ(0, is_simulated() ? 2 : 40, operations()), std::vector<unsigned>{});
}

TEST_P(LargeOrder, RandomProgramsAgreeWithTheirSerialRuns) {
  EXPECT_EQ(programs_that_differ(0, 500, operations()), std::vector<unsigned>{});
}

TEST_P(Order, ThreadsWithTheirOwnQueuesTakeTurns) {
  const Array<int> counts = kiln::zeros<int>(32);
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      const Queue own(device());
      for (int k = 0; k < 10; ++k) add_slowly(own, counts);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_TRUE(holds_only(counts, 30));
}

TEST_P(Order, ReachesTheViewsInATable) {
  const Array<int> row = kiln::zeros<int>(32);
  const auto table = kiln::to_device(std::vector{row.view()});
  const Queue other;
  const auto doubling = [](Index i, auto table, int rounds) { table(0)(i) *= 1 + slowly_one(i, rounds); };
  add_slowly(other, row);
  kiln::parallel_for(32, doubling, table, delay());
  add_slowly(other, row);
  EXPECT_TRUE(holds_only(row, 3));
}

TEST_P(Order, HostViewWaits) {
  if (!capabilities().unified_memory) GTEST_SKIP() << "no unified memory";
  const Array<int> shared(32, device(), kiln::MemoryKind::unified);
  const Queue other;
  shared.fill(0);
  add_slowly(other, shared);
  EXPECT_EQ(shared.host_view()(31), 1);
}

TEST_P(Order, AFailureReachesWhoeverUsesItsResult) {
  const Array<int> spoiled = kiln::zeros<int>(8);
  const Queue first, second;
  kiln::parallel_for(first, 8, [](Index i, auto x) { kiln::require(i < 5, "too far"), x(i) = 1; }, spoiled);
  EXPECT_THROW(static_cast<void>(kiln::to_host(second, spoiled)), kiln::Error);
}

TEST_P(Order, UnorderedWorkFollowsEvents) {
  const Array<int> counts = kiln::zeros<int>(32);
  const Queue first, second;
  add_slowly(first, kiln::unordered(counts));
  second.wait(first.record());
  add_slowly(second, kiln::unordered(counts));
  EXPECT_TRUE(holds_only(counts, 2));
}

TEST_P(Order, AViewOfAnArrayThatIsGoneIsRefused) {
  Array<int> array = kiln::zeros<int>(64);
  const std::array views = {array.view(), array.view().slice(kiln::Slice{8, 16})};
  const auto write = [](View<int> view) { kiln::parallel_for(8, [view](Index i) { view(i) = 5; }); };
  array = {};
  EXPECT_TRUE(fails_with({"freed"}, [&] { write(views[0]); }));
  const Array<int> successor = kiln::zeros<int>(64);
  EXPECT_TRUE(fails_with({"freed"}, [&] { write(views[1]); }));
  EXPECT_TRUE(fails_with({"freed"}, [&] { kiln::parallel_for(2, [views](Index i) { views[i](0) = 5; }); }));
  EXPECT_TRUE(fails_with({"freed"}, [&] { return kiln::wrap(views[0]); }));
  EXPECT_TRUE(holds_only(successor, 0));

  const View<int> large = kiln::zeros<int>(1 << 20).view();
  kiln::trim_memory();
  EXPECT_TRUE(fails_with({"freed"}, [&] { write(large); }));
}

TEST_P(Order, PaddingIsNotTakenForPartOfAView) {
  // What a view of an earlier array at this address may have left on the stack.
  std::array<std::uint64_t, 4> old_words{};
  const View<int> old = kiln::zeros<int>(64).view();
  std::memcpy(old_words.data(), &old, sizeof old_words);
  const Array<int> array = kiln::zeros<int>(64);
  const struct {
    int* data;
    std::uint64_t padding;
    Index count, step;
  } fields{array.data(), old_words[1], 8, 1};
  kiln::parallel_for(8, [fields](Index i) { fields.data[i * fields.step] = 1; });
  EXPECT_EQ(array.get(7), 1);
}

TEST_P(Order, AKernelCannotWriteThroughABroadcast) {
  if (!kiln::detail::has_plugin) GTEST_SKIP() << "only the plugin sees what a kernel writes";
  const Matrix row = kiln::zeros<unsigned>({1, 4}), whole = kiln::zeros<unsigned>({4, 4});
  const Queue queue = device().default_queue();
  EXPECT_TRUE(
      fails_with({"broadcast along axis 0"}, [&] { mix(queue, row.broadcast_to({4, 4}), whole, 1); }));
  mix(queue, whole, row.broadcast_to({4, 4}), 1);
  EXPECT_TRUE(holds_only(whole, 1));
}

}  // namespace
}  // namespace conformance
