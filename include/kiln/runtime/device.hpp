// Devices: finding them, choosing one, and asking what it can do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/detail/abi/chips.hpp"
#include "kiln/detail/abi/headers.hpp"
#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/abi/records.hpp"
#include "kiln/runtime/error.hpp"
#include "kiln/runtime/handle.hpp"

#pragma GCC visibility push(default)

namespace kiln {

class Queue;

/// How a device provides a feature.
enum class Support : std::uint8_t { none, emulated, native };

/// What a device can do.
struct Capabilities {
  Support float64 = Support::native;
  /// Atomics, by the width of the value in bits.
  Support atomics8 = Support::native;
  Support atomics16 = Support::native;
  Support atomics32 = Support::native;
  Support atomics64 = Support::native;
  /// Lanes in a whole subgroup; 1 on a device without subgroups.
  int subgroup_width = 1;
  /// Whether `MemoryKind::unified` and `MemoryKind::pinned` can be allocated.
  bool unified_memory = false;
  bool pinned_memory = false;
  /// Whether subnormal floats are kept, rather than flushed to zero.
  bool subnormals = true;
  /// Whether a group that has started keeps running while another one waits for it.
  bool forward_progress = false;
  /// Whether fences and ordered atomics pass plain data between the groups of one launch.
  bool device_fences = false;
  /// Whether loops and algorithms run as one long loop on each core, rather than as groups of items.
  bool prefers_loops = false;

  /// Whether a subgroup has more than one lane.
  bool subgroups() const { return subgroup_width > 1; }
};

/// How much a device can do. A kernel's own limits may be lower: see `KernelInfo`.
struct Limits {
  /// The most items in a group: in all, and along x (the fastest axis), y and z.
  int group_items = detail::max_group_items;
  int group_size[3] = {detail::max_group_items, detail::max_group_items, detail::max_group_items};
  /// Local memory for one group.
  std::size_t local_bytes = 0;
  /// The arguments and captures that the driver takes at once. Kiln passes more through memory.
  std::size_t argument_bytes = 0;
  /// Multiprocessors of a GPU, or threads of a CPU.
  int compute_units = 1;
  std::size_t memory_bytes = 0;
};

/// A processor that runs kernels, with its memory. Cheap to copy, and valid until the process ends.
class Device {
 public:
  /// For Kiln's own use.
  explicit Device(detail::DeviceState& state) noexcept : state_(&state) {}

  /// What `kiln::device` and KILN_DEVICE call it, such as "cpu" or "cuda:0".
  const std::string& name() const noexcept;
  /// The name without its index, such as "cuda".
  std::string_view backend() const noexcept;
  /// Its number among the devices of its back end.
  int index() const noexcept;
  /// The maker's name for the hardware.
  const std::string& description() const noexcept;
  /// Whether it is a GPU. `check`, which imitates one, is not.
  bool is_gpu() const noexcept;
  /// What it can do.
  const Capabilities& capabilities() const noexcept;
  /// How much it can do.
  const Limits& limits() const noexcept;
  /// The queue that all threads share, and that operations use unless given another.
  const Queue& default_queue() const;

  bool operator==(const Device&) const = default;

  /// For Kiln's own use.
  detail::DeviceState& state() const noexcept { return *state_; }

 private:
  detail::DeviceState* state_;
};

/// The devices that this program was built for: GPUs first, then `cpu` and `check`.
std::vector<Device> devices();

/// The device called "backend" or "backend:index". Throws, with the reason, if there is none.
Device device(std::string_view name);

/// Where this thread's new arrays go. Until `set_device` is called it is the device that KILN_DEVICE names,
/// else the best GPU that the program was built for, else the CPU.
Device current_device();

/// Sets the current device of this thread. Threads that never call it follow the main thread.
void set_device(Device device);
void set_device(std::string_view name);

/// Makes a device current on this thread, and on no other, until the end of the scope.
class DeviceScope {
 public:
  /// Makes `device` current.
  explicit DeviceScope(Device device) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  detail::DeviceState* previous_;
};

/// What a back end found on this machine.
struct BackendInfo {
  std::string name;
  std::vector<Device> devices;
  /// Why there are no devices.
  std::string problem;
};

/// Every back end, whether or not this program was built for it. Opens all drivers.
std::vector<BackendInfo> backends();

namespace detail {

/// The target whose images the device runs.
Target target_of(Device device) noexcept;

/// Tells the runtime of targets that some part of the program was built for. Ends the process if that part
/// was built with other headers than the library.
bool register_targets(std::uint32_t targets, const HeaderStamp& headers = header_stamp) noexcept;
/// Tells it of chips, with commas between, that a target was built for. A GPU that has none of a target's
/// chips is then passed over.
bool register_chips(Target target, const char* chips) noexcept;

// Each file has its own, because the linker would keep just one of an inline variable.
[[maybe_unused]] static const bool targets_registered =
    register_targets(build_targets) &&
    ((build_targets & bit(Target::hip)) == 0 || register_chips(Target::hip, build_hip_chips));

}  // namespace detail
}  // namespace kiln

#pragma GCC visibility pop
