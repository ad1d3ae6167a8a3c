// What small array operations cost, counted instead of timed: no spare launch or fill, no allocation but the
// result's, and no call to the driver for memory once they have run.
#include "array_models.hpp"

namespace conformance {
namespace {

using kiln::Axis;
using kiln::into;

KILN_DEVICE_SUITE(Cost);

/// `check` reuses memory only after this much more has been freed.
void outlast_quarantine() {
  if (kiln::detail::target_of(kiln::current_device()) != kiln::detail::Target::check) return;
  static_cast<void>(kiln::empty<char>(Index{64} << 20));
}

/// Whether `action`, once warm, makes exactly so many allocations, and all of them from Kiln's cache.
template <class Action>
testing::AssertionResult allocates(std::uint64_t wanted, Action action) {
  static_cast<void>(action());
  outlast_quarantine();
  kiln::synchronize();
  const std::uint64_t before = kiln::memory_statistics().driver_allocations;
  const std::uint64_t made = allocations_of(action);
  const std::uint64_t from_driver = kiln::memory_statistics().driver_allocations - before;
  if (made == wanted && from_driver == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << made << " allocations, " << from_driver << " from the driver";
}

/// The same, and whether it queues one launch, copy or fill, or up to `most`.
template <class Action>
testing::AssertionResult costs(std::uint64_t allocations, Action action, std::size_t most = 1) {
  if (auto result = allocates(allocations, action); !result) return result;
  const std::size_t operations = operations_of(action);
  if (operations >= 1 && operations <= most) return testing::AssertionSuccess();
  return testing::AssertionFailure() << operations << " operations";
}

Array<float, 2> matrix() { return kiln::zeros<float>({100, 96}); }

TEST_P(Cost, ElementsAreWrittenInOneOperation) {
  const Array<float, 2> x = matrix(), y = matrix();
  EXPECT_TRUE(costs(0, [&] { y.fill(0); }));
  EXPECT_TRUE(costs(0, [&] { y.assign(x); }));
  EXPECT_TRUE(costs(1, [&] { return kiln::copy(x); }));
  EXPECT_TRUE(costs(1, [&] { return kiln::copy(x + x * y); }));
  EXPECT_TRUE(costs(1, [&] { return kiln::transpose(x); }));
  EXPECT_TRUE(costs(1, [&] { return kiln::rand<float>(x.shape()); }));
}

TEST_P(Cost, ReductionsNeedNoFillOrTemporary) {
  const Array<float, 2> x = matrix();
  const Array<float, 0> total = kiln::empty<float>(1).slice(0);
  const std::size_t most = capabilities().device_fences ? 1 : 2;
  EXPECT_TRUE(allocates(0, [&] { return kiln::sum(x); }));
  EXPECT_TRUE(costs(0, [&] { kiln::sum(x, into(total)); }, most));
  for (const int axis : {0, 1}) EXPECT_TRUE(costs(1, [&] { return kiln::sum(x, Axis{axis}); }, most)) << axis;
  EXPECT_TRUE(costs(1, [&] { return kiln::var(x, Axis{1}); }, most));
}

TEST_P(Cost, PairsAreUpdatedInOnePass) {
  const Array<float, 2> x = matrix(), y = matrix();
  EXPECT_TRUE(costs(0, [&] { kiln::swap_elements(x, y); }));
}

TEST_P(Cost, ScansNeedNoFillOrTemporary) {
  const Array<float, 2> x = matrix();
  const std::size_t most = capabilities().forward_progress || capabilities().prefers_loops ? 1 : 2;
  EXPECT_TRUE(costs(1, [&] { return kiln::cumsum(x, Axis{1}); }));
  EXPECT_TRUE(costs(1, [&] { return kiln::cumsum(x, Axis{0}); }, most));
  EXPECT_TRUE(costs(1, [&] { return kiln::cumsum(x.reshape({x.size()})); }, most));
  if (!capabilities().forward_progress) return;
  const Array<float> many_tiles = kiln::zeros<float>(scaled(50'000'000, 50'000));
  EXPECT_TRUE(costs(1, [&] { return kiln::cumsum(many_tiles); }));
}

}  // namespace
}  // namespace conformance
