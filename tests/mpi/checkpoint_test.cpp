// Checkpoints of jobs. The job's folder holds the files.
#include <gmock/gmock.h>

#include <kiln/patterns/mpi.hpp>

#include "io/checkpoint_cases.hpp"

namespace conformance {
namespace {

const kiln::SplitOptions<2> options{.ghosts = {2, 1}};

bool is_last_rank() { return kiln::mpi::rank() == kiln::mpi::size() - 1; }

auto says(const char* pattern) {
  return testing::ThrowsMessage<kiln::Error>(testing::ContainsRegex(pattern));
}

TEST(Checkpoints, AreRestoredOnOtherRanks) {
  // More than one piece, of which some ranks have nothing.
  const kiln::Shape<2> shape(2300, 2100);
  kiln::save_checkpoint("all.h5", {{"field", stamped(kiln::mpi::split(shape, options), options)}});
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, kiln::mpi::rank() % 2, 0, &half);
  expect_restored("all.h5", kiln::mpi::split(shape, options, half), options);
  MPI_Comm_free(&half);
}

TEST(Checkpoints, BringEveryErrorToAllRanks) {
  const auto split = kiln::mpi::split<2>({12, 12}, options);
  const auto field = stamped(split, options);
  kiln::save_checkpoint("old.h5", {{"field", field}, {"step", 7}});

  EXPECT_THAT([&] { kiln::load_checkpoint("missing.h5", {{"field", field}}); },
              says("missing.h5.*on rank 0.*No such file"));
  EXPECT_THAT([&] { kiln::save_checkpoint("missing/a.h5", {{"field", field}}); }, says("No such file"));
  EXPECT_THAT([&] { kiln::save_checkpoint(is_last_rank() ? "" : "old.h5", {{"field", field}}); },
              says("disagree"));
  const auto save_at = [&](int step) { kiln::save_checkpoint("old.h5", {{"field", field}, {"step", step}}); };
  EXPECT_THAT([&] { save_at(is_last_rank() ? 9 : 8); }, says("disagree.*step.* 8.*step.* 9"));
  const kiln::SplitArray<int, 2> own(kiln::Split<2>({2, 2}, {kiln::current_device()}));
  EXPECT_THAT([&] { kiln::save_checkpoint("old.h5", {{"field", field}, {"own", own}}); },
              says("different ranks"));

  // The failure of a kernel is found by the next wait, which is within the save.
  if (is_last_rank()) kiln::parallel_for(1, [](Index i) { kiln::require(i > 0, "it diverged"); });
  EXPECT_THAT([&] { save_at(8); }, says("old.h5.*on rank [1-9].*it diverged"));

  int step = 0;
  kiln::load_checkpoint("old.h5", {{"field", field}, {"step", step}});
  EXPECT_EQ(step, 7);
}

}  // namespace
}  // namespace conformance
