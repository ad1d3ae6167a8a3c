// Counts values with atomics: each group counts into local memory, and then adds its counts to the total.
#include <cstdio>
#include <kiln/kiln.hpp>
#include <numeric>
#include <random>
#include <vector>

using kiln::Index;
using kiln::View;

namespace {

kiln::Array<int> histogram(const kiln::Array<int>& values, Index bins, Index group_size) {
  const auto kernel = [](kiln::Item<1> item, View<const int> values, View<int> own, View<int> total) {
    // The last group may be smaller, and group_size says so.
    for (Index bin = item.local(0); bin < own.size(); bin += item.group_size(0)) own(bin) = 0;
    item.barrier();
    kiln::atomic_add(own.at(values(item.global(0))), 1);
    item.barrier();
    for (Index bin = item.local(0); bin < own.size(); bin += item.group_size(0)) {
      if (own(bin) != 0) kiln::atomic_add(total(bin), own(bin));
    }
  };
  auto total = kiln::zeros<int>(bins);
  kiln::launch(kiln::Range{values.size()}.group(group_size), kernel, values, kiln::local_memory<int>(bins),
               total);
  return total;
}

bool check(const char* name, const std::vector<int>& values, Index bins, Index group_size) {
  std::vector<int> expected(bins);
  for (const int value : values) ++expected[value];
  const bool right = kiln::to_host(histogram(kiln::to_device(values), bins, group_size)) == expected;
  std::printf("histogram of %s on %s: %s\n", name, kiln::current_device().name().c_str(),
              right ? "right" : "WRONG");
  return right;
}

}  // namespace

int main() {
  std::minstd_rand engine(1);
  std::vector<int> random(1000);
  for (int& value : random) value = static_cast<int>(engine() % 128);
  std::vector<int> distinct(1024);
  std::iota(distinct.begin(), distinct.end(), 0);

  bool right = check("random values", random, 128, 6);
  right &= check("distinct values", distinct, 1024, 256);
  right &= check("equal values", std::vector<int>(512, 2), 3, 256);
  return right ? 0 : 1;
}
