// Algorithms keep their working memory to a small share of a large input.
#include "harness.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(LargeScratch);

/// The memory that `operation` takes from the driver, as a multiple of the input's.
template <class Operation>
double memory_taken(const kiln::Array<float, 2>& input, Operation operation) {
  const auto held = [] {
    kiln::synchronize();
    const kiln::MemoryStatistics memory = kiln::memory_statistics();
    return static_cast<double>(memory.used_bytes + memory.cached_bytes);
  };
  kiln::trim_memory();
  const double before = held();
  operation();
  return (held() - before) / static_cast<double>(input.size() * Index{sizeof(float)});
}

TEST_P(LargeScratch, StaysWithinItsShare) {
  if (scaled(1, 0) == 0)
    GTEST_SKIP() << "the device imitates its items, and a large input would take too long";
  const auto x = kiln::rand<float>({8192, 8192});
  const auto out = kiln::empty<float>(x.shape());
  const auto flat = out.reshape(out.size());
  EXPECT_LE(memory_taken(x, [&] { kiln::sort(x.reshape(x.size()), kiln::into(flat)); }), 1.15);
  EXPECT_LE(memory_taken(x, [&] { kiln::cumsum(x, kiln::into(flat)); }), 0.02);
  EXPECT_LE(memory_taken(x, [&] { kiln::cumsum(x, kiln::Axis{0}, kiln::into(out)); }), 0.02);
  EXPECT_LE(memory_taken(x, [&] { static_cast<void>(kiln::sum(x + 1)); }), 0.02);
  EXPECT_LE(memory_taken(x, [&] { static_cast<void>(kiln::sum(x, kiln::Axis{0})); }), 0.02);
}

}  // namespace
}  // namespace conformance
