// The metal back end: Apple GPUs, running MSL that Apple's compiler builds when a kernel is first launched.
#include "kiln/detail/abi/source.hpp"
#include "runtime/backend.hpp"
#include "runtime/backends/metal/queue.hpp"
#include "runtime/launch/texts.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace metal {
namespace {

constexpr std::string_view caveat = "this back end has not yet been run on Apple hardware";

/// Metal sets no limit on a block in a buffer, but each launch copies it.
constexpr std::size_t argument_limit = 32768;

Traits traits_of(const Gpu& gpu) {
  const Pool pool;
  Traits traits;
  traits.description = concat(gpu.name, ", MSL ", gpu.language.name, " (", caveat, ")");
  traits.capabilities = {.float64 = Support::emulated,
                         .atomics8 = Support::emulated,
                         .atomics16 = Support::emulated,
                         .atomics64 = Support::none,
                         .subgroup_width = detail::source_abi::metal_subgroup_width,
                         .unified_memory = true,
                         .pinned_memory = true,
                         .subnormals = false,
                         .device_fences = gpu.language.has_fences()};
  traits.limits.local_bytes = send<"maxThreadgroupMemoryLength", UInteger>(*gpu.device);
  traits.limits.argument_bytes = argument_limit;
  traits.limits.compute_units = gpu.cores;
  traits.limits.memory_bytes = send<"recommendedMaxWorkingSetSize", UInteger>(*gpu.device);
  traits.allocation_bytes = send<"maxBufferLength", UInteger>(*gpu.device);
  traits.is_gpu = true;
  traits.edge_groups = EdgeGroups::exited_items_leave;
  std::ranges::fill(traits.max_items, Index{UINT32_MAX});
  return traits;
}

class Device final : public DeviceDriver {
 public:
  explicit Device(Gpu gpu) : gpu_(std::move(gpu)) { traits = traits_of(gpu_); }

  std::unique_ptr<KernelDriver> load(const KernelDescriptor& descriptor, const Image* image) override {
    return std::make_unique<Kernel>(gpu_, *image, *descriptor.compiled, traits.limits.local_bytes);
  }

  std::optional<Memory> allocate(std::size_t bytes, MemoryKind kind) override {
    return heap_.allocate(bytes, kind);
  }
  void free(const Memory& memory) noexcept override { heap_.release(memory); }
  Memory adopt(void* address, std::size_t bytes) override { return heap_.adopt(address, bytes); }
  void disown(const Memory& memory) noexcept override { heap_.release(memory); }

  std::unique_ptr<QueueDriver> make_queue(Priority /*priority*/) override {
    return metal::make_queue(gpu_, heap_, transfers_);
  }

 private:
  Gpu gpu_;
  Heap heap_{gpu_};
  Transfers transfers_{gpu_};
};

}  // namespace
}  // namespace metal

DeviceDrivers open_metal() {
  add_text(detail::source_abi::no_fence_text);
  DeviceDrivers devices;
  try {
    for (metal::Gpu& gpu : metal::find_gpus())
      devices.push_back(std::make_unique<metal::Device>(std::move(gpu)));
  } catch (const Error& error) {
    fail(error.what(), "; ", metal::caveat);
  }
  return devices;
}

}  // namespace kiln::runtime
