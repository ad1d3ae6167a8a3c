// The layer, over each function that Kiln calls. The loader finds it through OPENCL_LAYERS.
#include "faults.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "runtime/backends/opencl/api.hpp"
// It follows the header that chooses the version of OpenCL.
#include <CL/cl_layer.h>

namespace opencl_faults {
namespace {

enum class Role : std::uint8_t { makes, releases, waits, other };

constexpr Role role_of(std::string_view name) {
  if (name.starts_with("clCreate") || name.starts_with("clEnqueueMarker") || name == "clSVMAlloc")
    return Role::makes;
  if (name.starts_with("clRelease") || name == "clSVMFree") return Role::releases;
  return name == "clFinish" || name == "clWaitForEvents" ? Role::waits : Role::other;
}

cl_icd_dispatch driver;
cl_icd_dispatch metered;
cl_icd_dispatch layer;
std::map<void*, std::size_t>& sizes = *new std::map<void*, std::size_t>;
std::set<cl_command_queue>& unfinished = *new std::set<cl_command_queue>;

void* allocate(cl_context context, cl_svm_mem_flags flags, std::size_t bytes, cl_uint alignment) {
  if (record().used_bytes + bytes > record().memory_bytes) return nullptr;
  void* address = driver.clSVMAlloc(context, flags, bytes, alignment);
  if (address != nullptr) record().used_bytes += sizes[address] = bytes;
  return address;
}

void release(cl_context context, void* address) {
  record().used_bytes -= sizes.extract(address).mapped();
  if (!unfinished.empty()) ++record().early_frees;
  driver.clSVMFree(context, address);
}

template <class... Arguments>
cl_int start_kernel(cl_command_queue queue, Arguments... arguments) {
  unfinished.insert(queue);
  return driver.clEnqueueNDRangeKernel(queue, arguments...);
}

cl_int finish(cl_command_queue queue) {
  unfinished.erase(queue);
  return driver.clFinish(queue);
}

template <class Result, class... Arguments>
Result failure(Arguments... arguments) {
  const cl_int code = record().fails_for_memory ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_OUT_OF_RESOURCES;
  if constexpr (std::is_pointer_v<Result>) {
    const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
      if (last != nullptr) *last = code;
    }
    return nullptr;
  } else {
    return code;
  }
}

template <auto entry, Role role, class Result, class... Arguments>
Result intercept(Arguments... arguments) {
  if constexpr (role == Role::releases) {
    --record().live_objects;
    return (metered.*entry)(arguments...);
  } else {
    if (record().calls++ == record().failing_call || record().lost) {
      // Work whose wait fails has ended too.
      if (role == Role::waits) (metered.*entry)(arguments...);
      return failure<Result>(arguments...);
    }
    const Result result = (metered.*entry)(arguments...);
    if (role == Role::makes && (result != Result{}) == std::is_pointer_v<Result>) ++record().live_objects;
    return result;
  }
}

template <auto entry, Role role, class Result, class... Arguments>
void install(Result (*&slot)(Arguments...)) {
  slot = intercept<entry, role, Result, Arguments...>;
}

}  // namespace

Record& record() {
  static Record state;
  return state;
}

}  // namespace opencl_faults

extern "C" {

cl_int clGetLayerInfo(cl_layer_info question, std::size_t room, void* answer, std::size_t* bytes) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (question != CL_LAYER_API_VERSION || (answer != nullptr && room < sizeof version))
    return CL_INVALID_VALUE;
  if (answer != nullptr) std::memcpy(answer, &version, sizeof version);
  if (bytes != nullptr) *bytes = sizeof version;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* below, cl_uint* own_entries,
                   const cl_icd_dispatch** own) {
  using namespace opencl_faults;
  *own_entries = std::min<cl_uint>(entries, sizeof driver / sizeof(void*));
  std::memcpy(&driver, below, *own_entries * sizeof(void*));
  layer = metered = driver;
  metered.clSVMAlloc = allocate;
  metered.clSVMFree = release;
  metered.clEnqueueNDRangeKernel = start_kernel;
  metered.clFinish = finish;
#define INSTALL(function) install<&cl_icd_dispatch::function, role_of(#function)>(layer.function);
  KILN_OPENCL_FUNCTIONS(INSTALL)
#undef INSTALL
  *own = &layer;
  return CL_SUCCESS;
}

}  // extern "C"
