// Copies kernels, and what they reach in all of a program's files, into one module. The pipeline then takes
// that for the front end's IR of a single file.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringMap.h>

#include "compiler/clone.hpp"
#include "compiler/link/program.hpp"

namespace kiln::compiler {

/// Each copy has the name of the host's symbol. Variables that can change stay declarations, as do vtables.
class Gatherer final : private Cloner {
 public:
  Gatherer(Program& program, llvm::Module& destination)
      : Cloner(destination), program_(program), module_(destination) {}

  Program& program() const { return program_; }
  llvm::Module& module() const { return module_; }

  /// Takes a function of any part, which may be only declared there.
  llvm::Function& gather(llvm::Function& function);

  /// The module that a function was copied from.
  llvm::Module& source_of(const llvm::Function& copy) const;
  /// All that something was copied from, or whose own variable is used.
  llvm::ArrayRef<llvm::Module*> sources() const { return sources_.getArrayRef(); }

  /// Stands for what an object's first word holds: the host's address of a vtable, plus an offset. Having a
  /// name of its own, it is known to differ from all others.
  llvm::GlobalVariable& address_point(const llvm::GlobalVariable& vtable, std::int64_t offset);

  /// Joins the copies into a whole: calls get the types of their callees, a function that was copied from
  /// several files gets one address, and places in vtables become address points.
  void reconcile();

 private:
  llvm::GlobalObject* definition_of(llvm::GlobalObject& global) override;
  llvm::GlobalObject* definition_of_function(llvm::Function& function);
  llvm::GlobalObject* definition_of_variable(llvm::GlobalVariable& variable);

  Program& program_;
  llvm::Module& module_;
  llvm::SetVector<llvm::Module*> sources_;
  llvm::StringMap<llvm::GlobalObject*> constants_;
};

/// Makes each address point among the module's declarations a place in the host's vtable again.
void restore_vtables(llvm::Module& module);

}  // namespace kiln::compiler
