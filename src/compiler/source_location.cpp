#include "compiler/source_location.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler {

using namespace llvm;

bool emits_debug_info(const Module& module) { return !module.debug_compile_units().empty(); }

std::string file_of(const DILocalScope& scope) {
  // Clang moves what an absolute path shares with the working directory into the directory field.
  const DICompileUnit* unit = scope.getSubprogram()->getUnit();
  const bool is_whole = scope.getDirectory().empty() || scope.getFilename().starts_with("/") ||
                        (unit != nullptr && scope.getDirectory() == unit->getDirectory());
  return is_whole ? scope.getFilename().str() : (scope.getDirectory() + "/" + scope.getFilename()).str();
}

bool is_kiln_header(StringRef file) { return file.contains("include/kiln/"); }

bool is_library_file(StringRef file) {
  return is_kiln_header(file) || file.contains("usr/include/") || file.contains("include/c++/") ||
         file.contains("lib/clang/") || file.contains("compiler/math/");
}

const DILocation* user_frame(const DILocation* location) {
  while (location != nullptr &&
         (location->getLine() == 0 || is_library_file(file_of(*location->getScope())))) {
    location = location->getInlinedAt();
  }
  return location;
}

std::string readable_name(StringRef symbol) { return demangle(symbol.split('.').first); }

std::string describe(const DILocation& location) {
  return file_of(*location.getScope()) + ":" + std::to_string(location.getLine());
}

std::string place_of(const Instruction& instruction) {
  const DILocation* own = instruction.getDebugLoc().get();
  const DILocation* frame = user_frame(own);
  return own != nullptr ? describe(frame != nullptr ? *frame : *own) : "an unknown line";
}

const DISubprogram* kernel_body(const Function& entry) {
  SetVector<const Function*> reached;
  reached.insert(&entry);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const DISubprogram* subprogram = reached[next]->getSubprogram();
    if (subprogram != nullptr && !is_library_file(file_of(*subprogram))) {
      return subprogram;
    }
    for (const Instruction& instruction : instructions(*reached[next])) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      if (call != nullptr && call->getCalledFunction() != nullptr) {
        reached.insert(call->getCalledFunction());
      }
    }
  }
  // The entry's last call is to the closure.
  const Function* closure = &entry;
  for (const Instruction& instruction : instructions(entry)) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call != nullptr && call->getCalledFunction() != nullptr &&
        !call->getCalledFunction()->isDeclaration()) {
      closure = call->getCalledFunction();
    }
  }
  return closure->getSubprogram();
}

}  // namespace kiln::compiler
