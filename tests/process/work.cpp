#include "work.hpp"

#include <unistd.h>

#include <kiln/kiln.hpp>

namespace process {

using kiln::Index;

kiln::Array<int> zeros(Index count) { return kiln::zeros<int>(count); }

void add_one(const kiln::Array<int>& counts) {
  kiln::parallel_for(counts.size(), [](Index i, auto counts) { ++counts(i); }, counts);
}

Index total(const kiln::Array<int>& counts) { return kiln::sum(counts); }

void print_later() {
  kiln::parallel_for(1, [](Index) { kiln::print("finished\n"); });
}

void fail_later() {
  kiln::parallel_for(9, [](Index i) { kiln::require(i < 5, "too far"); });
}

void run_until_told(const kiln::Array<int>& flags) {
  const auto wait = [](Index, auto flags) {
    kiln::atomic_store(flags(0), 1);
    while (kiln::atomic_load(flags(1)) == 0) {
    }
  };
  kiln::parallel_for(1, wait, flags);
}

std::vector<float> draw() { return kiln::to_host(kiln::rand<float>({8})); }

std::vector<float> divide(const std::vector<float>& values, float divisor) {
  const auto array = kiln::to_device(values);
  kiln::parallel_for(array.size(), [divisor](Index i, auto array) { array(i) /= divisor; }, array);
  return kiln::to_host(array);
}

std::vector<float> evenly_spaced(float last) { return kiln::to_host(kiln::linspace(0.F, last, 100)); }

std::vector<float> sorted(const std::vector<float>& values) {
  return kiln::to_host(kiln::sort(kiln::to_device(values)));
}

std::vector<float> squared(const std::vector<float>& matrix, Index size) {
  const auto array = kiln::to_device(matrix).reshape(kiln::Shape<2>{size, size});
  return kiln::to_host(kiln::matmul(array, array));
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const kiln::Error& error) {
    return error.what();
  }
  return "no error";
}

void expect_process(const std::function<void()>& action, const std::string& pattern, int status) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    // A kernel prints to the standard output stream.
    dup2(STDERR_FILENO, STDOUT_FILENO);
    action();
    std::exit(testing::Test::HasFailure() ? 99 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(status), pattern);
}

}  // namespace process

// GoogleTest's own would print a line in each new process.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
