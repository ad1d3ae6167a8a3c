// Reads a linker's command line, as far as it decides which definitions a program gets.
#pragma once

#include <string>
#include <vector>

#include <llvm/ADT/ArrayRef.h>

namespace kiln::compiler {

struct LinkCommand {
  struct Input {
    std::string path;
    /// Whether all members of an archive are linked, needed or not.
    bool whole = false;
  };

  /// In order, with the libraries looked up. Some may not be files at all, but the values of other options.
  std::vector<Input> inputs;
  /// The symbols of `-u` and of `--wrap`.
  std::vector<std::string> undefined, wrapped;
  std::string output;
  /// Whether the output is only another object.
  bool relocatable = false;
};

/// Takes the arguments of GNU's linkers, lld, mold or Apple's linker, and follows response files.
LinkCommand read_link_command(llvm::ArrayRef<const char*> arguments);

}  // namespace kiln::compiler
