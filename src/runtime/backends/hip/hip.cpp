// The HIP back end: AMD's runtime library.
#include <dlfcn.h>

#include <algorithm>

#include "runtime/backends/hip/api.hpp"
#include "runtime/backends/hip/folders.hpp"
#include "runtime/libraries/shared_library.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using namespace hip;
using namespace streams;

constexpr int oldest_release = 6;

void require_recent(const SharedLibrary& library) {
  decltype(OwnApi::version) get_version = nullptr;
  library.bind(get_version, "hipRuntimeGetVersion");
  int version = 0;
  // With no device even this may fail, and then a missing symbol or starting the driver says why.
  if (get_version(&version) != success) return;
  if (const int release = version / 10'000'000; release < oldest_release) {
    fail("the driver is too old: this is ROCm ", release, ", and Kiln needs ROCm ", oldest_release,
         " or later");
  }
}

/// `rocprofv3 --marker-trace` preloads the ROCTx library.
void attach_profiler(Vendor& vendor) {
  void* const push = dlsym(RTLD_DEFAULT, "roctxRangePushA");
  void* const pop = dlsym(RTLD_DEFAULT, "roctxRangePop");
  if (push == nullptr || pop == nullptr) return;
  vendor.push_range = reinterpret_cast<decltype(vendor.push_range)>(push);
  vendor.pop_range = reinterpret_cast<decltype(vendor.pop_range)>(pop);
}

class Hip final : public Vendor {
 public:
  Hip() {
    // The last is too old, and is loaded only to say so.
    const SharedLibrary library(
        {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", "libamdhip64.so.5"}, library_folders());
    require_recent(library);
#define KILN_FUNCTION(table, member, symbol) library.bind((table).member, #symbol);
#include "runtime/backends/hip/functions.def"
    pinned_flags |= host_coherent;
    attach_profiler(*this);
  }

  std::string describe(Result result) const override {
    return concat(own.error_text(result), " (", own.error_name(result), ")");
  }

  void forget_error() const override { own.error_reset(); }

  std::string describe_device(int ordinal, Traits& traits) const override {
    Properties properties{};
    check(own.properties(&properties, ordinal), "describe a device");
    traits.description = properties.name;
    traits.edge_groups = EdgeGroups::exited_items_leave;
    traits.capabilities.subgroup_width = properties.wavefront_size;
    traits.capabilities.unified_memory = properties.managed_memory != 0;
    traits.limits.group_items = std::min(properties.max_group_items, detail::max_group_items);
    traits.limits.local_bytes = properties.local_bytes;
    traits.limits.compute_units = properties.compute_units;
    traits.limits.memory_bytes = properties.memory_bytes;
    for (int dimension = 0; dimension < 3; ++dimension) {
      traits.limits.group_size[dimension] = properties.max_group_size[dimension];
      traits.max_groups[dimension] = properties.max_groups[dimension];
      // A dispatch packet counts items, in 32 bits.
      traits.max_items[dimension] = UINT32_MAX;
    }
    const std::string_view architecture = properties.architecture;
    std::string chip(architecture.substr(0, architecture.find(':')));
    traits.build_flag = concat("--kiln-targets=hip --kiln-hip-arch=", chip);
    return chip;
  }

  int rank(std::string_view chip, std::string_view architecture) const override {
    return chip == architecture ? 1 : 0;
  }

  // A context is the device's ordinal plus one.
  Result open_context(Context* context, int ordinal) const override {
    *context = ordinal + 1;
    return success;
  }
  Result current_context(Context* context) const override {
    int ordinal = 0;
    const Result result = own.current_device(&ordinal);
    *context = ordinal + 1;
    return result;
  }
  Result make_current(Context context) const override {
    return own.set_device(static_cast<int>(context) - 1);
  }
  Result enable_peer(Context peer) const override { return own.enable_peer(static_cast<int>(peer) - 1, 0); }

  Result copy(void* to, const void* from, std::size_t bytes, Stream stream) const override {
    return own.copy(to, from, bytes, copy_by_address, stream);
  }
  Result load_module(Module* module, const std::string& code, std::string& /*log*/) const override {
    return own.load_module(module, code.data());
  }

  OwnApi own{};
};

}  // namespace

DeviceDrivers open_hip() { return open_devices(immortal<Hip>()); }

}  // namespace kiln::runtime
