// The `check` devices, which imitate a GPU with fibers on the launching thread.
#include "runtime/backends/check/sanitizer.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/host/group_runner.hpp"
#include "runtime/host/host_driver.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

struct Imitation {
  std::uint32_t subgroup_width = 32;
  std::uint64_t shuffle_seed = 0;
  /// With the limits and the weak guarantees of a laptop's GPU.
  bool small = false;
};

/// What all `check` devices look for.
struct Checks {
  /// Empty to follow the way that each kernel was built.
  std::optional<bool> races;
  std::size_t quarantine_bytes = std::size_t{64} << 20;
};

/// The core's table of the driver's arrays, which no other back end needs to see.
Allocator& allocator_of(const DeviceDriver& driver) {
  detail::DeviceState* device = detail::DeviceState::first();
  while (device->driver.get() != &driver) device = device->next;
  return device->allocator;
}

class CheckQueue final : public HostQueue {
 public:
  CheckQueue(const DeviceDriver& device, const RunnerOptions& options, std::optional<bool> races)
      : device_(device), allocator_(allocator_of(device)), options_(options), races_(races) {}

  void launch(const Launch& launch) override {
    std::optional<RaceFinder> races;
    if (races_.value_or((launch.descriptor->options & bit(detail::KernelOption::race_checks)) != 0)) {
      if (launch.image == nullptr) fail("race checks need the Kiln plugin; build the kernel with kiln-c++");
      races.emplace(options_.subgroup_width, device_.traits.capabilities.device_fences);
    }
    Sanitizer sanitizer(allocator_, races ? &*races : nullptr);
    RunnerOptions options = options_;
    options.observer = &sanitizer;
    const Index* groups = launch.geometry.groups;
    run_groups(launch, 0, groups[0] * groups[1] * groups[2], options);
  }

 private:
  const DeviceDriver& device_;
  Allocator& allocator_;
  RunnerOptions options_;
  std::optional<bool> races_;
};

class CheckDevice final : public HostDevice {
 public:
  CheckDevice(const Imitation& imitation, const Checks& checks, bool listed)
      : imitation_(imitation), races_(checks.races) {
    traits.description =
        concat("fibers as a ", imitation.small ? "small " : "", "GPU with subgroups of ",
               imitation.subgroup_width, imitation.shuffle_seed != 0 ? ", in shuffled order" : "");
    traits.listed = listed;
    traits.quarantine_bytes = checks.quarantine_bytes;
    traits.capabilities.float64 = imitation.small ? Support::emulated : Support::native;
    traits.capabilities.subgroup_width = static_cast<int>(imitation.subgroup_width);
    traits.capabilities.forward_progress = !imitation.small;
    traits.capabilities.device_fences = !imitation.small;
    traits.limits.group_items = imitation.small ? 896 : detail::max_group_items;
    traits.limits.local_bytes = std::size_t{imitation.small ? 32U : 224U} << 10;
    traits.limits.argument_bytes = portable_argument_bytes;
    // More than one, so that algorithms take the paths that combine the work of several groups.
    traits.limits.compute_units = 4;
  }

  std::unique_ptr<KernelDriver> load(const KernelDescriptor& descriptor, const Image* image) override {
    if (imitation_.small && image != nullptr &&
        std::string_view(image->architecture) == detail::check_native_double) {
      fail(
          "the kernel computes with double, which this device lacks and --kiln-no-soft-double forbids it to "
          "emulate");
    }
    return HostDevice::load(descriptor, image);
  }

  std::optional<Memory> allocate(std::size_t bytes, MemoryKind kind) override {
    std::optional<Memory> memory = HostDevice::allocate(bytes + gap_bytes, kind);
    if (memory) memory->bytes = bytes;
    return memory;
  }

  void free(const Memory& memory) noexcept override {
    Memory whole = memory;
    whole.bytes += gap_bytes;
    HostDevice::free(whole);
  }

  std::unique_ptr<QueueDriver> make_queue(Priority /*priority*/) override {
    return std::make_unique<CheckQueue>(*this,
                                        RunnerOptions{.subgroup_width = imitation_.subgroup_width,
                                                      .local_bytes = traits.limits.local_bytes,
                                                      .poison = true,
                                                      .shuffle_seed = imitation_.shuffle_seed},
                                        races_);
  }

 private:
  /// Some versions of `malloc` pack blocks, and then a pointer to one array's end would also be in the next.
  static constexpr std::size_t gap_bytes = 16;

  Imitation imitation_;
  std::optional<bool> races_;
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
