// Views, copies between layouts, rearrangements, sequences and printing.
#include <complex>
#include <cstdint>
#include <iomanip>
#include <sstream>

#include "array_models.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(ArrayShape);
KILN_DEVICE_FORM_SUITE(ArrayCopy);
KILN_DEVICE_SUITE(LargeArrayShape);

struct Pixel {
  std::uint8_t red, green, blue;
  bool operator==(const Pixel&) const = default;
};

Array<int, 2> counting(Index rows, Index columns) {
  return kiln::to_device(iota(rows * columns), {rows, columns});
}

template <class T, int Rank, class Make>
void check_copies(int count, Index most, Make make) {
  Cases cases;
  for (int each = 0; each < count; ++each) {
    const auto source = cases.model<T>(cases.shape<Rank>(most), 100, make);
    const Shape<Rank> order = cases.order<Rank>();
    const Array<T, Rank> turned = kiln::permute(source.array, order);
    const auto expected = tabulate(turned.shape(), [&](const Shape<Rank>& position) {
      Shape<Rank> from;
      for (int axis = 0; axis < Rank; ++axis) from[order[axis]] = position[axis];
      return source.at(from);
    });
    ASSERT_TRUE(turned.is_contiguous());
    ASSERT_TRUE(holds(turned, expected)) << layout_of(source.array.permuted(order));
    const Array<T, Rank> target = cases.layout<T>(turned.shape());
    target.assign(source.array.permuted(order));
    ASSERT_TRUE(holds(target, expected)) << layout_of(target);
  }
}

TEST_P(ArrayCopy, MovesElementsBetweenAnyLayouts) {
  const auto number = [](Index n) { return static_cast<int>(n); };
  const Index most = scaled(60'000, 6'000);
  check_copies<int, 2>(20, most, number);
  check_copies<int, 4>(20, most, number);
  check_copies<int, 8>(10, most, number);
  check_copies<Pixel, 3>(10, most, [](Index n) { return Pixel{std::uint8_t(n), std::uint8_t(n + 1), 7}; });
  check_copies<std::complex<double>, 3>(10, most, [](Index n) { return std::complex<double>(n, -n); });
}

TEST_P(ArrayCopy, TransposesThinAndAwkwardMatrices) {
  for (const Shape<2> shape :
       {Shape(3, 3001), Shape(3001, 3), Shape(2, 2500), Shape(65, 129), Shape(10, 700)}) {
    const auto expected =
        tabulate(Shape(shape[1], shape[0]), [&](auto at) { return int(at[1] * shape[1] + at[0]); });
    EXPECT_TRUE(holds(kiln::transpose(counting(shape[0], shape[1])), expected)) << shape[0];
  }
}

TEST_P(ArrayShape, WritesNothingBetweenItsElements) {
  const Array<int, 2> whole = kiln::zeros<int>({90, 140});
  whole.slice(Slice{1, 89}, Slice{1, 139, 2}).assign(kiln::ones<int>({69, 88}).transposed());
  whole.slice(0, Slice{}.by(-7)).fill(2);
  EXPECT_TRUE(holds(whole, tabulate(whole.shape(), [](auto at) {
                      if (at[0] == 0) return at[1] % 7 == 6 ? 2 : 0;
                      return at[0] < 89 && at[1] % 2 == 1 && at[1] < 139 ? 1 : 0;
                    })));
}

TEST_P(ArrayShape, ReadsAnOverlappingSourceFirst) {
  for (const Index count : {Index{5}, scaled(1'000'000, 5'000)}) {
    const Array<int> x = kiln::to_device(iota(count, 1));
    x.slice(Slice{1}).assign(x.slice(Slice{0, count - 1}));
    EXPECT_TRUE(holds(x, tabulate(count, [](Index i) { return std::max(1, int(i)); })));
    x.assign(x.reversed(0));
    EXPECT_TRUE(holds(x, tabulate(count, [&](Index i) { return std::max(1, int(count - 1 - i)); })));
  }
  const Array<int, 2> square = counting(70, 70);
  square.assign(square.transposed());
  EXPECT_TRUE(holds(square, tabulate(square.shape(), [](auto at) { return int(at[1] * 70 + at[0]); })));
}

TEST_P(ArrayShape, ViewsShareElements) {
  const Array<int, 2> a = counting(2, 3);
  EXPECT_TRUE(holds(a.transposed(), {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(a.reversed(1), {2, 1, 0, 5, 4, 3}));
  EXPECT_TRUE(holds(a.diagonal(1), {1, 5}));
  EXPECT_TRUE(holds(a.diagonal(-1), {3}));
  EXPECT_TRUE(a.diagonal(3).empty());
  EXPECT_EQ(a.unsqueezed(1).shape(), Shape(2, 1, 3));
  EXPECT_TRUE(holds(a.slice(Slice{}, Slice{1, 2}).broadcast_to({2, 2, 2}), {1, 1, 4, 4, 1, 1, 4, 4}));
  a.diagonal().fill(9);
  EXPECT_EQ(a.get(1, 1), 9);
  EXPECT_EQ(a.reversed(0).get(1, 2), 2);
  EXPECT_EQ(a.slice(1, 2).get(), 5);
}

TEST_P(ArrayShape, Reinterprets) {
  EXPECT_EQ(kiln::to_device({1.0F}).reinterpret<std::uint32_t>().get(0), 0x3f80'0000U);
  const Array<std::uint8_t, 2> bytes = counting(2, 2).reversed(0).reinterpret<std::uint8_t>();
  EXPECT_TRUE(holds(bytes, {2, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0}));
  EXPECT_TRUE(holds(bytes.reinterpret<int>(), {2, 3, 0, 1}));
  EXPECT_TRUE(fails_with({"reinterpret", "aligned to 4"},
                         [&] { return bytes.slice(0, Slice{1, 5}).reinterpret<int>(); }));
  EXPECT_TRUE(
      fails_with({"reinterpret", "6 bytes"}, [&] { return bytes.slice(0, Slice{0, 6}).reinterpret<int>(); }));
  EXPECT_TRUE(fails_with({"reinterpret", "stride 2"},
                         [&] { return counting(2, 2).transposed().reinterpret<char>(); }));
}

TEST_P(ArrayShape, CopiesToAndFromStridedHostMemory) {
  std::vector<int> host = iota(12);
  const auto columns = kiln::wrap(kiln::View<int, 2>(&host[3], {3, 2}, {4, -2}), kiln::device("cpu"));
  const Array<int, 2> a = kiln::empty<int>({2, 3});
  kiln::transfer(a.transposed(), columns);
  EXPECT_TRUE(holds(a, {3, 7, 11, 1, 5, 9}));
  kiln::transfer(columns, counting(3, 2));
  kiln::synchronize();
  EXPECT_EQ(host, (std::vector{0, 1, 2, 0, 4, 3, 6, 2, 8, 5, 10, 4}));
}

TEST_P(ArrayShape, Rearranges) {
  const Array<int, 2> a = counting(2, 2);
  EXPECT_TRUE(holds(kiln::reverse(a), {3, 2, 1, 0}));
  EXPECT_TRUE(holds(kiln::reverse(a, Axis{0}), {2, 3, 0, 1}));
  EXPECT_TRUE(holds(kiln::repeat(a, 2, Axis{1}), {0, 0, 1, 1, 2, 2, 3, 3}));
  EXPECT_TRUE(holds(kiln::repeat(a.slice(1), 3), {2, 2, 2, 3, 3, 3}));
  EXPECT_EQ(kiln::repeat(a, 0, Axis{0}).shape(), Shape(0, 2));
  EXPECT_TRUE(holds(kiln::tile(a.transposed(), {2, 2}), {0, 2, 0, 2, 1, 3, 1, 3, 0, 2, 0, 2, 1, 3, 1, 3}));
  EXPECT_NE(kiln::tile(a, {1, 1}).data(), a.data());
  EXPECT_TRUE(holds(kiln::resize(a, {3, 1}), {0, 2, 0}));
  EXPECT_TRUE(holds(kiln::concatenate({a, counting(0, 2), counting(1, 2)}), {0, 1, 2, 3, 0, 1}));
  EXPECT_TRUE(holds(kiln::concatenate(std::vector{a, counting(2, 1)}, Axis{1}), {0, 1, 0, 2, 3, 1}));
  EXPECT_TRUE(holds(kiln::stack({a.slice(0), a.slice(1)}, Axis{1}), {0, 2, 1, 3}));
  const auto deep = kiln::to_device(iota(256), {2, 2, 2, 2, 2, 2, 2, 2}).transposed();
  EXPECT_TRUE(holds(kiln::repeat(deep, 3, Axis{7}).slice(1, 0, 0, 0, 0, 0, 0), {1, 1, 1, 129, 129, 129}));
  EXPECT_EQ(kiln::transpose(counting(3, 0)).shape(), Shape(0, 3));
}

// A GPU joins short pieces four arrays at a time.
TEST_P(ArrayShape, JoinsManyNarrowArrays) {
  constexpr Index rows = 700, columns = 14;
  const auto whole = kiln::to_device(iota(rows * columns), {rows, columns});
  std::vector<Array<int, 2>> parts;
  Index start = 0;
  for (const Index width : {3, 0, 1, 2, 5, 1, 2})
    parts.push_back(kiln::copy(whole.slice(Slice{}, Slice{std::exchange(start, start + width), start})));
  EXPECT_TRUE(holds(kiln::concatenate(parts, Axis{1}), iota(rows * columns)));
  if (capabilities().prefers_loops) return;
  EXPECT_EQ(operations_of([&] { return kiln::concatenate(parts, Axis{1}); }), 2);
}

TEST_P(ArrayShape, ResizesALargeArrayByClearingOnlyWhatIsNew) {
  if (scaled(1, 0) == 0) return;
  const auto resized = kiln::resize(kiln::ones<int>({2100, 2101}), {2102, 2103});
  EXPECT_TRUE(holds(
      resized, tabulate(2102 * 2103, [](Index i) { return i / 2103 < 2100 && i % 2103 < 2101 ? 1 : 0; })));
}

TEST_P(ArrayShape, RefusesBadRearrangements) {
  const Array<int, 2> a = counting(2, 3);
  EXPECT_TRUE(fails_with({"permute", "{1, 1}"}, [&] { return kiln::permute(a, {1, 1}); }));
  EXPECT_TRUE(fails_with({"permute", "{0, 2}", "0 to 1"}, [&] { return kiln::permute(a, {0, 2}); }));
  EXPECT_TRUE(fails_with({"reverse", "axis -3", "rank 2"}, [&] { return kiln::reverse(a, Axis{-3}); }));
  EXPECT_TRUE(fails_with({"repeat", "-2"}, [&] { return kiln::repeat(a, -2, Axis{0}); }));
  EXPECT_TRUE(fails_with({"tile", "overflows"}, [&] { return kiln::tile(a, {1, INT64_MAX}); }));
  EXPECT_TRUE(fails_with({"resize", "negative"}, [&] { return kiln::resize(a, {1, -1}); }));
  EXPECT_TRUE(
      fails_with({"concatenate", "2 x 3", "3 x 2"}, [&] { return kiln::concatenate({a, a.transposed()}); }));
  EXPECT_TRUE(fails_with({"stack", "no arrays"}, [] { return kiln::stack(std::vector<Array<int>>{}); }));
  EXPECT_TRUE(fails_with({"broadcast_to", "2 x 3", "2 x 4"}, [&] { return a.broadcast_to({2, 4}); }));
  EXPECT_TRUE(fails_with({"get", "index 3", "axis 1"}, [&] { return a.get(0, 3); }));
  EXPECT_TRUE(
      fails_with({"assign", "broadcast along axis 0"}, [&] { a.slice(0).broadcast_to({2, 3}).assign(a); }));
  EXPECT_TRUE(fails_with({"assign", "3 x 2", "2 x 3"}, [&] { a.assign(a.transposed()); }));
  const Array<int, 2> stretched = a.slice(0).broadcast_to({2, 3});
  EXPECT_TRUE(fails_with({"fill", "broadcast"}, [&] { stretched.fill(1); }));
  EXPECT_TRUE(fails_with({"transfer", "broadcast"}, [&] { kiln::transfer(stretched, iota(6)); }));
  EXPECT_TRUE(fails_with({"transfer", "broadcast"}, [&] { kiln::transfer(stretched, a); }));
  EXPECT_TRUE(holds(a, iota(6)));
}

TEST_P(ArrayShape, MakesSequences) {
  EXPECT_TRUE(holds(kiln::arange(1000), iota(1000)));
  EXPECT_TRUE(holds(kiln::arange(7, -3, -3), {7, 4, 1, -2}));
  EXPECT_TRUE(holds(kiln::arange(INT32_MIN, INT32_MAX, INT32_MAX), {INT32_MIN, -1, INT32_MAX - 1}));
  EXPECT_TRUE(kiln::arange(3, 0).empty());
  EXPECT_TRUE(holds(kiln::arange(0.0F, 1.1F, 0.5F), {0, 0.5, 1}));
  EXPECT_TRUE(holds(kiln::linspace(1.0F, 2.0F, 5), {1, 1.25, 1.5, 1.75, 2}));
  EXPECT_TRUE(holds(kiln::linspace<float>(3, 9, 1), {3}));
  EXPECT_EQ(kiln::linspace(0.1F, 0.7F, 1001).get(1000), 0.7F);
  EXPECT_TRUE(holds(kiln::identity<int>(2), {1, 0, 0, 1}));
  EXPECT_TRUE(holds(kiln::eye<int>(2, 3, 1), {0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(fails_with({"arange", "step is 0"}, [] { return kiln::arange(0, 5, 0); }));
  EXPECT_TRUE(fails_with({"arange", "2^62"}, [] { return kiln::arange(0.0F, INFINITY, 1.0F); }));
  EXPECT_TRUE(fails_with({"linspace", "negative"}, [] { return kiln::linspace(0.0F, 1.0F, -1); }));
}

TEST_P(ArrayShape, Prints) {
  const auto text = [](const auto& array) {
    return (std::ostringstream() << std::setprecision(3) << array).str();
  };
  EXPECT_EQ(text(kiln::to_device({1.2345F, -2.0F})), "[1.23, -2]");
  EXPECT_EQ(text(kiln::to_device(std::vector{true, false})), "[true, false]");
  EXPECT_EQ(text(kiln::to_device<std::int8_t>({65})), "[65]");
  EXPECT_EQ(text(counting(2, 6).slice(Slice{}, Slice{4})), "[[ 4,  5],\n [10, 11]]");
  EXPECT_EQ(text(counting(2, 1).unsqueezed(1)), "[[[0]],\n\n [[1]]]");
  EXPECT_EQ(text(counting(1001, 1)), "[[   0],\n [   1],\n [   2],\n ...,\n [ 998],\n [ 999],\n [1000]]");
  EXPECT_EQ(text(counting(1, 2000).slice(0)), "[0, 1, 2, ..., 1997, 1998, 1999]");
  EXPECT_EQ(text(counting(2, 2).slice(1, 1)), "3");
  EXPECT_EQ(text(counting(3, 0)), "[]");
}

TEST_P(ArrayShape, TakesALeadingQueue) {
  const kiln::Queue queue;
  const Array<int> listed = kiln::to_device(queue, {2, 0, 1});
  EXPECT_EQ(kiln::to_host(queue, kiln::map(queue, kiln::plus, listed, 1)), (std::vector{3, 1, 2}));
  const Array<int, 2> turned = kiln::transpose(queue, kiln::to_device(queue, iota(6), {2, 3}));
  EXPECT_EQ(turned.get(queue, 0, 1), 3);
  EXPECT_EQ((std::ostringstream() << turned.shape()).str(), "{3, 2}");
}

TEST_P(ArrayShape, TilesInOneLaunch) {
  const auto x = kiln::ones<int>({3, 4, 5});
  EXPECT_EQ(operations_of([&] { return kiln::tile(x, {2, 2, 2}); }), 1);
}

TEST_P(ArrayShape, PermutesInOneLaunch) {
  const Array<int, 3> a = kiln::zeros<int>({20, 30, 40});
  EXPECT_EQ(operations_of([&] { return kiln::permute(a, {2, 0, 1}); }), 1U);
  EXPECT_EQ(allocations_of([&] { return kiln::permute(a, {2, 0, 1}); }), 1U);
}

TEST_P(LargeArrayShape, FillsAndTransposesBillionsOfElements) {
  if (scaled(1, 0) == 0) GTEST_SKIP() << "the device imitates its items";
  for (const Index length : {(Index{1} << 30) + 8, (Index{1} << 31) + 8}) {
    const auto rows = kiln::full<std::uint8_t>({2, length}, 1);
    rows.slice(1).reversed(0).fill(9);
    rows.slice(1, length - 1).fill(7);
    const auto columns = kiln::transpose(rows);
    EXPECT_TRUE(holds(columns.slice(Slice{length - 2}), {1, 9, 1, 7}));
    EXPECT_TRUE(holds(columns.slice(length / 2), {1, 9}));
  }
}

}  // namespace
}  // namespace conformance
