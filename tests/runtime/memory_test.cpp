// Allocation, reuse, copies and fills.
#include <cstring>
#include <numeric>
#include <random>

#include "kernels.hpp"

namespace kiln::test {
namespace {

using Memory = RuntimeTest;
using LargeMemory = RuntimeTest;

TEST_F(Memory, IsAlignedAndCounted) {
  const MemoryStatistics before = memory_statistics();
  for (const std::size_t bytes : {1, 255, 257, 100'000, 5'000'000}) {
    const Buffer buffer = Buffer::allocate(current_device(), bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % 256, 0U);
    const std::size_t held = memory_statistics().used_bytes - before.used_bytes;
    EXPECT_GE(held, bytes);
    EXPECT_LE(held, bytes + bytes / 16 + 256);
  }
  EXPECT_EQ(memory_statistics().used_bytes, before.used_bytes);
  EXPECT_EQ(memory_statistics().allocations, before.allocations + 5);
  EXPECT_GE(memory_statistics().cached_bytes, 5'000'000U);
  trim_memory();
  EXPECT_EQ(memory_statistics().cached_bytes, 0U);
  EXPECT_EQ(Buffer::allocate(current_device(), 0).data(), nullptr);
}

TEST_F(Memory, OnOneQueueIsReusedAtOnceWithoutTheDriver) {
  const void* first = filled(default_queue(), 1000, 7).data();
  const long calls = driver_double::record().calls;
  const Buffer second = Buffer::allocate(current_device(), 3990);
  EXPECT_EQ(second.data(), first);
  EXPECT_EQ(driver_double::record().calls, calls);
}

TEST_F(Memory, FreedWithWorkQueuedKeepsItsValues) {
  const auto copy_then_overwrite = [](const Queue& reader, const auto& get_writer) {
    const Buffer copy = Buffer::allocate(current_device(), 4000);
    {
      const Buffer sevens = upload(reader, std::vector(1000, 7));
      copy_bytes(reader, copy, 0, sevens, 0, 4000);
    }
    const Buffer reused = Buffer::allocate(current_device(), 4000);
    const Queue writer = get_writer();
    const int nine = 9;
    fill_bytes(writer, reused, 0, &nine, sizeof nine, 1000);
    EXPECT_THAT(download(writer, reused), Each(9));
    EXPECT_THAT(download(reader, copy), Each(7));
  };
  copy_then_overwrite(default_queue(), default_queue);
  copy_then_overwrite(default_queue(), [] { return Queue(); });
  const Queue other;
  copy_then_overwrite(default_queue(), [&] { return other; });
  copy_then_overwrite(other, default_queue);
}

TEST_F(Memory, ThatTheHostCanWriteIsNotReusedEarly) {
  for (const MemoryKind kind : {MemoryKind::unified, MemoryKind::pinned}) {
    const Buffer copy = Buffer::allocate(current_device(), 4);
    for (const int value : {7, 9}) {
      const Buffer source = Buffer::allocate(current_device(), 4, kind);
      *static_cast<int*>(source.host_data()) = value;
      if (value == 7) copy_bytes(default_queue(), copy, 0, source, 0, 4);
    }
    EXPECT_THAT(download(default_queue(), copy), ElementsAre(7));
  }
}

TEST_F(Memory, StaysBoundedWhenTheHostRunsAheadOfSeveralQueues) {
  const Queue other;
  const std::uint64_t before = memory_statistics().driver_allocations;
  for (int i = 0; i < 500; ++i) filled(other, 3000, i);
  EXPECT_LE(memory_statistics().driver_allocations - before, 16U);
}

TEST_F(Memory, TheCacheKeepsAboutAsMuchAsThePeak) {
  if (on_double()) GTEST_SKIP() << "the device has too little memory";
  for (std::size_t bytes = 1 << 20; bytes < 100'000'000; bytes += bytes / 20) {
    static_cast<void>(Buffer::allocate(current_device(), bytes));
    const MemoryStatistics now = memory_statistics();
    ASSERT_LE(now.cached_bytes, now.peak_bytes * 3 / 2 + (32 << 20));
  }
  trim_memory();
}

TEST_F(Memory, SizesThatVaryDoNotKeepCallingTheDriver) {
  std::mt19937 random(1);
  const auto take_some = [&] {
    for (int i = 0; i < 200; ++i)
      static_cast<void>(Buffer::allocate(current_device(), 10'000'000 + random() % 4'000'000));
  };
  take_some();
  const std::uint64_t before = memory_statistics().driver_allocations;
  take_some();
  EXPECT_LE(memory_statistics().driver_allocations - before, 2U);
  trim_memory();
}

TEST_F(Memory, ExhaustionIsAnError) {
  for (const std::size_t bytes : {std::size_t{1} << 50, SIZE_MAX}) {
    EXPECT_THAT(
        error_of([&] { Buffer::allocate(current_device(), bytes); }),
        AllOf(HasSubstr("out of memory on " + current_device().name()), HasSubstr(std::to_string(bytes))));
  }
  EXPECT_THAT(download(default_queue(), filled(default_queue(), 2, 5)), Each(5));
}

TEST_F(Memory, FillsAndCopiesMatchTheHost) {
  std::mt19937 random(1);
  std::vector<unsigned char> expected(5000, 0);
  const Buffer buffer = filled(default_queue(), expected.size() / 4, 0);
  for (int step = 0; step < 300; ++step) {
    std::vector<unsigned char> pattern(1 + random() % 12);
    const std::size_t period = 1 << random() % 5, count = random() % 200, offset = random() % 2000;
    for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = i < period ? random() : pattern[i - period];
    fill_bytes(default_queue(), buffer, offset, pattern.data(), pattern.size(), count);
    for (std::size_t i = 0; i < count * pattern.size(); ++i)
      expected[offset + i] = pattern[i % pattern.size()];

    const std::size_t to = random() % 3000, from = random() % 3000, bytes = random() % 2000;
    copy_bytes(default_queue(), buffer, to, buffer, from, bytes);
    std::memmove(&expected[to], &expected[from], bytes);
    ASSERT_EQ(download<unsigned char>(default_queue(), buffer), expected) << step;
  }
}

TEST_F(Memory, CopiesBetweenAnyTwoDevicesInOrder) {
  const Device here = current_device();
  for (const char* name : {"cpu", "check:1", "cuda:1", "hip:1"}) {
    const Queue there = device(name).default_queue();
    for (const Queue& queue : {default_queue(), there}) {
      const Buffer source = filled(there, 100, 3), target = filled(default_queue(), 100, 4);
      copy_bytes(queue, target, 4, source, 0, 392);
      const int later = 5;
      fill_bytes(there, source, 0, &later, sizeof later, 100);
      there.synchronize();
      std::vector expected(100, 3);
      expected.front() = expected.back() = 4;
      EXPECT_EQ(download(default_queue(), target), expected) << name << " to " << here.name();
    }
  }
}

TEST_F(Memory, BadCopiesAreRefused) {
  const Buffer buffer = filled(default_queue(), 4, 0);
  int host[8] = {};
  EXPECT_THAT(error_of([&] { copy_to_host(default_queue(), host, buffer, 4, 16); }), HasSubstr("do not fit"));
  EXPECT_THAT(error_of([&] { copy_to_device(default_queue(), buffer, SIZE_MAX, host, 2); }),
              HasSubstr("do not fit"));
  EXPECT_THAT(error_of([&] { fill_bytes(default_queue(), buffer, 0, host, 8, SIZE_MAX / 4); }),
              HasSubstr("overflows"));
  EXPECT_THAT(error_of([&] { copy_bytes(device("check:1").default_queue(), buffer, 0, buffer, 8, 4); }),
              HasSubstr("the queue is on check:1"));
}

TEST_F(Memory, WrappedMemoryGoesBackAfterItsWork) {
  struct Foreign {
    int value = 1, at_release = 0;
  } foreign;
  const PageLock lock(&foreign, sizeof foreign);
  EXPECT_EQ(lock.locked(), on_double());
  const auto release = [](void* context) {
    static_cast<Foreign*>(context)->at_release = static_cast<Foreign*>(context)->value;
  };
  {
    const Buffer buffer = Buffer::wrap(current_device(), &foreign.value, sizeof(int), {release, &foreign});
    Kernel<Add>{1}(default_queue(), {ints(buffer), 2});
  }
  EXPECT_EQ(foreign.at_release, 3);
}

TEST_F(LargeMemory, CopiesAndFillsPassFourGibibytes) {
  constexpr std::size_t bytes = (std::size_t{1} << 32) + 16;
  if (current_device().limits().memory_bytes < 3 * bytes) GTEST_SKIP() << "the device has too little memory";
  const Buffer first = Buffer::allocate(current_device(), bytes),
               second = Buffer::allocate(current_device(), bytes);
  const unsigned char pattern[4] = {1, 2, 3, 4};
  fill_bytes(default_queue(), first, 0, pattern, 4, bytes / 4);
  copy_bytes(default_queue(), second, 1, first, 0, bytes - 1);
  unsigned char tail[4] = {};
  copy_to_host(default_queue(), tail, second, bytes - 4, 4);
  EXPECT_THAT(tail, ElementsAre(4, 1, 2, 3));
}

}  // namespace
}  // namespace kiln::test
