// The rows of half, complex numbers and bytes.
#include "products/prepare.hpp"

namespace products {
namespace {

const auto f16_rows = preparers["f16"] = [](const Row& row) {
  return prepare<kiln::half, kiln::half, float>(row, {2, 2, 68}, 3e-4);
};
const auto c64_rows = preparers["c64"] = [](const Row& row) {
  return prepare<std::complex<float>, std::complex<float>, std::complex<float>>(row, {4, 4, 68}, 2e-5);
};
const auto i8_rows = preparers["i8"] = [](const Row& row) {
  return prepare<std::int8_t, std::int32_t, std::int32_t>(row, {3, 10, 72}, 0);
};

}  // namespace
}  // namespace products
