// Has a file's object carry what kernels that are finished at the link step may need from it.
#pragma once

#include <string>

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Module.h>

#include "compiler/link/unit.hpp"
#include "compiler/plugin/descriptor.hpp"

namespace kiln::compiler {

/// A kernel that awaits the link step.
struct Unfinished {
  Descriptor descriptor;
  std::string symbol;
};

class Carrier {
 public:
  /// Requires the front end's IR, and takes it down. That comes before any kernel is compiled, because
  /// bitcode lists all names that its context has met, and an object must not depend on what was in the
  /// cache.
  explicit Carrier(llvm::Module& host);

  /// Requires that the finished kernels are embedded. Adds the unit of link/unit.hpp, keeps alive what the
  /// link step may refer to, and points the `unfinished` kernels' descriptors to where their images will be.
  void add_unit(llvm::ArrayRef<Unfinished> unfinished);

 private:
  void add_variable(llvm::GlobalVariable& variable);
  void add_function(llvm::Function& function);
  /// Gives the initializer of a static local variable the name by which the link step will know it.
  void export_if_initializer(llvm::Function& function);
  /// Lets the link step's object refer to it, whatever the host's optimizer makes of its other uses.
  void expose(llvm::GlobalObject& global);
  void add_kernel(const Unfinished& kernel);
  void add_anchor();

  llvm::Module& host_;
  /// Empty if the file is to carry nothing.
  std::string bitcode_;
  Unit unit_;
  /// The variables that are constants in the bitcode.
  llvm::StringSet<> never_written_;
  llvm::SmallVector<llvm::GlobalValue*> kept_;
};

}  // namespace kiln::compiler
