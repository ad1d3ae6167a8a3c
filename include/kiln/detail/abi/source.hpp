// How a back end compiles and calls a kernel whose image is source text: MSL or OpenCL C.
//
// In both dialects the kernel is named `CompiledKernel::symbol` and takes one argument block: the kernel's
// arguments, zeros up to `launch_state_offset`, and a `LaunchState`. Pointers in it are device addresses.
// Launches are of whole groups with no offset, and x is the fastest dimension.
//
// MSL. The back end asks for safe math and precise functions. The text adapts to __METAL_VERSION__.
//
//   kernel void symbol(constant uchar* arguments [[buffer(0)]],
//                      uint3 local_id [[thread_position_in_threadgroup]],
//                      uint3 local_size [[threads_per_threadgroup]],
//                      uint3 group_id [[threadgroup_position_in_grid]],
//                      uint lane [[thread_index_in_simdgroup]],
//                      threadgroup uchar* dynamic_local [[threadgroup(0)]])
//
// OpenCL C, 1.2 or later. The back end defines KILN_INLINE_PTX if the driver takes it, and KILN_SCOPED_FENCES
// if there is `atomic_work_item_fence`.
//
//   kernel void symbol(Block block, local ulong8* dynamic_block)                   // `passes_by_value`
//   kernel void symbol(global uchar* arguments, local ulong8* dynamic_block)       // otherwise
//
// The last parameter is there only if the kernel uses local memory sized at launch.
#pragma once

#include <cstdint>
#include <string_view>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail::source_abi {

constexpr std::uint32_t launch_state_offset(std::uint32_t argument_bytes) {
  return (argument_bytes + 7) / 8 * 8;
}

constexpr std::uint32_t block_bytes(std::uint32_t argument_bytes) {
  return launch_state_offset(argument_bytes) + sizeof(LaunchState);
}

/// Whether an OpenCL kernel takes its block by value. Every driver accepts 1024 bytes of parameters.
constexpr bool passes_by_value(std::uint32_t argument_bytes) { return block_bytes(argument_bytes) <= 1008; }

/// Whether an MSL kernel has the last parameter, whose length must then be set even if the launch gives none.
constexpr bool takes_dynamic_local(std::string_view msl) {
  return msl.find("[[threadgroup(0)]]") != std::string_view::npos;
}

/// The `threadExecutionWidth` that MSL kernels with subgroups are compiled for.
inline constexpr int metal_subgroup_width = 32;

/// MSL has no fences before 3.2. There, an item that reaches one records a failure with this text.
inline constexpr std::string_view no_fence_text =
    "fences and ordered atomics need Metal 3.2, which came with macOS 15; use relaxed atomics and barriers";

// The values of `Image::architecture`.

/// Compiles as any MSL from 3.0.
inline constexpr std::string_view msl_3_0 = "msl3.0";
/// Runs on any OpenCL device, with subgroups of one lane.
inline constexpr std::string_view opencl = "opencl";
/// Needs cl_khr_fp64. An `opencl` image that does `double` in software usually follows it.
inline constexpr std::string_view opencl_fp64 = "opencl-fp64";
/// For a kernel with subgroups, on a driver that takes inline PTX. Needs cl_khr_fp64.
inline constexpr std::string_view opencl_ptx = "opencl-ptx";
inline constexpr int ptx_subgroup_width = 32;

}  // namespace kiln::detail::source_abi
