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
    // The plain loop takes long over complex numbers.
    for (Index layouts = 0; layouts < scaled(kiln::detail::Complex<T> ? 1 : 3, 0); ++layouts)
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

// The second shape reaches the larger tiles, and the third a library and a pass of its own.
TEST_P(WideProduct, FusesIntoTilesInPlace) {
  Cases cases;
  const auto update = [](float sum, float bias, kiln::half old) {
    return kiln::half(std::max(sum + bias, 0.0F) - old);
  };
  for (const auto& [count, rows, terms, columns] :
       {ProductShape{1, 70, 40, 100}, {1, scaled(2048, 64), 128, scaled(2056, 64)}, {1, 80, 600, 72}}) {
    const auto a = cases.model<kiln::half>(Shape(rows, terms), 2),
               b = cases.model<kiln::half>(Shape(terms, columns), 2);
    const auto bias = cases.model<float>(Shape(columns));
    const auto c = cases.model<kiln::half>(Shape(rows, columns));
    const std::vector<float> sums = multiply_serially<float>(a, b, c.array.shape());
    kiln::matmul(a.array, b.array, kiln::then(update, bias.array, c.array), kiln::into(c.array));
    EXPECT_TRUE(holds(c.array, tabulate(c.array.size(), [&](Index i) {
                        return update(sums[i], bias.values[i % bias.array.size()], c.values[i]);
                      })));
  }
}

// Its lines are not aligned, so both factors share one copy.
TEST_P(WideProduct, OfAGramMatrixOfHalves) {
  Cases cases;
  const auto a = cases.model<kiln::half>(Shape(150, scaled(20'001, 301)), 2);
  const Array<kiln::half, 2> b = a.array.transposed();
  const Array<float, 2> c({150, 150});
  kiln::matmul(a.array, b, kiln::into(c));
  EXPECT_TRUE(holds(c, multiply_serially<float>(a, {b, kiln::to_host(b)}, c.shape())));
}

TEST_P(WideProduct, OfDoubles) {
  if (capabilities().float64 != kiln::Support::native) GTEST_SKIP() << "no native doubles";
  check<double>();
}

TEST_P(WideProduct, OfComplexDoubles) {
  if (capabilities().float64 != kiln::Support::native) GTEST_SKIP() << "no native doubles";
  check<std::complex<double>>();
}

}  // namespace
}  // namespace conformance
