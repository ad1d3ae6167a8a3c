// A program without races whose data passes between two threads of its own and Kiln's workers.
#include <cstdio>
#include <kiln/kiln.hpp>
#include <numeric>
#include <thread>
#include <vector>

namespace {

bool doubles_numbers() {
  constexpr kiln::Index count = 1 << 18;
  std::vector<long> host(count);
  std::iota(host.begin(), host.end(), 0);
  bool right = true;
  for (int round = 0; round < 20; ++round) {
    const kiln::Array<long> numbers = kiln::to_device(host);
    kiln::parallel_for(count, [](kiln::Index i, auto numbers) { numbers(i) *= 2; }, numbers);
    right = right && kiln::sum(numbers) == count * (count - 1) && kiln::to_host(numbers)[round] == 2L * round;
  }
  return right;
}

}  // namespace

int main() {
  bool theirs = false;
  std::thread other([&] { theirs = doubles_numbers(); });
  const bool ours = doubles_numbers();
  other.join();
  std::puts(ours && theirs ? "Right." : "Wrong.");
}
