// Requires a simplified kernel. Guarantees that each call of `printf`, `fprintf`, `puts`, `fputs`, `putchar`,
// `putc` and `fputc` that a device can serve is code that leaves a record in the queue's `detail::Status`.
// The host formats it at the next wait.
#pragma once

#include <optional>
#include <string>

#include <llvm/IR/Instructions.h>

namespace kiln::compiler {

void expand_printing(llvm::Function& kernel);

/// If `call` is to one of those functions, and has been left as it was: why.
std::optional<std::string> why_not_printed(const llvm::CallBase& call);

}  // namespace kiln::compiler
