// on-device DEVICE[.INSTRUCTION_SET] PROGRAM [ARGUMENT...]
// Runs a test on one device, or reports it as skipped if the machine lacks that device.
// A device that is listed in KILN_REQUIRED_DEVICES is never skipped. With `gpu` listed too, `opencl` must be
// one.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <kiln/runtime/runtime.hpp>
#include <string>

namespace {

constexpr int skipped = 77;

bool processor_has([[maybe_unused]] const std::string& instruction_set) {
#ifdef __x86_64__
  if (instruction_set == "avx2") return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (instruction_set == "avx512") return __builtin_cpu_supports("avx512vl");
#endif
  return true;
}

bool is_required(const std::string& device) {
  const char* listed = std::getenv("KILN_REQUIRED_DEVICES");
  const std::string required = ",cpu,check," + std::string(listed != nullptr ? listed : "") + ",";
  return required.find("," + device + ",") != std::string::npos;
}

// Not from `kiln::devices()`, which lists only the devices that this program has kernels for.
bool opencl_has_gpu() {
  return std::ranges::any_of(kiln::backends(), [](const kiln::BackendInfo& backend) {
    return backend.name == "opencl" && std::ranges::any_of(backend.devices, &kiln::Device::is_gpu);
  });
}

// Empty if the test is to run.
std::string reason_to_skip(const std::string& device, const std::string& instruction_set) {
  if (!processor_has(instruction_set)) return "this processor lacks " + instruction_set;
  if (is_required(device)) return "";
  for (const kiln::BackendInfo& backend : kiln::backends()) {
    if (backend.name == device && backend.devices.empty())
      return "no " + device + " device: " + backend.problem;
  }
  return "";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: on-device DEVICE[.INSTRUCTION_SET] PROGRAM [ARGUMENT...]\n", stderr);
    return 2;
  }
  const std::string request = argv[1];
  const std::string device = request.substr(0, request.find('.'));
  const std::string instruction_set = device == request ? "" : request.substr(device.size() + 1);
  if (const std::string reason = reason_to_skip(device, instruction_set); !reason.empty()) {
    std::printf("skipped: %s\n", reason.c_str());
    return skipped;
  }
  if (device == "opencl" && is_required("gpu") && !opencl_has_gpu()) {
    std::puts("no OpenCL device is a GPU; see kiln-info");
    return 1;
  }
  setenv("KILN_DEVICE", device.c_str(), 1);
  if (!instruction_set.empty()) setenv("KILN_CPU_ISA", instruction_set.c_str(), 1);
  // PoCL would otherwise compile each kernel again for each group size.
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
  execv(argv[2], argv + 2);
  std::perror(argv[2]);
  return 1;
}
