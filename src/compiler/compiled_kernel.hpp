// All that the compiler makes of one kernel.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/lowering.hpp"
#include "kiln/detail/abi/derivatives.hpp"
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

struct DerivedKernel;

/// The contents of a `detail::Derivatives`. A kernel without any has no `kernels`.
struct Derivatives {
  std::vector<DerivedKernel> kernels;
  std::string no_tangent, no_adjoint, no_aliased_adjoint;
  std::vector<detail::OperandFacts> operands;
  std::vector<detail::Monomial> monomials;
  std::vector<detail::Condition> conditions;
  std::vector<detail::Family> families;
  detail::DerivativeFacts facts;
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
  Derivatives derivatives;
  /// The portable form of each variant, if the options ask for listings.
  std::string listing;
  std::string dense_listing;
  /// Whether it needs other files. Then it has only its names and its hash, and link/ makes the rest.
  bool awaits_link = false;
};

struct DerivedKernel {
  detail::Derived which{};
  /// For its descriptor.
  KernelFacts facts;
  CompiledKernel compiled;
};

}  // namespace kiln::compiler
