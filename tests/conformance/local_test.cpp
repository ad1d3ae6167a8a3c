// Local memory, barriers, and the private values that live across them.
#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Grid;
using kiln::Item;
using kiln::Local;
using kiln::Range;
using kiln::Slice;
using kiln::View;

KILN_DEVICE_FORM_SUITE(LocalMemory);

/// The indices below `n`, reversed within each group.
std::vector<int> reversed_in_groups(Index n, Index size) {
  return tabulate(n, [=](Index i) {
    const Index first = i / size * size;
    return static_cast<int>(std::min(first + size, n) - 1 - (i - first));
  });
}

int mirror(const Item<1>& item, View<int> tile, int value) {
  tile(item.local(0)) = value;
  item.barrier();
  return tile(item.group_size(0) - 1 - item.local(0));
}

TEST_P(LocalMemory, ReversesGroupsInALoop) {
  const auto reverse = [](Item<1> item, View<int> values, int times) {
    for (int k = 0; k < times; ++k) {
      Local<int, 96> tile(item);
      values(item.global(0)) = mirror(item, tile, values(item.global(0)));
      item.barrier();
    }
  };
  for (const auto& [n, size] : {kiln::Shape{64, 16}, {70, 16}, {5, 16}, {200, 96}, {13, 6}}) {
    for (const int times : {0, 1, 2, 3}) {
      const auto values = kiln::to_device(iota(n));
      kiln::launch(Range{n}.group(size), reverse, values, times);
      EXPECT_TRUE(holds(values, times % 2 == 0 ? iota(n) : reversed_in_groups(n, size)))
          << n << ", " << times;
    }
  }
}

TEST_P(LocalMemory, GivesEachDeclarationItsOwnStorage) {
  const auto out = kiln::empty<int>(64);
  const auto kernel = [](Item<1> item, View<int> out) {
    const Local<int, 16> first(item), second(item);
    const Index i = item.local(0);
    first(i) = 1000 * static_cast<int>(i);
    second(i) = 100 * static_cast<int>(i);
    // Two calls of one function, one inside the other.
    const auto with_tile = [&](int value, auto inner) {
      const Local<int, 16> tile(item);
      tile(i) = value;
      const int rest = inner();
      item.barrier();
      return rest + tile(15 - i);
    };
    const int nested = with_tile(10, [&] { return with_tile(1, [] { return 0; }); });
    const auto copy = first;  // NOLINT(performance-unnecessary-copy-initialization)
    out(item.global(0)) = nested + copy(15 - i) + second[15 - i];
  };
  kiln::launch(Grid{4}.group(16), kernel, out);
  EXPECT_TRUE(holds(out, tabulate(64, [](Index i) { return 1100 * static_cast<int>(15 - i % 16) + 11; })));
}

TEST_P(LocalMemory, SumsAPartlyFilledGroup) {
  const auto sums = kiln::zeros<float>(2);
  const auto kernel = [](Item<1> item, View<const float> in, View<float> out) {
    Local<float, 256> tile(item);
    const Index i = item.local(0);
    tile(i) = in(item.global(0));
    for (Index distance = 128; distance > 0; distance /= 2) {
      item.barrier();
      if (i < distance && i + distance < item.group_size(0)) tile(i) += tile(i + distance);
    }
    if (i == 0) out(item.group(0)) = tile(0);
  };
  kiln::launch(Range{300}.group(256), kernel, kiln::ones<float>(300), sums);
  EXPECT_TRUE(holds(sums, {256, 44}));
}

TEST_P(LocalMemory, MultipliesWithTilesThatOverhang) {
  const auto kernel = [](Item<2> item, View<const int, 2> a, View<int, 2> product) {
    const Local<int, 2, 3> left(item), right(item);
    const auto [i, j] = item.global();
    const auto [row, column] = item.local();
    int sum = 0;
    for (Index k = 0; k < 3; k += 2) {
      left(row, column) = i < 3 && k + column < 3 ? a(i, k + column) : 0;
      right(item.local()) = k + row < 3 && j < 3 ? a(k + row, j) : 0;
      item.barrier();
      sum += left(row, 0) * right(0, column) + left(row, 1) * right(1, column);
      item.barrier();
    }
    if (i < 3 && j < 3) product(i, j) = sum;
  };
  const auto product = kiln::empty<int>({3, 3});
  kiln::launch(Grid::covering(product.shape()).group(2, 2), kernel, kiln::ones<int>({3, 3}), product);
  EXPECT_TRUE(holds_only(product, 3));
}

TEST_P(LocalMemory, OrdersGlobalMemoryAtABarrier) {
  const auto values = kiln::empty<int>(100);
  const auto kernel = [](Item<1> item, View<int> values) {
    const Index i = item.global(0);
    const int mirrored = mirror(item, values.slice(Slice{item.group_origin(0)}), static_cast<int>(i));
    item.barrier();
    values(i) = mirrored;
  };
  kiln::launch(Range{100}.group(64), kernel, values);
  EXPECT_TRUE(holds(values, reversed_in_groups(100, 64)));
}

TEST_P(LocalMemory, KeepsPrivateValuesAcrossBarriers) {
  const auto out = kiln::empty<Index>(70);
  const auto kernel = [](Item<1> item, View<Index> out, int steps) {
    const auto narrow = static_cast<std::int8_t>(-item.global(0));
    Index own[64];
    for (int k = 0; k < steps; ++k) {
      own[k] = (k == 0 ? item.global(0) : own[k - 1]) + 1;
      item.barrier();
    }
    out(item.global(0)) = own[steps - 1] + narrow;
  };
  kiln::launch(Range{70}.group(16), kernel, out, 64);
  EXPECT_TRUE(holds_only(out, 64));
}

struct alignas(16) Wide {
  int words[4];
};

bool is_aligned(const void* address, std::size_t alignment) {
  const volatile std::uintptr_t bits =
      reinterpret_cast<std::uintptr_t>(address);  // or the compiler assumes it
  return bits % alignment == 0;
}

void fill_and_read(const Item<1>& item, View<char> chars, View<double> doubles, Wide& wide, View<int> out) {
  if (item.local(0) == 0) {
    wide = {{100, 200, 300, 400}};
    for (int k = 0; k < 5; ++k) doubles(k) = 10 * k;
    for (int k = 0; k < 3; ++k) chars(k) = static_cast<char>(k);
  }
  item.barrier();
  const Index i = item.local(0);
  const bool aligned = is_aligned(doubles.data(), alignof(double)) && is_aligned(&wide, 16);
  out(i) = aligned ? wide.words[i % 4] + static_cast<int>(doubles(i)) + chars(i % 3) : -1;
}

TEST_P(LocalMemory, IsAlignedAndDisjoint) {
  const auto out = kiln::empty<int>({2, 5});
  const auto declared = [](Item<1> item, View<int> out) {
    const Local<char, 3> chars(item);
    const Local<double, 5> doubles(item);
    const Local<Wide> wide(item);
    fill_and_read(item, chars, doubles, wide(), out);
  };
  const auto sized = [](Item<1> item, View<char> chars, View<double> doubles, View<Wide> wide,
                        View<int> out) { fill_and_read(item, chars, doubles, wide(0), out); };
  kiln::launch(Grid{1}.group(5), declared, out.slice(0));
  kiln::launch(Grid{1}.group(5), sized, kiln::local_memory<char>(3), kiln::local_memory<double>(5),
               kiln::local_memory<Wide>(1), out.slice(1));
  EXPECT_TRUE(holds(out, {100, 211, 322, 430, 141, 100, 211, 322, 430, 141}));
}

TEST_P(LocalMemory, IsSizedAtLaunchUpToTheLimit) {
  const auto sums = kiln::empty<int>(2);
  const auto sum_of_ones = [](Item<1> item, View<int, 2> room, View<int> sums) {
    const Local<int> total(item);
    const View<int> flat(room.data(), room.size());
    if (item.local(0) == 0) total() = 0;
    for (Index k = item.local(0); k < flat.size(); k += item.group_size()) flat(k) = 1;
    item.barrier();
    for (Index k = item.local(0); k < flat.size(); k += item.group_size()) {
      kiln::atomic_add(total(), flat(flat.size() - 1 - k));
    }
    item.barrier();
    if (item.local(0) == 0) sums(item.group(0)) = total();
  };
  const auto grid = Grid{2}.group(64);
  const auto kernel = kiln::compile(grid, sum_of_ones, kiln::local_memory<int>({1, 1}), sums);
  const auto run = [&](Index rows) { kernel(grid, kiln::local_memory<int>({rows, 256}), sums); };
  const auto most_kib = static_cast<Index>(limits().local_bytes / 1024) - 1;
  for (const Index kib :
       {Index{0}, Index{1}, std::min<Index>(48, most_kib), std::min<Index>(300, most_kib)}) {
    run(kib);
    EXPECT_TRUE(holds_only(sums, static_cast<int>(kib) * 256)) << kib << " KiB";
  }
  EXPECT_TRUE(fails_with({"local memory", "limit"}, [&] { run(most_kib + 2); }));
  EXPECT_TRUE(fails_with({"local memory", "limit"}, [&] { run(INT64_MAX); }));
  EXPECT_TRUE(fails_with({"local memory", "negative"}, [&] { run(-1); }));
}

TEST_P(LocalMemory, StagesAView) {
  const auto in = kiln::to_device(iota(63), {7, 9});
  const auto out = kiln::empty<int>({9, 7});
  const auto transpose = [](Item<2> item, View<const int, 2> in, View<int, 2> out) {
    const Local<int, 4, 5> room(item);
    const Index top = item.group_origin(0), left = item.group_origin(1);
    const auto tile = kiln::stage(
        item, room, in.slice(Slice{left, left + item.group_size(1)}, Slice{top, top + item.group_size(0)}));
    out(item.global()) = tile(item.local(1), item.local(0));
  };
  kiln::launch(Range{9, 7}.group(4, 4), transpose, in, out);
  EXPECT_TRUE(holds(out, tabulate(63, [](Index k) { return static_cast<int>(k % 7 * 9 + k / 7); })));
  EXPECT_TRUE(
      fails_with({"stage", "larger"}, [&] { kiln::launch(Range{9, 7}.group(4, 5), transpose, in, out); }));
}

}  // namespace
}  // namespace conformance
