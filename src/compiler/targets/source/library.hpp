// Source text that kernels may need, of which each gets only the parts that it mentions.
#pragma once

#include <string>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

namespace kiln::compiler::source {

/// Blank lines separate the definitions. Each defines the first name in it that starts with `kiln_`.
class Library {
 public:
  using Substitutions = llvm::ArrayRef<std::pair<llvm::StringRef, llvm::StringRef>>;

  /// Adds `text` with each placeholder replaced.
  void add(llvm::StringRef text, Substitutions substitutions = {});
  /// Defines the likes of `kiln_sinf`, or `kiln_sin`, as the language's own functions behind `prefix`.
  void add_math(llvm::StringRef names, bool on_double, llvm::StringRef prefix = "");

  bool defines(llvm::StringRef name) const { return definitions_.contains(name); }
  /// The definitions that `code` needs, each after those that it needs itself.
  std::string definitions_for(llvm::StringRef code) const;

 private:
  void collect(llvm::StringRef code, llvm::StringSet<>& seen, std::string& text) const;

  llvm::StringMap<std::string> definitions_;
};

/// Definitions that are both MSL and OpenCL C.
llvm::StringRef soft_float_source();

}  // namespace kiln::compiler::source
