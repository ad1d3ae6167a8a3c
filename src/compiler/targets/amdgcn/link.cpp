#include "compiler/targets/amdgcn/link.hpp"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>

#include "compiler/targets/gpu/tool.hpp"

namespace kiln::compiler::amdgcn {
namespace {

using namespace llvm;

/// Prefers the linker beside the running clang, which knows the same chips.
std::string find_linker() {
  const std::string clang = sys::fs::getMainExecutable(nullptr, nullptr);
  if (auto beside = sys::findProgramByName("ld.lld", {sys::path::parent_path(clang)})) return *beside;
  for (const StringRef name : {"ld.lld-22", "ld.lld"}) {
    if (auto on_path = sys::findProgramByName(name)) return *on_path;
  }
  return "";
}

}  // namespace

Expected<std::string> link_code_object(StringRef object) {
  static const std::string linker = find_linker();
  if (linker.empty()) {
    return createStringError(
        "the hip target needs ld.lld, which is not installed (on Debian: apt install lld-22)");
  }
  return pass_through({linker, "-shared", "--no-undefined", "--threads=1"}, object);
}

}  // namespace kiln::compiler::amdgcn
