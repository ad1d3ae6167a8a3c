// The primitives on fibers, and the mistakes that `check` reports.
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "kernels.hpp"

namespace kiln::test {
namespace {

/// Runs a kernel built without the plugin, and returns its failure.
template <class Body>
std::string run(const char* name, const Geometry& geometry, const Body& body) {
  return error_of([&] {
    launch(device(name).default_queue(), descriptor<Body>, &body, geometry);
    synchronize(device(name));
  });
}

Geometry line(std::uint32_t items, Index groups = 1, std::uint32_t last = 0) {
  return {.groups = {groups, 1, 1}, .group_size = {items, 1, 1}, .last_group_size = {last, 0, 0}};
}

template <class T>
T* local(std::size_t count, std::uint64_t site = 1) {
  return static_cast<T*>(kiln_local_acquire(count * sizeof(T), alignof(T), site));
}

std::uint32_t id() { return kiln_local_id(0); }

TEST(Check, SumsThroughLocalMemoryWithAnEdgeGroup) {
  for (const char* name : {"cpu", "check", "check:3"}) {
    std::vector<int> sums(2);
    const auto sum = [&] {
      int* tile = local<int>(256);
      tile[id()] = 1;
      for (std::uint32_t step = 128; step > 0; step /= 2) {
        kiln_barrier();
        if (id() < step && id() + step < kiln_local_size(0)) tile[id()] += tile[id() + step];
      }
      if (id() == 0) sums[kiln_group_id(0)] = tile[0];
    };
    EXPECT_EQ(run(name, line(256, 2, 44), sum), "no error");
    EXPECT_THAT(sums, ElementsAre(256, 44)) << name;
  }
}

TEST(Check, VisitsEachItemOfThreeDimensionsOnce) {
  std::vector<int> visits(7 * 5 * 3);
  run("check", {.groups = {2, 3, 2}, .group_size = {4, 2, 2}, .last_group_size = {3, 1, 1}}, [&] {
    const auto at = [](int d, Index size) { return kiln_group_id(d) * size + kiln_local_id(d); };
    ++visits.at((at(2, 2) * 5 + at(1, 2)) * 7 + at(0, 4));
  });
  EXPECT_THAT(visits, Each(1));
}

TEST(Check, ImitatesEachSubgroupWidth) {
  constexpr std::uint32_t items = 70;
  for (const char* name : {"check:1", "check:2", "check:3"}) {
    const std::uint32_t width = device(name).capabilities().subgroup_width;
    const auto compare = [&] {
      const std::uint32_t first = id() / width * width, lanes = std::min(width, items - first);
      EXPECT_EQ(kiln_subgroup_width(), width);
      EXPECT_EQ(kiln_subgroup_shuffle(id() * 3, (id() ^ 1) + width), (id() ^ 1) * 3);
      kiln_barrier();
      kiln_subgroup_barrier();
      EXPECT_EQ(kiln_subgroup_ballot(id() % 2 == 1), 0xaaaaaaaaaaaaaaaaULL >> (64 - lanes));
    };
    EXPECT_EQ(run(name, line(items), compare), "no error");
  }
}

TEST(Check, ShufflesItemsOnRequest) {
  std::vector<std::uint32_t> order, sorted(64);
  std::iota(sorted.begin(), sorted.end(), 0);
  run("check:3", line(64), [&] { order.push_back(id()); });
  EXPECT_NE(order, sorted);
  EXPECT_TRUE(std::ranges::is_permutation(order, sorted));
}

TEST(Check, LocalMemoryIsAlignedSeparateAndPoisoned) {
  Geometry geometry = line(2, 3);
  geometry.dynamic_local_bytes = 100;
  const auto inspect = [] {
    char* bytes = local<char>(3);
    auto* outer = local<double>(5, 2);
    auto* inner = local<double>(5, 2);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(kiln_dynamic_local()) % 64, 0U);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(kiln_local_acquire(1, 512, 3)) % 512, 0U);
    EXPECT_GE(bytes, static_cast<char*>(kiln_dynamic_local()) + 100);
    EXPECT_GE(reinterpret_cast<char*>(outer), bytes + 3);
    EXPECT_GE(inner, outer + 5);
    EXPECT_TRUE(std::isnan(outer[id()]));
    outer[id()] = 1;
    kiln_local_release(inner);
    EXPECT_EQ(local<double>(5, 2), inner);
  };
  EXPECT_EQ(run("check", geometry, inspect), "no error");
  EXPECT_THAT(run("check:3", line(2), [] { local<char>(32769); }), HasSubstr("the limit is 32768 bytes"));
}

TEST(Check, ReportsItemsThatCannotMeet) {
  EXPECT_THAT(
      run("check", line(8), [] { id() == 5 ? void() : kiln_barrier(); }),
      AllOf(HasSubstr("not every item of a group reaches a barrier"), HasSubstr("item 5 has returned")));
  EXPECT_THAT(run("check", line(8), [] { kiln_barrier_at(kiln_text(id() < 2 ? "a.cpp:1" : "a.cpp:2")); }),
              AllOf(HasSubstr("different barriers"), HasSubstr("a.cpp:1"), HasSubstr("a.cpp:2")));
  EXPECT_THAT(run("check:1", line(8), [] { id() == 6 ? kiln_barrier() : kiln_subgroup_barrier(); }),
              AllOf(HasSubstr("not every item of a subgroup"), HasSubstr("item 6 waits at a barrier")));
  EXPECT_THAT(
      run("check:1", line(4), [] { id() == 1 ? kiln_subgroup_ballot(true) : kiln_subgroup_shuffle(0, 0); }),
      AllOf(HasSubstr("shuffle"), HasSubstr("vote")));
}

TEST(Check, AFailureAheadOfABarrierEndsTheLaunch) {
  const std::pair<void (*)(), const char*> failures[] = {
      {[] { kiln_fail("too big", "a.cpp", 3); }, "a.cpp:3: too big"},
      {[] { kiln_fail_index(9, 4); }, "index out of bounds (index 9, extent 4)"},
      {[] { throw std::out_of_range("at"); }, "an exception was thrown: at"},
      {[] { throw 1; }, "an exception was thrown"},
      {[] { synchronize(); },
       "an exception was thrown: synchronize: this cannot be called from inside a kernel"},
  };
  for (const std::uint32_t items : {1, 64}) {
    for (const auto& failure : failures) {
      const auto kernel = [&] {
        kiln_set_position(0, kiln_group_id(0) * items + id());
        kiln_barrier();
        if (kiln_group_id(0) == 1 && id() == items / 2) failure.first();
        kiln_barrier();
      };
      EXPECT_EQ(
          run("check", line(items, 3), kernel),
          "a kernel failed on check at item (" + std::to_string(items + items / 2) + "): " + failure.second);
    }
  }
  EXPECT_EQ(run("check", line(1024), [] { kiln_barrier(); }), "no error");
}

TEST(Check, OutsideAKernelAFailureIsThrown) {
  EXPECT_EQ(error_of([] { kiln_fail("too big", "a.cpp", 3); }), "a.cpp:3: too big");
  EXPECT_EQ(kiln_status(), nullptr);
}

}  // namespace
}  // namespace kiln::test
