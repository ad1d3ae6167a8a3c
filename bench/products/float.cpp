// The rows of floats.
#include "products/prepare.hpp"

namespace products {
namespace {

const auto f32_rows =
    preparers["f32"] = [](const Row& row) { return prepare<float, float, float>(row, {0, 0, 68}, 1e-5); };

}  // namespace
}  // namespace products
