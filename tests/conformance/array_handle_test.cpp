// Making arrays, sharing their elements, and moving them between the host and devices.
#include <span>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Array;
using kiln::Shape;
using kiln::Slice;

KILN_DEVICE_SUITE(ArrayHandle);

TEST_P(ArrayHandle, IsMadeWithAnyShape) {
  const std::size_t columns = 3;
  const Array<float, 2> matrix = kiln::ones<float>({2, columns});
  EXPECT_EQ(matrix.shape(), Shape(2, 3));
  EXPECT_EQ(matrix.strides(), Shape(3, 1));
  EXPECT_EQ(matrix.device(), device());
  EXPECT_EQ(matrix.slice(1).device(), device());
  EXPECT_TRUE(holds(matrix, {1, 1, 1, 1, 1, 1}));
  EXPECT_TRUE(holds(kiln::zeros<double>(columns), {0, 0, 0}));
  EXPECT_TRUE(holds(kiln::full(Shape(1, 2), std::array<char, 3>{1, 2, 3}), {{1, 2, 3}, {1, 2, 3}}));
  EXPECT_TRUE(holds(kiln::to_device(std::vector{true, false, true}), {true, false, true}));
  EXPECT_TRUE(holds(kiln::full(Shape<0>(), 4), {4}));
}

TEST_P(ArrayHandle, MayBeEmpty) {
  for (const Shape<2>& shape : {Shape{3, 0}, {0, 9}, {0, INT64_MAX}}) {
    const auto array = kiln::ones<float>(shape);
    array.fill(2);
    EXPECT_EQ(array.shape(), shape);
    EXPECT_EQ(array.device(), device());
    EXPECT_TRUE(holds(array, {}));
  }
  EXPECT_TRUE(holds(kiln::to_device(std::vector<int>()), {}));
  EXPECT_TRUE(holds(Array<int>(), {}));
}

TEST_P(ArrayHandle, RefusesImpossibleShapes) {
  EXPECT_TRUE(fails_with({"3 x -1", "negative"}, [] { return kiln::zeros<float>({3, -1}); }));
  EXPECT_TRUE(fails_with({"overflows"}, [] { return kiln::empty<float>({Index{1} << 31, Index{1} << 31}); }));
  EXPECT_TRUE(fails_with({"memory"}, [] { return kiln::empty<char>(Index{1} << 55); }));
  EXPECT_TRUE(holds(kiln::ones<int>(1), {1}));
}

TEST_P(ArrayHandle, SharesOnCopyAndRebindsOnAssignment) {
  const auto original = kiln::zeros<int>(2);
  Array<int> shared = original;
  shared.fill(5);
  shared = kiln::ones<int>(3);
  const Array<int> moved = std::move(shared);
  EXPECT_TRUE(holds(original, {5, 5}));
  EXPECT_TRUE(holds(moved, {1, 1, 1}));
  EXPECT_TRUE(shared.empty());  // NOLINT(bugprone-use-after-move)
}

TEST_P(ArrayHandle, SlicesShareElements) {
  const auto matrix = kiln::to_device(iota(12), {3, 4});
  EXPECT_TRUE(holds(matrix.slice(Slice{1, 3}, Slice{0, 4, 3}), {4, 7, 8, 11}));
  EXPECT_TRUE(holds(matrix.slice(Slice{}.by(-2), Slice{2, -1, -1}), {10, 9, 8, 2, 1, 0}));
  EXPECT_TRUE(holds(matrix.slice(Slice{3}), {}));
  EXPECT_TRUE(holds(matrix.slice(Slice{2, 1}), {}));
  EXPECT_TRUE(holds(matrix.slice(2, 1), {9}));
  EXPECT_TRUE(holds(matrix.slice(1, Slice{1, 4, INT64_MAX}), {5}));
  matrix.slice(Slice{}, 1).fill(-1);
  matrix.slice(2).fill(-2);
  matrix.slice(0, 3).fill(-3);
  EXPECT_TRUE(holds(matrix, {0, -1, 2, -3, 4, -1, 6, 7, -2, -2, -2, -2}));
}

TEST_P(ArrayHandle, RefusesSlicesOutsideIt) {
  const auto matrix = kiln::empty<int>({3, 4});
  EXPECT_TRUE(
      fails_with({"slice", "[1, 5)", "axis 1", "is 4"}, [&] { return matrix.slice(0, Slice{1, 5}); }));
  EXPECT_TRUE(fails_with({"slice", "[-1, 2)"}, [&] { return matrix.slice(Slice{-1, 2}); }));
  EXPECT_TRUE(fails_with({"slice", "[3, 0)"}, [&] { return matrix.slice(Slice{3, 0, -1}); }));
  EXPECT_TRUE(fails_with({"slice", "index 3", "axis 0"}, [&] { return matrix.slice(3); }));
  EXPECT_TRUE(fails_with({"slice", "step"}, [&] { return matrix.slice(Slice{}.by(0)); }));
}

TEST_P(ArrayHandle, ReshapesWhereStridesAllow) {
  const auto matrix = kiln::to_device(iota(24)).reshape({4, -1});
  EXPECT_EQ(matrix.shape(), Shape(4, 6));
  EXPECT_TRUE(holds(matrix.reshape({3, 1, 8}).slice(2), iota(8, 16)));
  const auto left = matrix.slice(Slice{}, Slice{0, 4});
  EXPECT_TRUE(holds(left.reshape({2, 2, 2, 2}).slice(1, 0), {12, 13, 14, 15}));
  EXPECT_TRUE(holds(matrix.slice(Slice{0, 2}, Slice{}.by(2)).reshape(6), {0, 2, 4, 6, 8, 10}));
  EXPECT_TRUE(fails_with({"reshape", "strides", "copy"}, [&] { return left.reshape(16); }));
  EXPECT_TRUE(fails_with({"reshape", "24 elements", "5 x 5"}, [&] { return matrix.reshape({5, 5}); }));
  EXPECT_TRUE(fails_with({"reshape", "5 x -1"}, [&] { return matrix.reshape({5, -1}); }));
  EXPECT_TRUE(fails_with({"reshape", "negative"}, [&] { return matrix.reshape({-1, -1}); }));
}

TEST_P(ArrayHandle, TransfersIntoExistingMemory) {
  const auto matrix = kiln::zeros<short>({3, 2});
  kiln::transfer(matrix.slice(Slice{}, 0), std::array<short, 3>{1, 2, 3});
  kiln::transfer(matrix.slice(Slice{}.by(-1), 1), matrix.slice(Slice{}, 0));
  short host[8] = {};
  kiln::transfer(std::span(host).subspan(1, 6), matrix);
  EXPECT_EQ(std::vector(host, host + 8), (std::vector<short>{0, 1, 3, 2, 2, 3, 1, 0}));
  EXPECT_TRUE(fails_with({"transfer", "8 elements", "3 x 2"}, [&] { kiln::transfer(host, matrix); }));
  EXPECT_TRUE(
      fails_with({"transfer", "2 x 3", "3 x 2"}, [&] { kiln::transfer(matrix.reshape({2, 3}), matrix); }));
}

TEST_P(ArrayHandle, TransfersAsIfTheSourceWereReadFirst) {
  const Index n = scaled(1'000'000, 5000);
  for (const Index step : {1, 2}) {
    const auto values = kiln::to_device(iota(n * step)).slice(Slice{}.by(step));
    kiln::transfer(values.slice(Slice{1}), values.slice(Slice{0, n - 1}));
    EXPECT_TRUE(holds(
        values, tabulate(n, [=](Index i) { return static_cast<int>(std::max<Index>(i - 1, 0) * step); })));
  }
}

TEST_P(ArrayHandle, IsReadAfterOtherQueuesWorkOnIt) {
  const kiln::Queue queue;
  const Index count = scaled(1 << 22, 1 << 10);
  const auto array = kiln::empty<int>(count);
  const auto refill = [&](int value) {
    for (int step = value - 9; step <= value; ++step) array.fill(queue, step);
    return value;
  };
  EXPECT_TRUE(holds_only(array, refill(10)));
  EXPECT_TRUE(holds_only(array.slice(Slice{}.by(1000)), refill(20)));
  const int last = refill(30);
  EXPECT_EQ(array.get(count - 1), last);
}

TEST_P(ArrayHandle, TransfersInQueueOrder) {
  const kiln::Queue queue(kiln::Priority::high);
  const std::vector<float> sent = iota<float>(1024);
  std::vector<float> before(1024), after(1024);
  const auto array = kiln::ones<float>(queue, 1024);
  kiln::transfer_async(queue, before, array);
  kiln::transfer_async(queue, array, sent);
  kiln::transfer_async(queue, after, array);
  queue.synchronize();
  EXPECT_EQ(before, std::vector<float>(1024, 1));
  EXPECT_EQ(after, sent);
}

TEST_P(ArrayHandle, MovesBetweenDevices) {
  const kiln::Device other = kiln::device("check:1");
  const auto there = kiln::to_device(other.default_queue(), kiln::to_device(iota(6)).slice(Slice{}.by(2)));
  const auto back = kiln::to_device(there.slice(Slice{}.by(-1)));
  EXPECT_EQ(there.device(), other);
  EXPECT_EQ(back.device(), device());
  EXPECT_TRUE(holds(back, {4, 2, 0}));
}

TEST_P(ArrayHandle, LetsTheHostReachUnifiedAndPinnedMemory) {
  for (const auto& [kind, present] : {std::pair(kiln::MemoryKind::unified, capabilities().unified_memory),
                                      std::pair(kiln::MemoryKind::pinned, capabilities().pinned_memory)}) {
    if (!present) continue;
    const auto array = kiln::zeros<int>(4, kind);
    kiln::synchronize();
    array.host_view()(0) = 6;
    array.slice(Slice{1}.by(2)).fill(7);
    EXPECT_TRUE(holds(array, {6, 7, 0, 7}));
    EXPECT_EQ(array.slice(Slice{3}).host_view()(0), 7);
  }
  if (!capabilities().prefers_loops && !capabilities().unified_memory) {
    EXPECT_TRUE(fails_with({"host_view", "to_host"}, [] { return kiln::zeros<int>(4).host_view(); }));
  }
}

TEST_P(ArrayHandle, WrapsHostMemoryOnTheCpu) {
  if (!capabilities().prefers_loops) GTEST_SKIP() << "the device has memory of its own";
  std::vector<int> host = iota(6);
  kiln::wrap(host.data(), {2, 3}).slice(Slice{}, 1).fill(9);
  EXPECT_EQ(host, (std::vector{0, 9, 2, 3, 9, 5}));
}

}  // namespace
}  // namespace conformance
