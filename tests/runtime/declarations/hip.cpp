// Compiles only if Kiln's declarations agree with AMD's headers.
#define __HIP_PLATFORM_AMD__  // NOLINT(readability-identifier-naming)
// Without the C++ overloads, each function has one type.
#define __HIP_DISABLE_CPP_FUNCTIONS__  // NOLINT(readability-identifier-naming)
#include <hip/hip_runtime_api.h>

#include "runtime/backends/hip/api.hpp"
#include "same_call.hpp"

using namespace kiln::runtime::streams;
using namespace kiln::runtime::hip;

extern const Api api;
extern const OwnApi own;

// Deduction sets aside any overloads that are templates.
template <class Result, class... Arguments>
auto plain(Result (*function)(Arguments...)) -> decltype(function);

#define KILN_FUNCTION(table, member, symbol) \
  static_assert(same_call<decltype(table.member), decltype(plain(&symbol))>);
#include "runtime/backends/hip/functions.def"

static_assert(same(success, hipSuccess));
static_assert(same(out_of_memory, hipErrorOutOfMemory));
static_assert(same(no_device, hipErrorNoDevice));
static_assert(same(not_ready, hipErrorNotReady));
static_assert(same(stream_non_blocking, hipStreamNonBlocking));
static_assert(same(event_disable_timing, hipEventDisableTiming));
static_assert(same(attach_global, hipMemAttachGlobal));
static_assert(same(host_portable_and_mapped, hipHostMallocPortable | hipHostMallocMapped));
static_assert(same(host_portable_and_mapped, hipHostRegisterPortable | hipHostRegisterMapped));
static_assert(same(host_coherent, hipHostMallocCoherent));
static_assert(same(copy_by_address, hipMemcpyDefault));
static_assert(same(capture_relaxed, hipStreamCaptureModeRelaxed));
static_assert(same(function_max_items, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(function_local_bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
static_assert(same(function_private_bytes, HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
static_assert(same(function_registers, HIP_FUNC_ATTRIBUTE_NUM_REGS));
static_assert(same(function_max_dynamic_local_bytes, HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
static_assert(same(pointer_on_device, HIP_POINTER_ATTRIBUTE_DEVICE_POINTER));
static_assert(same(pointer_on_host, HIP_POINTER_ATTRIBUTE_HOST_POINTER));
static_assert(same(pointer_is_managed, HIP_POINTER_ATTRIBUTE_IS_MANAGED));
static_assert(same(pointer_device_ordinal, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL));

static_assert(includes(fatal_results, {hipErrorIllegalAddress, hipErrorLaunchTimeOut, hipErrorAssert,
                                       hipErrorLaunchFailure}));

static_assert(sizeof(Properties) == sizeof(hipDeviceProp_t));
static_assert(offsetof(Properties, memory_bytes) == offsetof(hipDeviceProp_t, totalGlobalMem));
static_assert(offsetof(Properties, local_bytes) == offsetof(hipDeviceProp_t, sharedMemPerBlock));
static_assert(offsetof(Properties, wavefront_size) == offsetof(hipDeviceProp_t, warpSize));
static_assert(offsetof(Properties, max_group_items) == offsetof(hipDeviceProp_t, maxThreadsPerBlock));
static_assert(offsetof(Properties, max_group_size) == offsetof(hipDeviceProp_t, maxThreadsDim));
static_assert(offsetof(Properties, max_groups) == offsetof(hipDeviceProp_t, maxGridSize));
static_assert(offsetof(Properties, compute_units) == offsetof(hipDeviceProp_t, multiProcessorCount));
static_assert(offsetof(Properties, architecture) == offsetof(hipDeviceProp_t, gcnArchName));
static_assert(offsetof(Properties, managed_memory) == offsetof(hipDeviceProp_t, managedMemory));
