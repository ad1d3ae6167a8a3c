// Writes what the lowerings made into the host module, as the records of kiln/detail/abi/records.hpp.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <llvm/IR/Module.h>

#include "compiler/descriptor.hpp"
#include "compiler/lowering.hpp"
#include "compiler/passes/failures.hpp"

namespace kiln::compiler {

struct Image {
  Target target;
  bool dense;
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
};

/// Host code is already optimized, each function for its own instruction set. It joins the program in a
/// second step, after the host's optimizer, which would only spend time on it.
class Embedder {
 public:
  void embed(const Descriptor& descriptor, CompiledKernel kernel);
  /// Defines the functions of the kernels that the optimizer kept. Returns whether there were any.
  bool link_host_code(llvm::Module& host);

 private:
  struct HostCode {
    std::string placeholder;
    std::string comdat;
    std::unique_ptr<llvm::Module> module;
  };

  llvm::Constant* declare_host_code(llvm::GlobalVariable& descriptor, std::unique_ptr<llvm::Module> module);

  std::vector<HostCode> host_code_;
};

}  // namespace kiln::compiler
