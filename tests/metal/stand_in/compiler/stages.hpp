// The stages between MSL text and a module that is ready for code generation.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/compiler.hpp"

namespace clang {
class ASTContext;
}
namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace stand_in {

struct KernelDeclaration {
  std::string name;
  std::string symbol;
  Signature signature;
};

/// Respells what clang cannot parse and macros cannot reach. Lines keep their numbers.
std::string respell(const std::string& source);

/// Reports, as errors of the compilation, all that C++ allows and MSL does not. Returns the kernels.
std::vector<KernelDeclaration> check_rules(clang::ASTContext& context, int version);

/// Parses and checks. On failure the result is null, and `log` has clang's messages.
std::unique_ptr<llvm::Module> parse(const std::string& source, const Options& options,
                                    llvm::LLVMContext& context, std::vector<KernelDeclaration>& kernels,
                                    std::string& log);

/// Gives the module MSL's meaning and sends its memory accesses through the simulated GPU.
/// For each kernel it adds the function `entry_prefix + name` and the `Signature` `signature_prefix + name`.
void instrument(llvm::Module& module, const std::vector<KernelDeclaration>& kernels);

inline constexpr char entry_prefix[] = "entry.";
inline constexpr char signature_prefix[] = "signature.";

}  // namespace stand_in
