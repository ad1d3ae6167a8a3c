// The rows of bfloat16.
#include "products/prepare.hpp"

namespace products {
namespace {

const auto bf16_rows = preparers["bf16"] = [](const Row& row) {
  return prepare<kiln::bfloat16, kiln::bfloat16, float>(row, {14, 14, 68}, 2e-3);
};

}  // namespace
}  // namespace products
