// A driver on the CPU keeps private variables on the stacks of its threads.
#include "harness.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Stack);

template <Index size>
kiln::Array<int> use_private_array() {
  const auto out = kiln::zeros<int>(512);
  const auto body = [](Index i, auto out, Index step) {
    int table[size];
    for (Index k = 0; k < size; k += step) table[k] = static_cast<int>(k / step);
    out(i) = table[i % 64 * step];
  };
  kiln::parallel_for(out.size(), body, out, size / 64);
  return out;
}

TEST_P(Stack, HoldsTheGroupOrTheLaunchIsRefused) {
  EXPECT_TRUE(
      holds(use_private_array<1 << 14>(), tabulate(512, [](Index i) { return static_cast<int>(i % 64); })));
  if (!device().is_gpu()) EXPECT_TRUE(fails_with({"private"}, use_private_array<1 << 26>));
}

}  // namespace
}  // namespace conformance
