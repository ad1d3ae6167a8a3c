// Finds the user's own line behind an instruction that was inlined out of library code.
#pragma once

#include <string>

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// False if the module's source lines are there only for messages, as without `-g`.
bool emits_debug_info(const llvm::Module& module);

/// The scope's file, as the compiler was given it.
std::string file_of(const llvm::DILocalScope& scope);

bool is_kiln_header(llvm::StringRef file);

/// Whether `file` is one of Kiln's headers or a system header.
bool is_library_file(llvm::StringRef file);

/// The innermost frame of `location` that is not in a library file, or null.
const llvm::DILocation* user_frame(const llvm::DILocation* location);

/// A symbol's name as the source has it.
std::string readable_name(llvm::StringRef symbol);

/// "file:line".
std::string describe(const llvm::DILocation& location);

/// The "file:line" of the instruction's user frame, or else its own.
std::string place_of(const llvm::Instruction& instruction);

/// The first function outside the libraries that a kernel's entry reaches, or failing that the library's own
/// kernel body. Null without line information.
const llvm::DISubprogram* kernel_body(const llvm::Function& entry);

}  // namespace kiln::compiler
