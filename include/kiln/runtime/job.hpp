// What the runtime knows of the job that this process belongs to.
#pragma once

#pragma GCC visibility push(default)

namespace kiln::detail {

/// This process's rank in its MPI job, or 0 outside one. Until `set_job_rank` is called, it is what the job's
/// launcher has put in the environment.
int job_rank();
void set_job_rank(int rank);

}  // namespace kiln::detail

#pragma GCC visibility pop
