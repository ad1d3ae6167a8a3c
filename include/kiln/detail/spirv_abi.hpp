// How a back end calls a kernel whose image is SPIR-V: as source_abi.hpp says for OpenCL C, with one
// addition.
//
// OpenCL lets a driver cut a group of several dimensions into subgroups as it likes. So a kernel that would
// notice has a third parameter, its `group_shape`, and is started with all of a group's items along x.
//
//   kernel void symbol(Block block, local uchar* dynamic_block, uint shape)
#pragma once

#include <cstdint>
#include <string_view>

namespace kiln::detail::spirv_abi {

/// The one width that every Intel GPU has.
inline constexpr int subgroup_width = 16;

/// `group_shape` gives each dimension this many bits, for its size less one.
inline constexpr unsigned shape_bits = 10;

constexpr std::uint32_t group_shape(std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  return (x - 1) | (y - 1) << shape_bits | (z - 1) << 2 * shape_bits;
}

// The values of `Image::architecture`.

inline constexpr std::string_view spirv = "spirv";
/// Needs cl_khr_fp64. A `spirv` image that does `double` in software usually follows it.
inline constexpr std::string_view spirv_fp64 = "spirv-fp64";

}  // namespace kiln::detail::spirv_abi
