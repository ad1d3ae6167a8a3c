// Twins of the rows that time a new process. As in kiln-bench, the parent has the device open meanwhile.
#include "harness/process.hpp"
#include "peers/cuda/support.cuh"

namespace bench {
namespace {

void measure_child(Trial& trial, const char* option) {
  measure_process(trial, {program_beside("first-result"), option});
}

const Row import_row("latency/import", Size::small,
                     [](Trial& trial) { measure_child(trial, "--child=open"); });
const Row first_kernel_row("latency/ttfp", Size::small,
                           [](Trial& trial) { measure_child(trial, "--child=launch"); });

}  // namespace
}  // namespace bench
