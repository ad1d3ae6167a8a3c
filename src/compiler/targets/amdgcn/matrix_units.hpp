// The matrix units of AMD's chips, as the headers are told of them. The tests hold these tables against a
// model of the instructions, so this file needs no LLVM.
//
// An instruction gives a lane one column of its result. Kiln's lanes hold rows, so it is given the factors in
// the other order, and computes the transpose.
#pragma once

#include <cstdint>
#include <string_view>

#include "kiln/detail/abi/matrix.hpp"

namespace kiln::compiler::amdgcn {

enum class MatrixFamily : std::uint8_t { none, cdna1, cdna2, cdna3, cdna4, rdna3, rdna4 };

constexpr MatrixFamily matrix_family(std::string_view chip) {
  if (chip == "gfx908") return MatrixFamily::cdna1;
  if (chip == "gfx90a") return MatrixFamily::cdna2;
  if (chip == "gfx942") return MatrixFamily::cdna3;
  if (chip == "gfx950") return MatrixFamily::cdna4;
  if (chip.starts_with("gfx110") || chip.starts_with("gfx115")) return MatrixFamily::rdna3;
  return chip.starts_with("gfx120") ? MatrixFamily::rdna4 : MatrixFamily::none;
}

constexpr detail::MatrixUnit matrix_unit(MatrixFamily family) {
  using enum detail::MatrixType;
  using enum detail::RightForm;
  if (family == MatrixFamily::none) return {};
  detail::MatrixUnit unit{.row_lanes = 0b1111, .run = 4, .block_rows = 16};
  if (family >= MatrixFamily::rdna3) {
    unit.run = 8;
    for (const detail::MatrixType type : {float16, bfloat16, int8, uint8})
      unit[type] = {.depth = 16, .right_form = family == MatrixFamily::rdna3 ? interleaved : by_column};
    return unit;
  }
  for (const detail::MatrixType type : {float16, float32, tf32}) unit[type] = {.depth = 16};
  unit[int8] = {.depth = family >= MatrixFamily::cdna3 ? 32U : 16U};
  if (family >= MatrixFamily::cdna2) {
    unit[bfloat16] = {.depth = 16};
    unit[float64] = {.depth = 16, .right_form = interleaved};
  }
  return unit;
}

}  // namespace kiln::compiler::amdgcn
