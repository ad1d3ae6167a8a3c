// Lists the devices of this machine with their capabilities and limits, and says why any back end has none.
// With --self-test it hands over to self_test/run.
#include <unistd.h>
#if defined(__APPLE__)
#include <mach-o/dyld.h>
#endif

#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "kiln/runtime/device.hpp"

namespace {

const char* word(kiln::Support support) {
  return support == kiln::Support::native ? "native" : support == kiln::Support::emulated ? "emulated" : "no";
}

const char* word(bool value) { return value ? "yes" : "no"; }

void show(const kiln::Device& device) {
  const kiln::Capabilities& has = device.capabilities();
  const kiln::Limits& limits = device.limits();
  std::printf("%s: %s\n", device.name().c_str(), device.description().c_str());
  std::printf("  compute units   %d\n", limits.compute_units);
  std::printf("  memory          %.1f GiB; unified: %s; pinned: %s\n",
              static_cast<double>(limits.memory_bytes) / (1 << 30), word(has.unified_memory),
              word(has.pinned_memory));
  std::printf("  group           %d items (%d x %d x %d), %zu bytes of local memory\n", limits.group_items,
              limits.group_size[2], limits.group_size[1], limits.group_size[0], limits.local_bytes);
  std::printf("  subgroup width  %d\n", has.subgroup_width);
  std::printf("  arguments       %zu bytes\n", limits.argument_bytes);
  std::printf("  floats          float64: %s; subnormals: %s\n", word(has.float64), word(has.subnormals));
  std::printf("  atomics         8-bit: %s; 16-bit: %s; 32-bit: %s; 64-bit: %s\n", word(has.atomics8),
              word(has.atomics16), word(has.atomics32), word(has.atomics64));
  std::printf("  between groups  fences: %s; forward progress: %s\n", word(has.device_fences),
              word(has.forward_progress));
}

void show_all() {
  for (const kiln::BackendInfo& backend : kiln::backends()) {
    if (backend.devices.empty())
      std::printf("%s: not available: %s\n", backend.name.c_str(), backend.problem.c_str());
    for (const kiln::Device& device : backend.devices) show(device);
  }
  // What a program built for every target would choose.
  kiln::detail::register_targets(~0U);
  std::printf("default: %s\n", kiln::current_device().name().c_str());
}

/// The folder that holds bin/kiln-info; empty if it cannot be found.
std::string own_prefix() {
  char named[PATH_MAX] = "/proc/self/exe";
#if defined(__APPLE__)
  std::uint32_t room = sizeof named;
  _NSGetExecutablePath(named, &room);
#endif
  char real[PATH_MAX];
  if (realpath(named, real) == nullptr) return "";
  const std::string path = real;
  return path.substr(0, path.rfind('/', path.rfind('/') - 1));
}

/// Returns only if it fails. `device` may be null.
int self_test(const char* device) {
  const std::string prefix = own_prefix();
  const std::string script = prefix + "/share/kiln/self_test/run";
  execl(script.c_str(), script.c_str(), prefix.c_str(), device, nullptr);
  std::fprintf(stderr, "kiln-info: cannot run %s; the self-test needs a Kiln with the plugin.\n",
               script.c_str());
  return 2;
}

constexpr const char* usage = R"(usage: kiln-info [--self-test] [device]
Describes one device, or all devices and back ends.
With --self-test it runs kernels on each for a minute, or for KILN_SELF_TEST_SECONDS, and writes kiln-report.txt.
)";

}  // namespace

int main(int argc, char** argv) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (first == "--self-test" && argc <= 3) return self_test(argv[2]);
  if (argc > 2 || first.starts_with('-')) {
    const bool asked = first == "--help" || first == "-h";
    std::fputs(usage, asked ? stdout : stderr);
    return asked ? 0 : 2;
  }
  try {
    argc == 2 ? show(kiln::device(first)) : show_all();
  } catch (const kiln::Error& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "kiln-info: %s\n", error.what());
    return 1;
  }
}
