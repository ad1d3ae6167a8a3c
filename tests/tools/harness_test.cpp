// The benchmark harness reports a figure only for a result that it has checked.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "harness/data.hpp"

namespace {

using testing::HasSubstr;
using testing::MatchesRegex;

const bench::Row right("right",
                       [](bench::Trial& trial) { trial.measure([] { bench::random_floats(100); }, [] {}); });

const bench::Row wrong("wrong", bench::Size::small, [](bench::Trial& trial) {
  trial.measure([] {}, [] { bench::expect_near(1, 2, 0.1); });
});

const bench::Row idle("idle", bench::Size::large, [](bench::Trial&) {});

struct Outcome {
  int status;
  std::string out;
  std::string errors;
};

Outcome run(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "bench");
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const int status = bench::run_rows({"me", [] { return "device"; }, [] {}},
                                     static_cast<int>(pointers.size()), pointers.data());
  return {status, testing::internal::GetCapturedStdout(), testing::internal::GetCapturedStderr()};
}

TEST(BenchHarness, AWrongResultFailsAndGivesNoFigure) {
  const Outcome outcome = run({"--csv", "--size", "small"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, MatchesRegex("size,row,peer,microseconds\nsmall,right,me,[0-9.]+\n"));
  EXPECT_THAT(outcome.errors, HasSubstr("small wrong failed: wrong result"));
}

TEST(BenchHarness, ARowMustMeasure) {
  EXPECT_THAT(run({"--filter=idle"}).errors, HasSubstr("measured nothing"));
}

TEST(BenchHarness, AFilterListsAlternatives) {
  EXPECT_EQ(run({"--list", "--filter", "ron,idl"}).out, "small wrong\nlarge idle\n");
}

TEST(BenchHarness, RefusesBadOptions) {
  EXPECT_THAT(run({"--size", "huge"}).errors, HasSubstr("small or large, not 'huge'"));
  EXPECT_THAT(run({"--filter"}).errors, HasSubstr("--filter needs a value"));
  EXPECT_THAT(run({"--filter", "none"}).errors, HasSubstr("no row matches 'none'"));
  EXPECT_EQ(run({"--fast"}).status, 2);
}

TEST(BenchHarness, ChecksNoticeNanWrongAndShortResults) {
  const auto zero = [](bench::Index) { return 0.0F; };
  EXPECT_THROW(bench::expect_elements(std::vector{std::numeric_limits<float>::quiet_NaN()}, 1, zero, 1e9),
               std::runtime_error);
  EXPECT_THROW(bench::expect_elements(std::vector{0.0F, 0.0F, 1.0F}, 3, zero), std::runtime_error);
  EXPECT_THROW(bench::expect_elements(std::vector{0.0F}, 2, zero), std::runtime_error);
}

}  // namespace
