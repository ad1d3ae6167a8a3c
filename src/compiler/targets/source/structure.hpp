// Turns a control-flow graph into nested ifs and loops, for languages without `goto`.
//
// Each block appears exactly once, a join after all that leads to it and a loop's exits after the loop. So
// items that part at a branch are together again at the next barrier or subgroup operation.
#pragma once

#include <cstdint>
#include <vector>

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Function.h>

namespace kiln::compiler::source {

struct Statement;
using Statements = std::vector<Statement>;

struct Statement {
  enum class Kind : std::uint8_t {
    /// The instructions of `block`, but for its phis and its terminator.
    code,
    /// Sets the phis of `target` as for coming from `block`, and its flag if it has one.
    edge,
    /// Runs `body` if the condition that ends `block` holds, and else `otherwise`.
    branch,
    /// Runs `body` if the flag of `target` is set.
    guard,
    /// Repeats `body` until it leaves.
    loop,
    leave_loop,
    /// Returns as `block` does.
    leave_function,
  };

  Kind kind;
  const llvm::BasicBlock* block = nullptr;
  const llvm::BasicBlock* target = nullptr;
  Statements body = {};
  Statements otherwise = {};
};

struct Structure {
  Statements statements;
  /// The blocks that have a flag. It must be false before the first statement that mentions it.
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> flagged;
};

/// Requires reducible control flow with simplified loops, no switch and no unreachable block.
Structure structure(llvm::Function& function);

}  // namespace kiln::compiler::source
