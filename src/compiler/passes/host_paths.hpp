// Finds the objects that a kernel reaches from its arguments by following pointers, and which of their bytes
// each access may touch. Whether such an object is in the host's memory is known only at a launch.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/Instructions.h>

namespace kiln::compiler {

/// Reads that span more than this are not copied among the arguments, and no path leads on from them.
inline constexpr std::int64_t max_piece_bytes = 2048;

/// What one pointer leads to. Object 0 is the arguments, and a parent comes before its children.
struct Object {
  unsigned parent = 0;
  /// Where the pointer is in the parent.
  std::int64_t word = 0;
  /// Whether the pointer is a C++ reference, or the address of a global.
  bool is_named = false;
  /// If the pointer begins a view that the kernel indexes, how many axes that has.
  int view_rank = 0;
  /// Whether the kernel may use the pointer in ways that are not among the accesses.
  bool escapes = false;
};

/// The distances from an object's pointer at which an address may be.
struct Place {
  unsigned object = 0;
  /// Without this, any.
  bool is_bounded = true;
  std::int64_t first = 0, last = 0, step = 0;
  /// The variable or the member that the address cannot leave, if `end` is past `begin`.
  std::int64_t begin = 0, end = 0;
  bool is_in_array = false;

  bool is_declared() const { return end > begin; }
  bool operator==(const Place&) const = default;
};

struct Places {
  llvm::SmallVector<Place, 1> known;
  /// Whether the address may also be in other memory.
  bool elsewhere = false;

  bool operator==(const Places&) const = default;
};

/// That a number in an object is one of `values`, or that it equals a host address among the arguments.
struct Test {
  unsigned object;
  std::int64_t offset;
  llvm::ConstantRange values;
  std::optional<std::int64_t> address;
};

struct Access {
  llvm::Instruction* instruction;
  /// Which operand is the address.
  unsigned operand;
  std::int64_t bytes;
  Places places;
  /// Whether a copy could serve it: it is a plain load, or the source of a copy of a fixed length.
  bool is_plain_read;
  bool writes;
  /// All of these hold whenever it happens.
  llvm::SmallVector<Test, 0> tests;
};

struct HostPaths {
  std::vector<Object> objects;
  /// Those that may touch one of the objects, other than the arguments and the views among them.
  std::vector<Access> accesses;
};

/// Each is an offset and a number of bytes.
using Spans = std::map<std::int64_t, std::int64_t>;

/// Requires a kernel that is flattened but not simplified, since simplifying drops the array types. Wraps the
/// addresses of the arrays that pointers lead to, until `find_host_paths`. Returns where the user's arrays
/// among the arguments are.
Spans mark_array_bounds(llvm::Function& kernel);

/// Whether `instruction` is such a wrapper, or a load that is likely to become one from the arguments.
bool follows_host_path(const llvm::Instruction& instruction);

/// Notes that `address` loads the address of a whole variable of so many bytes.
void mark_variable(llvm::LoadInst& address, std::uint64_t bytes);

/// Does so for the references to arrays. Requires functions that are not flattened yet, since nothing is left
/// of an array's type once it has become a pointer to its first element.
void mark_array_references(llvm::Module& module);

/// Requires a simplified kernel. The arguments hold host addresses from `addresses` on.
HostPaths find_host_paths(llvm::Function& kernel, const Spans& arrays, std::int64_t addresses);

}  // namespace kiln::compiler
