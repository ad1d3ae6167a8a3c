// The primitives behind `Tile`: how a lowering describes its matrix unit to the headers, and what the headers
// then ask of it. The bodies here are those of a device that has none.
//
// A unit's instruction adds to a *block* of sums, which the lanes of a subgroup hold between them. The lanes
// form a grid. A lane holds `run` neighbouring columns of the block, in its own row of the grid and in those
// that are a whole grid further down.
#pragma once

#include <array>
#include <cstdint>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// The type of both factors of a product. Sums are in `double` for `float64`, in 32-bit integers for
/// integers, and otherwise in `float`.
enum class MatrixType : int { other, float16, bfloat16, float32, tf32, float64, int8, uint8 };

/// Which elements of the right factor a lane supplies.
enum class RightForm : std::uint32_t {
  /// Its terms of the column that has the number of its row in the grid.
  by_column,
  /// The same, but with those columns dealt out to the grid's columns in turn.
  interleaved,
  /// Those that it would hold of a block of sums.
  as_sums,
};

enum class MatrixQuery : int {
  row_lanes,
  run,
  block_rows,
  loads_blocks,
  copies_ahead,
  depth,
  right_form,
  joins_subgroups,
  has_routine,
};

struct MatrixInstruction {
  /// The terms that one `kiln_matrix_step` adds to each sum; 0 if the type has no instruction.
  std::uint32_t depth = 0;
  RightForm right_form = RightForm::by_column;
  /// Whether `kiln_matrix_start` takes the type.
  bool joins_subgroups = false;
};

struct MatrixUnit {
  /// The bits of a lane's number that give its row in the grid. The others give its column. Each set of bits
  /// is at most two stretches. 0 if there is no unit.
  std::uint32_t row_lanes = 0;
  std::uint32_t run = 0;
  std::uint32_t block_rows = 0;
  /// Whether there is `kiln_matrix_load`.
  bool loads_blocks = false;
  /// Whether there is `kiln_copy_start`.
  bool copies_ahead = false;
  /// Whether there is `kiln_matrix_routine`.
  bool has_routine = false;
  std::array<MatrixInstruction, 8> instructions{};

  constexpr MatrixInstruction& operator[](MatrixType type) { return instructions[static_cast<int>(type)]; }

  constexpr std::uint32_t answer(MatrixQuery query, MatrixType type) const {
    const MatrixInstruction& instruction = instructions[static_cast<int>(type)];
    const std::uint32_t answers[] = {row_lanes,
                                     run,
                                     block_rows,
                                     loads_blocks,
                                     copies_ahead,
                                     instruction.depth,
                                     static_cast<std::uint32_t>(instruction.right_form),
                                     instruction.joins_subgroups,
                                     has_routine && type != MatrixType::other};
    return answers[static_cast<int>(query)];
  }
};

/// The subgroups that take part in one `kiln_matrix_start`.
inline constexpr std::uint32_t joined_subgroups = 4;

/// How a factor lies in local memory: in panels of lines, each of `line_bytes`, which are 32, 64 or 128.
/// `across_terms` says that a line holds one term of several sums, rather than several terms of one.
constexpr std::uint32_t staged_form(std::uint32_t panel_bytes, std::uint32_t line_bytes, bool across_terms) {
  return panel_bytes << 9 | line_bytes << 1 | (across_terms ? 1 : 0);
}
constexpr std::uint32_t panel_bytes_in(std::uint32_t form) { return form >> 9; }
constexpr std::uint32_t line_bytes_in(std::uint32_t form) { return form >> 1 & 255; }
constexpr bool is_across_terms(std::uint32_t form) { return (form & 1) != 0; }

extern "C" {

// The arguments that are no addresses are constants, once the loops of `kiln_unroll` are unrolled.

// A test of the layouts defines these two itself, from a model of an instruction.
#ifdef KILN_DETAIL_MATRIX_MODEL
std::uint32_t kiln_matrix_unit(MatrixQuery query, MatrixType type) noexcept;
void kiln_matrix_step(MatrixType type, void* sums, std::uint32_t row_step, const void* left,
                      const void* right);
#else
/// `MatrixUnit::answer` of the target's unit.
inline std::uint32_t kiln_matrix_unit(MatrixQuery /*query*/, MatrixType /*type*/) noexcept { return 0; }

/// Adds `depth` terms to a block. The caller's rows of it are `row_step` sums apart. The grid's columns share
/// out the terms, in any way that is the same for both factors: `left` has the caller's for one row after the
/// other, and `right` is as its `RightForm` says.
inline void kiln_matrix_step(MatrixType /*type*/, void* /*sums*/, std::uint32_t /*row_step*/,
                             const void* /*left*/, const void* /*right*/) {}
#endif

/// Reads four squares of 8 x 8 elements of 16 bits from local memory, and gives the caller two elements of
/// each, as it would hold sums. Lane `i` names line `i % 8` of square `i / 8`.
inline void kiln_matrix_load(void* /*to*/, const void* /*line*/, bool /*transposed*/) {}

/// Starts to add `depth` terms to a row of blocks in each of `joined_subgroups`, with `columns` in all. The
/// factors are in local memory, in a `staged_form`, or else `left_form` is 0 and `left` is as for
/// `kiln_matrix_step`. The calls up to one that `is_last` are one batch.
inline void kiln_matrix_start(MatrixType /*type*/, void* /*sums*/, std::uint32_t /*columns*/,
                              const void* /*left*/, std::uint32_t /*left_form*/, const void* /*right*/,
                              std::uint32_t /*right_form*/, bool /*is_last*/) {}
/// Waits for all batches but the last `pending`. The first `count` of `sums` may be used after it.
inline void kiln_matrix_wait(MatrixType /*type*/, void* /*sums*/, std::uint32_t /*count*/,
                             std::uint32_t /*pending*/) {}

/// Adds a whole product, in the caller alone. `sums` is row-major. Strides count elements, and may vary.
[[gnu::visibility("default")]] void kiln_matrix_routine(MatrixType type, void* sums, Index sums_stride,
                                                        const void* left, Index left_row_stride,
                                                        Index left_column_stride, const void* right,
                                                        Index right_row_stride, Index right_column_stride,
                                                        Index rows, Index columns, Index terms) noexcept;

/// Starts to fill 4, 8 or 16 `bytes` of local memory: with the first `present` bytes of `source`, and then
/// with zeros. `present` may vary. Both addresses are aligned to `bytes`.
inline void kiln_copy_start(void* /*local*/, const void* /*source*/, std::uint32_t /*bytes*/,
                            std::uint32_t /*present*/) noexcept {}
/// Makes one batch of the caller's copies since the last. A copy that is in no batch ends by the next
/// barrier.
inline void kiln_copy_commit() noexcept {}
/// Waits for all of the caller's batches but the last `pending`.
inline void kiln_copy_wait(std::uint32_t /*pending*/) noexcept {}

/// Asks that the loop with this counter be unrolled, where private arrays can then be registers.
inline void kiln_unroll(std::uint32_t /*counter*/) noexcept {}

}  // extern "C"
}  // namespace kiln::detail
