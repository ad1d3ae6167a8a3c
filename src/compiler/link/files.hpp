// Opens a link's inputs: objects, LTO's bitcode, archives of either, and shared libraries.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <llvm/Object/Archive.h>

#include "compiler/link/command.hpp"
#include "compiler/link/unit.hpp"

namespace kiln::compiler {

struct LinkSymbol {
  enum Kind : std::uint8_t { undefined, weak, strong };

  /// As in IR, without the underscore of Mach-O.
  llvm::StringRef name;
  Kind kind;
};

/// One input. What cannot be read counts as empty, since the linker will say what is wrong with it.
class InputFile {
 public:
  explicit InputFile(const LinkCommand::Input& input);

  /// The file itself, or the members of an archive.
  llvm::ArrayRef<llvm::MemoryBufferRef> objects() const { return objects_; }
  /// Whether the linker takes only those objects that define what it lacks.
  bool is_searched() const { return archive_ != nullptr && !whole_; }
  bool is_shared() const { return is_shared_; }

 private:
  std::unique_ptr<llvm::MemoryBuffer> bytes_;
  std::unique_ptr<llvm::object::Archive> archive_;
  std::vector<llvm::MemoryBufferRef> objects_;
  bool whole_;
  bool is_shared_ = false;
};

/// The global symbols, without those that may stay undefined.
std::vector<LinkSymbol> symbols_in(llvm::MemoryBufferRef object, llvm::StringSaver& names);

/// They last as long as the object and the context.
std::vector<StoredUnit> units_in(llvm::MemoryBufferRef object, llvm::LLVMContext& context);

/// Quicker than reading either.
bool has_unfinished_kernels(llvm::MemoryBufferRef object);

}  // namespace kiln::compiler
