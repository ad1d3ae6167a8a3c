// The child of a fork works or gets an error. It never hangs, and never loses a failure.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "work.hpp"

namespace process {
namespace {

using testing::HasSubstr;

/// A child that hangs ends by a signal.
int status_of_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    work();
    std::exit(testing::Test::HasFailure() ? 99 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool has_driver() {
  const std::string_view backend = kiln::current_device().backend();
  return backend != "cpu" && backend != "check";
}

void expect_counting_to_work() {
  const auto counts = zeros(1000);
  add_one(counts);
  EXPECT_EQ(total(counts), 1000);
  EXPECT_EQ(std::ssize(draw()), 8);
}

TEST(Fork, AChildThatComesFirstHasTheDevice) {
  expect_process([] { EXPECT_EQ(status_of_child(expect_counting_to_work), 0); }, "^$");
  expect_process([] { EXPECT_EQ(status_of_child(fail_later), EXIT_FAILURE); }, "too far");
}

TEST(Fork, AChildsFailureIsItsExitStatus) {
  const auto fail_in_child = [] {
    expect_counting_to_work();
    EXPECT_EQ(status_of_child([] { kiln::set_device("cpu"), fail_later(); }), EXIT_FAILURE);
  };
  expect_process(fail_in_child, "too far");
}

TEST(Fork, AChildIsRefusedItsParentsDriver) {
  const auto use_in_child = [] {
    if (!has_driver()) return;
    auto counts = zeros(1000);
    kiln::Queue queue;
    add_one(counts);
    kiln::Event event = counts.device().default_queue().record();
    const auto try_all = [&] {
      const std::function<void()> uses[] = {
          [&] { add_one(counts); },     [&] { EXPECT_EQ(counts.get(0), 1); },
          [] { zeros(1000); },          [] { kiln::Queue(); },
          [&] { queue.synchronize(); }, [&] { queue.done(); },
          [&] { event.synchronize(); }, [&] { event.done(); },
          [] { fail_later(); }};
      for (const auto& use : uses) EXPECT_THAT(error_of(use), HasSubstr("forked"));
      kiln::set_device("cpu");
      counts = zeros(1), queue = kiln::Queue(), event = {};
      expect_counting_to_work();
      kiln::synchronize();
    };
    EXPECT_EQ(status_of_child(try_all), 0);
    EXPECT_EQ(total(counts), 1000);
  };
  expect_process(use_in_child, "^$");
}

TEST(Fork, AChildWorksWhateverOtherThreadsWereDoing) {
  const auto fork_amid_work = [] {
    if (has_driver()) return;
    const auto counts = zeros(kiln::current_device().capabilities().prefers_loops ? 1 << 16 : 100);
    std::atomic<bool> stop = false;
    std::vector<std::thread> threads;
    for (const std::function<void()>& work : std::initializer_list<std::function<void()>>{
             [&] { add_one(counts); }, expect_counting_to_work, [] { kiln::Queue().synchronize(); }}) {
      threads.emplace_back([&stop, work] {
        while (!stop) work();
      });
    }
    for (int child = 0; child < 20; ++child) {
      // No launch is half done.
      EXPECT_EQ(status_of_child([&] {
                  expect_counting_to_work();
                  EXPECT_EQ(total(counts) % counts.size(), 0);
                }),
                0);
    }
    stop = true;
    for (std::thread& thread : threads) thread.join();
  };
  expect_process(fork_amid_work, "^$");
}

TEST(Fork, DoesNotWaitForeverForAKernel) {
  const auto fork_amid_kernel = [] {
    if (kiln::current_device().backend() != "cpu") return;
    const auto flags = zeros(2);
    const std::atomic_ref started(flags.data()[0]), told(flags.data()[1]);
    std::thread runner(run_until_told, flags);
    while (started == 0) std::this_thread::yield();
    EXPECT_EQ(status_of_child([] { EXPECT_THAT(error_of(fail_later), HasSubstr("forked in the middle")); }),
              0);
    told = 1;
    runner.join();
  };
  expect_process(fork_amid_kernel, "^$");
}

}  // namespace
}  // namespace process
