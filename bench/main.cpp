// kiln-bench: runs the rows of rows/ on the current device.
#include <kiln/runtime/runtime.hpp>

#include "harness/row.hpp"

int main(int argc, char** argv) {
  const auto describe = [] {
    const kiln::Device device = kiln::current_device();
    return device.name() + " (" + device.description() + ")";
  };
  return bench::run_rows({"kiln", describe, [] { kiln::synchronize(); }}, argc, argv);
}
