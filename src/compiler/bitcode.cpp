#include "compiler/bitcode.hpp"

#include <map>

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Bitcode/BitcodeReader.h>

namespace kiln::compiler {

using namespace llvm;

namespace {

// A context frees the modules that it still holds, so these pointers do not own at exit.
StringMap<Module*>& libraries(const LLVMContext& context) {
  static std::map<const LLVMContext*, StringMap<Module*>> loaded;
  return loaded[&context];
}

}  // namespace

Module& embedded_library(LLVMContext& context, StringRef name, ArrayRef<unsigned char> bytes) {
  Module*& library = libraries(context)[name];
  if (library == nullptr) {
    library = cantFail(getLazyBitcodeModule(MemoryBufferRef(toStringRef(bytes), name), context)).release();
  }
  return *library;
}

void release_libraries(LLVMContext& context) {
  for (auto& library : libraries(context)) {
    delete library.second;
  }
  libraries(context).clear();
}

}  // namespace kiln::compiler
