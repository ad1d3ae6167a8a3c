// The device, and the functions through which a program first meets the stand-in.
#include "api/classes.hpp"

namespace stand_in {
namespace {

struct DeviceList final : Object {
  static constexpr char class_name[] = "NSArray";

  /// A virtual machine has only a default device, so that both ways of finding one are used.
  UInteger count = gpu_kind() == "none" || gpu_kind() == "virtual" ? 0 : 1;
};

const char* device_name() {
  if (gpu_kind() == "virtual") return "Paravirtual Metal stand-in";
  return gpu_kind() == "apple" ? "Metal stand-in" : "Metal stand-in for another maker's GPU";
}

bool supports_family(std::int64_t family) {
  constexpr std::int64_t apple1 = 1001, apple5 = 1005, apple7 = 1007, mac2 = 2002, metal3 = 5001;
  if (gpu_kind() == "virtual") return family >= apple1 && family <= apple5;
  return family == mac2 || family == metal3 ||
         (gpu_kind() == "apple" && family >= apple1 && family <= apple7);
}

[[gnu::constructor]] void define_classes() {
  define_foundation();

  Definition list(DeviceList::class_name);
  list.method("count", [](DeviceList& self) { return self.count; });
  list.method("objectAtIndex:", [](DeviceList& self, UInteger index) {
    require(index < self.count, "an index is beyond the array's bounds");
    return std::make_shared<Device>();
  });

  Definition device(Device::class_name);
  device.method("name", [](Device&) { return std::make_shared<String>(device_name()); });
  device.method("supportsFamily:", [](Device&, std::int64_t family) { return supports_family(family); });
  device.method("maxThreadgroupMemoryLength", [](Device&) { return UInteger{local_limit}; });
  define_buffers(device);
  define_pipelines(device);
  define_commands(device);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

id MTLCopyAllDevices() { return give(std::make_shared<DeviceList>()); }
id MTLCreateSystemDefaultDevice() { return gpu_kind() == "none" ? nil : give(std::make_shared<Device>()); }
}
#pragma GCC visibility pop

}  // namespace stand_in
