#include "harness/first_call.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "harness/data.hpp"
#include "harness/process.hpp"

namespace bench {
namespace {

double figure_of_new_process(const char* row) {
  std::string report = std::filesystem::temp_directory_path() / "kiln-bench-XXXXXX";
  expect(close(mkstemp(report.data())) == 0, "cannot create " + report);
  const bool ran =
      succeeds({"sh", "-c", R"(KILN_BENCH_CHILD=1 CUDA_CACHE_DISABLE=1 "$0" --csv --filter "$1" >"$2")",
                program_path(), row, report});
  std::string text;
  std::getline(std::ifstream(report), text, '\0');
  std::filesystem::remove(report);
  expect(ran, "the new process failed");
  return std::stod(text.substr(text.rfind(',') + 1));
}

}  // namespace

void measure_in_new_processes(Trial& trial, const char* row, const Action& measure) {
  if (std::getenv("KILN_BENCH_CHILD") != nullptr) return measure();
  std::array<double, 3> figures{};
  for (double& figure : figures) figure = figure_of_new_process(row);
  std::sort(figures.begin(), figures.end());
  trial.set_microseconds(figures[1]);
}

}  // namespace bench
