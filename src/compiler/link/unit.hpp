// What an object carries for the link step: the front end's IR of one source file, and an index of it.
//
// Units lie in a section that linkers leave out of programs and shared libraries, and that they join end to
// end in a relocatable link. Changing the layout means raising `abi_version`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "compiler/cache/archive.hpp"

namespace kiln::compiler {

/// An unfinished kernel's descriptor points to a symbol that starts like this, and that only the link step
/// defines. A linker that is run without the step shows the name in its error.
inline constexpr llvm::StringLiteral unfinished_prefix = "kiln_link_must_finish_";

/// The key under which a unit offers its vtables that hold offsets of virtual bases.
inline constexpr llvm::StringLiteral virtual_bases_key = "virtual bases";

/// Comes between a symbol's name and a hash that tells it from others of that name.
inline constexpr llvm::StringLiteral kiln_infix = ".kiln.";

struct Unit {
  /// A digest of the IR and the options.
  std::string id;
  Options options;
  /// The file's `KernelOption::fast_math` or `strict_math`.
  std::uint32_t math_mode = 0;
  std::string dump_folder;
  /// For `symbol_of` each unfinished kernel's descriptor, the symbol that it points to.
  std::map<std::string, std::string> kernels;
  /// The names that plugin/variants.hpp has given since the IR was taken down.
  std::vector<std::string> variants;
  /// If there are unfinished kernels, all that the IR declares. The object does not mention what only they
  /// use.
  std::vector<std::string> needs;
  /// What an indirect call may reach, by `symbol_of`: vtables under the names of their classes, or under `id`
  /// for a class that only this file knows, and functions whose address is taken under their signatures.
  std::map<std::string, std::vector<std::string>> offers;
  /// Of the bitcode if it is compressed; otherwise 0.
  std::uint64_t whole_bytes = 0;

  /// The name by which other objects know `global`. For one that is the file's own, the plugin adds an alias.
  std::string symbol_of(const llvm::GlobalValue& global) const;
  /// A symbol of the object. Code that was made from the unit refers to it, which draws the object out of
  /// its archive, and keeps that code from being linked with a later version of the object.
  std::string anchor() const { return "kiln_link_must_run_again_since_an_object_has_changed." + id; }
};

auto members(Is<Unit> auto& unit) {
  auto& [id, options, math_mode, dump_folder, kernels, variants, needs, offers, whole_bytes] = unit;
  return std::tie(id, options, math_mode, dump_folder, kernels, variants, needs, offers, whole_bytes);
}

/// Empty for an object format that has no such section.
llvm::StringRef unit_section(const llvm::Triple& triple);

/// The section's contents.
std::string encode(Unit unit, llvm::StringRef bitcode);

struct StoredUnit {
  Unit unit;
  llvm::StringRef stored_bitcode;
};

/// Stops at one from another version of Kiln.
std::vector<StoredUnit> decode(llvm::StringRef section);

/// Functions are read when they are materialized.
llvm::Expected<std::unique_ptr<llvm::Module>> load(const StoredUnit& stored, llvm::LLVMContext& context);

}  // namespace kiln::compiler
