// Many threads and many launches on the device's real driver. `make sanitize` runs these too.
#include <thread>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Array;
using kiln::Item;
using kiln::Queue;
using kiln::View;

KILN_DEVICE_SUITE(Load);

/// Calls `work(queue, number)`: half of the threads share the default queue, and the rest have their own.
template <class Work>
void on_sixteen_threads(kiln::Device device, const Work& work) {
  std::vector<std::thread> threads;
  threads.reserve(16);
  for (int number = 0; number < 16; ++number) {
    threads.emplace_back([&, number] {
      EXPECT_NO_THROW(work(number % 2 == 0 ? device.default_queue() : Queue(device), number));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void add(const Queue& queue, const Array<int>& to, const Array<int>& from) {
  const auto kernel = [](Item<1> item, View<int> to, View<const int> from) {
    kiln::Local<int, 4> tile(item);
    tile(item.local(0)) = from(item.global(0));
    item.barrier();
    kiln::atomic_add(to(item.group(0)), tile(item.group_size(0) - 1 - item.local(0)));
  };
  kiln::launch(queue, kiln::Range{from.size()}.group(4), kernel, to, from);
}

void use_algorithms(const Queue& queue, int count) {
  const std::vector<int> ascending = iota(count);
  const Array<int> numbers = kiln::to_device(queue, std::vector(ascending.rbegin(), ascending.rend()));
  const Index total = Index{count} * (count - 1) / 2;
  EXPECT_EQ(kiln::to_host(queue, kiln::sort(queue, numbers)), ascending);
  EXPECT_EQ(kiln::to_host(queue, numbers.slice(kiln::Slice{}.by(-1))), ascending);
  EXPECT_EQ(kiln::sum(queue, numbers), total);
  EXPECT_EQ(kiln::cumsum(queue, numbers).get(queue, count - 1), total);
}

TEST_P(Load, ThreadsRunAlgorithms) {
  // Enough for the CPU's workers to share. A GPU's other kernels for that size take long to load.
  const int large = capabilities().prefers_loops ? 200'000 : 10;
  on_sixteen_threads(device(), [&](const Queue& queue, int number) {
    for (const int count : {100, number < 4 ? large : 300}) use_algorithms(queue, count + number);
  });
}

TEST_P(Load, ThreadsDropArraysInUse) {
  const auto rounds = static_cast<int>(scaled(100, 10));
  on_sixteen_threads(device(), [&](const Queue& queue, int number) {
    const Array<int> total = kiln::zeros<int>(queue, 1);
    for (int round = 0; round < rounds; ++round) {
      add(queue, total, kiln::full(queue, 4, number));
      if (number == 1 && round % 8 == 0) kiln::trim_memory(device());
    }
    EXPECT_EQ(total.get(queue, 0), 4 * rounds * number);
  });
}

TEST_P(Load, ThreadsTakeAndReturnMemory) {
  on_sixteen_threads(device(), [&](const Queue& /*queue*/, int number) {
    for (int round = 0; round < 20; ++round) {
      const Array<int> array(kiln::Shape(4 + 64 * round + number), device());
      if (round % 4 == 0) kiln::trim_memory(device());
    }
  });
}

KILN_DEVICE_SUITE(LargeLoad);

TEST_P(LargeLoad, ThreadsRunAlgorithmsOfManyGroups) {
  const auto count = static_cast<int>(scaled(1'000'000, 10'000));
  on_sixteen_threads(device(), [&](const Queue& queue, int number) {
    for (int round = 0; round < 3; ++round) use_algorithms(queue, count + number);
  });
}

TEST_P(LargeLoad, AMillionLaunchesWithoutAWait) {
  const Array<int> total = kiln::zeros<int>(1), one = kiln::ones<int>(1);
  const Index count = scaled(1'000'000, 10'000);
  for (Index i = 0; i < count; ++i) add(device().default_queue(), total, one);
  EXPECT_EQ(total.get(0), count);
}

}  // namespace
}  // namespace conformance
