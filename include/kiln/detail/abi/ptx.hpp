// What the lowering and the back end for NVIDIA GPUs agree on.
//
// Machine code is a further image of the same variant, made from that PTX. No device chooses it: the back end
// is given the PTX, and looks for machine code that spares the driver compiling it.
#pragma once

#include <cstdint>
#include <string_view>

namespace kiln::detail::ptx_abi {

/// Follows the chip in the `Image::architecture` of machine code, as in "sm_90:cubin".
inline constexpr std::string_view machine_code_suffix = ":cubin";

/// The most that a kernel can declare. An image whose `local_bytes` are more takes them from the start of the
/// launch-sized local memory, so each launch adds them to that.
inline constexpr std::uint32_t max_static_local_bytes = 48 * 1024;

}  // namespace kiln::detail::ptx_abi
