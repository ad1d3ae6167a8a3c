// Checks the shape of a block sparse matrix.
#include "kiln/sparse/blocks.hpp"

#include "kernel/describe.hpp"

namespace kiln::detail {

Shape<2> count_blocks(const char* operation, const Shape<2>& shape, const Shape<2>& block) {
  if (block[0] < 1 || block[1] < 1 || shape[0] % block[0] != 0 || shape[1] % block[1] != 0) {
    refuse(operation, "blocks of " + describe(block) + " do not tile a matrix of " + describe(shape));
  }
  return {shape[0] / block[0], shape[1] / block[1]};
}

}  // namespace kiln::detail
