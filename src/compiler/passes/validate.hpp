// Requires a simplified kernel, so that dead library code cannot fail it. Finds all that no device can run.
#pragma once

#include <set>
#include <string>
#include <vector>

#include <llvm/IR/Function.h>
#include <llvm/Support/Error.h>

namespace kiln::compiler {

/// The later step that may make a problem go away.
enum class Cure : std::uint8_t {
  none,
  /// It brings the rest of the program.
  link,
  /// It brings the host's variables: see host_addresses.hpp.
  launch,
};

struct Problem {
  const llvm::Instruction* instruction;
  std::string reason;
  Cure cure = Cure::none;
};

std::vector<Problem> validate(const llvm::Function& kernel);

/// Reports problems as compile errors with their call chains. An algorithm compiles a user's function into
/// several kernels, so each problem is reported only the first time.
class Reporter {
 public:
  void report(const Problem& problem);
  /// For a fault in the options or the tools, which every kernel meets.
  void report(llvm::Error error, llvm::LLVMContext& context);

 private:
  std::set<std::string> reported_;
};

}  // namespace kiln::compiler
