// Loops that a group shares, the folds after them, and atomics in private bins: the forms that the lowering
// rewrites, and their near misses.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <kiln/kiln.hpp>
#include <numeric>
#include <vector>

namespace {

using kiln::Index;
using kiln::Item;
using kiln::View;
using testing::Each;
using testing::ElementsAre;

constexpr Index group_sizes[] = {1, 7, 64};

/// 1 to `count`, out of order.
std::vector<float> shuffled(Index count) {
  std::vector<float> values(count);
  for (Index i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7919 % count + 1);
  return values;
}

TEST(CpuSharedLoops, GiveEveryItemTheTotals) {
  const auto kernel = [](Item<1> item, View<float> row, View<double, 2> out) {
    const int size = static_cast<int>(item.group_size(0));
    float sum = 0, greatest = -1, least = 1e9F;
    std::uint64_t odd = 0;
    for (int k = 2 + static_cast<int>(item.local(0)); k < row.size(); k += size) {
      greatest = std::max(greatest, row(k));
      least = kiln::minimum(least, row(k));
      if (k % 2 == 1) odd += k;
    }
    greatest = kiln::group_reduce(item, greatest, kiln::maximum);
    for (Index k = item.local(0); k < row.size(); k += size) sum += row(k) == greatest ? 5 : 1;
    out(0, item.local(0)) = kiln::group_reduce(item, sum);
    out(1, item.local(0)) = greatest;
    out(2, item.local(0)) = kiln::group_reduce(item, least, kiln::minimum);
    out(3, item.local(0)) = static_cast<double>(kiln::group_reduce(item, odd));
  };
  for (const Index size : group_sizes) {
    for (const Index count : {3, 100, 4096, 4098, 10'001}) {
      const std::vector<float> values = shuffled(count);
      const auto row = kiln::to_device(values);
      const auto out = kiln::empty<double>({4, size});
      const auto totals = [&](Index which) { return kiln::to_host(out.slice(which)); };
      kiln::launch(kiln::Grid{1}.group(size), kernel, row, out);
      EXPECT_THAT(totals(0), Each(count + 4));
      EXPECT_THAT(totals(1), Each(*std::max_element(values.begin() + 2, values.end())));
      EXPECT_THAT(totals(2), Each(*std::min_element(values.begin() + 2, values.end())));
      EXPECT_THAT(totals(3), Each((count / 2) * (count / 2) - 1));

      // The maximum of the standard library passes over a NaN, and Kiln's minimum keeps it.
      row.view()(count - 1) = NAN;
      kiln::launch(kiln::Grid{1}.group(size), kernel, row, out);
      EXPECT_THAT(totals(1), Each(testing::Not(testing::IsNan())));
      EXPECT_THAT(totals(2), Each(testing::IsNan()));
    }
  }
}

TEST(CpuSharedLoops, KeepLongSumsOfFloatsAccurate) {
  const Index count = (Index{1} << 24) + (1 << 20);
  const auto out = kiln::zeros<float>({1});
  const auto kernel = [](Item<1> item, View<const float> ones, View<float> out) {
    float sum = 0;
    for (Index k = item.local(0); k < ones.size(); k += item.group_size(0)) sum += ones(k);
    out(0) = kiln::group_reduce(item, sum);
  };
  kiln::launch(kiln::Grid{1}.group(64), kernel, kiln::to_device({1.0F}).broadcast_to({count}), out);
  EXPECT_THAT(kiln::to_host(out), ElementsAre(count));
}

TEST(CpuSharedLoops, LeaveEachItemWhatIsItsOwn) {
  const auto kernel = [](Item<1> item, View<int> marks, View<int, 2> out) {
    const Index own = item.local(0), size = item.group_size(0);
    for (Index k = own; k < marks.size(); k += size) marks(k) = static_cast<int>(own);
    int seen = 0, other_op = 0, from_one = 1;
    for (Index k = own; k < marks.size(); k += size) ++seen;
    for (Index k = own; k < marks.size(); k += size) other_op += marks(k);
    for (Index k = own; k < marks.size(); k += size) from_one += marks(k);
    out(0, own) = seen + kiln::group_reduce(item, seen);
    out(1, own) = kiln::group_reduce(item, other_op, kiln::maximum);
    out(2, own) = kiln::group_reduce(item, from_one);
  };
  const auto marks = kiln::empty<int>({7});
  const auto out = kiln::empty<int>({3, 3});
  kiln::launch(kiln::Grid{1}.group(3), kernel, marks, out);
  EXPECT_THAT(kiln::to_host(marks), ElementsAre(0, 1, 2, 0, 1, 2, 0));
  EXPECT_THAT(kiln::to_host(out), ElementsAre(10, 9, 9, 4, 4, 4, 9, 9, 9));
}

TEST(CpuSharedLoops, StepByAConstantOrAlongEachRowOfAGroup) {
  const auto kernel = [](Item<2> item, int* cells, int* total) {
    int sum = 0;
    for (Index k = item.local(1); k < 100; k += 8) sum += ++cells[item.local(0) * 100 + k];
    *total = kiln::group_reduce(item, sum);
  };
  for (const Index width : {8, 4}) {
    const auto cells = kiln::zeros<int>({301});
    kiln::launch(kiln::Grid{1, 1}.group(3, width), kernel, cells.data(), cells.data() + 300);
    const std::vector<int> got = kiln::to_host(cells);
    for (Index i = 0; i < 300; ++i) EXPECT_EQ(got[i], i % 100 % 8 < width ? 1 : 0) << i;
    EXPECT_EQ(got[300], width == 8 ? 300 : 3 * 52);
  }
}

TEST(CpuBins, TakeEveryUpdateWithinThemAndBeyond) {
  constexpr Index count = 1 << 20;
  const auto body = [](Index i, View<int> counts, View<double> sums, View<std::int16_t> least) {
    const Index bin = i * 7919 % counts.size();
    kiln::atomic_add(counts(bin), 3);
    kiln::atomic_sub(counts(bin), 1);
    kiln::atomic_add(sums(bin), 0.5);
    kiln::atomic_min(least(bin), static_cast<std::int16_t>(bin % 100));
  };
  for (const Index bins : {1, 256, 1 << 17}) {
    const auto counts = kiln::zeros<int>({bins});
    const auto sums = kiln::zeros<double>({bins});
    const auto least = kiln::to_device(std::vector<std::int16_t>(bins, 50));
    // Reversed, the bins lie before the address in the view.
    kiln::parallel_for(count, body, counts, sums, least);
    kiln::parallel_for(count, body, counts.reversed(0), sums, least);
    EXPECT_THAT(kiln::to_host(counts), Each(4 * count / bins));
    EXPECT_THAT(kiln::to_host(sums), Each(count / bins));
    for (Index bin = 0; bin < bins; ++bin) ASSERT_EQ(least.view()(bin), std::min<Index>(bin % 100, 50));
  }
}

TEST(CpuBins, AreNotUsedWhereAnItemCouldTell) {
  const auto body = [](Index i, View<int> added, View<const int> read, View<int> seen) {
    kiln::atomic_add(added(i), 1);
    seen(i) = read(i);
  };
  const auto cells = kiln::zeros<int>({100});
  const auto seen = kiln::zeros<int>({100});
  kiln::parallel_for(100, body, cells, cells, seen);
  EXPECT_THAT(kiln::to_host(seen), Each(1));
}

}  // namespace
