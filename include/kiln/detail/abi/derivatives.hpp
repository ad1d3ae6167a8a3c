// The records by which the runtime runs the derivatives of a kernel. docs/gradient-kernels.md has the ideas.
//
// All kernels that are derived from one take the same arguments. Offsets count from their start:
//
//     the block | its mirror | a `DerivativeState` | a `DerivativeAxis` for each axis
//
// The block is that of the `subject`: see host_data.hpp. Where the block has the pointer of an operand, the
// mirror has that of its shadow, or null.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// A set of operands, as the sum of their `source_bit`s.
using Sources = std::uint64_t;

/// Operands from this number on share one bit.
inline constexpr std::size_t distinct_sources = 62;
constexpr Sources source_bit(std::size_t operand) {
  return Sources{1} << (operand < distinct_sources ? operand : distinct_sources);
}
/// Stands for all that a kernel reaches through pointers which it finds in memory.
inline constexpr Sources indirect_source = Sources{1} << 63;
inline constexpr Sources all_sources = ~Sources{0};

enum class Derived : std::uint32_t {
  /// It has no images, only what a launch must know to make and check the block.
  subject,
  /// Does all that the kernel does, and carries tangents along.
  tangent,
  /// Right wherever no operand that is written overlaps another.
  adjoint,
  /// Right everywhere. A kernel has it only if `adjoint` is not.
  aliased_adjoint,
  // The passes over the *interior* of a loop's range, where views are dense and every `Condition` holds.
  /// Each element of a shadow collects what the iterations round it owe it.
  gather,
  /// The adjoints of the loads that are in no family, as atomic additions.
  shared,
  /// Each iteration adds to its own elements, and clears those that it has stored to.
  scatter,
};
inline constexpr std::size_t derived_count = 7;

/// What a kernel does with an operand. A set of traits is the sum of their values.
enum class OperandTrait : std::uint32_t {
  reads = 1,
  writes = 2,
  reads_reals = 4,
  /// The word is surely a pointer. Otherwise it is one of some that an index may choose.
  certain = 8,
  /// `aliased_adjoint` needs its values.
  needed_if_aliased = 16,
  /// The pass `shared` adds to its shadow.
  shared = 32,
};

constexpr std::uint32_t bit(OperandTrait trait) { return static_cast<std::uint32_t>(trait); }

/// A pointer in the block.
struct OperandFacts {
  /// The operands whose numbers may flow into what is stored through it.
  Sources sources = 0;
  /// `adjoint` needs its values if one of these has a shadow.
  Sources needed_for = 0;
  std::uint32_t offset = 0;
  std::uint32_t traits = 0;
  /// The size of the floating-point numbers that are stored through it; 0 if they differ, or are none.
  std::uint32_t real_bytes = 0;
  /// A bit for some words, counted from the pointer. If there are any, and they are the strides of a view
  /// whose elements are distinct, then no two iterations touch one element.
  std::uint32_t owning_strides = 0;
};

/// A number, times some signed integers of the block, and perhaps times an iteration's index along one axis.
struct Monomial {
  static constexpr std::uint32_t none = ~0U;

  std::int64_t coefficient = 0;
  /// Each is twice the offset, plus 1 if the integer has 32 bits and not 64.
  std::uint32_t words[3] = {none, none, none};
  std::uint32_t axis = none;
};

/// The sum of some consecutive `Derivatives::monomials`.
struct Polynomial {
  std::uint32_t first = 0, count = 0;
};

/// That a polynomial is not negative, or else that it is a power of two.
struct Condition {
  Polynomial value;
  std::uint32_t is_power_of_two = 0;
};

/// What the adjoint does with a family. A set of traits is the sum of their values.
enum class FamilyTrait : std::uint32_t {
  /// It adds to the family's shadows, in the pass `gather`, or else in `scatter`.
  gathered = 1,
  scattered = 2,
  /// The kernel stores there, so `scatter` clears them; and whether it does so in every iteration.
  stored = 4,
  always_stored = 8,
};

constexpr std::uint32_t bit(FamilyTrait trait) { return static_cast<std::uint32_t>(trait); }

/// The accesses to an operand at one polynomial of the indices or, if they are gathered, at its neighbours.
struct Family {
  /// In bytes from the operand's pointer.
  Polynomial address;
  std::uint32_t operand = 0;
  std::uint32_t bytes = 0;
  std::uint32_t traits = 0;
  /// How far the neighbours lie along each axis.
  std::int32_t lowest[max_rank] = {}, highest[max_rank] = {};
};

inline constexpr std::size_t max_families = 256, max_gathered_families = 64;

/// How a derived kernel's items find their iterations.
enum class Frame : std::uint32_t {
  /// As those of the kernel do, in a launch of the same geometry.
  own,
  /// By tiles of a box. On `cpu` a group is one item, which runs a whole tile.
  tiles,
  /// The same with `tile_depth` iterations along the first axis for each item of a GPU.
  deep_tiles,
  /// In groups of `crowd_items` along the last axis, on every device, which add up what they owe one element.
  crowds,
  /// One after another, through a box but for its inner box.
  shell,
};

inline constexpr std::uint32_t crowd_items = 128;
inline constexpr Index tile_depth = 4;

struct DerivativeFacts {
  /// Of what is stored through pointers that are found in memory.
  Sources indirect_sources = 0;
  /// If one of these has a shadow, there is no interior.
  Sources irregular = 0;
  /// The axes of the range, which the closure begins with; 0 if the items are more than iterations over it.
  std::uint32_t rank = 0;
  /// Nonzero if a `LoopOrder` follows them, and says how they are permuted.
  std::uint32_t has_order = 0;
  std::uint32_t reads_indirectly = 0, writes_indirectly = 0;
  /// For each `Derived`: on `cpu`, and elsewhere.
  Frame frames[derived_count][2] = {};
};

struct Derivatives {
  /// Null for one that there is not.
  KernelDescriptor* kernels[derived_count];
  /// Why there is no tangent, no adjoint, or no aliased adjoint although one is needed; null if there is.
  const char *no_tangent, *no_adjoint, *no_aliased_adjoint;
  const OperandFacts* operands;
  const Monomial* monomials;
  const Condition* conditions;
  /// The gathered come first.
  const Family* families;
  const DerivativeFacts* facts;
  std::uint32_t operand_count, condition_count, family_count;
};

/// Some memory that has a shadow, for kernels that find pointers in memory.
struct ShadowRange {
  std::uint64_t begin, bytes;
  std::byte* shadow;
};

struct DerivativeState {
  /// In the interior there are none, and it points to some word that may be read.
  const ShadowRange* ranges;
  std::uint64_t range_count;
  /// The operands that have shadows.
  Sources active;
  /// The size of the local memory that is sized at launch, whose shadow follows it.
  std::uint64_t local_bytes;
  /// The operands whose stored elements `scatter` clears.
  Sources cleared;
  /// The operands whose shadows `adjoint` adds to plainly, and those that `scatter` adds to atomically, on a
  /// GPU.
  Sources owned, contended;
  /// A bit for each gathered family whose elements hold no adjoints yet, and perhaps not even zeros.
  std::uint64_t fresh;
  /// A bit for each family that this launch adds to.
  std::uint32_t enabled[max_families / 32];
};

/// Iteration `k` along an axis has the index `begin + k * step`.
struct DerivativeAxis {
  Index begin, step;
  /// The box of the launch, and its inner box: the interior.
  Index first, end, inner_first, inner_end;
  /// Where the `fresh` elements are.
  Index fresh_first, fresh_end;
  /// Where the first tile starts, how long a tile is, and how many there are. For a shell, the first axis
  /// has the iterations of a group and of the launch instead of the last two.
  Index origin, tile, tiles;
};

/// Where the parts of a derived kernel's arguments are.
struct DerivativeLayout {
  constexpr DerivativeLayout(std::uint32_t block_bytes, std::uint32_t rank)
      : mirror((block_bytes + 7) / 8 * 8),
        state(2 * mirror),
        axes(state + sizeof(DerivativeState)),
        bytes(axes + rank * sizeof(DerivativeAxis)) {}

  std::uint32_t mirror, state, axes, bytes;
};

}  // namespace kiln::detail
