// A large private array works or is an error on the host's devices, with the plugin and without it.
#include <pthread.h>

#include <functional>

#include "reports.hpp"

namespace {

using kiln::Index;
using kiln::View;

// Without optimization, a variable is known only by its first use.
const std::string array_line = here(5);
/// `i + 1`, by way of an array that the optimizer cannot remove.
template <Index bytes>
int through_array(Index i, Index step) {
  volatile char table[bytes];
  for (Index k = bytes - 1; k >= 0; k -= step) table[k] = 1;
  return static_cast<int>(i) + table[bytes - 1 - i * step];
}

/// The error of a loop, and of a kernel whose items wait for each other. Without one, their results are
/// right.
template <Index bytes>
std::vector<std::string> errors_with() {
  const auto out = kiln::zeros<int>(64);
  const auto body = [](Index i, View<int> out, Index step) { out(i) = through_array<bytes>(i, step); };
  const auto kernel = [body](kiln::Item<1> item, View<int> out, Index step) {
    item.barrier();
    body(item.global(0), out, step);
  };
  const auto verify = [&] {
    EXPECT_EQ(out.get(63), 64);
    out.fill(0);
  };
  return {report_of([&] { kiln::parallel_for(64, body, out, bytes / 64), verify(); }),
          report_of([&] { kiln::launch(kiln::Range{64}.group(4), kernel, out, bytes / 64), verify(); })};
}

void on_small_stack(std::function<void()> action) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} << 10);
  const auto start = [](void* action) -> void* {
    return (*static_cast<std::function<void()>*>(action))(), nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &action), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Stack, TheCallersOwnDoesNotMatter) {
  on_small_stack([] { EXPECT_THAT(errors_with<900 << 10>(), testing::Each("")); });
}

TEST(Stack, AHugeArrayWorksOrIsAnError) {
  const auto expect = [] {
    const std::vector<std::string> errors = errors_with<32 << 20>();
    if (!kiln::detail::has_plugin) {
      EXPECT_THAT(errors, testing::Each(says("stack overflow")));
    } else if (kiln::current_device().capabilities().prefers_loops) {
      // Each item of a group may keep its array across the barrier, which can exhaust the machine.
      EXPECT_THAT(errors, testing::ElementsAre("", testing::AnyOf("", says("out of memory"))));
    } else {
      EXPECT_THAT(errors, testing::Each(says(array_line + ": stack overflow", "33554432 of them here")));
    }
    EXPECT_THAT(errors_with<900 << 10>(), testing::Each("")) << "the device stays usable";
  };
  expect();
  on_small_stack(expect);
}

TEST(Stack, ItemsThatWaitHaveLessThanALoop) {
  if (kiln::detail::has_plugin) GTEST_SKIP() << "with the plugin, the size of a frame is known";
  EXPECT_THAT(errors_with<5 << 20>(), testing::ElementsAre("", says("stack overflow")));
}

}  // namespace
