// Compiles only if Kiln's declarations agree with the CUDA toolkit's.
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

#include "runtime/backends/cuda/api.hpp"
#include "runtime/backends/cuda/nvtx.hpp"
#include "same_call.hpp"

using namespace kiln::runtime::streams;
using namespace kiln::runtime::cuda;

extern const Api api;
extern const OwnApi own;

#define KILN_FUNCTION(table, member, symbol) \
  static_assert(same_call<decltype(table.member), decltype(&symbol)>);
#include "runtime/backends/cuda/functions.def"

static_assert(same(success, CUDA_SUCCESS));
static_assert(same(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(same(no_device, CUDA_ERROR_NO_DEVICE));
static_assert(same(not_ready, CUDA_ERROR_NOT_READY));
#if CUDA_VERSION >= 13000
static_assert(includes(fatal_results,
                       {CUDA_ERROR_CONTAINED, CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_LAUNCH_TIMEOUT,
                        CUDA_ERROR_ASSERT, CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                        CUDA_ERROR_MISALIGNED_ADDRESS, CUDA_ERROR_INVALID_ADDRESS_SPACE,
                        CUDA_ERROR_INVALID_PC, CUDA_ERROR_LAUNCH_FAILED, CUDA_ERROR_TENSOR_MEMORY_LEAK,
                        CUDA_ERROR_MPS_CLIENT_TERMINATED, CUDA_ERROR_EXTERNAL_DEVICE}));
#endif
static_assert(same(stub_library, CUDA_ERROR_STUB_LIBRARY));
static_assert(same(unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION));
static_assert(same(stream_non_blocking, CU_STREAM_NON_BLOCKING));
static_assert(same(event_disable_timing, CU_EVENT_DISABLE_TIMING));
static_assert(same(attach_global, CU_MEM_ATTACH_GLOBAL));
static_assert(same(host_portable_and_mapped, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
static_assert(same(host_portable_and_mapped, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
static_assert(same(capture_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED));
static_assert(same(function_max_items, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(function_local_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
static_assert(same(function_private_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
static_assert(same(function_registers, CU_FUNC_ATTRIBUTE_NUM_REGS));
static_assert(same(function_max_dynamic_local_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
static_assert(same(pointer_on_device, CU_POINTER_ATTRIBUTE_DEVICE_POINTER));
static_assert(same(pointer_on_host, CU_POINTER_ATTRIBUTE_HOST_POINTER));
static_assert(same(pointer_is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED));
static_assert(same(pointer_device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
static_assert(same(max_group_items, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(max_group_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X));
static_assert(same(max_group_x + 2, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z));
static_assert(same(max_groups_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X));
static_assert(same(max_groups_x + 2, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z));
static_assert(same(warp_size, CU_DEVICE_ATTRIBUTE_WARP_SIZE));
static_assert(same(multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
static_assert(same(capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(same(capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(same(concurrent_managed_access, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS));
static_assert(same(max_local_bytes_on_request, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
static_assert(same(ptx_input, CU_JIT_INPUT_PTX));
static_assert(same(error_log, CU_JIT_ERROR_LOG_BUFFER));
static_assert(same(error_log_bytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));

static_assert(table_sizes == decltype(table_sizes){0, NVTX_CBID_CORE_SIZE, NVTX_CBID_CUDA_SIZE,
                                                   NVTX_CBID_OPENCL_SIZE, NVTX_CBID_CUDART_SIZE,
                                                   NVTX_CBID_CORE2_SIZE, NVTX_CBID_SYNC_SIZE});
static_assert(same(core_module, NVTX_CB_MODULE_CORE));
static_assert(same(push_range_slot, NVTX_CBID_CORE_RangePushA));
static_assert(same(pop_range_slot, NVTX_CBID_CORE_RangePop));
static_assert(same(callbacks_export, NVTX_ETID_CALLBACKS));
static_assert(same(version_export, NVTX_ETID_VERSIONINFO));
