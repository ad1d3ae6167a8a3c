// What kernels tell the host: printed text and failures.
#undef NDEBUG
#include <algorithm>
#include <cassert>
#include <sstream>
#include <stdexcept>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Item;
using kiln::Range;
using kiln::View;

KILN_DEVICE_SUITE(Print);

template <class Action>
std::string output_of(Action action) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  std::string failure;
  try {
    action();
    kiln::synchronize();
  } catch (const kiln::Error& error) {
    failure = error.what();
  }
  const std::string warnings = testing::internal::GetCapturedStderr();
  return testing::internal::GetCapturedStdout() + warnings + failure;
}

enum class Colour : std::uint8_t { green = 65 };

void print_everything(int one, float tenth) {
  kiln::print("plain 100% %s \"text\" \\ {{}}\n");
  kiln::print("{} {} {} {} ", one == 1, static_cast<char>('a' + one), static_cast<std::int8_t>(-one),
              Colour::green);
  kiln::print("{} {}|", INT64_MIN + one, UINT64_MAX - one);
  kiln::print("{} {} {} {}|{}\n", tenth, 0.1 * one, kiln::half(one) / kiln::half(4), 1 / (tenth - tenth),
              "{} %n");
}

TEST_P(Print, ShowsEveryKindOfValueAsTheHostDoes) {
  const std::string expected =
      "plain 100% %s \"text\" \\ {}\n"
      "true b -1 65 -9223372036854775807 18446744073709551614|0.1 0.1 0.25 inf|{} %n\n";
  const auto kernel = [](Item<1>, int one, float tenth) { print_everything(one, tenth); };
  EXPECT_EQ(output_of([&] { kiln::launch(1, kernel, 1, 0.1F); }), expected);
  EXPECT_EQ(output_of([] { print_everything(1, 0.1F); }), expected);
}

void print_squares(Index n) {
  kiln::parallel_for(n, [](Index i) { kiln::print("{} {}\n", i, i * i); });
}

TEST_P(Print, KeepsEachCallWhole) {
  std::istringstream text(output_of([] { print_squares(1000); }));
  std::vector<Index> seen;
  for (Index i = 0, square = 0; text >> i >> square;) {
    EXPECT_EQ(square, i * i);
    seen.push_back(i);
  }
  std::ranges::sort(seen);
  EXPECT_EQ(seen, iota<Index>(1000));
}

TEST_P(Print, ReportsOverflowAndGoesOn) {
  const std::string text = output_of([] { print_squares(50'000); });
  EXPECT_TRUE(
      contains_all(text.substr(text.size() - std::min<std::size_t>(text.size(), 300)), {"print", "lost"}));
  EXPECT_EQ(output_of([] { print_squares(1); }), "0 0\n");
}

KILN_DEVICE_FORM_SUITE(Failure);

std::string place(int line) { return "report_test.cpp:" + std::to_string(line); }

/// One item of the second group calls `check` with false, ahead of a barrier and a shuffle.
template <class Check>
void fail_one_item(Index item_that_fails, Check check) {
  const auto out = kiln::zeros<int>(128);
  const auto kernel = [=](Item<1> item, View<int> out) {
    check(item.global(0) != item_that_fails);
    item.barrier();
    out(item.global(0)) = item.subgroup().broadcast(1);
  };
  kiln::launch(Range{128}.group(64).label("the \"one\" that fails"), kernel, out);
  EXPECT_TRUE(holds_only(out, 1));
}

template <class Check>
void expect_failure(std::initializer_list<std::string_view> parts, Check check) {
  EXPECT_TRUE(fails_with(parts, [&] { fail_one_item(77, check); }));
  fail_one_item(-1, check);
}

TEST_P(Failure, OfARequirementNamesItsCauseLineItemAndLabel) {
  const auto check = [](bool fine) { kiln::require(fine, "100% {} wrong"); };
  expect_failure({"100% {} wrong", place(__LINE__ - 1), "(77)", "\\\"one\\\" that fails"}, check);
  EXPECT_TRUE(fails_with({"100% {} wrong"}, [&] { check(false); }));
}

TEST_P(Failure, OfAnAssertionNamesItsLine) {
  if (!kiln::detail::has_plugin) GTEST_SKIP() << "without the plugin, assert aborts";
  expect_failure({"fine", place(__LINE__), "(77)"}, [](bool fine) { assert(fine); });
}

TEST_P(Failure, ComesFromAThrow) {
  const std::string line = kiln::detail::has_plugin ? place(__LINE__ + 2) : "";
  expect_failure({line, "(77)"}, [](bool fine) {
    if (!fine) throw std::runtime_error("thrown");
  });
  expect_failure({"(77)"}, [](bool fine) { static_cast<void>(std::array<int, 3>{}.at(fine ? 0 : 3)); });
}

TEST_P(Failure, OfACheckedIndexNamesItAndTheExtent) {
  const auto cells = kiln::zeros<int>({5, 7});
  const auto shifted = [](Index i, Index j, View<int, 2> cells, Index shift) {
    if (i == 4 && j == 2) cells.at(i, j + shift) = 1;
  };
  const auto run = [&](Index shift) { kiln::parallel_for(cells.shape(), shifted, cells, shift); };
  EXPECT_TRUE(fails_with({"index 7", "extent 7"}, [&] { run(5); }));
  EXPECT_TRUE(
      fails_with({"index -1", "extent 7", kiln::detail::has_plugin ? "(4, 2)" : ""}, [&] { run(-3); }));
  EXPECT_TRUE(holds_only(cells, 0));
}

#if KILN_TARGETS != 0  // `checked` needs the plugin
TEST_P(Failure, OfAnyIndexIsFoundWithBoundsChecks) {
  const auto out = kiln::zeros<int>(20);
  const int line = __LINE__;
  const auto kernel = kiln::checked([](Item<1> item, View<int> out) {
    const kiln::Local<int, 10> tile(item);
    tile(item.local(0)) = 1;
    out(item.global(0)) = tile(item.local(0));
  });
  EXPECT_TRUE(fails_with({"index 10", "extent 10", place(line + 3)},
                         [&] { kiln::launch(Range{11}.group(11), kernel, out); }));
  EXPECT_TRUE(fails_with({"index 5", "extent 5", place(line + 4)},
                         [&] { kiln::launch(Range{6}.group(2), kernel, out.slice(kiln::Slice{12, 17})); }));
  EXPECT_TRUE(holds_only(out.slice(kiln::Slice{17}), 0));
}
#endif

TEST_P(Failure, IsLabelledWithItsBodysPlace) {
#ifdef __clang__
  const std::string label = place(__LINE__ + 4);
#else
  const std::string label = "IsLabelledWithItsBodysPlace";
#endif
  const auto body = [](Index, View<int> empty) { empty.at(0) = 1; };
  EXPECT_TRUE(fails_with({label}, [&] { kiln::parallel_for(1, body, kiln::Array<int>()); }));
}

}  // namespace
}  // namespace conformance
