// All that the compiler makes of one kernel.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

struct Image {
  Target target{};
  bool dense = false;
  LoweredImage lowered;
};

/// The contents of a `detail::CompiledKernel`.
struct CompiledKernel {
  std::uint64_t hash = 0;
  std::string symbol;
  std::string location;
  std::vector<Image> images;
  std::vector<detail::PointerSlot> pointer_slots;
  std::vector<std::uint32_t> stride_slots;
  Texts texts;
  std::uint32_t features = 0;
  /// The portable form of each variant, if the options ask for listings.
  std::string listing;
  std::string dense_listing;
};

}  // namespace kiln::compiler
