// The opencl back end: finds the devices of every installed driver, and what each can do.
#include <algorithm>
#include <array>
#include <mutex>

#include "kiln/detail/abi/source.hpp"
#include "runtime/backends/opencl/program.hpp"
#include "runtime/backends/opencl/queue.hpp"
#include "runtime/backends/opencl/quirks.hpp"
#include "runtime/backends/opencl/spirv.hpp"
#include "runtime/process/affinity.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace opencl {
namespace {

namespace source_abi = detail::source_abi;

constexpr std::size_t max_argument_bytes = 32 * 1024;

class Device final : public DeviceDriver {
 public:
  Device(cl_device_id id, std::unique_ptr<MemoryModel> memory)
      : id_(id),
        quirks_(id),
        memory_(std::move(memory)),
        inline_ptx_(takes_inline_ptx(id)),
        spirv_width_(spirv_subgroup_width(id)) {
    traits.description = info<std::string>(CL_DEVICE_NAME);
    traits.is_gpu = (info<cl_device_type>(CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) ==
                    CL_DEVICE_TYPE_GPU;
    find_targets();
    find_capabilities();
    find_limits();
  }

  int rank(const Image& image) const override {
    if (image.target == Target::spirv) return rank_spirv(image, traits.capabilities);
    if (image.architecture == source_abi::opencl_ptx)
      return inline_ptx_ && traits.capabilities.subgroups() ? 3 : 0;
    if (image.architecture != source_abi::opencl_fp64) return 1;
    return traits.capabilities.float64 == Support::native ? 2 : 0;
  }

  std::unique_ptr<KernelDriver> load(const KernelDescriptor& descriptor, const Image* image) override {
    if (spirv_width_ > 1 && image->target != Target::spirv &&
        (descriptor.compiled->features & bit(Feature::subgroups)) != 0) {
      fail(
          "the kernel uses subgroups, and has no SPIR-V image as the rest of the program does; build it "
          "with ",
          traits.build_flag, ", or set KILN_OPENCL_NO_SPIRV=1");
    }
    const char* large_groups =
        inline_ptx_ && quirks_.has(Quirk::understates_group_limit) ? " -cl-nv-maxrregcount=64" : "";
    std::string options = compiler_options(*image);
    if (optimizer_breaks(*descriptor.compiled, *image)) options += " -cl-opt-disable";
    return std::make_unique<Kernel>(Compiler{context(), id_, quirks_, std::move(options), large_groups},
                                    descriptor, *image);
  }

  std::optional<Memory> allocate(std::size_t bytes, MemoryKind kind) override {
    return bytes > traits.limits.memory_bytes ? std::nullopt : memory_->allocate(context(), bytes, kind);
  }

  void free(const Memory& memory) noexcept override { memory_->free(context_, memory); }

  std::unique_ptr<QueueDriver> make_queue(Priority /*priority*/) override {
    return make_command_queue(context(), id_, *memory_);
  }

 private:
  template <class Answer>
  Answer info(cl_device_info question) const {
    return device_info<Answer>(id_, question);
  }

  bool has(cl_device_info question, cl_bitfield bits) const {
    return (info<cl_bitfield>(question) & bits) == bits;
  }

  cl_context context() {
    std::call_once(once_, [&] {
      const Unpinned unpinned;  // A CPU driver starts its threads here.
      const std::array<cl_context_properties, 3> properties = {
          CL_CONTEXT_PLATFORM, info<cl_context_properties>(CL_DEVICE_PLATFORM), 0};
      context_ =
          create("open the device", api().clCreateContext, properties.data(), 1, &id_, nullptr, nullptr);
    });
    return context_;
  }

  /// The version of the language that has fences of device scope here; empty if none has.
  std::string_view language_with_fences() const {
    if (inline_ptx_) return "";
    if (has(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES,
            CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_DEVICE))
      return "CL3.0";
    return info<std::string>(CL_DEVICE_OPENCL_C_VERSION).starts_with("OpenCL C 2.") ? "CL2.0" : "";
  }

  std::string compiler_options(const Image& image) const {
    std::string options = "-w";
    if (inline_ptx_) options += " -DKILN_INLINE_PTX";
    if (image.target == Target::opencl) options += quirks_.definitions();
    if (const std::string_view language = language_with_fences();
        !language.empty() && image.target != Target::spirv) {
      options += concat(" -DKILN_SCOPED_FENCES -cl-std=", language);
    }
    if (has(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT))
      options += " -cl-fp32-correctly-rounded-divide-sqrt";
    return options;
  }

  bool optimizer_breaks(const detail::CompiledKernel& kernel, const Image& image) const {
    if ((kernel.features & bit(Feature::barrier)) == 0) return false;
    if (quirks_.has(Quirk::loses_work_near_barriers)) return image.target == Target::opencl;
    const bool has_lanes = image.target == Target::spirv && (kernel.features & bit(Feature::subgroups)) != 0;
    return quirks_.has(Quirk::moves_reads_across_barriers) && !has_lanes;
  }

  void find_targets() {
    traits.targets = bit(Target::opencl) | (spirv_width_ != 0 ? bit(Target::spirv) : 0);
    if (spirv_width_ != 0) {
      traits.build_flag = "--kiln-targets=spirv";
    } else if (const std::string obstacle = spirv_obstacle(id_); !obstacle.empty()) {
      traits.build_flag =
          concat("--kiln-targets=opencl (the spirv target does not serve, as ", obstacle, ")");
      // Only with Intel's drivers is this a loss that a newer one would mend.
      if (is_intels(id_)) traits.description += concat(", without SPIR-V, as ", obstacle);
    }
  }

  void find_capabilities() {
    Capabilities& can = traits.capabilities;
    const bool has_double = has_extension(id_, "cl_khr_fp64") && !flag_setting("KILN_OPENCL_SOFT_DOUBLE");
    can.float64 = has_double ? Support::native : Support::emulated;
    can.atomics8 = can.atomics16 = Support::emulated;
    const bool has_wide_atomics = has_extension(id_, "cl_khr_int64_base_atomics") &&
                                  has_extension(id_, "cl_khr_int64_extended_atomics");
    can.atomics64 = has_wide_atomics ? Support::native : Support::none;
    can.subgroup_width = inline_ptx_ && has_double ? source_abi::ptx_subgroup_width : 1;
    if (spirv_width_ != 0) can.subgroup_width = spirv_width_;
    can.unified_memory = memory_->offers(MemoryKind::unified);
    can.pinned_memory = memory_->offers(MemoryKind::pinned);
    can.subnormals = has(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_DENORM);
    can.forward_progress = inline_ptx_;
    can.device_fences = inline_ptx_ || !language_with_fences().empty();
    traits.edge_groups = inline_ptx_ ? EdgeGroups::exited_items_leave : EdgeGroups::uniform;
  }

  void find_limits() {
    const auto capped = [](std::size_t items) {
      return static_cast<int>(std::min<std::size_t>(items, detail::max_group_items));
    };
    Limits& limits = traits.limits;
    limits.group_items = capped(info<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE));
    const auto sizes = info<std::array<std::size_t, 16>>(CL_DEVICE_MAX_WORK_ITEM_SIZES);
    for (int dimension = 0; dimension < 3; ++dimension) {
      limits.group_size[dimension] = capped(sizes[dimension]);
      // There is no query for these, and drivers count in 32 bits or take over their hardware's limits.
      traits.max_items[dimension] = INT32_MAX;
      traits.max_groups[dimension] = dimension == 0 ? INT32_MAX : UINT16_MAX;
    }
    limits.local_bytes = info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
    limits.argument_bytes = max_argument_bytes;
    limits.compute_units = static_cast<int>(info<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
    limits.memory_bytes = info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
    traits.allocation_bytes = info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  }

  cl_device_id id_;
  Quirks quirks_;
  std::unique_ptr<MemoryModel> memory_;
  bool inline_ptx_;
  int spirv_width_;
  std::once_flag once_;
  cl_context context_ = nullptr;
};

/// Calls one of the `IDs` functions, for which having none is an error.
template <class Id, class Function, class... Arguments>
std::vector<Id> list(Function function, Arguments... arguments) {
  cl_uint count = 0;
  const cl_int result = function(arguments..., 0, nullptr, &count);
  check_answer(result);
  if (result != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  check(function(arguments..., count, ids.data(), nullptr), "list its devices");
  return ids;
}

/// Why Kiln cannot use the device, or nothing.
std::string_view obstacle(cl_device_id id, const MemoryModel* memory) {
  if (device_info<cl_bool>(id, CL_DEVICE_AVAILABLE) == 0) return "is not available";
  if (device_info<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == 0) return "has no compiler";
  if (device_info<cl_uint>(id, CL_DEVICE_ADDRESS_BITS) != 64) return "does not have 64-bit addresses";
  return memory == nullptr ? "has neither shared virtual memory nor unified shared memory" : "";
}

}  // namespace
}  // namespace opencl

DeviceDrivers open_opencl() {
  using namespace opencl;
  DeviceDrivers devices;
  std::ptrdiff_t gpus = 0;
  std::string problems;
  for (cl_platform_id platform : list<cl_platform_id>(api().clGetPlatformIDs)) {
    for (cl_device_id id : list<cl_device_id>(api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      std::unique_ptr<MemoryModel> memory = memory_model_for(id);
      if (const std::string_view problem = obstacle(id, memory.get()); !problem.empty()) {
        problems +=
            concat(problems.empty() ? "" : "; ", device_info<std::string>(id, CL_DEVICE_NAME), " ", problem);
      } else {
        auto device = std::make_unique<opencl::Device>(id, std::move(memory));
        const auto place = device->traits.is_gpu ? devices.begin() + gpus++ : devices.end();
        devices.insert(place, std::move(device));
      }
    }
  }
  if (devices.empty()) fail(problems.empty() ? "no installed OpenCL driver has a device" : problems);
  return devices;
}

}  // namespace kiln::runtime
