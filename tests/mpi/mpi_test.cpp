// Splits over the ranks of a job. With an argument, the last rank fails in that way while the others wait.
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

int fail_on_last_rank(std::string_view how) {
  const kiln::SplitOptions<2> options{.ghosts = 1};
  const auto split = kiln::mpi::split<2>({8, 8}, options);
  const kiln::SplitArray<int, 2> array(split);
  if (kiln::mpi::rank() == kiln::mpi::size() - 1) {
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
