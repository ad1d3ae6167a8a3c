// Writes what the compiler made into the host module, as the records of kiln/detail/abi/records.hpp.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <llvm/IR/Module.h>

#include "compiler/compiled_kernel.hpp"

namespace kiln::compiler {

/// Host code is already optimized, each function for its own instruction set. It joins the program in a
/// second step, after the host's optimizer, which would only spend time on it.
class Embedder {
 public:
  /// Returns the `detail::CompiledKernel`. The linker keeps or drops all of it with `comdat`, if there is
  /// one.
  llvm::GlobalVariable& embed(llvm::Module& host, llvm::Comdat* comdat, CompiledKernel kernel);
  /// Defines the functions of the kernels that the optimizer kept. Returns whether there were any.
  bool link_host_code(llvm::Module& host);

 private:
  struct HostCode {
    std::string placeholder;
    std::string comdat;
    /// One of these two.
    std::string assembly;
    std::unique_ptr<llvm::Module> module;
  };

  /// Takes the image's code.
  llvm::Constant* declare_host_code(llvm::Module& host, const llvm::Comdat* comdat, const std::string& symbol,
                                    LoweredImage& image);

  std::vector<HostCode> host_code_;
};

}  // namespace kiln::compiler
