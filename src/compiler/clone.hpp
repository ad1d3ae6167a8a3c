// Copies functions, and what they refer to, between modules of one context.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace kiln::compiler {

/// Definitions arrive as private copies and declarations by name. Metadata is shared, not copied.
class Cloner : private llvm::ValueMaterializer {
 public:
  explicit Cloner(llvm::Module& destination) : destination_(destination) {}
  Cloner(const Cloner&) = delete;
  Cloner& operator=(const Cloner&) = delete;
  virtual ~Cloner() = default;

  llvm::Function& clone(llvm::Function& source);

 protected:
  /// The definition to copy for `global`, or null to leave a declaration.
  virtual llvm::GlobalObject* definition_of(llvm::GlobalObject& global);

 private:
  llvm::Value* materialize(llvm::Value* value) override;
  llvm::GlobalObject* create_like(llvm::GlobalObject& source, llvm::GlobalValue::LinkageTypes linkage);
  void copy_body(llvm::Function& source, llvm::Function& copy);

  llvm::Module& destination_;
  llvm::ValueToValueMapTy copies_;
  std::vector<std::pair<llvm::GlobalObject*, llvm::GlobalObject*>> unfilled_;
};

/// An empty module with the triple and data layout of `model`.
std::unique_ptr<llvm::Module> module_like(const llvm::Module& model);

/// The one function that the module defines and does not keep to itself.
llvm::Function& external_definition(llvm::Module& module);

/// A new module that holds `function`, as its one external definition, and what that refers to.
std::unique_ptr<llvm::Module> isolate(llvm::Function& function, llvm::StringRef name);

}  // namespace kiln::compiler
