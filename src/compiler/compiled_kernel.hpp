// All that the compiler makes of one kernel.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/lowering.hpp"
#include "kiln/detail/abi/host_data.hpp"

namespace kiln::compiler {

struct Image {
  Target target{};
  bool dense = false;
  LoweredImage lowered;
};

/// The contents of a `detail::HostData`, with names in place of addresses.
struct HostData {
  std::vector<std::string> symbols, initializers;
  std::vector<detail::HostPiece> pieces;
  std::vector<detail::DirectAccess> accesses;
  std::vector<detail::Guard> guards;
  detail::BlockLayout block;
  bool finds_arrays = false;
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
  HostData host_data;
  /// The portable form of each variant, if the options ask for listings.
  std::string listing;
  std::string dense_listing;
  /// Whether it needs other files. Then it has only its names and its hash, and link/ makes the rest.
  bool awaits_link = false;
};

}  // namespace kiln::compiler
