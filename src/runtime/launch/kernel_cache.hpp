// Chooses a kernel's image for a device and loads it, once.
#pragma once

#include <cstdint>

#include "runtime/backend.hpp"

namespace kiln::runtime {

/// One variant of a kernel on one device. Never destroyed.
struct LoadedKernel {
  KernelDriver* driver;
  /// An index, since the images move when their library is loaded again.
  std::uint32_t image_index;
  /// Stands for the kernel's file and line.
  std::uint32_t label;

  const Image* image(const KernelDescriptor& descriptor) const {
    return descriptor.compiled == nullptr ? nullptr : &descriptor.compiled->images[image_index];
  }
};

/// The variant that runs `arguments`, or any arguments if they are null. After the first call for a variant
/// it takes no lock. Its errors give only the cause.
const LoadedKernel& load_kernel(detail::DeviceState& device, KernelDescriptor& descriptor,
                                const void* arguments);

}  // namespace kiln::runtime
