// Bugs that users write, planted one at a time in kernels that are otherwise right. `check` must pass each
// kernel, and then report each of its bugs at the lines whose comments name it.
#include <atomic>
#include <climits>
#include <cstring>
#include <fstream>
#include <functional>
#include <optional>
#include <string>

#include "reports.hpp"

namespace {

using kiln::Index;
using kiln::Item;
using kiln::Local;
using kiln::Order;
using kiln::Range;
using kiln::Scope;
using kiln::View;
using testing::HasSubstr;

/// "file:line" for each line of the running test whose comment has `[name]`.
std::vector<std::string> lines_marked(const std::string& name) {
  std::ifstream source(SOURCE_FILE);
  std::vector<std::string> lines;
  std::string text;
  for (int line = 1; std::getline(source, text); ++line) {
    if (line <= testing::UnitTest::GetInstance()->current_test_info()->line()) continue;
    if (text == "}") break;
    if (text.find("[" + name + "]", text.find("//")) != std::string::npos) {
      lines.push_back("bugs_test.cpp:" + std::to_string(line));
    }
  }
  return lines;
}

template <class Run>
std::string failure_of(const Run& run, int bug) {
  return report_of([&] { run(bug); });
}

/// `run(bug)` launches a kernel with that bug, and `run(0)` the right one. Reports are in order from bug 1.
template <class Run>
void expect_reports(const Run& run, const std::vector<std::vector<std::string>>& reports) {
  int bug = 0;
  for (const std::vector<std::string>& parts : reports) {
    ASSERT_EQ(failure_of(run, 0), "");
    const std::string report = failure_of(run, ++bug);
    SCOPED_TRACE("bug " + std::to_string(bug));
    ASSERT_THAT(report, HasSubstr("kernel \"")) << "the report does not name the kernel";
    for (const std::string& part : parts) EXPECT_THAT(report, HasSubstr(part));
    const std::vector<std::string> lines = lines_marked(std::to_string(bug));
    EXPECT_FALSE(lines.empty());
    for (const std::string& marked : lines)
      EXPECT_THAT(report + " ", testing::ContainsRegex(marked + "[^0-9]"));
  }
}

TEST(Bugs, OutOfBounds) {
  const auto kernel = [](Item<1> item, View<float> x, int bug) {
    const Index i = item.global(0), own = item.local(0);
    const Local<float, 32> tile(item);
    const Local<float, 32> next_tile(item);
    float window[3] = {};
    x(i + (bug == 1 && i == 99)) = 1;                                  // [1]
    x.data()[bug == 2 && i == 99 ? 100 : i] = 2;                       // [2]
    x(i) = x.data()[bug == 3 ? i - 1 : i];                             // [3]
    tile(bug == 4 ? i : own) = 3;                                      // [4]
    tile.data()[bug == 5 && own == 7 ? 40 : own] = 4;                  // [5]
    window[i % (bug == 6 ? 4 : 3)] = 5;                                // [6]
    std::memset(&x(i), 0, bug == 7 && i == 99 ? 8 : 4);                // [7]
    std::memcpy(&next_tile(own), &x(i), bug == 8 && i == 31 ? 6 : 4);  // [8]
    if (bug == 9 && i == 1) *reinterpret_cast<double*>(&x(i)) = 0;     // [9]
    x(i) = window[0] + tile(own);
  };
  const auto x = kiln::zeros<float>(100);
  expect_reports([&](int bug) { kiln::launch(Range{100}.group(32), kernel, x, bug); },
                 {{"item (99)", "index out of bounds (index 100, extent 100)"},
                  {"item (99)", "out of bounds: a write of 4 bytes at byte 400 of an array of 400 bytes"},
                  {"item (0)", "out of bounds: a read of 4 bytes at byte -4 of an array"},
                  {"item (32)", "index 32, extent 32"},
                  {"item (7)", "out of bounds: a write of 4 bytes at byte 160 of local memory of 128 bytes"},
                  {"item (3)", "at byte 12 of a variable of 12 bytes"},
                  {"item (99)", "out of bounds: a write of 8 bytes at byte 396"},
                  {"item (31)", "out of bounds: a write of 6 bytes at byte 124 of local memory"},
                  {"item (1)", "misaligned access", "needs an alignment of 8"}});
}

TEST(Bugs, PointersInDeviceMemory) {
  const auto body = [](Index i, View<float*> rows) {
    rows(0)[i] = 1;  // [1] [2] [3] [4]
  };
  const auto run = [&](int bug) {
    std::vector<float> host(10);
    auto row = kiln::zeros<float>(10);
    const auto elsewhere = [&] {
      const kiln::DeviceScope scope(kiln::device("cpu"));
      return kiln::zeros<float>(10);
    }();
    float* const pointers[] = {row.view().data(), row.view().data(), nullptr, host.data(),
                               elsewhere.view().data()};
    if (bug == 1) row = {};
    const auto same_size = kiln::zeros<float>(10);
    kiln::parallel_for(10, body, kiln::to_device(std::vector{pointers[bug]}));
  };
  expect_reports(run, {{"item (0)", "use of a freed array: a write of 4 bytes"},
                       {"item (0)", "through a null pointer"},
                       {"item (0)", "in no array of this device"},
                       {"item (0)", "in no array of this device"}});
}

TEST(Bugs, AViewThatOutlivesItsArray) {
  const auto body = [](Index i, View<float> x) { x(i) = 1; };  // [1]
  const auto run = [&](int bug) {
    auto x = kiln::zeros<float>(10);
    const View<float> view = x.view();
    if (bug == 1) x = {};
    const auto same_size = kiln::zeros<float>(10);
    kiln::parallel_for(10, body, view);
  };
  expect_reports(run, {{"an array that has been freed"}});
}

TEST(Bugs, CollectivesThatItemsMiss) {
  const auto kernel = [](Item<1> item, int bug) {
    const Index i = item.local(0);
    if (bug == 1 && i >= 50) return;
    item.barrier();  // [1]
    for (Index k = 0; k < (bug == 2 ? 1 + i / 32 : 1); ++k) {
      item.barrier();  // [2]
    }
    if (bug == 3 && i % 2 == 1) {
      item.barrier();  // [3]
    } else {
      item.barrier();  // [2] [3]
    }
    if (bug != 4 || i < 16) item.subgroup().shuffle_xor(i, 1);  // [4]
  };
  expect_reports(
      [&](int bug) { kiln::launch(Range{64}.group(64), kernel, bug); },
      {{"not every item of a group reaches a barrier", "item 0 waits", "item 50 has returned"},
       {"different barriers", "item 0 waits", "item 32 waits"},
       {"different barriers", "item 0 waits", "item 1 waits"},
       {"not every item of a subgroup", "item 0 waits at a subgroup shuffle", "item 16 has returned"}});
}

struct Padded {
  double weight;
  char tag;
};

struct Flags {
  unsigned low : 3;
  unsigned high : 5;
};

TEST(Bugs, UnwrittenLocalMemory) {
  const auto kernel = [](Item<1> item, View<Padded> out, View<int> sized, int bug) {
    const Index i = item.local(0);
    const Local<int, 8> tile(item);
    const Local<int> count(item);
    const Local<Padded, 8> records(item);
    const Local<std::optional<float>, 8> maybe(item);
    const Local<Flags, 8> flags(item);
    if (bug != 1 || item.group(0) == 0) tile(i) = 1;
    if (bug != 2 && i == 0) count() = 0;
    if (bug != 3 || i != 2) sized(i) = 1;
    if (bug != 4) records(i).weight = 1;
    if (bug != 4 && bug != 5) records(i).tag = 'a';
    std::construct_at(&maybe(i), std::nullopt);
    flags(i).low = i;
    flags(i).high = 1;
    item.barrier();
    int sum = tile(7 - i);           // [1]
    kiln::atomic_add(count(), 1);    // [2]
    sum += sized(7 - i);             // [3]
    Padded record = records(7 - i);  // [4]
    sum += records(7 - i).tag;       // [5]
    const std::optional<float> absent = maybe(7 - i);
    record.weight = absent.value_or(0) + maybe(i).value_or(0);
    record.tag = static_cast<char>(sum + flags(i).low);
    out(item.global(0)) = record;
  };
  const auto out = kiln::empty<Padded>(16);
  expect_reports(
      [&](int bug) { kiln::launch(Range{16}.group(8), kernel, out, kiln::local_memory<int>(8), bug); },
      {{"item (8)", "unwritten local memory: a read of 4 bytes at byte 28 of local memory of 32 bytes"},
       {"item (0)", "unwritten local memory: an atomic write"},
       {"item (5)", "unwritten local memory"},
       {"item (0)", "unwritten local memory"},
       {"item (0)", "unwritten local memory: a read of 1 byte at byte 120"}});
}

TEST(Bugs, RacesInAGroup) {
  const auto kernel = [](Item<1> item, View<int> out, int bug) {
    const Index i = item.local(0);
    const Local<int, 64> tile(item);
    const Local<int> total(item);
    if (bug == 1 || i == 0) total() = 0;  // [1]
    tile(i) = 1;                          // [2]
    if (bug != 2) item.barrier();
    const int left = i > 0 ? tile(i - 1) : 0;  // [2] [3]
    if (bug != 3) item.barrier();
    tile(i) = left;  // [3] [4] [5]
    if (bug == 4) {
      item.subgroup().any(true);
    } else {
      item.subgroup().barrier();
    }
    const int partner = tile(i ^ (bug == 5 ? 32 : 1));           // [4] [5]
    if (bug == 6 && i == 9) total() += partner;                  // [6]
    kiln::atomic_add(total(), 1, Order::relaxed, Scope::group);  // [6] [7]
    if (bug != 7) item.barrier();
    if (i == 63) out(0) = total() + partner;  // [7] [8]
    if (bug != 8) item.barrier();
    if (i == 0) out(1) = out(0);  // [8]
  };
  const auto out = kiln::zeros<int>(2);
  expect_reports(
      [&](int bug) { kiln::launch(Range{64}.group(64), kernel, out, bug); },
      {{"item (1)", "data race: a write of 4 bytes at byte 0 of local memory", "a write by item (0)"},
       {"item (1)", "data race: a read", "a write by item (0)"},
       {"item (1)", "data race: a read", "a write by item (0)"},
       {"item (0)", "data race: a read", "a write by item (1)"},
       {"item (32)", "data race: a write", "a read by item (0)"},
       {"item (9)", "data race: a read", "an atomic write by item ("},
       {"item (63)", "data race: a read", "an atomic write by item ("},
       {"item (63)", "data race: a write of 4 bytes at byte 0 of an array", "a read by item (0)"}});
}

TEST(Bugs, RacesBetweenGroups) {
  const auto kernel = [](Item<2> item, View<int, 2> x, View<int> total, int bug) {
    const Index row = item.global(0), column = item.global(1);
    x(row, column) = 1;  // [1]
    item.barrier();
    const int sum = kiln::group_reduce(item, x(row, bug == 1 ? 7 - column : column ^ 1));  // [1]
    if (item.local_linear() != 0) return;
    if (bug == 2) total(0) += sum;                                                             // [2]
    kiln::atomic_add(total(1), sum, Order::relaxed, Scope::device);                            // [4]
    if (bug == 3) kiln::atomic_add(total(2), sum, Order::relaxed, Scope::group);               // [3]
    if (bug == 4 && item.group_linear() == 1) std::memset(total.data(), 0, total.size() * 4);  // [4]
  };
  const auto x = kiln::zeros<int>({4, 8});
  const auto total = kiln::zeros<int>(3);
  expect_reports([&](int bug) { kiln::launch(Range{4, 8}.group(2, 4), kernel, x, total, bug); },
                 {{"item (0, 4)", "data race: a write", "a read by item (0, 3)"},
                  {"item (0, 4)", "data race: a read", "a write by item (0, 0)"},
                  {"item (0, 4)", "an atomic write by item (0, 0)", "their scopes do not hold both items"},
                  {"item (0, 4)", "a write of 12 bytes", "an atomic write by item (0, 0)"}});
}

TEST(Bugs, LoopIterationsThatConflict) {
  const auto body = [](Index i, Index j, View<std::uint8_t, 2> x, View<int> bins, int bug) {
    if (bug == 1 && i == 1 && j == 0) x(1, 1) = x(0, 0);  // [1]
    x(i, j) += 1;                                         // [1] [3]
    if (bug == 2) ++bins(j);                              // [2]
    std::atomic_ref(bins(j)).fetch_add(bug == 2 ? 0 : 1, std::memory_order_relaxed);
    if (bug == 3 && i == 511 && j == 511) bins(512) = *reinterpret_cast<int*>(&x(0, 0));  // [3]
  };
  const auto x = kiln::zeros<std::uint8_t>({512, 512});
  const auto bins = kiln::zeros<int>(513);
  // At this size an item runs neighbouring rows in turn, which must not count as an order.
  expect_reports([&](int bug) { kiln::parallel_for(x.shape(), body, x, bins, bug); },
                 {{"item (1, 0)", "data race: a read of 1 byte", "a write by item (0, 0)"},
                  {"item (1, 0)", "data race: a read", "a write by item (0, 0)"},
                  {"item (511, 511)", "data race: a read of 4 bytes", "a write by item (0, 0)"}});
}

TEST(Bugs, DataPassedToTheLastGroup) {
  const auto kernel = [](Item<1> item, View<int> parts, View<int> state, int bug, bool fences) {
    const Index i = item.local(0);
    if (bug != 4) parts(item.global(0)) = 1;  // [1] [2] [3] [5]
    if (bug != 5) item.barrier();
    if (bug == 4) parts(item.global(0)) = 1;  // [4]
    int ticket = 0;
    if (i == 0 && fences) {
      if (bug == 3) kiln::atomic_fence(Order::release, Scope::group);
      if (bug != 1 && bug != 3) kiln::atomic_fence(Order::release);
      ticket = kiln::atomic_add(state(0), 1);
      if (bug != 2) kiln::atomic_fence(Order::acquire);
    } else if (i == 0) {
      ticket = bug == 1   ? kiln::atomic_add(state(0), 1, Order::acquire)
               : bug == 2 ? kiln::atomic_add(state(0), 1, Order::release)
               : bug == 3 ? kiln::atomic_add(state(0), 1, Order::relaxed)
                          : kiln::atomic_add(state(0), 1, Order::acq_rel);
    }
    if (kiln::group_broadcast(item, ticket) + 1 < item.group_count()) return;
    for (Index k = i; k < parts.size(); k += 8) kiln::atomic_add(state(1), parts(k));  // [1] [2] [3] [4] [5]
  };
  for (const bool fences : {false, true}) {
    const auto run = [&](int bug) {
      kiln::launch(Range{800}.group(8), kernel, kiln::zeros<int>(800), kiln::zeros<int>(2), bug, fences);
    };
    const std::vector<std::string> first{"item (792)", "data race: a read", "a write by item (0)"};
    const std::vector<std::string> second{"item (793)", "data race: a read", "a write by item (1)"};
    expect_reports(run, {first, first, first, second, second});
    const kiln::DeviceScope without_fences(kiln::device("check:3"));
    EXPECT_THAT(failure_of(run, 0), HasSubstr("data race"));
  }
}

TEST(Bugs, ALock) {
  const auto body = [](Index, View<int> lock, View<int> total, int bug) {
    while (kiln::atomic_compare_exchange(lock(0), 0, 1, Order::acquire) != 0) {
    }
    total(0) += 1;  // [1] [2]
    if (bug != 1) kiln::atomic_store(lock(0), 0, Order::release);
    if (bug != 0) kiln::atomic_store(lock(0), 0);
  };
  const auto run = [&](int bug) {
    kiln::parallel_for(20'000, body, kiln::zeros<int>(1), kiln::zeros<int>(1), bug);
  };
  expect_reports(run, {{"data race", "by item (0)"}, {"data race", "by item (0)"}});
}

TEST(Bugs, UndefinedDivisions) {
  const auto body = [](Index i, View<int> x, int bug) {
    const int divisor = bug == 1 && i == 3 ? 0 : 2;
    int zero = 0;
    x(i) = 7 / divisor;                                               // [1]
    x(i) += static_cast<int>(std::uint64_t{9} % (bug == 2 ? i : 4));  // [2]
    x(i) += INT_MIN / (bug == 3 ? -1 : INT_MIN);                      // [3]
    x(i) += static_cast<int>(INT64_MIN % (bug == 4 ? -i - 1 : 2));    // [4]
    if (bug == 5) x(i) /= zero;                                       // [5]
    x(i) = std::divides{}(x(i), bug == 6 ? x(i) - 5 : -1);            // [6]
  };
  const auto x = kiln::zeros<int>(8);
  expect_reports([&](int bug) { kiln::parallel_for(8, body, x, bug); },
                 {{"item (3)", "integer division by zero"},
                  {"item (0)", "integer remainder by zero"},
                  {"integer overflow: division of the most negative number by -1"},
                  {"item (0)", "integer overflow: remainder"},
                  {"integer division by zero"},
                  {"integer division by zero"}});
}

TEST(Bugs, ItemsThatSpin) {
  const auto kernel = [](Item<1> item, View<int> turn, int bug) {
    // Each item waits for the one after it, which has not started.
    const Index wanted = bug == 1 ? -1 : item.local(0) + 1;
    while (bug == 2 && *static_cast<volatile int*>(&turn(0)) != wanted) {  // [2]
    }
    while (kiln::atomic_load(turn(0)) != wanted) {  // [1]
    }
    kiln::atomic_add(turn(0), -1);  // [2]
  };
  const auto run = [&](int bug) {
    const auto turn = kiln::to_device(std::vector{40});
    kiln::launch(Range{40}.group(40), kernel, turn, bug);
    EXPECT_EQ(turn.get(0), 0);
  };
  expect_reports(
      run, {{"endless wait: an atomic read", "keeps finding the same value"}, {"item (39)", "data race"}});
}

}  // namespace
