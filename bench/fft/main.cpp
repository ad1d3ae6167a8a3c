// Times Kiln's transforms on the current device, beside cuFFT on a GPU and FFTW on the CPU, and checks that
// the results agree. It prints microseconds, and the speed of Kiln's own kernels relative to the peer's.
// Usage: kiln-bench-fft [--planning=SECONDS] [family or problem]...
#include <cstdio>
#include <cstdlib>
#include <span>

#include "contest.hpp"

namespace {

using namespace bench::fft;

/// Prints a line, and returns the speed.
double time_problem(const Problem& problem, double planning_seconds) {
  const double round_seconds = kiln::current_device().is_gpu() ? 0.005 : 0.01;
  const Contest contest = make_contest(problem, planning_seconds);
  const auto check = [&] {
    if (!(contest.difference() < (problem.is_double ? 1e-14 : 5e-6)))
      throw std::runtime_error(problem.name() + ": the result differs from the peer's");
  };
  setenv("KILN_NO_BLAS", "1", 1);
  check();
  const double own = seconds_for(contest.kiln, round_seconds),
               peer = seconds_for(contest.peer, round_seconds);
  unsetenv("KILN_NO_BLAS");
  // The peer has by now used up its input to real numbers.
  if (problem.kind != "irfft") check();
  const double usual = seconds_for(contest.usual, round_seconds);
  std::printf("%-32s %10.1f %10.1f %6.2f %10.1f\n", problem.name().c_str(), own * 1e6, peer * 1e6, peer / own,
              usual * 1e6);
  std::fflush(stdout);
  return peer / own;
}

void time_family(const Family& family, double planning_seconds) {
  const Index batch_bytes = Index{kiln::current_device().is_gpu() ? 128 : 32} << 20;
  std::istringstream names(family.problems);
  double logarithms = 0, count = 0;
  for (std::string name; names >> name; ++count)
    logarithms += std::log(time_problem({name, batch_bytes}, planning_seconds));
  if (count > 1) std::printf("# %s: geometric mean %.2f\n", family.name, std::exp(logarithms / count));
}

}  // namespace

int main(int argc, char** argv) try {
  double planning_seconds = 2;
  std::vector<Family> chosen;
  for (const char* argument : std::span(argv + 1, argv + argc)) {
    if (std::sscanf(argument, "--planning=%lf", &planning_seconds) == 1) continue;
    const auto* const known = std::ranges::find(families, std::string_view(argument), &Family::name);
    chosen.push_back(known != std::end(families) ? *known : Family{argument, argument});
  }
  if (chosen.empty()) chosen.assign(std::begin(families), std::end(families));

  const kiln::Device device = kiln::current_device();
  std::printf("# %s, %d compute units\n%-32s %10s %10s %6s %10s\n", device.description().c_str(),
              device.limits().compute_units, "# problem", "own", device.is_gpu() ? "cuFFT" : "FFTW", "speed",
              "usual");
  for (const Family& family : chosen) time_family(family, planning_seconds);
} catch (const std::exception& error) {
  std::fprintf(stderr, "kiln-bench-fft: %s\n", error.what());
  return 1;
}
