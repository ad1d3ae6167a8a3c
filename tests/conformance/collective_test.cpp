// Operations over subgroups and groups, at every width and for groups of any size.
#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Item;
using kiln::Range;
using kiln::View;

KILN_DEVICE_FORM_SUITE(Collective);

/// The items from `first` up to `last`, by their number in group order.
struct Team {
  Index first, last;
};

/// A stretch of items. Joining two that are not neighbours, in this order, spoils it, so it is associative
/// and not commutative, and shows any value that is missing, repeated or made up.
struct Stretch {
  Index first;
  std::int16_t length;
  bool sound;

  bool operator==(const Stretch&) const = default;
};

constexpr auto join = [](const Stretch& a, const Stretch& b) {
  return Stretch{a.first, static_cast<std::int16_t>(a.length + b.length),
                 a.sound && b.sound && a.first + a.length == b.first};
};

Stretch stretch(Index first, Index last) { return {first, static_cast<std::int16_t>(last - first), true}; }

/// Runs `kernel(item, i, row)` over whole and edge groups of many sizes and shapes, where `i` numbers the
/// items group by group. Each row must be `expected(i, subgroup, group)`.
template <class T, class Kernel, class Expected>
void expect_rows(Index columns, const Kernel& kernel, const Expected& expected) {
  const auto run = [kernel](Item<2> item, View<T, 2> out) {
    const Index i = item.group_origin(1) * item.extent(0) + item.local_linear();
    kernel(item, i, out.slice(i));
  };
  const auto compiled = kiln::compile(Range{1, 1}, run, kiln::Array<T, 2>());
  const Index width = compiled.device().capabilities().subgroup_width;
  const Index largest = compiled.info().max_group_items;
  for (const auto& [rows, size, n] : {kiln::Shape{1, 1, 2},
                                      {1, 6, 13},
                                      {1, 64, 128},
                                      {1, 96, 225},
                                      {3, 20, 47},
                                      {1, std::min<Index>(896, largest), 1000},
                                      {1, largest, largest}}) {
    const auto out = kiln::zeros<T>({rows * n, columns});
    compiled(Range{rows, n}.group(rows, size), out);
    std::vector<T> values;
    for (Index i = 0; i < rows * n; ++i) {
      const Index origin = i / (rows * size) * rows * size;
      const Team group{origin, std::min(origin + rows * size, rows * n)};
      const Index first = origin + (i - origin) / width * width;
      for (const T& value : expected(i, Team{first, std::min(first + width, group.last)}, group)) {
        values.push_back(value);
      }
    }
    EXPECT_TRUE(holds(out, values)) << "in rows of " << columns << ", for groups of " << rows << " x "
                                    << size;
  }
}

template <class T, class... V>
void write(View<T> row, const V&... values) {
  Index column = 0;
  ((row(column++) = static_cast<T>(values)), ...);
}

TEST_P(Collective, SubgroupsTileTheGroup) {
  const Index width = capabilities().subgroup_width;
  expect_rows<Index>(
      6,
      [](auto item, Index, auto row) {
        const kiln::Subgroup subgroup = item.subgroup();
        write(row, subgroup.width(), subgroup.size(), subgroup.lane(), subgroup.index(), subgroup.count(),
              subgroup.reduce(subgroup.lane()));
      },
      [=](Index i, Team subgroup, Team group) {
        const Index size = subgroup.last - subgroup.first;
        return std::array{width,
                          size,
                          i - subgroup.first,
                          (i - group.first) / width,
                          (group.last - group.first + width - 1) / width,
                          size * (size - 1) / 2};
      });
}

TEST_P(Collective, ShufflesAnyPlainType) {
  expect_rows<Index>(
      9,
      [](auto item, Index i, auto row) {
        const kiln::Subgroup lanes = item.subgroup();
        const Index high = Index{1} << 40;
        write(row, lanes.shuffle(stretch(i, i + 1), lanes.size() - 1 - lanes.lane()).first,
              lanes.shuffle_up(i + high, 3) - high, lanes.shuffle_down(static_cast<std::int16_t>(-i), 2),
              lanes.shuffle_xor(static_cast<float>(i), 5), lanes.broadcast(static_cast<double>(i)),
              lanes.shuffle_down(static_cast<std::int8_t>(i % 100), 1),
              lanes.shuffle_up(kiln::half(i % 100), 1), lanes.shuffle(i, 64), lanes.shuffle(i, -1));
      },
      [](Index i, Team lanes, Team) {
        const auto from = [&](Index source) {
          return source >= lanes.first && source < lanes.last ? source : i;
        };
        return std::array{lanes.last - 1 - (i - lanes.first),
                          from(i - 3),
                          -from(i + 2),
                          from(lanes.first + ((i - lanes.first) ^ 5)),
                          lanes.first,
                          from(i + 1) % 100,
                          from(i - 1) % 100,
                          i,
                          i};
      });
}

TEST_P(Collective, VotesAndMatches) {
  using Mask = std::uint64_t;
  expect_rows<Mask>(
      6,
      [](auto item, Index i, auto row) {
        const kiln::Subgroup lanes = item.subgroup();
        write(row, lanes.ballot(lanes.lane() % 2 == 1), lanes.ballot(true), lanes.any(i % 50 == 7),
              lanes.all(i % 50 != 7), lanes.match(static_cast<float>(i % 3)), lanes.match(i, 2));
      },
      [](Index i, Team lanes, Team) {
        const auto mask = [&](auto holds_for) {
          Mask bits = 0;
          for (Index k = lanes.first; k < lanes.last; ++k) bits |= Mask{holds_for(k)} << (k - lanes.first);
          return bits;
        };
        const Mask all = mask([](Index) { return true; });
        const bool any = mask([](Index k) { return k % 50 == 7; }) != 0;
        return std::array<Mask, 6>{all & 0xaaaa'aaaa'aaaa'aaaa,
                                   all,
                                   any,
                                   !any,
                                   mask([&](Index k) { return k % 3 == i % 3; }),
                                   mask([&](Index k) { return k % 4 == i % 4; })};
      });
}

TEST_P(Collective, SubgroupBarrierOrdersLocalMemory) {
  expect_rows<Index>(
      1,
      [](auto item, Index i, auto row) {
        const kiln::Subgroup lanes = item.subgroup();
        const kiln::Local<Index, 1024> slots(item);
        slots(item.local_linear()) = i;
        lanes.barrier();
        row(0) = slots(item.local_linear() - 2 * lanes.lane() + lanes.size() - 1);
      },
      [](Index i, Team lanes, Team) { return std::array{lanes.last - 1 - (i - lanes.first)}; });
}

TEST_P(Collective, SubgroupsCombineInOrder) {
  expect_rows<Stretch>(
      3,
      [](auto item, Index i, auto row) {
        const kiln::Subgroup lanes = item.subgroup();
        const Stretch own = stretch(i, i + 1);
        const Index first = i - lanes.lane();
        write(row, lanes.reduce(own, join), lanes.inclusive_scan(own, join),
              lanes.exclusive_scan(own, stretch(first - 10, first), join));
      },
      [](Index i, Team lanes, Team) {
        return std::array{stretch(lanes.first, lanes.last), stretch(lanes.first, i + 1),
                          stretch(lanes.first - 10, i)};
      });
}

TEST_P(Collective, GroupsScanInOrder) {
  expect_rows<Stretch>(
      2,
      [](auto item, Index i, auto row) {
        const Index first = i - item.local_linear();
        // Twice through one call, whose local memory the second turn reuses.
        for (Index turn = item.group_count() > 0 ? 1 : 0; turn >= 0; --turn) {
          const Stretch own = stretch(i + turn, i + turn + 1);
          row(0) = kiln::group_inclusive_scan(item, own, join);
        }
        row(1) = kiln::group_exclusive_scan(item, stretch(i, i + 1), stretch(first - 10, first), join);
      },
      [](Index i, Team, Team group) {
        return std::array{stretch(group.first, i + 1), stretch(group.first - 10, i)};
      });
}

TEST_P(Collective, GroupsReduceBroadcastAndVote) {
  expect_rows<int>(
      6,
      [](auto item, Index i, auto row) {
        const int own = static_cast<int>(i) + 5;
        for (Index turn = item.group_count() > 0 ? 2 : 0; turn > 0; --turn)
          row(0) += kiln::group_reduce(item, own);
        write(row.slice(kiln::Slice{1}), kiln::group_reduce(item, own, kiln::minimum),
              kiln::group_reduce(item, static_cast<float>(-own), kiln::maximum),
              kiln::group_broadcast(item, own, item.group_size() - 1), kiln::group_any(item, i == 100),
              kiln::group_all(item, i != 100));
      },
      [](Index, Team, Team group) {
        const int first = static_cast<int>(group.first) + 5, last = static_cast<int>(group.last) + 4;
        const bool has_100 = group.first <= 100 && 100 < group.last;
        return std::array<int, 6>{
            (first + last) * (last - first + 1), first, -first, last, has_100, !has_100};
      });
}

TEST_P(Collective, GroupsCombineValuesTooLargeToMeetAtOnce) {
  struct Padded {
    Stretch stretch;
    Index length;
    char padding[300];
  };
  expect_rows<Stretch>(
      2,
      [](auto item, Index i, auto row) {
        const Padded own{stretch(i, i + 1), 1, {}};
        const auto add = [](Padded a, const Padded& b) { return a.length += b.length, a; };
        const auto append = [](Padded a, const Padded& b) {
          return a.stretch = join(a.stretch, b.stretch), a;
        };
        row(0) = stretch(0, kiln::group_reduce(item, own, add).length);
        row(1) = kiln::group_inclusive_scan(item, own, append).stretch;
      },
      [](Index i, Team, Team group) {
        return std::array{stretch(0, group.last - group.first), stretch(group.first, i + 1)};
      });
}

TEST_P(Collective, SumsCountBoolsAndKeepAWideStart) {
  constexpr Index far = Index{1} << 40;
  expect_rows<Index>(
      6,
      [](auto item, Index i, auto row) {
        const bool even = i % 2 == 0;
        row(0) = kiln::group_reduce(item, even);
        row(1) = kiln::group_inclusive_scan(item, even);
        row(2) = kiln::group_exclusive_scan(item, even, 0);
        row(3) = kiln::group_exclusive_scan(item, 1, Index{far});
        row(4) = item.subgroup().reduce(even);
        row(5) = item.subgroup().exclusive_scan(even, Index{far});
      },
      [](Index i, Team subgroup, Team group) {
        const auto evens = [](Index first, Index last) { return (last + 1) / 2 - (first + 1) / 2; };
        return std::array{evens(group.first, group.last),
                          evens(group.first, i + 1),
                          evens(group.first, i),
                          far + i - group.first,
                          evens(subgroup.first, subgroup.last),
                          far + evens(subgroup.first, i)};
      });
}

TEST_P(Collective, SegmentsAreReducedApart) {
  const auto add_up = [](Item<1> item, int size, bool interleaved, View<Index> sums) {
    const kiln::Local<Index, 256> scratch(item);
    const auto own = static_cast<int>(item.local(0));
    const int count = static_cast<int>(item.group_size()) / size;
    const kiln::Segment segment{interleaved ? own / count : own % size, size, interleaved ? count : 1};
    const Index number = interleaved ? own % count : own / size;
    Index sum = 0;
    for (int round = 0; round < sums.size() % 2 + 2; ++round)
      sum = kiln::group_reduce_segments(item, scratch.data(), segment, 1000 * number + segment.position);
    if (segment.position == 0) sums(number) = sum;
  };
  for (const auto [count, size] : {std::array{1, 1}, {1, 256}, {3, 2}, {5, 7}, {14, 18}, {2, 65}, {100, 1}}) {
    for (const bool interleaved : {false, true}) {
      const auto sums = kiln::zeros<Index>(count);
      kiln::launch(kiln::Grid{1}.group(count * size), add_up, size, interleaved, sums);
      EXPECT_TRUE(
          holds(sums, tabulate(count, [n = size](Index k) { return 1000 * k * n + n * (n - 1) / 2; })));
    }
  }
}

TEST_P(Collective, TheLastGroupSeesTheWorkOfAll) {
  if (!capabilities().device_fences) GTEST_SKIP() << "the device has no fences between groups";
  const auto count_up = [](Item<1> item, View<Index> marks, View<std::uint32_t> counter, View<Index> total) {
    marks(item.global(0)) = total(0) + 1;
    if (!kiln::is_last_group(item, counter(0), item.group_count())) return;
    Index sum = 0;
    for (Index k = item.local(0); k < marks.size(); k += item.group_size()) sum += marks(k);
    kiln::atomic_add(total(0), sum);
  };
  const auto counter = kiln::zeros<std::uint32_t>(1);
  const auto total = kiln::zeros<Index>(1);
  const auto marks = kiln::empty<Index>(1000);
  for (int run = 0; run < 2; ++run) kiln::launch(Range{1000}.group(48), count_up, marks, counter, total);
  EXPECT_TRUE(holds(total, {1000 + 1000 * 1001}));
  EXPECT_TRUE(holds(counter, {0U}));
}

}  // namespace
}  // namespace conformance
