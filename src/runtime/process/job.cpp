// Finds the rank without MPI, which libkiln does not link, and which the program may not have started yet.
#include "kiln/runtime/job.hpp"

#include <atomic>

#include "runtime/support.hpp"

namespace kiln::detail {
namespace {

/// Those of Open MPI, MPICH and Intel MPI, any PMIx launcher, MVAPICH, and Cray's two launchers. Slurm's is
/// last, because the ranks that `mpirun` starts within a Slurm job inherit one value of it.
constexpr const char* rank_variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK",    "PMIX_RANK",
                                          "MV2_COMM_WORLD_RANK",  "PALS_RANKID", "ALPS_APP_PE",
                                          "SLURM_PROCID"};

constexpr int unknown = -1;
constinit std::atomic<int> known_rank = unknown;

int rank_from_launcher() {
  for (const char* name : rank_variables) {
    if (const auto rank = runtime::parse_number(runtime::setting(name))) return static_cast<int>(*rank);
  }
  return 0;
}

}  // namespace

int job_rank() {
  if (int seen = known_rank; seen == unknown) known_rank.compare_exchange_strong(seen, rank_from_launcher());
  return known_rank;
}

void set_job_rank(int rank) { known_rank = rank; }

}  // namespace kiln::detail
