// How machine code for NVIDIA GPUs travels beside a kernel's PTX.
//
// It is a further image of the same variant, made from that PTX. No device chooses it: the back end is given
// the PTX, and looks for machine code that spares the driver compiling it.
#pragma once

#include <string_view>

namespace kiln::detail::ptx_abi {

/// Follows the chip in the `Image::architecture` of machine code, as in "sm_90:cubin".
inline constexpr std::string_view machine_code_suffix = ":cubin";

}  // namespace kiln::detail::ptx_abi
