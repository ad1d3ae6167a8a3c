// Ranges and arrays with more elements than 32 bits count.
#include <algorithm>
#include <cmath>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Slice;
using kiln::View;
using Byte = std::uint8_t;

class LargeCount : public DeviceTest {
 protected:
  void SetUp() override {
    if (scaled(1, 0) == 0) GTEST_SKIP() << "the device imitates each item";
  }
  bool has_room_for(Index bytes) const {
    return limits().memory_bytes / 3 * 2 > static_cast<std::size_t>(bytes);
  }
};
INSTANTIATE_TEST_SUITE_P(On, LargeCount, testing::ValuesIn(every_device()), name_of);

TEST_P(LargeCount, SumsFiveBillionIndices) {
  constexpr Index n = 5'000'000'000;
  EXPECT_EQ(kiln::parallel_reduce(n, [](Index) { return 1; }), n);
  EXPECT_EQ(kiln::parallel_reduce({2, n / 2}, [](Index i, Index j) { return i * (j >> 31); }),
            n / 2 - (Index{1} << 31));
  EXPECT_EQ(kiln::parallel_reduce({70'001, 3, 30'011}, [](Index i, Index, Index) { return i; }),
            Index{70'001} * 35'000 * 3 * 30'011);
}

TEST_P(LargeCount, LaunchesFiveBillionItems) {
  const auto out = kiln::zeros<Index>(5);
  const auto kernel = [](kiln::Item<1> item, View<Index> out) {
    const Index i = item.global(0);
    if (i % 1'000'000'000 == 999'999'999) kiln::atomic_add(out(i / 1'000'000'000), item.global_linear() + 1);
  };
  if (capabilities().atomics64 == kiln::Support::none) GTEST_SKIP() << "the device has no 64-bit atomics";
  kiln::launch(5'000'000'000, kernel, out);
  EXPECT_TRUE(holds(out, tabulate(5, [](Index k) { return (k + 1) * 1'000'000'000; })));
}

TEST_P(LargeCount, TransposesTwoGibibytes) {
  constexpr Index columns = (Index{1} << 30) + 8;
  if (!has_room_for(4 * columns)) GTEST_SKIP() << "the device has too little memory";
  const auto in = kiln::empty<Byte>({2, columns});
  const auto out = kiln::empty<Byte>({columns, 2});
  kiln::parallel_for(
      in.shape(), [](Index i, Index j, auto in) { in(i, j) = static_cast<Byte>(100 * i + j); }, in);
  kiln::parallel_for(in.shape(), [](Index i, Index j, auto in, auto out) { out(j, i) = in(i, j); }, in, out);
  EXPECT_TRUE(holds(out.slice(Slice{columns - 2}), {6, 106, 7, 107}));
}

TEST_P(LargeCount, CopiesAndFillsFourGibibytes) {
  constexpr Index n = (Index{1} << 32) + 16;
  if (!has_room_for(2 * n)) GTEST_SKIP() << "the device has too little memory";
  std::vector<Byte> host = tabulate(n, [](Index i) { return static_cast<Byte>(i % 251); });
  const auto array = kiln::to_device(host);
  const auto is_wrong = [](Index i, auto bytes) { return bytes[i] != i % 251; };
  EXPECT_EQ(kiln::parallel_reduce(n, is_wrong, array), 0);
  std::ranges::fill(host, 0);
  kiln::transfer(host, array);
  Index wrong = 0;
  for (Index i = 0; i < n; ++i) wrong += is_wrong(i, host.data());
  EXPECT_EQ(wrong, 0);
  array.fill(9);
  EXPECT_EQ(kiln::parallel_reduce(n, [](Index i, auto bytes) { return bytes(i) == 9; }, array), n);
}

TEST_P(LargeCount, DrawsABillionNumbersInRange) {
  const auto in_range = [](Index i) {
    kiln::Random random(3, i);
    return random.uniform() < 1 && std::isfinite(random.normal());
  };
  EXPECT_EQ(kiln::parallel_reduce(1 << 30, in_range), 1 << 30);
}

}  // namespace
}  // namespace conformance
