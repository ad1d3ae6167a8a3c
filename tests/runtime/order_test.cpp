// The order of work on several queues. The double runs nothing before it must, so a missing wait always
// shows.
#include "../conformance/random_programs.hpp"
#include "kernels.hpp"

namespace kiln::test {
namespace {

using conformance::Matrix;

class Order : public RuntimeTest {};

struct Mix {
  View<unsigned, 2> to, from;
  unsigned number;

  void operator()() const {
    for (Index i = 0; i < to.extent(0); ++i) {
      for (Index j = 0; j < to.extent(1); ++j) to(i, j) = 3 * to(i, j) + from(i, j) + number;
    }
  }
};

void mix(const Queue& queue, const Matrix& to, const Matrix& from, unsigned number) {
  static Kernel<Mix> kernel(1);
  kernel.pointer_slots.resize(
      2, {sizeof(Mix::to), bit(SlotUse::pointer) | bit(SlotUse::may_read) | bit(SlotUse::reads)});
  kernel(queue, {to.view(), from.view(), number});
}

/// The double runs only kernels that are made by hand, so these are the array operations that need no kernel.
const std::vector<conformance::Operation> operations = {
    {mix},
    {mix},
    {[](const Queue& queue, const Matrix& to, const Matrix&, unsigned number) { to.fill(queue, number); },
     true, false},
    {[](const Queue& queue, const Matrix& to, const Matrix& from, unsigned) { to.assign(queue, from); }, true,
     false},
};

TEST_F(Order, RandomProgramsAgreeWithTheirSerialRuns) {
  EXPECT_THAT(conformance::programs_that_differ(0, on_double() ? 200 : 20, operations), testing::IsEmpty());
}

using LargeOrder = Order;

TEST_F(LargeOrder, RandomProgramsAgreeWithTheirSerialRuns) {
  EXPECT_THAT(conformance::programs_that_differ(0, 2000, operations), testing::IsEmpty());
}

TEST_F(Order, ReachesAPinnedArrayThatACopyTakesForHostMemory) {
  const Queue first, second;
  const Matrix pinned({1, 4}, current_device(), MemoryKind::pinned), result = zeros<unsigned>({1, 4});
  transfer_async(first, std::span(pinned.host_view().data(), 4), full(Shape<2>{1, 4}, 7U));
  mix(second, result, pinned, 0);
  EXPECT_THAT(to_host(second, result), Each(7U));
}

/// Two queues of the double, whose memory the test may read to see what has run.
class Overlap : public RuntimeTest {
 protected:
  void SetUp() override {
    if (!on_double()) GTEST_SKIP() << "the device has finished its work when a call returns";
  }

  bool has_run(const Matrix& written) const {
    second.synchronize();
    return *written.data() != 0;
  }

  const Queue first, second;
  const Matrix shared = zeros<unsigned>({8, 8}), left = zeros<unsigned>({8, 8}),
               right = zeros<unsigned>({8, 8});
};

TEST_F(Overlap, ReadsDoNotWaitForEachOther) {
  shared.fill(first, 1);
  mix(first, left, shared, 1);
  mix(second, right, shared, 1);
  EXPECT_FALSE(has_run(left));
  EXPECT_EQ(right.get(second, 0, 0), 2U);
}

TEST_F(Overlap, AWriteWaitsForAReader) {
  mix(first, left, shared, 1);
  shared.fill(second, 5);
  EXPECT_TRUE(has_run(left));
  EXPECT_EQ(left.get(0, 0), 1U);
}

TEST_F(Overlap, InterleavedSlicesDoNotWaitForEachOther) {
  const auto columns = [](const Matrix& matrix, Index start) {
    return matrix.slice(Slice{}, Slice{start, 8, 2});
  };
  mix(first, columns(shared, 0), columns(left, 0), 1);
  mix(second, columns(shared, 1), columns(left, 0), 1);
  EXPECT_FALSE(has_run(shared));
}

TEST_F(Overlap, AnUnorderedArgumentWaitsOnlyForTheFirstWrite) {
  const Matrix made = zeros<unsigned>({8, 8});
  made.fill(7U);
  mix(first, left, made, 1);
  mix(second, unordered(made), right, 0);
  EXPECT_FALSE(has_run(left));
  EXPECT_EQ(made.get(0, 0), 21U);
}

}  // namespace
}  // namespace kiln::test
