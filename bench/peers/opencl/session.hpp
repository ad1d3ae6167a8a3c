// Just enough OpenCL to build and run kernels on a CPU runtime. Its objects last until the process ends.
#pragma once

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include <array>
#include <stdexcept>
#include <string>

#include "peers/host_buffer.hpp"

namespace bench::opencl {

inline void check(cl_int status, const std::string& call) {
  if (status != CL_SUCCESS) throw std::runtime_error(call + " failed with status " + std::to_string(status));
}

/// Calls one of the functions whose last parameter receives a status.
auto create(const char* call, auto function, auto... arguments) {
  cl_int status = CL_SUCCESS;
  const auto object = function(arguments..., &status);
  check(status, call);
  return object;
}

/// The first platform's CPU device.
class Session {
 public:
  explicit Session(const char* source) {
    cl_platform_id platform = nullptr;
    check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device_, nullptr), "clGetDeviceIDs");
    context_ = create("clCreateContext", clCreateContext, nullptr, 1, &device_, nullptr, nullptr);
    queue_ = create("clCreateCommandQueue", clCreateCommandQueueWithProperties, context_, device_, nullptr);
    program_ = create("clCreateProgramWithSource", clCreateProgramWithSource, context_, 1, &source, nullptr);
    check(clBuildProgram(program_, 1, &device_, "", nullptr, nullptr), "clBuildProgram");
  }

  std::string version() const {
    char text[256] = {};
    check(clGetDeviceInfo(device_, CL_DRIVER_VERSION, sizeof text - 1, text, nullptr), "clGetDeviceInfo");
    return text;
  }

  /// The runtime works in the buffers themselves, so they have the same huge pages as Kiln's arrays.
  template <class... T>
  cl_kernel kernel(const char* name, const HostBuffer<T>&... buffers) const {
    cl_kernel kernel = create("clCreateKernel", clCreateKernel, program_, name);
    cl_uint position = 0;
    for (const cl_mem& memory : {create("clCreateBuffer", clCreateBuffer, context_, CL_MEM_USE_HOST_PTR,
                                        buffers.size() * sizeof(T), buffers.data())...}) {
      check(clSetKernelArg(kernel, position++, sizeof(cl_mem), static_cast<const void*>(&memory)),
            "clSetKernelArg");
    }
    return kernel;
  }

  /// `items` in groups of `group` along each of one or two dimensions.
  void launch(cl_kernel kernel, cl_uint dimensions, std::size_t items, std::size_t group) const {
    const std::array global{items, items};
    const std::array local{group, group};
    check(clEnqueueNDRangeKernel(queue_, kernel, dimensions, nullptr, global.data(), local.data(), 0, nullptr,
                                 nullptr),
          "clEnqueueNDRangeKernel");
  }

  void wait() const { check(clFinish(queue_), "clFinish"); }

 private:
  cl_device_id device_ = nullptr;
  cl_context context_;
  cl_command_queue queue_;
  cl_program program_;
};

}  // namespace bench::opencl
