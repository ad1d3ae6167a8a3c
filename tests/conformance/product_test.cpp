// Products of matrices. Whole numbers make them exact in any order; other values have a stated bound.
#include <cmath>
#include <complex>
#include <cstdint>

#include "product_cases.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Product);

using Complex = std::complex<float>;

TEST_P(Product, MultipliesEveryKindOfShapeInAnyLayout) {
  Cases cases;
  for (const ProductShape& shape : every_kind_of_shape) ASSERT_TRUE(multiplies_exactly<float>(cases, shape));
  for (int each = 0; each < scaled(40, 3); ++each)
    ASSERT_TRUE(multiplies_exactly<float>(cases, random_shape(cases, scaled(1 << 21, 1 << 16))));
}

TEST_P(Product, MultipliesComplexNumbers) {
  Cases cases;
  for (const ProductShape& shape : {ProductShape{3, 3, 5, 4}, {1, 35, 21, 18}, {1, 5, 1100, 6}})
    ASSERT_TRUE(multiplies_exactly<Complex>(cases, shape));
  const auto a = cases.model<Complex>(Shape(20, 30), 3, whole_number<Complex>).array;
  const Array<Complex, 2> c({20, 20});
  kiln::detail::multiply_into("gemm", device().default_queue(), 1, a, a.transposed(), 0, c,
                              {.conjugate_b = true});
  const std::vector<Complex> found = kiln::to_host(c), row = kiln::to_host(a.slice(7));
  float squares = 0;
  for (const Complex& value : row) squares += std::norm(value);
  EXPECT_EQ(found[7 * 20 + 7], squares);
}

TEST_P(Product, SumsNarrowFloatsAsFloats) {
  Cases cases;
  for (const ProductShape& shape : {ProductShape{2, 4, 9, 8}, {1, 70, 90, 72}, {1, 8, 1200, 9}})
    ASSERT_TRUE((multiplies_exactly<kiln::bfloat16, float>(cases, shape)));
}

TEST_P(Product, BroadcastsStacks) {
  Cases cases;
  for (const auto& [left, right] :
       {std::pair{Shape(3, 1), Shape(1, 4)}, {Shape(3, 4), Shape(1, 1)}, {Shape(1, 1), Shape(2, 5)}}) {
    for (const Index columns : {1, 19}) {
      const auto a = cases.model<float>(Shape(left[0], left[1], 14, 6), 5);
      const auto b = cases.model<float>(Shape(right[0], right[1], 6, columns), 5);
      const Array<float, 4> c = kiln::matmul(a.array, b.array);
      ASSERT_EQ(c.shape(), Shape(std::max(left[0], right[0]), std::max(left[1], right[1]), 14, columns));
      EXPECT_TRUE(holds(c, multiply_serially<float>(a, b, c.shape())));
    }
  }
}

TEST_P(Product, MultipliesALargeMatrixAndAVector) {
  Cases cases;
  for (int layouts = 0; layouts < scaled(8, 2); ++layouts) {
    const auto a = cases.model<float>(Shape(132, 140), 5), x = cases.model<float>(Shape(140, 1), 5);
    const std::vector<float> sums = multiply_serially<float>(a, x, Shape(132, 1));
    EXPECT_TRUE(holds(kiln::matmul(a.array, x.array.slice(Slice{}, 0)), sums));
    EXPECT_TRUE(holds(kiln::matmul(x.array.slice(Slice{}, 0), a.array.transposed()), sums));
  }
}

TEST_P(Product, MirrorsAGramMatrix) {
  Cases cases;
  const auto a = cases.model<float>(Shape(70, scaled(6000, 600)), 2);
  const Array<float, 2> b = a.array.transposed();
  EXPECT_TRUE(
      holds(kiln::matmul(a.array, b), multiply_serially<float>(a, {b, kiln::to_host(b)}, Shape(70, 70))));
}

TEST_P(Product, FusesAnExpression) {
  Cases cases;
  const auto rectified = [](float sum, float bias, float old, int floor) {
    return std::max(static_cast<int>(sum + bias - old), floor);
  };
  for (const auto& [count, rows, terms, columns] :
       {ProductShape{3, 4, 5, 6}, {2, 37, 20, 41}, {1, 6, 1500, 5}}) {
    const auto a = cases.model<float>(Shape(count, rows, terms), 3),
               b = cases.model<float>(Shape(1, terms, columns), 3);
    const auto bias = cases.model<float>(Shape(columns));
    const auto old = cases.model<float>(Shape(count, rows, columns));
    const std::vector<float> sums = multiply_serially<float>(a, b, old.array.shape());
    const Array<int, 3> c = cases.layout<int>(old.array.shape());
    kiln::matmul(a.array, b.array, kiln::then(rectified, bias.array, old.array, -7), kiln::into(c));
    EXPECT_TRUE(holds(c, tabulate(c.size(), [&, width = columns](Index i) {
                        return rectified(sums[i], bias.values[i % width], old.values[i], -7);
                      })));
    EXPECT_TRUE(fails_with({"matmul", "then(..) has shape 99"}, [&] {
      return kiln::matmul(a.array, b.array, kiln::then(rectified, Array<float>(99), old.array, 0),
                          kiln::into(c));
    }));
  }
}

// Any order of k additions is within k * 2^-24 of the sum of the terms' magnitudes. TF32 would not be.
TEST_P(Product, KeepsThePrecisionOfFloatsAndRepeats) {
  Cases cases;
  const auto fraction = [](Index n) { return static_cast<float>(n) / 1'000'003; };
  for (const Index terms : {24, 3000}) {
    const auto a = cases.model<float>(Shape(18, terms), 1'000'000, fraction),
               b = cases.model<float>(Shape(terms, 20), 1'000'000, fraction);
    const std::vector<float> found = kiln::to_host(kiln::matmul(a.array, b.array));
    for (Index i = 0; i < 18 * 20; ++i) {
      double exact = 0, magnitude = 0;
      for (Index k = 0; k < terms; ++k) {
        const double term = double{a.values[i / 20 * terms + k]} * b.values[k * 20 + i % 20];
        exact += term, magnitude += std::abs(term);
      }
      ASSERT_NEAR(found[i], exact, static_cast<double>(terms) * 0x1p-24 * magnitude) << i;
    }
    EXPECT_TRUE(holds(kiln::matmul(a.array, b.array), found));
  }
}

TEST_P(Product, KeepsAnInfinityToItsRow) {
  const Array<float, 2> a = kiln::ones<float>({21, 13}), b = kiln::ones<float>({13, 17});
  a.slice(20, Slice{12}).fill(INFINITY);
  EXPECT_TRUE(
      holds(kiln::matmul(a, b), tabulate(21 * 17, [](Index i) { return i < 20 * 17 ? 13.0F : INFINITY; })));
}

TEST_P(Product, WorksInPlaceAndIgnoresOldElements) {
  const Array<float, 2> a = kiln::to_device(std::vector<float>{1, 2, 3, 4}, {2, 2});
  const Array<float, 2> c = kiln::full({2, 2}, NAN);
  kiln::gemm(1, a, a.transposed(), 0, c);
  EXPECT_TRUE(holds(c, {5, 11, 11, 25}));
  kiln::gemm(1, a, a, 1, a);
  EXPECT_TRUE(holds(a, {8, 12, 18, 26}));
  EXPECT_TRUE(holds_only(kiln::matmul(kiln::empty<float>({2, 0}), kiln::empty<float>({0, 3})), 0));
  EXPECT_EQ(kiln::matmul(kiln::empty<float>({0, 2, 2}), a).shape(), Shape(0, 2, 2));
}

TEST_P(Product, UpdatesABlockOfItsOwnMatrixWithNoCopy) {
  const Array<float, 2> m = kiln::ones<float>({40, 40});
  const Slice done{0, 8}, rest{8};
  const auto update = [&] {
    kiln::gemm(-1, m.slice(rest, done), m.slice(done, rest), 1, m.slice(rest, rest));
  };
  EXPECT_EQ(allocations_of(update), 0U);
  EXPECT_TRUE(holds_only(m.slice(rest, rest), -7));
  kiln::capture(update).replay();
  EXPECT_TRUE(holds_only(m.slice(rest, rest), -15));
}

TEST_P(Product, RefusesStacksThatDoNotFit) {
  const Array<float, 3> a({2, 3, 3}), b({4, 3, 3});
  EXPECT_TRUE(fails_with({"matmul", "2 and 4"}, [&] { return kiln::matmul(a, b); }));
  EXPECT_TRUE(fails_with({"gemm", "4 x 3 x 3", "2 x 3 x 3"}, [&] { kiln::gemm(1, a, a, 0, b); }));
}

}  // namespace
}  // namespace conformance
