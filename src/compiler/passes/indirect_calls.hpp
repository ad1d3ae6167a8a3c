// Turns a call through a pointer into branches to direct calls.
#pragma once

#include <string>

#include <llvm/IR/IRBuilder.h>

namespace kiln::compiler {

/// Equal for two types that pass the same values, although each file has struct types of its own.
std::string signature_of(const llvm::FunctionType& type);

/// Whether this use of a function is anything but a call of it.
bool is_address(const llvm::Use& use);

/// Does what `call` does, at the builder's place and with a `target` of the same signature.
llvm::Value* call_directly(llvm::IRBuilder<>& builder, llvm::CallBase& call, llvm::Function& target);

/// One function that a call may reach, and the values of a key for which it does.
struct Branch {
  llvm::Function* target = nullptr;
  llvm::SmallVector<llvm::Constant*, 1> keys;
  /// Whether the kernel may never get here: see optional_code.hpp.
  bool is_optional = true;
};

/// Adds `key` to the branch for `target`, which is made if there is none yet.
Branch& add_branch(llvm::SmallVectorImpl<Branch>& branches, llvm::Function& target, llvm::Constant& key);

/// Replaces `call`. For any other value of `key`, an integer or a pointer, the item fails with `otherwise`.
void branch_on(llvm::CallInst& call, llvm::Value& key, llvm::ArrayRef<Branch> branches,
               llvm::StringRef otherwise);

/// Ends the builder's block with a failure.
void end_with_failure(llvm::IRBuilder<>& builder, llvm::StringRef message);

/// Resolves the calls whose targets the function itself shows: the entries of a constant table, as in
/// `std::visit`, and a choice among functions. Returns whether there were any. The rest need the whole
/// program: see link/dispatch.hpp.
bool resolve_known_calls(llvm::Function& function);

}  // namespace kiln::compiler
