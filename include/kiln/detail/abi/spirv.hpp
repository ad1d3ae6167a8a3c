// How a back end calls a kernel whose image is SPIR-V: as source.hpp says for OpenCL C, with one
// addition.
//
// OpenCL lets a driver cut a group of several dimensions into subgroups as it likes. So a kernel that would
// notice has a third parameter, its `group_shape`, and is started with all of a group's items along x.
//
//   kernel void symbol(Block block, local uchar* dynamic_block, uint shape)
#pragma once

#include <array>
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

/// The id of a 32-bit specialization constant. It is 0 unless the driver needs the address of a private array
/// to seem to depend on the item.
inline constexpr std::uint32_t private_addresses_vary = 1;
/// The id of another. It is 0 unless the driver needs a fence in place of each subgroup barrier.
inline constexpr std::uint32_t fences_for_subgroup_barriers = 2;

/// What an image needs of a device.
struct Architecture {
  /// The value of `Image::architecture`.
  std::string_view name;
  /// The subgroup width that the code assumes; 0 if it assumes none.
  int width;
  bool native_double;
};

/// The preferred first.
inline constexpr std::array<Architecture, 6> architectures = {{
    {"spirv-16-fp64", subgroup_width, true},
    {"spirv-16", subgroup_width, false},
    {"spirv-1-fp64", 1, true},
    {"spirv-1", 1, false},
    {"spirv-fp64", 0, true},
    {"spirv", 0, false},
}};

}  // namespace kiln::detail::spirv_abi
