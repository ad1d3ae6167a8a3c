#include "compiler/bitcode.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>

namespace kiln::compiler {

using namespace llvm;

namespace {

// A context frees the modules that it still holds, so these pointers do not own at exit.
StringMap<Module*>& libraries() {
  static StringMap<Module*> loaded;
  return loaded;
}

}  // namespace

Module& embedded_library(LLVMContext& context, StringRef name, ArrayRef<unsigned char> bytes) {
  Module*& library = libraries()[name];
  if (library == nullptr) {
    library = cantFail(getLazyBitcodeModule(MemoryBufferRef(toStringRef(bytes), name), context)).release();
  }
  return *library;
}

Module* libclc(LLVMContext& context, StringRef file) {
  Module*& library = libraries()[file];
  if (library == nullptr) {
    SMDiagnostic ignored;
    library = getLazyIRFileModule((KILN_LIBCLC_DIR "/" + file).str(), ignored, context, true).release();
  }
  return library;
}

void release_libraries() {
  for (auto& library : libraries()) {
    delete library.second;
  }
  libraries().clear();
}

}  // namespace kiln::compiler
