// What a process takes from its job: its processors, and its rank.
#include <dlfcn.h>
#include <sched.h>

#include <kiln/arrays/random.hpp>

#include "work.hpp"

namespace process {
namespace {

TEST(Job, GivesEachRankNumbersOfItsOwn) {
  const auto draw_as = [](const char* variable, const char* rank, bool like_a_serial_program) {
    const auto compare = [=] {
      setenv(variable, rank, 1);
      const std::vector<float> unseeded = draw();
      kiln::seed(0);
      EXPECT_EQ(unseeded == draw(), like_a_serial_program);
      kiln::seed(1);
      EXPECT_NE(unseeded, draw());
    };
    expect_process(compare, "^$");
  };
  draw_as("OMPI_COMM_WORLD_RANK", "0", true);
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"})
    draw_as(variable, "1", false);
}

#ifdef __linux__

cpu_set_t own_mask() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  return mask;
}

/// Lets libgomp pin this thread, and expects `cpu` to have the processors that the thread had before.
void expect_processors_despite_openmp() {
  const cpu_set_t job = own_mask();
  unsetenv("KILN_CPU_THREADS");
  setenv("OMP_PROC_BIND", "true", 1);
  setenv("OMP_PLACES", "threads", 1);
  dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL);
  const cpu_set_t pinned = own_mask();
  EXPECT_EQ(kiln::device("cpu").limits().compute_units, CPU_COUNT(&job));
  const cpu_set_t afterwards = own_mask();
  EXPECT_TRUE(CPU_EQUAL(&pinned, &afterwards));
}

TEST(Job, HasItsProcessorsAlthoughOpenMpPinsTheMainThread) {
  expect_process(expect_processors_despite_openmp, "^$");
  const auto as_under_taskset = [] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    expect_processors_despite_openmp();
  };
  expect_process(as_under_taskset, "^$");
}

#endif

}  // namespace
}  // namespace process
