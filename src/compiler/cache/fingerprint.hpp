// Digests of IR, for the keys of the cache.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

#include "compiler/cache/cache.hpp"

namespace kiln::compiler {

/// Two functions with the same fingerprint compile to the same images. It covers all that a function reaches,
/// with the files and lines of its instructions, but nothing that depends on the rest of the module, such as
/// the numbers that tell types and string literals apart. LLVM's own hashes leave too much out, and its text
/// takes too much in.
///
/// What functions share is read once, so the module must not change between calls.
class Fingerprints {
 public:
  Digest of(const llvm::Function& root);

 private:
  class Reader;

  /// A function or a variable by itself. Its digest names the globals that it uses by their places in `uses`.
  struct Summary {
    Digest digest;
    llvm::SmallVector<const llvm::GlobalValue*, 0> uses;
  };

  llvm::DenseMap<const llvm::GlobalValue*, Summary> globals_;
  /// Of types, lists of attributes and source files.
  llvm::DenseMap<const void*, Digest> shared_;
};

}  // namespace kiln::compiler
