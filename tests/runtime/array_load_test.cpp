// Whole algorithms from many threads, which brings the rest of the library under the sanitizers' watch.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "kiln/kiln.hpp"

namespace kiln::test {
namespace {

void use_algorithms(const Queue& queue, Index count) {
  const Array<Index> numbers = empty<Index>(queue, count);
  parallel_for(queue, count, [=](Index i, View<Index> numbers) { numbers(i) = count - 1 - i; }, numbers);
  std::vector<Index> expected(count);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(to_host(queue, sort(queue, numbers)), expected);
  EXPECT_EQ(to_host(queue, numbers.slice(Slice{}.by(-1))), expected);
  EXPECT_EQ(sum(queue, 2 * numbers), count * (count - 1));
  EXPECT_EQ(cumsum(queue, numbers).get(queue, count - 1), count * (count - 1) / 2);

  const auto reverse = [](Item<1> item, View<Index> numbers) {
    Local<Index, 4> tile(item);
    tile(item.local(0)) = numbers(item.global(0));
    item.barrier();
    numbers(item.global(0)) = tile(3 - item.local(0));
  };
  launch(queue, Range{8}.group(4), reverse, numbers);
  EXPECT_EQ(numbers.get(queue, 0), count - 4);
}

TEST(ArrayLoad, ThreadsRunAlgorithmsOnSharedAndSeparateQueues) {
  if (current_device().is_gpu()) GTEST_SKIP() << "the double cannot run compiled kernels";
  // Enough for the CPU's workers to share, and too much to imitate item by item.
  const Index large = current_device() == device("cpu") ? 200'000 : 10;
  std::vector<std::jthread> threads;
  for (int number = 0; number < 16; ++number) {
    threads.emplace_back([=] {
      for (const Index count : {Index{100}, number < 2 ? large : 300}) {
        use_algorithms(number % 2 == 0 ? current_device().default_queue() : Queue(), count + number);
      }
    });
  }
}

}  // namespace
}  // namespace kiln::test
