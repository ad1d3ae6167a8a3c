// The CUDA back end: NVIDIA's driver library, on each device's primary context.
#include <algorithm>

#include "kiln/detail/abi/ptx.hpp"
#include "runtime/backends/cuda/api.hpp"
#include "runtime/backends/cuda/nvtx.hpp"
#include "runtime/backends/streams/device.hpp"
#include "runtime/libraries/shared_library.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using namespace cuda;
using namespace streams;

/// Volta, the first with a memory model.
constexpr int oldest_capability = 70;

/// The 90 of "sm_90" or "sm_90a", or 0.
int capability_of(std::string_view architecture) {
  if (architecture.ends_with('a') || architecture.ends_with('f')) architecture.remove_suffix(1);
  return architecture.starts_with("sm_") ? static_cast<int>(parse_number(architecture.substr(3)).value_or(0))
                                         : 0;
}

class Cuda final : public Vendor {
 public:
  Cuda() {
    const SharedLibrary library{"libcuda.so.1"};
#define KILN_FUNCTION(table, member, symbol) library.bind((table).member, #symbol);
#include "runtime/backends/cuda/functions.def"
    attach_profiler(*this);
  }

  std::string describe(Result result) const override {
    // A stub cannot even name an error.
    if (result == stub_library)
      return "the libcuda.so.1 that was loaded is the toolkit's stub; see LD_LIBRARY_PATH";
    const char* name = nullptr;
    const char* text = nullptr;
    if (own.error_name(result, &name) != success || own.error_text(result, &text) != success) {
      return concat("CUDA error ", result);
    }
    return concat(text, " (", name, ")", result == unsupported_ptx_version ? "; the driver is too old" : "");
  }

  std::string describe_device(int ordinal, Traits& traits) const override {
    constexpr const char* action = "describe a device";
    int device = 0;
    check(own.device(&device, ordinal), action);
    const auto attribute = [&](int which) {
      int value = 0;
      check(own.device_attribute(&value, which, device), action);
      return value;
    };
    char name[256] = {};
    check(own.device_name(name, sizeof name - 1, device), action);
    check(own.device_memory(&traits.limits.memory_bytes, device), action);
    traits.description = name;
    traits.build_flag = concat("--kiln-targets=cuda --kiln-cuda-arch=sm_", oldest_capability);
    traits.edge_groups = EdgeGroups::exited_items_leave;
    traits.capabilities.forward_progress = true;
    traits.capabilities.subgroup_width = attribute(warp_size);
    // Without this, the host faults on touching unified memory while any kernel runs.
    traits.capabilities.unified_memory = attribute(concurrent_managed_access) != 0;
    traits.limits.group_items = attribute(cuda::max_group_items);
    traits.limits.local_bytes = attribute(max_local_bytes_on_request);
    traits.limits.compute_units = attribute(multiprocessors);
    for (int dimension = 0; dimension < 3; ++dimension) {
      traits.limits.group_size[dimension] = attribute(max_group_x + dimension);
      traits.max_groups[dimension] = attribute(max_groups_x + dimension);
    }
    return concat("sm_", attribute(capability_major) * 10 + attribute(capability_minor));
  }

  /// The driver compiles PTX for any later chip, unless a suffix ties it to one chip or to one family.
  int rank(std::string_view chip, std::string_view architecture) const override {
    const int has = capability_of(chip), needs = capability_of(architecture);
    const bool runs = architecture.ends_with('a')
                          ? needs == has
                          : needs <= has && (!architecture.ends_with('f') || needs / 10 == has / 10);
    return runs ? 2 * needs + (architecture.ends_with('a') ? 1 : 0) : 0;
  }

  bool compiles(const Image& image) const override {
    return image.target == Target::cuda && image.code != nullptr;
  }

  std::size_t locals_sized_at_launch(const Image& image) const override {
    return image.local_bytes > detail::ptx_abi::max_static_local_bytes ? image.local_bytes : 0;
  }

  /// Machine code runs on the later chips of its own generation.
  int rank_machine_code(std::string_view chip, std::string_view architecture) const override {
    if (!architecture.ends_with(detail::ptx_abi::machine_code_suffix)) return 0;
    architecture.remove_suffix(detail::ptx_abi::machine_code_suffix.size());
    return capability_of(architecture) / 10 == capability_of(chip) / 10 ? rank(chip, architecture) : 0;
  }

  Result open_context(Context* context, int ordinal) const override {
    int device = 0;
    const Result result = own.device(&device, ordinal);
    return result == success ? own.retain_primary_context(context, device) : result;
  }
  Result current_context(Context* context) const override { return own.current_context(context); }
  Result make_current(Context context) const override { return own.make_current(context); }
  Result enable_peer(Context peer) const override { return own.enable_peer(peer, 0); }

  Result copy(void* to, const void* from, std::size_t bytes, Stream stream) const override {
    return own.copy(to, from, bytes, stream);
  }

  /// Loading PTX would compile it too, but under a lock that lets one thread in at a time.
  std::string compile(const std::string& code) const override {
    Link link = nullptr;
    if (own.create_link(0, nullptr, nullptr, &link) != success) return {};
    const std::unique_ptr<OpaqueLink, decltype(own.destroy_link)> owner(link, own.destroy_link);
    void* machine_code = nullptr;
    std::size_t bytes = 0;
    if (own.add_to_link(link, ptx_input, const_cast<char*>(code.c_str()), code.size() + 1, "kernel", 0,
                        nullptr, nullptr) != success ||
        own.complete_link(link, &machine_code, &bytes) != success) {
      return {};
    }
    return {static_cast<const char*>(machine_code), bytes};
  }

  Result load_module(Module* module, const std::string& code, std::string& log) const override {
    char errors[2048] = {};
    JitOption options[] = {error_log, error_log_bytes};
    void* values[] = {errors,
                      reinterpret_cast<void*>(sizeof errors - 1)};  // NOLINT(performance-no-int-to-ptr)
    const Result result = own.load_module(module, code.c_str(), 2, options, values);
    log = errors;
    return result;
  }

  Result allow_local_bytes(Function function, int dynamic_bytes) const override {
    return own.set_function_attribute(function, function_max_dynamic_local_bytes, dynamic_bytes);
  }

  OwnApi own{};
};

}  // namespace

DeviceDrivers open_cuda() {
  DeviceDrivers devices = open_devices(immortal<Cuda>());
  const auto is_too_old = [](const auto& device) {
    return capability_of(static_cast<const StreamDevice&>(*device).chip()) < oldest_capability;
  };
  if (!devices.empty() && std::ranges::all_of(devices, is_too_old)) {
    fail("Kiln needs an NVIDIA GPU from Volta (sm_", oldest_capability, ") on, and this one is ",
         devices.front()->traits.description);
  }
  return devices;
}

}  // namespace kiln::runtime
