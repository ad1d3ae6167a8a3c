// The rows of floats that may be rounded to TF32.
#include "products/prepare.hpp"

namespace products {
namespace {

const auto tf32_rows = preparers["tf32"] = [](const Row& row) {
  return prepare<float, float, float>(row, {0, 0, 77}, 2e-3, kiln::tf32);
};

}  // namespace
}  // namespace products
