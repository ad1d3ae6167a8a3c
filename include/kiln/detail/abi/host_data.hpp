// The records by which a launch copies the host's data that a kernel reads through references, `this` and
// globals.
//
// Such a kernel takes a *block* in place of its closure. Offsets count from the start of the block:
//
//     the closure | host addresses | `all_copied` | `in_place` | the pieces
//
// A pointer need not lead to the host, and only the launch can tell. So the kernel keeps its own way to each
// piece, and takes that way when the piece's bit in `in_place` is set.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// What is left of the 4 KiB that GPU drivers take, after a `LaunchState`. A larger block goes to device
/// memory, and the kernel gets its address.
inline constexpr std::uint32_t max_passed_bytes = 4096 - 64;

/// What a piece is. A set of traits is the sum of their values.
enum class PieceTrait : std::uint32_t {
  /// It is too large for the block, which holds the address of its copy instead.
  table = 1,
  /// Dense images take it to be copied.
  assumed = 2,
  /// The kernel may read, or write, through pointers that it finds in it.
  leads_to_reads = 4,
  leads_to_writes = 8,
};

constexpr std::uint32_t bit(PieceTrait trait) { return static_cast<std::uint32_t>(trait); }

/// Some bytes that a kernel only reads, at a fixed distance from a pointer.
struct HostPiece {
  /// Where the pointer is: in the closure, among the host addresses, or in an earlier piece.
  std::uint32_t pointer;
  /// Where the copy goes. It is as far from a multiple of 8 as `distance` is, and so is that of a table.
  std::uint32_t copy;
  std::int32_t distance;
  std::uint32_t bytes;
  std::uint32_t traits;
};

/// A test that a launch can make, and on which some accesses depend. It holds if the number at `offset`, less
/// `low`, is at most `span`, in unsigned arithmetic of the number's width. It also holds if the number's
/// piece is read in place, and with no `bytes`, only then.
struct Guard {
  static constexpr std::uint32_t none = ~0U;

  std::uint64_t low, span;
  std::uint32_t offset, bytes;
  /// The piece that the number is in, or `none` for the closure.
  std::uint32_t piece;
  /// Unless `none`, where a host address is that takes the place of `low`, as in a virtual call.
  std::uint32_t low_address;

  bool operator==(const Guard&) const = default;
};

/// An access that may not go to a copy. If it happens, its pointer must be one that the device can follow.
struct DirectAccess {
  /// The text id of "file:line".
  std::uint64_t place;
  std::uint32_t pointer;
  std::uint32_t writes;
  /// It happens only if all of these hold.
  std::uint32_t first_guard, guard_count;
};

/// The sizes and offsets of a block's parts.
struct BlockLayout {
  std::uint32_t bytes = 0;
  std::uint32_t alignment = 1;
  std::uint32_t addresses = 0;
  /// An `Index` that is 1 if no `assumed` piece is read in place. It is among the stride slots.
  std::uint32_t all_copied = 0;
  /// A bit for each piece, in words of 32.
  std::uint32_t in_place = 0;
};

/// What the plugin found out about a kernel's use of the host's memory.
struct HostData {
  /// Of the globals, vtables and functions that the kernel names.
  const void* const* addresses;
  /// These give the kernel's static local variables their values, unless they have them.
  void (*const* initializers)();
  const HostPiece* pieces;
  /// In the order of their pointers, writes first.
  const DirectAccess* accesses;
  const Guard* guards;
  std::uint32_t address_count;
  std::uint32_t initializer_count;
  std::uint32_t piece_count;
  std::uint32_t access_count;
  BlockLayout block;
  /// Nonzero if it may find an `Array` in memory, and so reach any array through its indirect accesses.
  std::uint32_t finds_arrays;
};

}  // namespace kiln::detail
