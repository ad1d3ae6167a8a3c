// The program that a link is about to make: which objects it takes, and whose definition each name gets.
//
// It follows the linker's rules, as if the host also called all that unfinished kernels call. So a kernel
// runs the very function that the same call would run on the host.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/StringSaver.h>

#include "compiler/link/files.hpp"

namespace kiln::compiler {

class Program {
 public:
  /// The unit of one source file of the program.
  struct Part : StoredUnit {
    /// Null until `module_of` has read it.
    std::unique_ptr<llvm::Module> module;
  };

  /// Errors go to the context.
  Program(const LinkCommand& command, llvm::ArrayRef<InputFile> files, llvm::LLVMContext& context);

  /// In the order of the link.
  std::deque<Part>& parts() { return parts_; }

  /// The file's own functions and variables have the names that `Unit::symbol_of` gives.
  llvm::Module& module_of(Part& part);
  const Part& part_of(const llvm::Module& module) const { return *owners_.at(&module); }

  /// The symbol that a declaration of this name refers to.
  std::string symbol_for(llvm::StringRef name) const;
  bool defines(llvm::StringRef symbol) const { return definers_.contains(symbol); }
  /// Null if no unit has the definition that the linker chooses.
  llvm::GlobalObject* definition_of(llvm::StringRef symbol);

  /// What the units offer under `key`, once each. Of equal copies, it is the one in `nearest` if there is
  /// one.
  std::vector<llvm::GlobalObject*> offered(const std::string& key, llvm::Module& nearest);

 private:
  struct Object {
    llvm::MemoryBufferRef bytes;
    std::vector<LinkSymbol> symbols;
    bool is_shared = false;
    bool is_taken = false;
    llvm::SmallVector<Part*, 1> parts;
  };

  /// Of one symbol. The linker chooses the first.
  struct Definers {
    llvm::SmallVector<const Object*, 1> objects;
    int rank = -1;
  };

  void take(Object& object);
  /// Takes those from `first` on that define what is lacking, until none does.
  void search(std::size_t first);

  llvm::LLVMContext& context_;
  llvm::BumpPtrAllocator memory_;
  llvm::StringSaver names_{memory_};
  std::deque<Object> objects_;
  std::deque<Part> parts_;
  llvm::DenseMap<const llvm::Module*, Part*> owners_;
  llvm::StringMap<Definers> definers_;
  llvm::StringSet<> wanted_;
  llvm::StringMap<std::string> wraps_;
};

}  // namespace kiln::compiler
