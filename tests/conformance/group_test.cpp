// The pieces that work on tiles agree with serial loops, in groups of any size.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Grid;
using kiln::Item;
using kiln::Range;
using kiln::View;

KILN_DEVICE_FORM_SUITE(Tile);

/// The map x -> scale * x + shift. Composing them is associative, and not commutative.
struct Affine {
  std::uint32_t scale, shift;
  bool operator==(const Affine&) const = default;
};

constexpr Affine start{3, 5};
constexpr auto compose = [](Affine first, Affine second) {
  // A scale is odd, so this fails on a value that is not real.
  kiln::require((first.scale & second.scale & 1) != 0, "not a real value");
  return Affine{first.scale * second.scale, first.shift * second.scale + second.shift};
};

std::vector<std::uint32_t> random_words(Index count) {
  std::mt19937 generator(count);
  return tabulate(count, [&](Index) { return static_cast<std::uint32_t>(generator()); });
}

std::vector<Affine> random_maps(Index count) {
  const auto words = random_words(2 * count);
  return tabulate(count, [&](Index i) { return Affine{words[2 * i] | 1, words[2 * i + 1]}; });
}

std::vector<Affine> exclusive_scan(std::vector<Affine> maps) {
  std::exclusive_scan(maps.begin(), maps.end(), maps.begin(), start, compose);
  return maps;
}

/// Two and a half groups, so that the last is an edge group.
Range<1> ragged(Index items) { return Range{2 * items + (items + 1) / 2}.group(items); }

/// Calls `f(first, count)` for the items of each of those groups.
void for_each_group(Index items, const auto& f) {
  for (const Index group : {0, 1, 2}) f(group * items, group < 2 ? items : (items + 1) / 2);
}

TEST_P(Tile, LoadsAndStoresInBothArrangements) {
  static constexpr int depth = 3;
  const auto kernel = [](Item<1> item, View<const int> in, View<int> to_blocked, View<int> to_striped) {
    const Index first = item.group_origin(0) * depth;
    kiln::store_blocked(item, kiln::load_striped<depth>(item, in, first, -1), to_blocked, first);
    kiln::store_striped(item, kiln::load_blocked<depth>(item, in, first, -1), to_striped, first);
  };
  for (const Index items : {1, 7, 70}) {
    const Index room = ragged(items).extent(0) * depth;
    for (const Index size : {Index{0}, room / 2, room}) {
      std::vector<int> blocked(room), striped(room);
      const auto input = [&](Index i) { return i < size ? static_cast<int>(i) : -1; };
      for_each_group(items, [&](Index first, Index count) {
        for (Index k = 0; k < count * depth; ++k) {
          const Index transposed = first * depth + k % depth * count + k / depth;
          blocked[first * depth + k] = input(transposed);
          striped[transposed] = input(first * depth + k);
        }
      });
      // The last element of each lies past its view.
      blocked.back() = striped.back() = -2;
      const auto out = kiln::full<int>({2, room}, -2);
      kiln::launch(ragged(items), kernel, kiln::to_device(iota(size)), out.slice(0, kiln::Slice{0, room - 1}),
                   out.slice(1, kiln::Slice{0, room - 1}));
      EXPECT_TRUE(holds(out.slice(0), blocked)) << items << " items, " << size;
      EXPECT_TRUE(holds(out.slice(1), striped)) << items << " items, " << size;
    }
  }
}

TEST_P(Tile, ScansInOrder) {
  static constexpr int depth = 2;
  const auto kernel = [](Item<1> item, View<const Affine> in, View<Affine> up_to, View<Affine> before,
                         View<Affine> next) {
    const Index first = item.group_origin(0) * depth;
    auto inclusive = kiln::load_blocked<depth>(item, in, first), exclusive = inclusive;
    kiln::tile_inclusive_scan(item, inclusive, compose);
    next(item.global(0)) = kiln::tile_exclusive_scan(item, exclusive, start, compose);
    kiln::store_blocked(item, inclusive, up_to, first);
    kiln::store_blocked(item, exclusive, before, first);
  };
  for (const Index items : {1, 33, 200}) {
    const auto maps = random_maps(ragged(items).extent(0) * depth);
    std::vector<Affine> up_to(maps.size()), before(maps.size());
    for_each_group(items, [&](Index first, Index count) {
      const auto begin = maps.begin() + first * depth;
      std::partial_sum(begin, begin + count * depth, up_to.begin() + first * depth, compose);
      std::exclusive_scan(begin, begin + count * depth, before.begin() + first * depth, start, compose);
    });
    const auto out = kiln::empty<Affine>({2, std::ssize(maps)});
    const auto next = kiln::empty<Affine>(std::ssize(maps) / depth);
    kiln::launch(ragged(items), kernel, kiln::to_device(maps), out.slice(0), out.slice(1), next);
    EXPECT_TRUE(holds(out.slice(0), up_to)) << items;
    EXPECT_TRUE(holds(out.slice(1), before)) << items;
    EXPECT_TRUE(
        holds(next, tabulate(next.size(), [&](Index i) { return compose(start, up_to[2 * i + 1]); })));
  }
}

TEST_P(Tile, RanksByADigit) {
  static constexpr int depth = 2;
  const auto kernel = [](Item<1> item, View<std::uint32_t> counters, View<const std::uint32_t> in,
                         View<std::uint32_t> out, View<int, 2> ends) {
    const kiln::Subgroup subgroup = item.subgroup();
    const Index first = item.group_origin(0) * depth;
    const auto keys =
        kiln::load_striped<depth>(subgroup, in, first + Index{depth} * subgroup.index() * subgroup.width());
    const kiln::RadixRank<8> ranks(item, counters.data());
    for (const std::uint32_t key : keys) ranks.count(key);
    ranks.scan(
        [&](int digit, int first_rank, int count) { ends(item.group(0), digit) = first_rank + count; });
    for (const std::uint32_t key : keys) out(first + ranks.rank(key)) = key;
  };
  const Index width = capabilities().subgroup_width;
  for (const Index items : {Index{1}, 2 * width + 3, std::min<Index>(12 * width, 320)}) {
    auto keys = random_words(ragged(items).extent(0) * depth);
    for (std::uint32_t& key : keys) key &= ~0x66U;
    const auto in = kiln::to_device(keys), out = kiln::copy(in);
    const auto found = kiln::empty<int>({3, 256});
    kiln::launch(ragged(items), kernel, kiln::local_memory<std::uint32_t>((items + width - 1) / width * 256),
                 in, out, found);
    std::vector<int> ends;
    for_each_group(items, [&](Index first, Index count) {
      const auto tile = std::span(keys).subspan(first * depth, count * depth);
      std::ranges::stable_sort(tile, {}, [](std::uint32_t key) { return key % 256; });
      for (std::uint32_t digit = 0; digit < 256; ++digit)
        ends.push_back(std::ranges::count_if(tile, [&](std::uint32_t key) { return key % 256 <= digit; }));
    });
    EXPECT_TRUE(holds(out, keys)) << items;
    EXPECT_TRUE(holds(found, ends)) << items;
  }
}

TEST_P(Tile, SortsAndMergesStably) {
  static constexpr int depth = 4;
  static constexpr auto less = [](std::uint32_t a, std::uint32_t b) { return a % 16 < b % 16; };
  // A team sorts the front of its row, and then merges that with the back, which is sorted.
  const auto kernel = [](Item<1> item, int team_size, int middle, View<std::uint32_t, 2> local,
                         View<std::uint32_t, 2> rows) {
    const kiln::Team team = team_size > 0 ? kiln::Team(item, team_size) : kiln::Team(item);
    const auto row = rows.slice(item.global(0) / team.size()),
               keys = local.slice(item.local(0) / team.size());
    kiln::store_striped(team, kiln::load_striped<depth>(team, row, 0), keys, 0);
    team.barrier();
    kiln::group_sort<depth>(team, keys.data(), middle, less);
    kiln::group_merge<depth>(team, keys.data(), middle, static_cast<int>(row.size()), less);
    kiln::store_striped(team, kiln::load_striped<depth>(team, keys, 0), row, 0);
  };
  const auto run = [&](Index items, int team_size, Index length, int middle) {
    const Index teams = team_size > 0 ? items / team_size : 1;
    auto keys = random_words(2 * teams * length);
    for (auto row = keys.begin(); row != keys.end(); row += length)
      std::stable_sort(row + middle, row + length, less);
    const auto rows = kiln::to_device(keys, {2 * teams, length});
    kiln::launch(Grid{2}.group(items), kernel, team_size, middle,
                 kiln::local_memory<std::uint32_t>({teams, length}), rows);
    for (auto row = keys.begin(); row != keys.end(); row += length) std::stable_sort(row, row + length, less);
    return holds(rows, keys);
  };
  EXPECT_TRUE(run(1, 0, 3, 3));
  EXPECT_TRUE(run(5, 0, 20, 0));
  EXPECT_TRUE(run(37, 0, 148, 148));
  EXPECT_TRUE(run(100, 0, 333, 201));
  EXPECT_TRUE(run(96, 8, 30, 19));
  EXPECT_TRUE(fails_with({"more keys"}, [&] { return run(5, 0, 21, 21); }));
  EXPECT_TRUE(fails_with({"power of two"}, [&] { return run(6, 3, 4, 4); }));
}

KILN_DEVICE_FORM_SUITE(LookBack);

/// An exclusive scan with one element for each item. The tile `skipped` does not look back.
void scan(const kiln::Array<Affine>& in, const kiln::Array<Affine>& out, const kiln::Array<int>& runs,
          Index skipped = -1) {
  const auto kernel = [skipped](Item<1> item, kiln::LookBack<Affine>& look_back, View<const Affine> in,
                                View<Affine> out, View<int> runs) {
    if (item.group(0) == skipped) return;
    if (look_back.is_first_run() && item.local(0) == 0) ++runs(item.group(0));
    std::array own{in(item.global(0))};
    const Affine total = kiln::tile_exclusive_scan(item, own, {1, 0}, compose);
    if (const auto before = look_back.exclusive_prefix(total, start, compose))
      out(item.global(0)) = compose(*before, own[0]);
  };
  const Index items = runs.empty() ? 1 : in.size() / runs.size();
  kiln::launch_with_look_back<Affine>(Grid{runs.size()}.group(items), kernel, in, out, runs);
}

TEST_P(LookBack, GivesEachTileTheTotalOfEarlierOnes) {
  for (const auto& [tiles, items] :
       {kiln::Shape{0, 1}, {1, 5}, {2, 1}, {17, 1}, {70, 3}, {9, 70}, {scaled(3000, 40), scaled(130, 33)}}) {
    const auto maps = random_maps(tiles * items);
    const auto out = kiln::empty<Affine>(tiles * items);
    const auto runs = kiln::zeros<int>(tiles);
    scan(kiln::to_device(maps), out, runs);
    EXPECT_TRUE(holds(out, exclusive_scan(maps))) << tiles << " x " << items;
    EXPECT_TRUE(holds_only(runs, 1));
  }
}

TEST_P(LookBack, KeepsATotalForEachItem) {
  const auto kernel = [](Item<1> item, auto& look_back, View<const Affine, 2> in, View<Affine, 2> out) {
    Affine& own = out(item.local(0), item.group(0));
    const auto before = look_back.exclusive_prefix(in(item.local(0), item.group(0)), start, compose,
                                                   [&] { own = Affine{1, 0}; });
    if (before) own = compose(own, *before);
  };
  constexpr Index items = 5;
  for (const Index tiles : {Index{1}, Index{16}, scaled(5000, 270)}) {
    const auto maps = random_maps(items * tiles);
    const auto out = kiln::zeros<Affine>({items, tiles});
    kiln::launch_with_look_back<Affine, kiln::Totals::per_item>(Grid{tiles}.group(items), kernel,
                                                                kiln::to_device(maps, {items, tiles}), out);
    for (Index row = 0; row < items; ++row) {
      const auto begin = maps.begin() + row * tiles;
      EXPECT_TRUE(holds(out.slice(row), exclusive_scan({begin, begin + tiles}))) << tiles;
    }
  }
}

TEST_P(LookBack, OutlastsFailuresAndReplays) {
  constexpr Index tiles = 50, count = tiles * 3;
  const auto in = kiln::to_device(random_maps(count)), out = kiln::copy(in);
  const auto runs = kiln::zeros<int>(tiles);
  const kiln::Graph graph = kiln::capture([&] { scan(in, out, runs); });
  for (int step = 0; step < 3; ++step) {
    auto maps = random_maps(count + step);
    maps.resize(count);
    in.fill(Affine{2, 0});
    EXPECT_TRUE(fails_with({"not a real value"}, [&] { step == 1 ? graph.replay() : scan(in, out, runs); }));
    in.assign(kiln::to_device(maps));
    EXPECT_TRUE(fails_with({"must call exclusive_prefix"}, [&] { scan(in, out, runs, 7 * step); }));
    graph.replay();
    EXPECT_TRUE(holds(out, exclusive_scan(maps))) << step;
  }
}

}  // namespace
}  // namespace conformance
