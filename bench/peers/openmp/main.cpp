// kiln-peers-openmp: Kiln's rows as hand-written loops, built for this machine's own processor.
#include <omp.h>

#include "harness/row.hpp"

int main(int argc, char** argv) {
  const auto describe = [] { return "OpenMP, " + std::to_string(omp_get_max_threads()) + " threads"; };
  return bench::run_rows({"openmp", describe, [] {}}, argc, argv);
}
