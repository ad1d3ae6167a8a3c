// Products of every type, at sizes that reach every kernel. They take too long for each run of the suite.
#include <complex>
#include <cstdint>

#include "product_cases.hpp"

namespace conformance {
namespace {

/// Whole and ragged large tiles, a stack of small ones, and split terms. Odd extents leave rows unaligned.
constexpr ProductShape large_shapes[] = {{1, 1536, 96, 2048}, {1, 1403, 75, 1801}, {300, 64, 64, 64},
                                         {150, 40, 72, 56},   {1, 64, 40'000, 64}, {1, 130, 9001, 257},
                                         {1, 20'000, 48, 16}};

class WideProduct : public DeviceTest {
 protected:
  template <class T, class Out = T>
  void check(auto... options) {
    Cases cases;
    std::vector<ProductShape> shapes(std::begin(every_kind_of_shape), std::end(every_kind_of_shape));
    for (Index each = 0; each < scaled(60, 10); ++each)
      shapes.push_back(random_shape(cases, scaled(1 << 23, 1 << 17)));
    for (Index layouts = 0; layouts < scaled(3, 0); ++layouts)
      shapes.insert(shapes.end(), std::begin(large_shapes), std::end(large_shapes));
    for (const ProductShape& shape : shapes)
      ASSERT_TRUE((multiplies_exactly<T, Out>(cases, shape, options...)));
  }
};
INSTANTIATE_TEST_SUITE_P(On, WideProduct, testing::ValuesIn(every_device()), name_of);

TEST_P(WideProduct, OfFloats) { check<float>(); }
TEST_P(WideProduct, OfFloatsAsTf32) { check<float>(kiln::tf32); }
TEST_P(WideProduct, OfHalves) { check<kiln::half>(); }
TEST_P(WideProduct, OfBfloat16IntoFloats) { check<kiln::bfloat16, float>(); }
TEST_P(WideProduct, OfSignedBytesIntoWords) { check<std::int8_t, std::int32_t>(); }
TEST_P(WideProduct, OfUnsignedBytes) { check<std::uint8_t>(); }
TEST_P(WideProduct, OfShortIntegers) { check<std::int16_t>(); }
TEST_P(WideProduct, OfLongIntegers) { check<std::int64_t>(); }

TEST_P(WideProduct, OfDoubles) {
  if (capabilities().float64 != kiln::Support::native) GTEST_SKIP() << "no native doubles";
  check<double>();
  check<std::complex<double>>();
}

}  // namespace
}  // namespace conformance
