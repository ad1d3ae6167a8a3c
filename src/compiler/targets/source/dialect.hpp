// All that differs between the languages that the emitter writes.
#pragma once

#include <array>
#include <string>

#include <llvm/ADT/StringRef.h>

#include "compiler/legalize/address_spaces.hpp"
#include "compiler/legalize/profile.hpp"
#include "compiler/lowering.hpp"
#include "compiler/targets/source/library.hpp"

namespace kiln::compiler::source {

/// The patterns are for `llvm::formatv`.
struct Dialect {
  Profile profile;
  /// Opens every file.
  llvm::StringRef preamble;
  /// Keeps multiplications and additions apart.
  llvm::StringRef no_contraction;
  /// Indexed by `AddressSpace`.
  std::array<llvm::StringRef, address_space_count> spaces;
  /// Goes before the global space in accesses that must not be served from a stale cache.
  llvm::StringRef coherent;
  /// Of a type and a value.
  llvm::StringRef reinterpret;
  /// Of a type and its elements.
  llvm::StringRef vector;
  /// What opens a loop that only `break` ends.
  llvm::StringRef loop;
  /// What follows the declarator of a private array.
  llvm::StringRef array_initializer;
  /// The kernel up to its first statement, which may use `arguments` and, if asked for, `dynamic_local`.
  std::string (*open_kernel)(const Kernel& kernel, bool dynamic_local);
  const Library* library;
  /// Whether the paths that part after a barrier meet at a `kiln_join` before they meet any that bypass it.
  bool marks_joins = false;

  llvm::StringRef space(AddressSpace which) const { return spaces[static_cast<unsigned>(which)]; }
};

Dialect metal_dialect();

Dialect opencl_dialect(const Kernel& kernel, bool soft_double);

/// An atomic update that both languages have: LLVM's name for it, and theirs.
struct AtomicUpdate {
  llvm::StringRef name;
  llvm::StringRef function;
  bool is_signed = false;
};

inline constexpr std::array<AtomicUpdate, 10> atomic_updates = {{
    {"xchg", "xchg"},
    {"add", "add"},
    {"sub", "sub"},
    {"and", "and"},
    {"or", "or"},
    {"xor", "xor"},
    {"umin", "min"},
    {"umax", "max"},
    {"min", "min", true},
    {"max", "max", true},
}};

/// The library's fences, each with its memory order.
inline constexpr std::array<std::pair<llvm::StringRef, llvm::StringRef>, 3> fence_orders = {
    {{"acquire", "acquire"}, {"release", "release"}, {"fence", "seq_cst"}}};

/// The exact functions that both languages have. The others come from Kiln's own library.
inline constexpr llvm::StringLiteral exact_math =
    "ceil copysign fabs floor fma fmax fmin ilogb ldexp rint round trunc";

}  // namespace kiln::compiler::source
