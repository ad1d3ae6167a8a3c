// Races between the work of different queues, and all that orders such work.
#include <functional>
#include <thread>

#include "reports.hpp"

namespace {

using kiln::Array;
using kiln::Index;
using kiln::Order;
using kiln::Queue;
using kiln::Scope;
using kiln::Slice;
using kiln::unordered;
using kiln::View;

enum class Use : std::uint8_t { read, write, add, add_in_group, add_under_lock, add_under_fenced_lock };

const std::string read_line = here(4), write_line = here(5);
/// One item uses each element of `x`. The locks guard all but the first, which is the lock.
void launch(const Queue& queue, Use use, const Array<int>& x) {
  const auto body = [](Index i, View<int> x, Use use) {
    if (use == Use::read) kiln::require(x(i) >= 0, "negative");
    if (use == Use::write) x(i) = 1;
    if (use == Use::add) kiln::atomic_add(x(i), 1);
    if (use == Use::add_in_group) kiln::atomic_add(x(i), 1, Order::relaxed, Scope::group);
    if (use == Use::add_under_lock && i > 0) {
      while (kiln::atomic_compare_exchange(x(0), 0, 1, Order::acquire) != 0) {
      }
      x(i) += 1;
      kiln::atomic_store(x(0), 0, Order::release);
    }
    if (use == Use::add_under_fenced_lock && i > 0) {
      while (kiln::atomic_compare_exchange(x(0), 0, 1) != 0) {
      }
      kiln::atomic_fence(Order::acquire);
      x(i) += 1;
      kiln::atomic_fence(Order::release);
      kiln::atomic_store(x(0), 0);
    }
  };
  kiln::parallel_for(queue, x.size(), body, unordered(x), use);
}

class Queues : public testing::Test {
 protected:
  /// The report when the first queue uses `a`, `between` runs, and the second uses `b`.
  template <class Between>
  std::string report(Use first_use, const Array<int>& a, Between between, Use second_use,
                     const Array<int>& b) {
    x.fill(0);
    kiln::synchronize();
    return report_of([&] {
      launch(first, first_use, a);
      between();
      launch(second, second_use, b);
    });
  }
  std::string report(Use first_use, Use second_use) { return report(first_use, x, nothing, second_use, x); }
  static void nothing() {}

  const Array<int> x = kiln::zeros<int>(600);
  const Queue first, second;
};

TEST_F(Queues, RaceIfOneWrites) {
  EXPECT_THAT(report(Use::write, Use::read),
              says("item (0)", read_line + ": data race: a read of 4 bytes at byte 0 of an array",
                   "is not ordered with a write by kernel", write_line + " on another queue"));
  EXPECT_THAT(report(Use::read, Use::write), says(write_line + ": data race", "a read by kernel", read_line));
  EXPECT_THAT(report(Use::write, Use::write), says("data race"));
  EXPECT_EQ(report(Use::read, Use::read), "");
}

TEST_F(Queues, RaceOnlyOnTheSameElement) {
  EXPECT_EQ(report(Use::write, x.slice(Slice{0}.by(2)), nothing, Use::write, x.slice(Slice{1}.by(2))), "");
  EXPECT_EQ(report(Use::write, x.slice(Slice{0, 301}), nothing, Use::read, x.slice(Slice{301})), "");
  EXPECT_THAT(report(Use::write, x.slice(Slice{0, 301}), nothing, Use::read, x.slice(Slice{300})),
              says("data race: a read of 4 bytes at byte 1200"));
}

TEST_F(Queues, ShareAtomicsAndLocks) {
  EXPECT_EQ(report(Use::add, Use::add), "");
  EXPECT_EQ(report(Use::add_under_lock, Use::add_under_fenced_lock), "");
  EXPECT_EQ(report(Use::add_under_fenced_lock, Use::add_under_lock), "");
  EXPECT_EQ(x.get(599), 2);
  EXPECT_THAT(report(Use::add, Use::read), says("data race", "an atomic write by"));
  EXPECT_THAT(report(Use::add_in_group, Use::add), says("data race"));
  EXPECT_THAT(report(Use::add_under_lock, Use::write), says("data race"));
}

TEST_F(Queues, AreOrderedByEventsAndWaits) {
  const Queue third, elsewhere(kiln::device("check:1"));
  const auto through = [&](const Queue& middle) {
    middle.wait(first.record());
    second.wait(middle.record());
  };
  const std::function<void()> orders[] = {
      [&] { second.wait(first.record()); },
      [&] { through(third); },
      [&] { through(elsewhere); },
      [&] { first.synchronize(); },
      [&] { first.record().synchronize(); },
      [&] { ASSERT_TRUE(first.done()); },
      [&] { std::thread([&] { first.synchronize(); }).join(); },
  };
  for (const auto& order : orders)
    EXPECT_EQ(report(Use::write, x, order, Use::read, x), "") << &order - orders;
}

TEST_F(Queues, AreNotOrderedByTheWrongEventOrWait) {
  const kiln::Event early = first.record();
  const std::function<void()> mistakes[] = {
      [&] { second.wait(early); },
      [&] { early.synchronize(); },
      [&] { first.wait(second.record()); },
      [&] { second.synchronize(); },
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(report(Use::write, x, mistake, Use::read, x), says("data race")) << &mistake - mistakes;
  }
}

TEST_F(Queues, CopiesAndFillsAreAccesses) {
  const Array<int> all = unordered(x), other = kiln::zeros<int>(600);
  const auto write = [&] { launch(first, Use::write, x.slice(Slice{400, 401})); };
  kiln::synchronize();
  EXPECT_THAT(report_of([&] { write(), all.fill(0); }), says("data race: a write", "by a fill", "by kernel"));
  EXPECT_THAT(report_of([&] { write(), other.assign(all); }), says("data race: a read", "by a copy"));
  EXPECT_THAT(report_of([&] { all.fill(0), write(); }), says("is not ordered with a write by a fill"));
  const Array<int> before = all.slice(Slice{0, 400}), after = all.slice(Slice{401});
  EXPECT_EQ(report_of([&] { write(), before.fill(0), after.fill(0); }), "");
}

TEST_F(Queues, NeedNoEventUnlessUnordered) {
  const auto add = [](Index i, View<int> x) { x(i) += 1; };
  const auto both = [&] {
    for (const Queue& queue : {first, second, first}) kiln::parallel_for(queue, x.size(), add, x);
    EXPECT_EQ(x.get(599), 3);
  };
  EXPECT_EQ(report_of(both), "");
}

TEST_F(Queues, AReplayedGraphCanRace) {
  const kiln::Graph graph = kiln::capture(first, [&] { launch(first, Use::write, x); });
  kiln::synchronize();
  EXPECT_THAT(report_of([&] { graph.replay(), launch(second, Use::read, x); }), says("data race"));
}

TEST_F(Queues, ANewQueueInheritsNoRaceFromAClosedOne) {
  kiln::synchronize();
  EXPECT_EQ(report_of([&] {
              for (int round = 0; round < 3; ++round) launch(Queue(), Use::write, x);
            }),
            "");
}

}  // namespace
