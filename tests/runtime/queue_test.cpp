// Queues, events, failures, printing, scratch memory and graphs.
#include <bit>
#include <future>

#include "kernels.hpp"

namespace kiln::test {
namespace {

using Queues = RuntimeTest;
using Scratch = RuntimeTest;
using Graphs = RuntimeTest;

struct Multiply {
  int* to;
  int factor;
  void operator()() const { *to *= factor; }
};

struct Print {
  std::uint64_t words[16];
  std::uint32_t count, repeats;
  void operator()() const {
    Status& status = running_status();
    for (std::uint32_t i = 0; i < repeats; ++i, status.print_used += count) {
      if (status.print_used + count <= print_capacity)
        std::copy_n(words, count, status.print + status.print_used);
    }
  }
};

std::string printed_by(const Print& print) {
  testing::internal::CaptureStdout();
  Kernel<Print>()(default_queue(), print);
  synchronize();
  return testing::internal::GetCapturedStdout();
}

TEST_F(Queues, AreOrderedByEvents) {
  const Queue first, second(Priority::high);
  const Buffer value = upload(first, {1});
  Kernel<Add>{1}(first, {ints(value), 2});
  second.wait(first.record());
  Kernel<Multiply>{1}(second, {ints(value), 10});
  EXPECT_THAT(download(second, value), ElementsAre(30));
  EXPECT_TRUE(first.done());
}

TEST_F(Queues, FindANewArrayReady) {
  const Queue other;
  EXPECT_THAT(download(other, filled(default_queue(), 1, 4)), ElementsAre(4));

  Kernel<Add> add(1);
  const Buffer launched = filled(default_queue(), 1, 5);
  add(other, {ints(launched), 1});
  EXPECT_THAT(download(other, launched), ElementsAre(6));

  const Buffer captured = filled(default_queue(), 1, 7);
  capture(other, [&] { add(other, {ints(captured), 1}); }).replay();
  EXPECT_THAT(download(other, captured), ElementsAre(8));
}

TEST_F(Queues, OtherwiseDoNotWaitForEachOther) {
  const Queue other;
  const Buffer left = filled(default_queue(), 1, 0), right = filled(default_queue(), 1, 0);
  Kernel<Add> add(1);
  add(other, {ints(left), 1});
  add(default_queue(), {ints(right), 1});
  add(other, {ints(left), 1});
  other.synchronize();
  EXPECT_EQ(default_queue().done(), !on_double());
}

TEST_F(Queues, WaitForEventsOfOtherDevices) {
  const Buffer value = Buffer::allocate(current_device(), 4, MemoryKind::pinned);
  for (const char* name : {"check:1", "cuda:1", "hip:1"}) {
    *static_cast<int*>(value.host_data()) = 0;
    Kernel<Add>{1}(default_queue(), {ints(value), 2});
    const Queue other = device(name).default_queue();
    other.wait(default_queue().record());
    other.synchronize();
    EXPECT_EQ(*static_cast<int*>(value.host_data()), 2) << name;
  }
}

TEST_F(Queues, EventsAreTimed) {
  const Event start = default_queue().record();
  filled(default_queue(), 100'000, 1);
  const Event end = default_queue().record();
  EXPECT_EQ(end.done(), !on_double());
  EXPECT_GT(end.seconds_since(start), 0);
  EXPECT_TRUE(end.done());
  EXPECT_THAT(error_of([&] { end.seconds_since(Event()); }), HasSubstr("never recorded"));
  EXPECT_THAT(error_of([&] { end.seconds_since(device("check:1").default_queue().record()); }),
              HasSubstr("different devices"));
  EXPECT_THAT(error_of([] { const Queue queue(static_cast<Priority>(3)); }),
              HasSubstr("low, normal or high"));
}

TEST_F(Queues, ThrowAFailureOnceAtTheNextWait) {
  const Buffer value = filled(default_queue(), 1, 6);
  Kernel<Fail> fail;
  const std::function<void()> waits[] = {[] { synchronize(); },
                                         [] { default_queue().record().synchronize(); },
                                         [&] { download(default_queue(), value); }};
  for (const auto& wait : waits) {
    fail(default_queue(), {}, {}, "my \"step\"");
    EXPECT_EQ(error_of(wait), "kernel \"my \\\"step\\\"\" failed on " + current_device().name() +
                                  " at item (3, 4): test.cpp:9: too far (index 12, extent 10)");
    EXPECT_THAT(download(default_queue(), value), ElementsAre(6));
  }
}

TEST_F(Queues, LoseNoFailure) {
  Kernel<Fail> fail;
  fail(Queue(), {});
  EXPECT_THAT(error_of([] { default_queue().synchronize(); }), HasSubstr("too far"));

  const Queue producer, consumer;
  fail(producer, {});
  consumer.wait(producer.record());
  EXPECT_THAT(error_of([&] { consumer.synchronize(); }), HasSubstr("too far"));

  const Queue last;
  fail(producer, {});
  consumer.wait(producer.record());
  last.wait(consumer.record());
  EXPECT_THAT(error_of([&] { last.synchronize(); }), HasSubstr("too far"));
}

std::string error_on_another_thread(const std::function<void()>& action) {
  return std::async(std::launch::async, [&] { return error_of(action); }).get();
}

TEST_F(Queues, ThrowAFailureToEachThreadThatHadWorkThere) {
  for (const Queue& queue : {default_queue(), Queue()}) {
    const Buffer value = filled(queue, 1, 6);
    Kernel<Fail>()(queue, {});
    EXPECT_THAT(error_on_another_thread([] { synchronize(); }), HasSubstr("too far"));
    EXPECT_THAT(error_of([&] { download(queue, value); }),
                AllOf(HasSubstr("too far"), HasSubstr("another thread")));
    EXPECT_THAT(download(queue, value), ElementsAre(6));
  }
}

TEST_F(Queues, SpareAThreadThatHadWaitedForItsWork) {
  const Buffer value = filled(default_queue(), 1, 6);
  synchronize();
  EXPECT_THAT(error_on_another_thread([] { Kernel<Fail>()(default_queue(), {}), synchronize(); }),
              HasSubstr("too far"));
  EXPECT_THAT(download(default_queue(), value), ElementsAre(6));
}

TEST_F(Queues, ShareAFailureUpstreamBetweenThreads) {
  const Queue producer, consumer;
  for (const Queue& waited : {producer, consumer}) {
    Kernel<Fail>()(producer, {});
    consumer.wait(producer.record());
    EXPECT_THAT(error_on_another_thread([&] { waited.synchronize(); }), HasSubstr("too far"));
    EXPECT_THAT(error_of([&] { consumer.synchronize(); }), HasSubstr("too far"));
    error_of([&] { producer.synchronize(); });
  }
}

TEST_F(Queues, AreAwaitedByReadsOnTheDefaultQueue) {
  const Queue first, second;
  const Buffer value = upload(default_queue(), {1});
  Kernel<Add> add(1);
  const Graph step = capture(first, [&] { add(first, {ints(value), 10}); });
  add(first, {ints(value), 1});
  EXPECT_THAT(download(default_queue(), value), ElementsAre(2));
  step.replay();
  EXPECT_THAT(download(default_queue(), value), ElementsAre(12));
  add(second, {ints(value), 1});
  EXPECT_THAT(download(default_queue(), value), ElementsAre(13));

  fill_bytes(second, value, 0, "", 1, sizeof(int));
  Kernel<Fail>()(second, {});
  EXPECT_THAT(error_of([&] { download(default_queue(), value); }), HasSubstr("too far"));
}

TEST_F(Queues, AreAwaitedNoFurtherThanAnEventThatCoversTheArray) {
  const Queue other;
  const Buffer value = filled(other, 1, 3);
  default_queue().wait(other.record());
  const Buffer next = filled(other, 1, 4);
  EXPECT_THAT(download(default_queue(), value), ElementsAre(3));
  EXPECT_EQ(other.done(), !on_double());
}

TEST_F(Queues, ShowPrintedValuesAtAWait) {
  const Print print{{kiln_text("{{{}}} {} {} {} {} {} {} {} %s {}\n"), 0x87654321, 1, 'c',
                     static_cast<std::uint64_t>(-5), UINT64_MAX, std::bit_cast<std::uint32_t>(0.1F),
                     std::bit_cast<std::uint64_t>(1e100), kiln_text("{}"), 0xab0},
                    10,
                    2};
  const std::string line = "{true} c -5 18446744073709551615 0.1 1e+100 {} 0xab0 %s {}\n";
  EXPECT_EQ(printed_by(print), line + line);
}

TEST_F(Queues, ReportPrintOverflow) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(printed_by({{kiln_text("{}"), 4, 7}, 3, print_capacity}), std::string(print_capacity / 3, '7'));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("overflowed"));
  EXPECT_EQ(printed_by({{kiln_text("again"), 0}, 2, 1}), "again");
}

/// Reports the counter that it found, as the last group of a reduction would.
struct Finish {
  std::uint32_t *counter, *result, *flag;
  void operator()() const {
    *result = 100 + *counter;
    if (flag != nullptr) *flag = 1;
  }
};

std::uint32_t reduce(Kernel<Finish>& finish) {
  ScratchLease lease(default_queue());
  lease.memory(10'000);
  finish(default_queue(),
         {lease.counters(1), static_cast<std::uint32_t*>(lease.result(4)), lease.result_flag(Flagged::end)});
  std::uint32_t result = 0;
  lease.read_result(&result, sizeof result);
  return result;
}

TEST_F(Scratch, NeedsNoAllocationInSteadyState) {
  Kernel<Finish> finish(3);
  reduce(finish);
  const std::uint64_t allocations = memory_statistics().allocations;
  for (int i = 0; i < 10; ++i) EXPECT_EQ(reduce(finish), 100U);
  EXPECT_EQ(memory_statistics().allocations, allocations);
}

TEST_F(Scratch, CountersAreZeroAgainAfterAFailure) {
  Kernel<Finish> finish(3);
  Kernel<Fail>{1}(default_queue(), {ScratchLease(default_queue()).counters(1)});
  EXPECT_THAT(error_of([&] { reduce(finish); }), HasSubstr("too far"));
  EXPECT_EQ(reduce(finish), 100U);

  error_of([] {
    ScratchLease lease(default_queue());
    Kernel<Add>{1}(default_queue(), {reinterpret_cast<int*>(lease.counters(1)), 1});
    throw Error("the second launch was refused");
  });
  EXPECT_EQ(reduce(finish), 100U);
}

TEST_F(Scratch, KeepsWordsOfEachSizeUntilAFailure) {
  Kernel<Finish> finish(3);
  const auto first_of = [&](std::size_t count) {
    ScratchLease lease(default_queue());
    finish(default_queue(), {lease.kept_words(count), static_cast<std::uint32_t*>(lease.result(4)), nullptr});
    std::uint32_t result = 0;
    lease.read_result(&result, sizeof result);
    return result - 100;
  };
  Kernel<Add>{1}(default_queue(), {reinterpret_cast<int*>(ScratchLease(default_queue()).kept_words(8)), 5});
  EXPECT_EQ(first_of(9), 0U);
  EXPECT_EQ(first_of(8), 5U);
  Kernel<Fail>{1}(default_queue(), {ScratchLease(default_queue()).counters(1)});
  EXPECT_THAT(error_of([&] { first_of(8); }), HasSubstr("too far"));
  EXPECT_EQ(first_of(8), 0U);
}

TEST_F(Scratch, RegionsAndNestedLeasesAreSeparate) {
  ScratchLease outer(default_queue());
  void* first = outer.memory(100);
  EXPECT_NE(outer.memory(100), first);
  ScratchLease inner(default_queue());
  EXPECT_NE(inner.memory(100), first);
  EXPECT_NE(inner.counters(1), outer.counters(1));
}

TEST_F(Graphs, RunOnlyWhenReplayed) {
  const Buffer value = upload(default_queue(), {1});
  Kernel<Add> add(1);
  Kernel<Multiply> multiply(1);
  const Graph step = capture([&] {
    add(default_queue(), {ints(value), 1});
    multiply(default_queue(), {ints(value), 2});
  });
  EXPECT_EQ(step.size(), 2U);
  EXPECT_THAT(download(default_queue(), value), ElementsAre(1));
  const long before = driver_double::record().graph_launches;
  step.replay();
  capture([&] { step.replay(), step.replay(); }).replay();
  EXPECT_THAT(download(default_queue(), value), ElementsAre(22));
  EXPECT_EQ(driver_double::record().graph_launches - before, on_double() ? 2 : 0);
}

TEST_F(Graphs, KeepTheirMemory) {
  const Buffer result = filled(default_queue(), 1, 0);
  Kernel<Add> add(1);
  Kernel<Multiply> multiply(1);
  const Graph graph = capture([&] {
    const Buffer temporary = filled(default_queue(), 1, 40);
    add(default_queue(), {ints(temporary), 2});
    copy_bytes(default_queue(), result, 0, temporary, 0, 4);
    const Buffer only_in_a_launch = Buffer::allocate(current_device(), 4);
    multiply(default_queue(), {ints(only_in_a_launch), 0});
  });
  const Buffer bystander = filled(default_queue(), 1, 9);
  graph.replay();
  EXPECT_THAT(download(default_queue(), result), ElementsAre(42));
  EXPECT_THAT(download(default_queue(), bystander), ElementsAre(9));
}

TEST_F(Graphs, RefuseWhatCannotBeRecorded) {
  const Queue other;
  const Buffer value = filled(default_queue(), 1, 3);
  EXPECT_THAT(error_of([] { capture([] { synchronize(); }); }), HasSubstr("can be captured"));
  EXPECT_THAT(error_of([&] { capture([&] { download(default_queue(), value); }); }),
              HasSubstr("can be captured"));
  EXPECT_THAT(error_of([&] { capture([&] { filled(other, 1, 0); }); }), HasSubstr("another queue"));
  EXPECT_THAT(download(default_queue(), value), ElementsAre(3));
}

}  // namespace
}  // namespace kiln::test
