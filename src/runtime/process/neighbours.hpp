// Finds the other kernels of the program or the library that a kernel belongs to.
#pragma once

#include <vector>

#include "kiln/detail/abi/records.hpp"

namespace kiln::runtime {

/// The compiled kernels whose descriptors lie around `kernel`'s, the nearest first, which puts those of its
/// own source file ahead. They stay loaded for as long as `kernel` does.
std::vector<const detail::CompiledKernel*> neighbours_of(const detail::KernelDescriptor& kernel);

}  // namespace kiln::runtime
