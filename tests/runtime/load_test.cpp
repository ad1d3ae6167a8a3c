// Many threads, many launches and many loads of a library. These are also for the sanitizers to watch.
#include <dlfcn.h>
#include <malloc.h>

#include <thread>

#include "kernels.hpp"

namespace kiln::test {
namespace {

using Load = RuntimeTest;

std::size_t heap_bytes() {
  // A sanitizer's allocator takes the place of the C library's, whose figures then never change.
  void* const sanitized = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");
  if (sanitized != nullptr) return reinterpret_cast<std::size_t (*)()>(sanitized)();
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/// How much the heap grows while `work` runs for a second time.
template <class Work>
std::ptrdiff_t heap_growth(const Work& work) {
  work();
  const std::size_t before = heap_bytes();
  work();
  return static_cast<std::ptrdiff_t>(heap_bytes() - before);
}

template <class Work>
void on_sixteen_threads(const Work& work) {
  std::vector<std::jthread> threads;
  for (int number = 0; number < 16; ++number) threads.emplace_back(work, number);
}

struct CopyOne {
  int* to;
  const int* from;
  void operator()() const { *to = *from; }
};

TEST_F(Load, ThreadsShareAQueue) {
  const Buffer total = filled(default_queue(), 1, 0);
  Kernel<Add> add(1);
  add.finished();
  on_sixteen_threads([&](int /*number*/) {
    for (int i = 1; i <= 1000; ++i) {
      add(default_queue(), {ints(total), 1});
      if (i % 100 == 0) {
        EXPECT_GE(download(default_queue(), total)[0], i);
      }
    }
  });
  EXPECT_THAT(download(default_queue(), total), ElementsAre(16'000));
}

TEST_F(Load, ThreadsDropMemoryAndQueuesInUse) {
  Kernel<CopyOne> copy(2);
  copy.finished();
  on_sixteen_threads([&](int number) {
    for (int round = 0; round < 10; ++round) {
      const Queue queue = (number + round) % 2 == 0 ? default_queue() : Queue();
      const Buffer results = Buffer::allocate(current_device(), 30 * sizeof(int));
      for (int i = 0; i < 30; ++i) {
        const Buffer temporary = filled(queue, 1, number);
        ScratchLease lease(queue);
        int* scratch = static_cast<int*>(lease.memory(sizeof(int)));
        copy(queue, {scratch, ints(temporary)});
        copy(queue, {ints(results) + i, scratch});
      }
      if (number == 0) trim_memory();
      if (number == 1) synchronize();
      EXPECT_THAT(download(queue, results), Each(number));
    }
  });
}

TEST_F(Load, NoThreadMissesItsOwnFailure) {
  Kernel<Fail> fail;
  fail.finished();
  on_sixteen_threads([&](int number) {
    for (int i = 0; i < 200; ++i) {
      const bool fails = (number + i) % 8 == 0;
      const Buffer value = filled(default_queue(), 1, number);
      if (fails) fail(default_queue(), {});
      const std::string error =
          error_of([&] { EXPECT_THAT(download(default_queue(), value), ElementsAre(number)); });
      if (fails) {
        EXPECT_THAT(error, HasSubstr("too far"));
      }
    }
  });
}

TEST_F(Load, ThreadsAndQueuesThatComeAndGoTakeNoMemory) {
  const Buffer total = filled(default_queue(), 1, 0);
  Kernel<Add> add(1);
  const std::ptrdiff_t growth = heap_growth([&] {
    for (int i = 0; i < 200; ++i) {
      std::thread([&] { add(default_queue(), {ints(total), 1}); }).join();
      const Queue queue;
      add(queue, {ints(total), 1});
      default_queue().wait(queue.record());
    }
    synchronize();
  });
  EXPECT_LT(growth, 4 << 10);
  EXPECT_THAT(download(default_queue(), total), ElementsAre(800));
}

TEST_F(Load, AMillionLaunchesTakeNoMemory) {
  const Buffer total = filled(default_queue(), 1, 0);
  Kernel<Add> add(1);
  const std::ptrdiff_t growth = heap_growth([&] {
    for (int i = 1; i <= 500'000; ++i) {
      add(default_queue(), {ints(total), 1}, {}, "step");
      if (i % 1000 == 0) synchronize();
    }
  });
  EXPECT_LT(growth, 64 << 10);
  EXPECT_THAT(download(default_queue(), total), ElementsAre(1'000'000));
}

TEST_F(Load, ALibraryIsLoadedAndUnloaded) {
  if (on_double()) GTEST_SKIP() << "the double cannot run compiled kernels";
  const auto load_and_sum = [](Index count) {
    void* library = dlopen(LOADABLE_KERNELS, RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    EXPECT_EQ(reinterpret_cast<Index (*)(Index)>(dlsym(library, "sum_below"))(count),
              count * (count - 1) / 2);
    dlclose(library);
    ASSERT_EQ(dlopen(LOADABLE_KERNELS, RTLD_NOW | RTLD_NOLOAD), nullptr) << "it is still loaded";
  };
  // A CPU's worker takes its arena when it first joins a launch, which a short one leaves to chance.
  if (current_device().capabilities().prefers_loops) load_and_sum(Index{1} << 30);
  const std::ptrdiff_t growth = heap_growth([&] {
    for (Index count = 100; count < 200; ++count) load_and_sum(count);
  });
  EXPECT_LT(growth, 4 << 10);
}

}  // namespace
}  // namespace kiln::test
