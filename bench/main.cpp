// kiln-bench: runs the rows of rows/ on the current device.
#include <kiln/kiln.hpp>
#include <string_view>

#include "harness/row.hpp"

namespace {

// What the latency rows time, in a process of its own.
bool run_as_child(bool launch) {
  const kiln::Array<int> x = kiln::empty<int>({1});
  if (!launch) return true;
  kiln::parallel_for(1, [](kiln::Index i, auto x) { x(i) = 7; }, x);
  return kiln::to_host(x)[0] == 7;
}

std::string describe_device() {
  const kiln::Device device = kiln::current_device();
  return device.name() + " (" + device.description() + ")";
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view first = argc == 2 ? argv[1] : "";
  if (first.starts_with("--child=")) return run_as_child(first == "--child=launch") ? 0 : 1;
  const auto is_gpu = [] { return kiln::current_device().is_gpu(); };
  const bench::Program program{.peer = "kiln",
                               .describe = describe_device,
                               .wait = [] { kiln::synchronize(); },
                               .is_gpu = is_gpu,
                               .has_layouts = true};
  return bench::run_rows(program, argc, argv);
}
