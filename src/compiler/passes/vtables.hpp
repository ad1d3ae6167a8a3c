// What the front end's IR says about tables of virtual functions.
//
// With `-fwhole-program-vtables`, each virtual call tests that its vtable belongs to some class, and each
// vtable lists the classes that it belongs to. The tests are promises, which no pass of the host needs.
#pragma once

#include <cstdint>
#include <optional>

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// Also those that constructors use for a base that is not whole yet.
bool is_vtable(const llvm::GlobalValue& global);

/// A name for a class, or for a type of pointers to its members, and the place in a vtable that it applies
/// to.
struct VtableType {
  llvm::Metadata* id;
  std::int64_t offset;
};

llvm::SmallVector<VtableType> types_of(const llvm::GlobalVariable& vtable);

/// A vtable has a part for each base that needs one. An object points into the middle of a part, behind the
/// offsets of its virtual bases.
struct VtablePart {
  std::int64_t begin, address_point;

  bool has_virtual_bases() const { return address_point - begin > 2 * std::int64_t{sizeof(void*)}; }
};

/// Requires a definition. The parts come in order.
llvm::SmallVector<VtablePart> parts_of(const llvm::GlobalVariable& vtable);

/// Its arguments are a place in a vtable, and the `id` of a type.
bool is_type_test(const llvm::CallInst& call);

/// Removes all but those that a sanitizer branches on.
void drop_type_tests(llvm::Module& module);

/// A load of where a virtual base lies in an object: from `offset` bytes before the end of `vtable`'s
/// offsets.
struct BaseOffset {
  llvm::Value* vtable;
  std::int64_t offset;
};

/// Requires the front end's IR.
std::optional<BaseOffset> as_base_offset(llvm::LoadInst& load);

/// A function without a body. It is given each vtable from which the offset of a virtual base is read.
inline constexpr llvm::StringLiteral vtable_reader_name = "kiln.reads.vtable";

/// Requires the front end's IR. Without these calls nothing would show that such a load needs the link step.
void watch_vtable_reads(llvm::Function& function);

/// Requires a simplified kernel. Removes those calls whose vtable has become known, and the load with it.
void forget_known_vtable_reads(llvm::Module& module);

}  // namespace kiln::compiler
