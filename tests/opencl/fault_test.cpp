// How the back end takes a driver that fails, runs out of memory or loses its device.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>

#include "faults.hpp"
#include "kiln/arrays/reduce.hpp"
#include "kiln/arrays/scan.hpp"
#include "kiln/arrays/transfer.hpp"
#include "kiln/kernel/kernel.hpp"
#include "runtime/buffers.hpp"

namespace kiln::test {
namespace {

using opencl_faults::record;
using testing::AnyOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* no_layers = "the OpenCL loader takes no layers";

/// A call that gives a null pointer has no code to show.
const auto harmless_or_explained =
    AnyOf("no error", HasSubstr("(error -5)"), HasSubstr("the OpenCL driver has no"));

TEST(OpenCLFaultsDeathTest, EachCallCanFailWhileTheDriverStarts) {
  // The last process is the one in which no call failed.
  bool exhausted = false;
  long call = 0;
  const auto ended = [&](int status) {
    exhausted = testing::ExitedWithCode(2)(status);
    return exhausted || testing::ExitedWithCode(0)(status);
  };
  const auto start = [&] {
    record().failing_call = call;
    const std::string message = error_of([] { default_queue(); });
    std::fputs(message.c_str(), stderr);
    std::_Exit(record().calls > call ? 0 : 2);
  };
  for (; !exhausted; ++call)
    ASSERT_EXIT(start(), ended, testing::Matcher<const std::string&>(harmless_or_explained)) << call;
  if (call == 1) GTEST_SKIP() << no_layers;
  EXPECT_GT(call, 20);
}

class OpenCLFaults : public testing::Test {
 protected:
  /// Fails each call of `work` in turn, and returns how many of them gave errors. If it `repeats`, it also
  /// runs undisturbed after each.
  template <class Work>
  int fail_each_call(long kept_objects, const Work& work, bool repeats = false) {
    settle();
    const long objects = record().live_objects + kept_objects;
    const std::size_t used = memory_statistics().used_bytes;
    int errors = 0;
    for (long call = 0, made = 1; made >= call && !HasFailure(); ++call) {
      const long before = record().calls;
      record().failing_call = before + call;
      const std::string message = error_of(work);
      made = record().calls - before;
      EXPECT_THAT(message, harmless_or_explained) << call;
      errors += message != "no error";
      settle();
      if (repeats) work(), settle();
      EXPECT_LE(record().live_objects, objects) << call;
      EXPECT_EQ(memory_statistics().used_bytes, used) << call;
    }
    return errors;
  }

  static void settle() {
    record().failing_call = -1;
    // An error that a destructor met is thrown by the next wait.
    EXPECT_THAT(error_of([] { synchronize(); }), harmless_or_explained);
    trim_memory();
  }

  void SetUp() override {
    if (record().calls == 0) GTEST_SKIP() << no_layers;
  }

  void TearDown() override { EXPECT_THAT(download(default_queue(), bystander_), ElementsAre(1, 2, 3)); }

 private:
  Buffer bystander_ = upload(default_queue(), {1, 2, 3});
};

/// Its arguments are too many to pass by value, and it has launch-sized local memory.
void add_two(const Queue& queue, const Buffer& value) {
  std::array<int, 2000> table{};
  table[1999] = 2;
  const auto kernel = [table](Item<1>, int* value, View<int> local) {
    local(0) = table[1999];
    *value += local(0);
  };
  launch(queue, Range{1}.group(1), kernel, ints(value), local_memory<int>(1));
}

TEST_F(OpenCLFaults, EachCallCanFailWithoutHarm) {
  const Buffer sum = filled(default_queue(), 1, 0);
  EXPECT_GT(fail_each_call(1, [&] { add_two(default_queue(), sum); }), 5) << "while the kernel is loaded";

  const auto use_everything = [] {
    const Queue queue;
    const Event start = queue.record();
    const Buffer value = upload(queue, {40}), copy = filled(default_queue(), 1, 0);
    add_two(queue, value);
    queue.done();
    default_queue().wait(queue.record());
    detail::copy_bytes(default_queue(), copy, 0, value, 0, sizeof(int));
    EXPECT_THAT(download(default_queue(), copy), ElementsAre(42));
    const double seconds = queue.record().seconds_since(start);
    EXPECT_TRUE(seconds >= 0 && seconds < 1000) << seconds;
  };
  EXPECT_GT(fail_each_call(1, use_everything), 25);
}

/// These keep counters in their queue's working memory, which a cut must not leave dirty.
TEST_F(OpenCLFaults, AlgorithmsThatWereCutShortAreRightNextTime) {
  constexpr Index count = 50'000;
  const Array<Index> ones = to_device(std::vector<Index>(count, 1));
  const auto use_algorithms = [&] {
    EXPECT_EQ(sum(ones), count);
    EXPECT_EQ(cumsum(ones).get(count - 1), count);
  };
  use_algorithms();
  EXPECT_GT(fail_each_call(1, use_algorithms, /*repeats=*/true), 8);
}

TEST_F(OpenCLFaults, OutOfMemoryIsRetriedWithoutTheCache) {
  if (record().used_bytes == 0) GTEST_SKIP() << "the device's memory comes from an extension, past the layer";
  constexpr std::size_t mebibyte = 1 << 20;
  trim_memory();
  record().memory_bytes = record().used_bytes + 20 * mebibyte;
  filled(default_queue(), 12 * mebibyte / sizeof(int), 1);
  EXPECT_EQ(memory_statistics().cached_bytes, 12 * mebibyte);
  const auto large = Buffer::allocate(current_device(), 10 * mebibyte);
  EXPECT_EQ(memory_statistics().cached_bytes, 0U);
  EXPECT_THAT(error_of([] { Buffer::allocate(current_device(), 11 * mebibyte); }),
              HasSubstr("out of memory"));
  record().memory_bytes = SIZE_MAX;
}

TEST_F(OpenCLFaults, ALaunchThatFindsNoMemoryIsRetriedUnlessItWasQueued) {
  add_two(default_queue(), filled(default_queue(), 1, 0));
  record().fails_for_memory = true;
  int retries = 0;
  for (long call = 0, made = 1; call <= made; ++call) {
    const Buffer sum = filled(default_queue(), 1, 0);
    Buffer::allocate(current_device(), 1 << 20);
    const long before = record().calls;
    record().failing_call = before + call;
    const bool failed = error_of([&] { add_two(default_queue(), sum); }) != "no error";
    made = record().calls - before;
    record().failing_call = -1;
    // A retry empties the cache, to which the memory for the arguments then returns.
    retries += !failed && memory_statistics().cached_bytes < 1 << 20;
    EXPECT_THAT(download(default_queue(), sum), ElementsAre(AnyOf(2, failed ? 0 : 2))) << call;
  }
  record().fails_for_memory = false;
  EXPECT_GE(retries, 3);
}

TEST_F(OpenCLFaults, NoMemoryIsFreedWhileItIsResidentForAKernel) {
  if (record().used_bytes == 0) GTEST_SKIP() << "the device's memory comes from an extension, past the layer";
  const Queue queue;
  const Buffer value = filled(queue, 1, 0);
  filled(default_queue(), 1 << 20, 1);
  synchronize();
  add_two(queue, value);
  const std::size_t used = record().used_bytes;
  record().early_frees = 0;
  trim_memory();
  EXPECT_LT(record().used_bytes, used);
  EXPECT_EQ(record().early_frees, 0);
}

TEST_F(OpenCLFaults, ALostDeviceLeavesOthersUsable) {
  {
    const Queue queue;
    const Buffer value = filled(queue, 4, 1);
    record().lost = true;
    EXPECT_THAT(error_of([&] { download(queue, value); }), HasSubstr("(error -5)"));
    const Queue cpu = device("cpu").default_queue();
    EXPECT_THAT(download(cpu, filled(cpu, 4, 2)), Each(2));
  }
  record().lost = false;
  EXPECT_THAT(error_of([] { synchronize(); }), HasSubstr("(error -5)"));
}

}  // namespace
}  // namespace kiln::test
