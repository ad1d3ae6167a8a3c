// The OpenCL functions that Kiln calls, found through the ICD loader, and tools for calling them.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace kiln::runtime::opencl {

// clang-format off
#define KILN_OPENCL_FUNCTIONS(X)                                                                             \
  X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext) X(clCreateKernel)           \
  X(clCreateProgramWithIL) X(clCreateProgramWithSource) X(clEnqueueBarrierWithWaitList)                      \
  X(clEnqueueCopyBuffer) X(clEnqueueFillBuffer) X(clEnqueueMapBuffer) X(clEnqueueMarkerWithWaitList)         \
  X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer) X(clEnqueueSVMMemFill) X(clEnqueueSVMMemcpy)              \
  X(clEnqueueUnmapMemObject) X(clEnqueueWriteBuffer) X(clFinish) X(clFlush) X(clGetDeviceIDs)                \
  X(clGetDeviceInfo) X(clGetEventInfo) X(clGetEventProfilingInfo)                                            \
  X(clGetExtensionFunctionAddressForPlatform) X(clGetKernelInfo) X(clGetKernelWorkGroupInfo)                 \
  X(clGetPlatformIDs) X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clReleaseCommandQueue)                  \
  X(clReleaseEvent) X(clReleaseKernel) X(clReleaseMemObject) X(clReleaseProgram) X(clSVMAlloc) X(clSVMFree)  \
  X(clSetKernelArg) X(clSetKernelExecInfo) X(clWaitForEvents)
// clang-format on

struct Api {
#define KILN_OPENCL_DECLARE(function) decltype(&::function) function;  // NOLINT(bugprone-macro-parentheses)
  KILN_OPENCL_FUNCTIONS(KILN_OPENCL_DECLARE)
#undef KILN_OPENCL_DECLARE
};

/// Throws if there is no loader.
const Api& api();

/// `clSetProgramSpecializationConstant`. It is bound only when needed, because older loaders lack it.
cl_int specialize(cl_program program, cl_uint constant, std::size_t bytes, const void* value);

/// Throws unless `result` is success. `action` completes "OpenCL could not".
void check(cl_int result, std::string_view action);
/// The same once the work is queued, when it must not be tried again.
void check_queued(cl_int result, std::string_view action);

struct Release {
  void operator()(cl_command_queue queue) const { api().clReleaseCommandQueue(queue); }
  void operator()(cl_event event) const { api().clReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { api().clReleaseKernel(kernel); }
  void operator()(cl_mem buffer) const { api().clReleaseMemObject(buffer); }
  void operator()(cl_program program) const { api().clReleaseProgram(program); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls one of the `clCreate` functions.
template <class Function, class... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
  cl_int result = CL_SUCCESS;
  const auto handle = function(arguments..., &result);
  check(result, action);
  return handle;
}

/// Throws if `result` says that the driver failed to answer, rather than that it has no answer.
void check_answer(cl_int result);

/// Calls one of the `Info` functions. The answer is zero or empty if the driver does not know the question.
template <class Answer, class Function, class... Arguments>
Answer query(Function function, Arguments... arguments) {
  Answer answer{};
  if constexpr (std::is_same_v<Answer, std::string>) {
    std::size_t bytes = 0;
    check_answer(function(arguments..., 0, nullptr, &bytes));
    answer.resize(bytes + 1);
    check_answer(function(arguments..., bytes, answer.data(), nullptr));
    answer.resize(answer.find('\0'));
  } else {
    // NOLINTNEXTLINE(*-sizeof-expression, *-pointer-conversion)
    check_answer(function(arguments..., sizeof answer, &answer, nullptr));
  }
  return answer;
}

template <class Answer>
Answer device_info(cl_device_id device, cl_device_info question) {
  return query<Answer>(api().clGetDeviceInfo, device, question);
}

bool has_extension(cl_device_id device, std::string_view name);

/// Whether it is an NVIDIA GPU from Volta on.
inline bool takes_inline_ptx(cl_device_id device) {
  return device_info<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 7;
}

}  // namespace kiln::runtime::opencl
