// Splits over the ranks of a job. With an argument, the last rank fails in that way while the others wait.
#include <gmock/gmock.h>

#include <kiln/patterns/mpi.hpp>
#include <stdexcept>
#include <string_view>

#include "split_cases.hpp"

namespace conformance {
namespace {

TEST(Ranks, AgreeWithTheWholeArray) {
  expect_random_splits(
      kiln::mpi::size(), kiln::mpi::rank(), 15,
      [](const kiln::Shape<2>& shape, const auto& options) { return kiln::mpi::split(shape, options); });
}

TEST(Ranks, FollowTheirCommunicator) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, kiln::mpi::rank() % 2, 0, &half);
  expect_random_splits(kiln::mpi::size(half), kiln::mpi::rank(half), 2,
                       [&](const kiln::Shape<2>& shape, const auto& options) {
                         return kiln::mpi::split(shape, options, half);
                       });
  MPI_Comm_free(&half);
}

TEST(Ranks, ExchangeLargeMessagesOfSeveralArrays) {
  const kiln::SplitOptions<2> options{.ghosts = 2, .periodic = true, .parts = {0, 1}};
  const auto split = kiln::mpi::split<2>({3 * kiln::mpi::size(), 5000}, options);
  const auto first = stamped(split, options);
  const kiln::SplitArray<int, 2> second(split);
  for (int round = 1; round <= 3; ++round) {
    second.local().fill(round);
    kiln::exchange_ghosts(first, second);
    EXPECT_TRUE(holds_only(second.local_with_ghosts(), round));
  }
  expect_stencil(split, options, 0, kiln::mpi::rank() == 0);
}

bool is_last_rank() { return kiln::mpi::rank() == kiln::mpi::size() - 1; }

auto disagree_on(const char* what) {
  return testing::ThrowsMessage<kiln::Error>(
      testing::ContainsRegex(std::string("the ranks disagree: rank 0 has .*, but rank [1-9] has .*") + what));
}

TEST(Ranks, AllHearOfADifferentSplit) {
  using Options = kiln::SplitOptions<2>;
  const auto split_with = [](const Options& odd, kiln::Shape<2> odd_shape = {24, 24}) {
    return [=] { is_last_rank() ? kiln::mpi::split<2>(odd_shape, odd) : kiln::mpi::split<2>({24, 24}); };
  };
  EXPECT_THAT(split_with({}, {24, 25}), disagree_on("shape .24, 25."));
  EXPECT_THAT(split_with({.ghosts = {0, 1}}), disagree_on("ghosts .0, 1."));
  EXPECT_THAT(split_with({.periodic = true}), disagree_on("periodic .1, 1."));
  EXPECT_THAT(split_with({.corners = false}), disagree_on("corners 0"));
  EXPECT_THAT(split_with({.parts = {7, 7}}), disagree_on("parts .7, 7."));
  EXPECT_THAT(split_with({.weights = {0.5, 2}}), disagree_on("weights .0.5, 2."));
  EXPECT_THAT([] { is_last_rank() ? void(kiln::mpi::split<1>(24)) : void(kiln::mpi::split<2>({24, 1})); },
              disagree_on("shape .24.,"));
}

TEST(Ranks, AllHearOfADifferentOperation) {
  const auto split = kiln::mpi::split<2>({24, 24}, {.ghosts = 1});
  const kiln::SplitArray<int, 2> ints(split);
  const kiln::SplitArray<unsigned, 2> naturals(split);
  const auto exchange_different_types = [&] {
    is_last_rank() ? kiln::exchange_ghosts(naturals) : kiln::exchange_ghosts(ints);
  };
  EXPECT_THAT(exchange_different_types, disagree_on("4-byte unsigned integers"));
  EXPECT_THAT([&] { return ints.gather(is_last_rank() ? -1 : 0); }, disagree_on("the root -1"));
  EXPECT_THAT([&] { is_last_rank() ? void(ints.gather()) : kiln::exchange_ghosts(ints); },
              disagree_on("gather"));
  EXPECT_THAT([&] { ints.scatter(std::vector<int>(5)); },
              testing::ThrowsMessage<kiln::Error>(testing::HasSubstr("on rank 0, 5 values were given")));

  for (int step = 0; step < 70; ++step) kiln::exchange_ghosts(ints);
  exchange_different_types();
  EXPECT_THAT([&] { return kiln::parallel_reduce(split, split.shape(), [](Index y, Index) { return y; }); },
              testing::ThrowsMessage<kiln::Error>(testing::HasSubstr("the ranks disagree on the types")));
  EXPECT_THAT([&] { return ints.gather(); }, disagree_on("after exchanges"));
  EXPECT_EQ(std::ssize(ints.gather()), kiln::mpi::rank() == 0 ? 24 * 24 : 0);
}

int fail_on_last_rank(std::string_view how) {
  const kiln::SplitOptions<2> options{.ghosts = 1};
  const auto split = kiln::mpi::split<2>({8, 8}, options);
  const kiln::SplitArray<int, 2> array(split);
  if (is_last_rank()) {
    if (how == "throw") throw std::runtime_error("the mesh is missing");
    if (how == "return") return 3;
  }
  const auto refuse_last_cell = [](Index y, Index x, auto) {
    kiln::require(y + x < 14, "the last cell is bad");
  };
  kiln::parallel_for(split, split.shape(), refuse_last_cell, kiln::exchanged(array));
  kiln::synchronize();
  MPI_Barrier(MPI_COMM_WORLD);
  return 0;
}

}  // namespace
}  // namespace conformance

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return kiln::mpi::run(argc, argv,
                        [&] { return argc > 1 ? conformance::fail_on_last_rank(argv[1]) : RUN_ALL_TESTS(); });
}
