// Compiles kernels with the driver, and starts them.
#pragma once

#include <array>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/backends/opencl/api.hpp"
#include "runtime/backends/opencl/memory.hpp"
#include "runtime/backends/opencl/quirks.hpp"

namespace kiln::runtime::opencl {

/// How one device's kernels are compiled.
struct Compiler {
  cl_context context;
  cl_device_id device;
  Quirks quirks;
  std::string options;
  /// Further options that let any kernel run in the largest groups; empty if the driver has none.
  std::string large_group_options;
};

/// `source` is OpenCL C or SPIR-V. Throws with the compiler's log, and the name of a file in which the source
/// is kept.
Owned<cl_kernel> build_kernel(const Compiler& compiler, std::string_view source, const char* symbol,
                              std::string_view more_options = "");

class Kernel final : public KernelDriver {
 public:
  Kernel(Compiler compiler, const KernelDescriptor& descriptor, const Image& image);

  void enqueue(cl_command_queue queue, MemoryModel& memory, const Launch& launch);

 private:
  template <class Answer>
  Answer ask(cl_kernel_work_group_info question) const {
    return query<Answer>(api().clGetKernelWorkGroupInfo, usual_.handle.get(), compiler_.device, question);
  }

  bool takes_dynamic_local() const { return parameter_count_ >= 2; }
  bool takes_group_shape() const { return parameter_count_ == 3; }

  ResidentKernel& build_for(std::size_t group_items);
  Owned<cl_mem> set_arguments(cl_kernel kernel, const Launch& launch);

  Compiler compiler_;
  std::string symbol_;
  /// Kept only while `for_large_groups_` may yet be built.
  std::string source_;
  ResidentKernel usual_;
  ResidentKernel for_large_groups_;
  std::size_t usual_group_limit_;
  cl_uint parameter_count_;
  bool refuses_narrow_groups_;
  /// A kernel object holds its arguments, so one launch at a time may set them.
  std::mutex mutex_;
  std::vector<std::byte> block_;
  /// Those of its launches so far, where a quirk asks.
  std::set<std::array<std::size_t, 3>> group_sizes_;
};

}  // namespace kiln::runtime::opencl
