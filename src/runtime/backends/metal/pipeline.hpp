// Turns MSL text into a compute pipeline.
#pragma once

#include <string>

#include "runtime/backend.hpp"
#include "runtime/backends/metal/gpu.hpp"

namespace kiln::runtime::metal {

/// Compiles with safe math. A failure throws with the compiler's log and the name of a file that has the
/// source.
Object make_pipeline(const Gpu& gpu, std::string_view source, const char* symbol);

/// A kernel's pipeline. The core keeps one for each distinct image, and macOS caches the machine code.
struct Kernel final : KernelDriver {
  Kernel(const Gpu& gpu, const Image& image, const CompiledKernel& compiled, std::size_t local_limit);

  Object pipeline;
  std::string symbol;
  bool takes_dynamic_local;
};

/// The length of local memory that is sized at launch is a multiple of this.
inline constexpr std::size_t dynamic_local_unit = 16;

}  // namespace kiln::runtime::metal
