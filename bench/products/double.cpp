// The rows of doubles.
#include "products/prepare.hpp"

namespace products {
namespace {

const auto f64_rows =
    preparers["f64"] = [](const Row& row) { return prepare<double, double, double>(row, {1, 1, 70}, 1e-13); };

}  // namespace
}  // namespace products
