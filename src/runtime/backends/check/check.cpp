// The `check` devices, which imitate a GPU with fibers on the launching thread.
#include "kiln/detail/abi/host_data.hpp"
#include "runtime/backends/check/protected_memory.hpp"
#include "runtime/backends/check/queue.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/host/host_driver.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

/// The GPU that a device imitates.
struct Imitation {
  std::uint32_t subgroup_width = 32;
  std::uint64_t shuffle_seed = 0;
  /// With the limits and the weak guarantees of a laptop's GPU.
  bool small = false;
};

/// What all `check` devices look for.
struct Checks {
  bool races = true;
  std::size_t quarantine_bytes = std::size_t{64} << 20;
};

class CheckDevice final : public HostDevice {
 public:
  CheckDevice(const Imitation& imitation, const Checks& checks, bool listed) : small_(imitation.small) {
    traits.description =
        concat("fibers as a ", imitation.small ? "small " : "", "GPU with subgroups of ",
               imitation.subgroup_width, imitation.shuffle_seed != 0 ? ", in shuffled order" : "");
    traits.listed = listed;
    // The core then orders its queues and waits for them as it does a GPU's, and so tells what is ordered.
    traits.synchronous = false;
    traits.quarantine_bytes = checks.quarantine_bytes;
    traits.capabilities.float64 = imitation.small ? Support::emulated : Support::native;
    traits.capabilities.subgroup_width = static_cast<int>(imitation.subgroup_width);
    traits.capabilities.forward_progress = !imitation.small;
    traits.capabilities.device_fences = !imitation.small;
    traits.limits.group_items = imitation.small ? 896 : detail::max_group_items;
    traits.limits.local_bytes = std::size_t{imitation.small ? 32U : 224U} << 10;
    traits.limits.argument_bytes = detail::max_passed_bytes;
    // More than one, so that algorithms take the paths that combine the work of several groups.
    traits.limits.compute_units = 4;
    context_.options = {.subgroup_width = imitation.subgroup_width,
                        .local_bytes = traits.limits.local_bytes,
                        .poison = true,
                        .shuffle_seed = imitation.shuffle_seed};
    context_.finds_races = checks.races;
  }

  std::unique_ptr<KernelDriver> load(const KernelDescriptor& descriptor, const Image* image) override {
    if (small_ && image != nullptr && std::string_view(image->architecture) == detail::check_native_double) {
      fail(
          "the kernel computes with double, which this device lacks and --kiln-no-soft-double forbids it to "
          "emulate");
    }
    return HostDevice::load(descriptor, image);
  }

  std::optional<Memory> allocate(std::size_t bytes, MemoryKind kind) override {
    std::optional<Memory> memory = kind == MemoryKind::pinned ? HostDevice::allocate(bytes + gap_bytes, kind)
                                                              : allocate_protected(bytes + gap_bytes, kind);
    if (memory) memory->bytes = bytes;
    return memory;
  }

  void free(const Memory& memory) noexcept override {
    Memory whole = memory;
    whole.bytes += gap_bytes;
    if (memory.kind == MemoryKind::pinned) return HostDevice::free(whole);
    immortal<ProtectedMemory>().free(whole.address, whole.bytes);
    unreserve(whole.bytes);
  }

  Memory adopt(void* address, std::size_t bytes) override {
    immortal<ProtectedMemory>().start_loan(address);
    return HostDevice::adopt(address, bytes);
  }

  void disown(const Memory& memory) noexcept override {
    immortal<ProtectedMemory>().end_loan(memory.address);
  }

  std::unique_ptr<QueueDriver> make_queue(Priority /*priority*/) override {
    return make_check_queue(state(), context_);
  }

 private:
  /// After each allocation, so that a pointer to one array's end is not also in the next.
  static constexpr std::size_t gap_bytes = 16;

  /// The core's side of this device, which no other back end needs to see.
  detail::DeviceState& state() const {
    detail::DeviceState* device = detail::DeviceState::first();
    while (device->driver.get() != this) device = device->next;
    return *device;
  }

  std::optional<Memory> allocate_protected(std::size_t bytes, MemoryKind kind) {
    if (!reserve(bytes)) return std::nullopt;
    void* address = immortal<ProtectedMemory>().allocate(state(), bytes, kind);
    if (address == nullptr) {
      unreserve(bytes);
      return std::nullopt;
    }
    void* host = kind == MemoryKind::unified ? address : nullptr;
    return Memory{.address = address, .host = host, .bytes = bytes, .kind = kind};
  }

  bool small_;
  CheckContext context_;
};

Imitation imitation_from_settings() {
  Imitation imitation{.small = flag_setting("KILN_CHECK_SMALL")};
  if (const std::string_view text = setting("KILN_CHECK_WIDTH"); !text.empty()) {
    const std::uint64_t width = parse_number(text).value_or(0);
    if (width == 0 || width > 64 || (width & (width - 1)) != 0) {
      fail("KILN_CHECK_WIDTH is ", Quoted{text}, ": it must be a power of two from 1 to 64");
    }
    imitation.subgroup_width = static_cast<std::uint32_t>(width);
  }
  if (const std::string_view text = setting("KILN_CHECK_SHUFFLE"); !text.empty()) {
    const auto seed = parse_number(text);
    if (!seed) fail("KILN_CHECK_SHUFFLE is ", Quoted{text}, ": it must be a seed, or 0 for no shuffling");
    imitation.shuffle_seed = *seed;
  }
  return imitation;
}

Checks checks_from_settings() {
  Checks checks;
  if (!setting("KILN_CHECK_RACES").empty()) checks.races = flag_setting("KILN_CHECK_RACES");
  if (const std::string_view text = setting("KILN_CHECK_QUARANTINE"); !text.empty()) {
    const std::uint64_t mebibytes = parse_number(text).value_or(UINT64_MAX);
    if (mebibytes > UINT32_MAX)
      fail("KILN_CHECK_QUARANTINE is ", Quoted{text}, ": it must be a number of MiB");
    checks.quarantine_bytes = mebibytes << 20;
  }
  return checks;
}

}  // namespace

DeviceDrivers open_check() {
  const Imitation imitations[] = {
      imitation_from_settings(),
      {.subgroup_width = 4},
      {.subgroup_width = 64},
      {.shuffle_seed = 1, .small = true},
  };
  const Checks checks = checks_from_settings();
  DeviceDrivers devices;
  for (const Imitation& imitation : imitations) {
    devices.push_back(std::make_unique<CheckDevice>(imitation, checks, devices.empty()));
  }
  return devices;
}

}  // namespace kiln::runtime
