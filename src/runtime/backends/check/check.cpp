// The `check` devices, which imitate a GPU with fibers on the launching thread.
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

class CheckQueue final : public HostQueue {
 public:
  explicit CheckQueue(const RunnerOptions& options) : options_(options) {}

  void launch(const Launch& launch) override {
    const Index* groups = launch.geometry.groups;
    run_groups(launch, 0, groups[0] * groups[1] * groups[2], options_);
  }

 private:
  RunnerOptions options_;
};

class CheckDevice final : public HostDevice {
 public:
  CheckDevice(const Imitation& imitation, bool listed) : imitation_(imitation) {
    traits.description =
        concat("fibers as a ", imitation.small ? "small " : "", "GPU with subgroups of ",
               imitation.subgroup_width, imitation.shuffle_seed != 0 ? ", in shuffled order" : "");
    traits.listed = listed;
    traits.capabilities.subgroup_width = static_cast<int>(imitation.subgroup_width);
    traits.capabilities.forward_progress = !imitation.small;
    traits.capabilities.device_fences = !imitation.small;
    traits.limits.group_items = imitation.small ? 896 : detail::max_group_items;
    traits.limits.local_bytes = std::size_t{imitation.small ? 32U : 224U} << 10;
    traits.limits.argument_bytes = portable_argument_bytes;
    // More than one, so that algorithms take the paths that combine the work of several groups.
    traits.limits.compute_units = 4;
  }

  std::unique_ptr<QueueDriver> make_queue(Priority /*priority*/) override {
    return std::make_unique<CheckQueue>(RunnerOptions{.subgroup_width = imitation_.subgroup_width,
                                                      .local_bytes = traits.limits.local_bytes,
                                                      .poison = true,
                                                      .shuffle_seed = imitation_.shuffle_seed});
  }

 private:
  Imitation imitation_;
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

}  // namespace

DeviceDrivers open_check() {
  const Imitation imitations[] = {
      imitation_from_settings(),
      {.subgroup_width = 4},
      {.subgroup_width = 64},
      {.shuffle_seed = 1, .small = true},
  };
  DeviceDrivers devices;
  for (const Imitation& imitation : imitations) {
    devices.push_back(std::make_unique<CheckDevice>(imitation, devices.empty()));
  }
  return devices;
}

}  // namespace kiln::runtime
