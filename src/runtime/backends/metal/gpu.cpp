// Lists the GPUs, and chooses the language version for each.
#include "runtime/backends/metal/gpu.hpp"

#include "runtime/support.hpp"

namespace kiln::runtime::metal {
namespace {

/// macOS 26 tells programs built with an older SDK that it is 16.
constexpr Language languages[] = {{"4.1", 0x40001, 27},
                                  {"4.0", 0x40000, 16},
                                  {"3.2", 0x30002, 15},
                                  {"3.1", 0x30001, 14},
                                  {"3.0", 0x30000, 13}};

constexpr std::int64_t family_apple7 = 1007;
/// What the smallest Apple GPUs have, for machines that do not say.
constexpr int default_cores = 8;

bool macos_at_least(int major) {
  struct Version {
    std::int64_t major, minor, patch;
  };
  const Id process = send<"processInfo", Id>(framework().find_class("NSProcessInfo"));
  return send<"isOperatingSystemAtLeastVersion:", bool>(process, Version{major, 0, 0});
}

Language choose_language(bool is_virtual) {
  const std::string_view asked = setting("KILN_METAL_LANGUAGE");
  std::string offered;
  for (const Language& language : languages) {
    // A virtual machine's GPU does not claim the Metal 4 family.
    if (!macos_at_least(language.first_macos) || (is_virtual && language.code >= 0x40000)) continue;
    if (asked.empty() || asked == language.name) return language;
    offered += concat(offered.empty() ? "" : ", ", language.name);
  }
  if (offered.empty()) fail("Kiln needs macOS 13 or later");
  fail("KILN_METAL_LANGUAGE is ", Quoted{asked}, ": this machine has ", offered);
}

int count_cores() {
  const Framework& system = framework();
  const std::uint32_t service = system.find_service(0, system.service_matching("AGXAccelerator"));
  if (service == 0) return default_cores;
  const Object count(system.create_property(service, make_string("gpu-core-count"), nullptr, 0));
  system.release_service(service);
  return count ? send<"intValue", int>(*count) : default_cores;
}

std::vector<Object> list_devices() {
  std::vector<Object> devices;
  const Object list(framework().copy_all_devices());
  for (UInteger i = 0; i < send<"count", UInteger>(*list); ++i) {
    devices.push_back(Object::retain(send<"objectAtIndex:", Id>(*list, i)));
  }
  if (!devices.empty()) return devices;
  if (Object device{framework().create_default_device()}) devices.push_back(std::move(device));
  return devices;
}

}  // namespace

std::vector<Gpu> find_gpus() {
  const Pool pool;
  std::vector<Gpu> gpus;
  std::string problem = "Metal reports no GPU";
  for (const Object& device : list_devices()) {
    const std::string name = text_of(send<"name", Id>(*device));
    const bool is_virtual = name.find("Paravirtual") != std::string::npos;
    if (is_virtual && !macos_at_least(15)) {
      problem = "the GPU of a virtual machine has no device addresses before macOS 15";
    } else if (!is_virtual && !send<"supportsFamily:", bool>(*device, family_apple7)) {
      problem = concat("Kiln needs an Apple GPU, M1 or later, and this one is ", Quoted{name});
    } else {
      gpus.push_back({.device = device,
                      .name = name,
                      .language = choose_language(is_virtual),
                      .has_math_modes = macos_at_least(15),
                      .has_residency_sets = macos_at_least(15) && !is_virtual,
                      .cores = count_cores()});
    }
  }
  if (gpus.empty()) fail(problem);
  return gpus;
}

}  // namespace kiln::runtime::metal
