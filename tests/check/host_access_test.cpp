// What the host may touch on `check`, and how the protection of the rest gets on with the program.
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "reports.hpp"

namespace {

using kiln::Array;
using kiln::Index;
using kiln::MemoryKind;
using kiln::View;

int read(const int* address) { return *static_cast<const volatile int*>(address); }

void add(const kiln::Queue& queue, const Array<int>& to, const Array<int>& from) {
  const auto body = [](Index i, View<int> to, View<const int> from) { to(i) += from(i) + 1; };
  kiln::parallel_for(queue, to.size(), body, to, from);
}
void add(const Array<int>& to, const Array<int>& from) { add(to.device().default_queue(), to, from); }

TEST(HostAccess, DeviceMemoryIsOutOfReach) {
  for (const Index size : {4, 100'000}) {
    const auto x = kiln::zeros<int>(size);
    const auto reported = says("the host touched device memory of check", "to_host");
    EXPECT_THAT(report_of([&] { read(x.data()); }), reported);
    add(x, x);
    EXPECT_THAT(report_of([&] { x.view()(size - 1) = 5; }), reported);
    EXPECT_EQ(x.get(0), 1);
    EXPECT_THAT(report_of([&] { std::thread([&] { read(x.data()); }).join(); }), reported);
    EXPECT_THAT(report_of([&] { static_cast<void>(x.host_view()); }), says("host_view", "cannot reach"));
    EXPECT_THAT(report_of([&] { static_cast<void>(kiln::to_device(std::span(x.data(), 4))); }),
                says("is device memory"));
  }
}

TEST(HostAccess, UnifiedMemoryNeedsAWait) {
  const auto out = kiln::zeros<int>(8, MemoryKind::unified);
  const auto reported = says("the host touched unified memory of check while queued work was using it");
  EXPECT_THAT(report_of([&] { read(out.data()); }), reported) << "the fill is queued work too";
  const auto in = kiln::zeros<int>(8, MemoryKind::unified), idle = kiln::zeros<int>(8, MemoryKind::unified);
  kiln::synchronize();
  EXPECT_THAT(report_of([&] { add(out, in), read(out.data()); }), reported);
  EXPECT_THAT(report_of([&] { add(out, in), in.view()(0) = 0; }), reported);
  EXPECT_EQ(report_of([&] { add(out, in), idle.view()(0) = read(in.data()); }), "");
  EXPECT_EQ(report_of([&] { add(out, in), kiln::synchronize(), in.view()(0) = read(out.data()); }), "");
  EXPECT_EQ(read(in.data()), 4);
}

TEST(HostAccess, OnlyAWaitForTheWorkCounts) {
  const auto x = kiln::zeros<int>(8, MemoryKind::unified);
  const kiln::Queue busy, other;
  const kiln::Event early = busy.record();
  EXPECT_THAT(report_of([&] { add(busy, x, x), other.synchronize(), read(x.data()); }), says("unified"));
  EXPECT_THAT(report_of([&] { add(busy, x, x), early.synchronize(), read(x.data()); }), says("unified"));
  EXPECT_EQ(
      report_of([&] { add(busy, x, x), other.wait(busy.record()), other.synchronize(), read(x.data()); }),
      "");
}

TEST(HostAccess, SystemCallsReachUnifiedMemoryAfterAWait) {
  const auto x = kiln::zeros<int>(2, MemoryKind::unified);
  add(x, x);
  kiln::synchronize();
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  EXPECT_EQ(write(ends[1], x.data(), 4), 4);
  EXPECT_EQ(::read(ends[0], x.data() + 1, 4), 4);
  for (const int end : ends) close(end);
}

TEST(HostAccess, ManySmallArraysNeedFewMappings) {
  std::vector<Array<int>> arrays;
  for (int k = 0; k < 80'000; ++k) arrays.push_back(kiln::empty<int>(1));
  for (const int k : {0, 79'999}) {
    arrays[k].fill(k);
    EXPECT_EQ(arrays[k].get(0), k);
  }
}

class OtherFaults : public testing::Test {
 protected:
  // Each child starts afresh, before Kiln has a handler.
  OtherFaults() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void use_check() {
    const auto x = kiln::zeros<int>(8);
    add(x, x);
    if (x.get(0) != 1) _exit(1);
  }
  static void crash() { read(static_cast<int*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0))); }
  static void handle_faults() {
    for (const int signal : {SIGSEGV, SIGBUS}) std::signal(signal, [](int) { _exit(7); });
  }
};

TEST_F(OtherFaults, StillEndTheProcess) {
  EXPECT_DEATH((use_check(), crash()), "");
  EXPECT_DEATH((use_check(), std::raise(SIGSEGV)), "");
}

TEST_F(OtherFaults, ReachTheProgramsHandler) {
  EXPECT_EXIT((handle_faults(), use_check(), crash()), testing::ExitedWithCode(7), "");
  EXPECT_EXIT((use_check(), handle_faults(), use_check(), _exit(0)), testing::ExitedWithCode(0), "");
}

TEST_F(OtherFaults, AnAccessWithNoWaitIsReportedAtExit) {
  EXPECT_EXIT((read(kiln::empty<int>(1).data()), std::exit(0)), testing::ExitedWithCode(1), "device memory");
}

}  // namespace
