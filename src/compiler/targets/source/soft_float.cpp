// The software `double` is source text, so that a kernel calls it by name and costs the plugin nothing more
// to emit.
#include <llvm/ADT/StringExtras.h>

#include "compiler/targets/source/library.hpp"

namespace kiln::compiler::source {
namespace {

#include "soft_float_text.inc"

}  // namespace

llvm::StringRef soft_float_source() {
  return llvm::toStringRef(llvm::ArrayRef(soft_float_text)).split("\n\n").second;
}

}  // namespace kiln::compiler::source
