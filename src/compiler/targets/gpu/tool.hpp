// Runs the programs that finish an image, such as a linker or an assembler.
#pragma once

#include <string>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

namespace kiln::compiler {

/// Runs `command`, which starts with a program's path, and returns what it printed.
llvm::Expected<std::string> output_of(llvm::ArrayRef<llvm::StringRef> command);

/// Runs `command INPUT -o OUTPUT` on temporary files, and returns the contents of the second.
llvm::Expected<std::string> pass_through(llvm::ArrayRef<llvm::StringRef> command, llvm::StringRef input);

}  // namespace kiln::compiler
