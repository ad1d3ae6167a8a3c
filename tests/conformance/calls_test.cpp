// Kernels call into other files, and through virtual functions and pointers, as the host does.
#include <variant>

#include "harness.hpp"
#include "other_file.hpp"

namespace conformance {

namespace other_file {
static int offset() { return 1000; }  // NOLINT(misc-use-anonymous-namespace)
}  // namespace other_file

namespace {

using namespace other_file;  // NOLINT(google-build-using-namespace)

KILN_DEVICE_SUITE(Calls);

int across_files(int i) {
  const Pair pair = halves(static_cast<float>(4 * i));
  return scaled(i) + offset() + primes[i] + static_cast<int>(pair.first) +
         static_cast<int>(reversed({i, 1, 2, 3, 4})[4 - i % 5]);
}

TEST_P(Calls, ReachOtherFiles) {
  const auto out = kiln::zeros<int>({8});
  for (const int factor : {5, 2}) {
    set_factor(factor);
    const auto kernel = [](kiln::Item<1> item, kiln::View<int> out) {
      out(item.local(0)) = from_neighbour(item, across_files(static_cast<int>(item.local(0))));
    };
    kiln::launch(kiln::Grid{1}.group(8), kernel, out);
    EXPECT_TRUE(holds(out, tabulate(8, [](Index i) { return across_files(static_cast<int>(i + 1) % 8); })));
  }
}

int negated_element_of(const kiln::Array<int>& values, Index i) { return -values(i); }

TEST_P(Calls, IndexArraysInOtherFilesAndBehindPointers) {
  const auto values = kiln::to_device({1, 20, 300});
  for (const auto read : {element_of, negated_element_of}) {
    EXPECT_EQ(kiln::parallel_reduce(3, [&](Index i) { return 2 * values(i) + read(values, i); }),
              read == element_of ? 963 : 321);
  }
}

constexpr Index shape_count = 12;

void make_numbered(Slot& slot, Index i) {
  make_shape(slot, static_cast<Kind>(i % 4), static_cast<int>(i) + 1);
}

std::vector<Slot> made_on_host() {
  std::vector<Slot> slots(shape_count);
  for (Index i = 0; i < shape_count; ++i) make_numbered(slots[i], i);
  return slots;
}

std::vector<int> codes_on_host(const std::vector<Slot>& slots) {
  return tabulate(std::ssize(slots), [&](Index i) { return slots[i].shape().code(); });
}

kiln::Array<int> codes_on_device(const kiln::Array<Slot>& slots) {
  const auto codes = kiln::zeros<int>(slots.shape());
  const auto kernel = [](kiln::Item<1> item, kiln::View<const Slot> slots, kiln::View<int> codes) {
    codes(item.global(0)) = slots(item.global(0)).shape().code();
  };
  kiln::launch(slots.size(), kernel, slots, codes);
  return codes;
}

TEST_P(Calls, ObjectsMayBeMadeOnTheHost) {
  const std::vector<Slot> slots = made_on_host();
  EXPECT_TRUE(holds(codes_on_device(kiln::to_device(slots)), codes_on_host(slots)));
}

TEST_P(Calls, ObjectsMayBeMadeInAKernel) {
  const auto slots = kiln::to_device(std::vector<Slot>(shape_count));
  const auto kernel = [](kiln::Item<1> item, kiln::View<Slot> slots) {
    make_numbered(slots(item.global(0)), item.global(0));
  };
  kiln::launch(shape_count, kernel, slots);
  const std::vector<int> expected = codes_on_host(made_on_host());
  EXPECT_TRUE(holds(codes_on_device(slots), expected));
  EXPECT_EQ(codes_on_host(kiln::to_host(slots)), expected);
}

TEST_P(Calls, WhatNoDeviceCanRunFailsOnlyWhenItIsReached) {
  if (!kiln::detail::has_plugin) GTEST_SKIP() << "the host runs any override";
  std::vector<Slot> slots = made_on_host();
  make_shape(slots[3], Kind::talking, 0);
  EXPECT_TRUE(fails_with({"other_file.cpp:", "Talking::area()"},
                         [&] { return codes_on_device(kiln::to_device(slots)); }));
  slots[3] = {};
  EXPECT_TRUE(fails_with({"calls_test.cpp:", "not foreseen"},
                         [&] { return codes_on_device(kiln::to_device(slots)); }));
}

struct Strip final : Shape {
  explicit Strip(int length) : length(length) {}
  int area() const override { return length; }
  int doubled() const { return 2 * length; }
  int length;
};

int successor(int value) { return value + 1; }
int tripled(int value) { return 3 * value; }
constexpr std::array<Operation, 3> table = {successor, tripled, successor};

struct Choices {
  std::array<Operation, 3> operations;
  std::array<int (Strip::*)() const, 3> members;
  std::array<std::variant<int, float, Pair>, 3> numbers;
};

int chosen(const Choices& choices, int i) {
  const Strip strip(i);
  const auto size = [](auto number) { return static_cast<int>(sizeof number); };
  const auto mix = [&](auto a, auto b) {
    return 17 * size(a) + size(b) + std::is_same_v<decltype(a), float>;
  };
  const Operation own = table[i / 3];
  return choices.operations[i % 3](own(i)) + 1000 * (strip.*choices.members[i / 3])() +
         std::visit(mix, choices.numbers[i % 3], choices.numbers[i / 3]) +
         (own == choices.operations[2] ? 7 : 0);
}

TEST_P(Calls, PointersToFunctionsAndVariantsChoose) {
  const Choices choices = {{operation(0), operation(1), tripled},
                           {&Strip::doubled, &Strip::area, &Strip::code},
                           {1, 2.0F, Pair{}}};
  const auto out = kiln::zeros<int>({9});
  const auto kernel = [choices](kiln::Item<1> item, kiln::View<int> out) {
    out(item.global(0)) = chosen(choices, static_cast<int>(item.global(0)));
  };
  kiln::launch(out.size(), kernel, out);
  EXPECT_TRUE(holds(out, tabulate(9, [&](Index i) { return chosen(choices, static_cast<int>(i)); })));
}

}  // namespace
}  // namespace conformance
