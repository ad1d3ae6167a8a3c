// A replay does what the captured function would do if it were called again, or the capture is refused.
#include <memory>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Array;
using kiln::Graph;

KILN_DEVICE_SUITE(Replay);

TEST_P(Replay, DrawsTheNumbersThatCallsWould) {
  const Array<unsigned> drawn = kiln::zeros<unsigned>(100);
  const auto draw = [&] { kiln::rand(kiln::into(drawn)); };
  const auto three = [&](const auto& step) {
    kiln::seed(5);
    return tabulate(3, [&](Index) { return step(), kiln::to_host(drawn); });
  };
  const Graph graph = kiln::capture(draw);
  const Graph nested = kiln::capture([&] { graph.replay(); });
  const auto called = three(draw);
  EXPECT_NE(called[0], called[1]);
  EXPECT_EQ(three([&] { graph.replay(); }), called);
  EXPECT_EQ(three([&] { nested.replay(); }), called);
}

TEST_P(Replay, KeepsEveryArrayThatItsKernelsReach) {
  Graph graph;
  {
    std::array<Array<int>, 13> fields;
    for (auto& field : fields) field = kiln::zeros<int>(64);
    const Array<int> listed = kiln::zeros<int>(64);
    const auto table = kiln::to_device(std::vector{listed.view()});
    const Graph inner = kiln::capture([&] {
      kiln::parallel_for(
          64,
          [](Index i, auto fields) {
            for (auto& field : fields) field(i) = 7;
          },
          fields);
      kiln::parallel_for(64, [](Index i, auto table) { table(0)(i) = 7; }, table);
    });
    graph = kiln::capture([&] { inner.replay(); });
  }
  const auto others = tabulate(14, [](Index) { return kiln::zeros<int>(64); });
  graph.replay();
  for (const Array<int>& other : others) EXPECT_TRUE(holds_only(other, 0));
}

TEST_P(Replay, ReusesTemporaries) {
  const Array<int> x = kiln::zeros<int>(1000);
  const std::size_t before = kiln::memory_statistics().used_bytes;
  const Graph steps = kiln::capture([&] {
    for (int step = 0; step < 20; ++step) {
      const Array<int> temporary = x + 1;
      x.assign(temporary + 1);
    }
  });
  EXPECT_LT(kiln::memory_statistics().used_bytes - before, 2 * sizeof(int) * x.size());
  steps.replay();
  steps.replay();
  EXPECT_TRUE(holds_only(x, 80));
}

TEST_P(Replay, LeavesAloneAnInputThatWasMadeInTheCapture) {
  const Array<int> x = kiln::zeros<int>(1000);
  Array<int> input, output;
  const Graph graph = kiln::capture([&] {
    x.assign(Array<int>(x + 1));
    input = kiln::empty<int>(1000);
    output = input + 1;
  });
  input.fill(40);
  graph.replay();
  EXPECT_TRUE(holds_only(output, 41));
  EXPECT_TRUE(holds_only(x, 1));
}

TEST_P(Replay, RefusesToLeaveAnArrayThatItReadsRebound) {
  Array<int> x = kiln::ones<int>(8), y = kiln::zeros<int>(8);
  EXPECT_TRUE(fails_with({"x.assign(x + 1)"}, [&] { return kiln::capture([&] { x = x + 1; }); }));
  EXPECT_TRUE(holds_only(x, 1));
  const auto step = [&] {
    y.assign(x + 1);
    std::swap(x, y);
  };
  const Graph twice = kiln::capture([&] { step(), step(); });
  twice.replay();
  twice.replay();
  EXPECT_TRUE(holds_only(x, 5));
  EXPECT_TRUE(fails_with({"swapped"}, [&] { return kiln::capture(step); }));

  auto held = std::make_unique<Array<int>>(kiln::ones<int>(8));
  const auto replace = [&] { held = std::make_unique<Array<int>>(*held + 1); };
  EXPECT_TRUE(fails_with({"dropped"}, [&] { return kiln::capture(replace); }));
}

TEST_P(Replay, AllowsRebindingThatNeedsNoRepeat) {
  const Array<int> x = kiln::ones<int>(8);
  Array<int> result = kiln::zeros<int>(8);
  const Graph graph = kiln::capture([&] {
    result = x + 1;
    result = result + 1;
  });
  x.fill(10);
  graph.replay();
  EXPECT_TRUE(holds_only(result, 12));
}

TEST_P(Replay, RepeatsCopiesThatDoNotWait) {
  const Array<int> x = kiln::zeros<int>(4);
  std::vector<int> in(4), out(4);
  const kiln::Queue queue = device().default_queue();
  const Graph graph = kiln::capture([&] {
    kiln::transfer_async(queue, x, in);
    x.assign(x + 1);
    kiln::transfer_async(queue, out, x);
  });
  for (const int first : {10, 20}) {
    std::ranges::copy(iota(4, first), in.begin());
    graph.replay();
    queue.synchronize();
    EXPECT_EQ(out, iota(4, first + 1));
  }
}

}  // namespace
}  // namespace conformance
