#include "compiler/plugin/dump.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/xxhash.h>

#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

std::error_code write(StringRef folder, const std::string& path, StringRef bytes) {
  std::error_code error = sys::fs::create_directories(folder);
  if (error) return error;
  raw_fd_ostream stream(path, error);
  if (error) return error;
  stream << bytes;
  stream.close();
  error = stream.error();
  stream.clear_error();
  return error;
}

}  // namespace

void dump(StringRef folder, const Descriptor& descriptor, const CompiledKernel& kernel) {
  const Module& host = *descriptor.global->getParent();
  // Kernels from one line differ in their descriptors' names.
  const std::uint64_t id = xxh3_64bits(host.getSourceFileName() + descriptor.global->getName().str());
  const std::string stem = folder.str() + "/" + kernel.symbol + "_" + utohexstr(id >> 40, true, 6);
  const auto add = [&](const std::string& ending, StringRef bytes) {
    if (bytes.empty()) return;
    if (const std::error_code error = write(folder, stem + ending, bytes)) {
      host.getContext().emitError("kiln: cannot write '" + stem + ending + "': " + error.message());
    }
  };
  add(".ll", kernel.listing);
  add(".dense.ll", kernel.dense_listing);
  for (const auto& [target, dense, image] : kernel.images) {
    // What follows a colon names another form of the target's code.
    const auto [chip, form] = StringRef(image.architecture).split(':');
    const std::string ending = (dense ? ".dense." : ".") + (chip.empty() ? "" : chip.str() + ".") +
                               (form.empty() ? lowering_for(target).extension : form).str();
    add(ending + ".refused", image.refusal);
    add(ending, image.listing.empty() ? image.code : image.listing);
  }
  for (const DerivedKernel& derived : kernel.derivatives.kernels) dump(folder, descriptor, derived.compiled);
}

}  // namespace kiln::compiler
