// For rows that time what a process does only once, such as loading its kernels.
#pragma once

#include "harness/row.hpp"

namespace bench {

/// Runs the small row of that name in new processes whose GPU driver has an empty cache, and reports the
/// median of their figures. In those processes, it calls `measure`.
void measure_in_new_processes(Trial& trial, const char* row, const Action& measure);

}  // namespace bench
