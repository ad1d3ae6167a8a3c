#include "runtime/backends/opencl/program.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "kiln/detail/abi/source.hpp"
#include "kiln/detail/abi/spirv.hpp"
#include "runtime/backends/kept_source.hpp"
#include "runtime/process/exit.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::opencl {
namespace {

namespace source_abi = detail::source_abi;

bool is_spirv(std::string_view code) { return code.starts_with("\x03\x02\x23\x07"); }

void require_compiler(const Quirks& quirks) {
  if (quirks.has(Quirk::compiler_ends_at_exit) && is_exiting()) {
    fail(
        "the process is exiting, and this driver can no longer compile a kernel; do this work before main "
        "returns");
  }
}

/// How many items' private variables fit the stack of a driver's thread, with as much again to spare.
std::size_t items_that_fit_a_stack(std::size_t item_bytes) {
  pthread_attr_t usual;
  std::size_t stack_bytes = 0;
  pthread_attr_init(&usual);
  pthread_attr_getstacksize(&usual, &stack_bytes);
  pthread_attr_destroy(&usual);
  if (item_bytes > stack_bytes / 2) {
    fail("an item's private variables take ", Bytes{item_bytes}, "; this driver's limit is ",
         Bytes{stack_bytes / 2}, ", so keep large data in an Array");
  }
  return stack_bytes / 2 / item_bytes;
}

Owned<cl_program> load_program(const Compiler& compiler, std::string_view source) {
  constexpr std::string_view action = "load a kernel";
  const char* text = source.data();
  const std::size_t length = source.size();
  if (!is_spirv(source)) {
    return Owned<cl_program>(
        create(action, api().clCreateProgramWithSource, compiler.context, 1, &text, &length));
  }
  Owned<cl_program> program(create(action, api().clCreateProgramWithIL, compiler.context, text, length));
  for (const cl_uint constant : compiler.quirks.constants()) {
    const cl_uint one = 1;
    const cl_int result = specialize(program.get(), constant, sizeof one, &one);
    // Most kernels have no use for the constant.
    if (result != CL_INVALID_SPEC_ID) check(result, action);
  }
  return program;
}

}  // namespace

Owned<cl_kernel> build_kernel(const Compiler& compiler, std::string_view source, const char* symbol,
                              std::string_view more_options) {
  require_compiler(compiler.quirks);
  cl_device_id device = compiler.device;
  const Owned<cl_program> program = load_program(compiler, source);
  const std::string options = concat(compiler.options, more_options);
  const cl_int result = api().clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (result != CL_SUCCESS) {
    fail("the OpenCL driver could not compile the kernel (error ", result, "); ",
         keep_source(source, is_spirv(source) ? ".spv" : ".cl"), "\n",
         query<std::string>(api().clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG));
  }
  if (compiler.quirks.has(Quirk::compiles_after_launch)) {
    query<std::size_t>(api().clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES);
  }
  return Owned<cl_kernel>(create("load a kernel", api().clCreateKernel, program.get(), symbol));
}

Kernel::Kernel(Compiler compiler, const KernelDescriptor& descriptor, const Image& image)
    : compiler_(std::move(compiler)),
      symbol_(descriptor.compiled->symbol),
      source_(static_cast<const char*>(image.code), image.code_bytes),
      usual_{build_kernel(compiler_, source_, symbol_.c_str())},
      usual_group_limit_(ask<std::size_t>(CL_KERNEL_WORK_GROUP_SIZE)),
      parameter_count_(query<cl_uint>(api().clGetKernelInfo, usual_.handle.get(), CL_KERNEL_NUM_ARGS)),
      refuses_narrow_groups_(compiler_.quirks.has(Quirk::repeats_items_of_narrow_groups) &&
                             (descriptor.compiled->features & bit(Feature::barrier)) != 0 &&
                             setting("POCL_WORK_GROUP_METHOD") != "cbs") {
  if (compiler_.large_group_options.empty()) {
    info.max_group_items =
        static_cast<int>(std::min<std::size_t>(usual_group_limit_, detail::max_group_items));
    source_ = std::string();
  }
  if (compiler_.quirks.has(Quirk::stacks_private_memory) && image.item_bytes != 0) {
    info.max_group_items = static_cast<int>(
        std::min<std::size_t>(info.max_group_items, items_that_fit_a_stack(image.item_bytes)));
  }
  if (device_info<cl_device_type>(compiler_.device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU) {
    // OpenCL does not tell. This many groups of the usual size fill the compute units of today's GPUs.
    info.groups_per_compute_unit = 8;
  }
  info.private_bytes = ask<cl_ulong>(CL_KERNEL_PRIVATE_MEM_SIZE);
  if (takes_dynamic_local())
    info.local_bytes = round_up(ask<cl_ulong>(CL_KERNEL_LOCAL_MEM_SIZE), detail::dynamic_local_alignment);
}

ResidentKernel& Kernel::build_for(std::size_t group_items) {
  if (group_items <= usual_group_limit_) return usual_;
  if (!for_large_groups_.handle) {
    for_large_groups_.handle =
        build_kernel(compiler_, source_, symbol_.c_str(), compiler_.large_group_options);
    source_ = std::string();
  }
  return for_large_groups_;
}

// Returns the buffer that holds a large block, which must live until the kernel is queued.
Owned<cl_mem> Kernel::set_arguments(cl_kernel kernel, const Launch& launch) {
  constexpr std::string_view action = "pass a kernel's arguments";
  const std::uint32_t bytes = launch.descriptor->argument_bytes;
  block_.resize(source_abi::block_bytes(bytes));
  std::memcpy(block_.data(), launch.arguments, bytes);
  std::memcpy(block_.data() + source_abi::launch_state_offset(bytes), &launch.state, sizeof launch.state);
  if (takes_group_shape()) {
    const auto& size = launch.geometry.group_size;
    const std::uint32_t shape = detail::spirv_abi::group_shape(size[0], size[1], size[2]);
    check(api().clSetKernelArg(kernel, 2, sizeof shape, &shape), action);
  }
  if (takes_dynamic_local()) {
    check(api().clSetKernelArg(
              kernel, 1, std::max<std::size_t>(round_up(launch.geometry.dynamic_local_bytes, 4), 4), nullptr),
          action);
  }
  if (source_abi::passes_by_value(bytes)) {
    check(api().clSetKernelArg(kernel, 0, block_.size(), block_.data()), action);
    return nullptr;
  }
  cl_mem buffer = create(action, api().clCreateBuffer, compiler_.context,
                         CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, block_.size(), block_.data());
  Owned<cl_mem> owner(buffer);
  check(api().clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&buffer)), action);
  return owner;
}

void Kernel::enqueue(cl_command_queue queue, MemoryModel& memory, const Launch& launch) {
  std::array<std::size_t, 3> group{};
  std::array<std::size_t, 3> items{};
  std::ranges::copy(launch.geometry.group_size, group.begin());
  if (takes_group_shape()) group = {group[0] * group[1] * group[2], 1, 1};
  if (refuses_narrow_groups_ && group[0] == 1) {
    fail(
        "this version of PoCL can run an item twice in a group that is one item wide; set "
        "POCL_WORK_GROUP_METHOD=cbs");
  }
  for (int dimension = 0; dimension < 3; ++dimension) {
    items[dimension] = group[dimension] * launch.geometry.groups[dimension];
  }
  const std::scoped_lock lock(mutex_);
  if (compiler_.quirks.has(Quirk::compiler_ends_at_exit) && !group_sizes_.contains(group)) {
    require_compiler(compiler_.quirks);
    group_sizes_.insert(group);
  }
  const auto start = [&](cl_kernel kernel) {
    const Owned<cl_mem> block = set_arguments(kernel, launch);
    check(api().clEnqueueNDRangeKernel(queue, kernel, 3, nullptr, items.data(), group.data(), 0, nullptr,
                                       nullptr),
          "start a kernel");
  };
  memory.with_all_resident(build_for(group[0] * group[1] * group[2]), std::ref(start));
}

}  // namespace kiln::runtime::opencl
