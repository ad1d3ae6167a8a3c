// Control flow that a language without `goto` must rebuild, and failures in the midst of barriers.
#include <utility>

#include "differential.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(ControlFlow);

Word mix(Word& state, Word salt) {
  return (state = (state ^ state >> 29) * 0x9e37'79b9'7f4a'7c15 + salt) >> 40;
}

// NOLINTBEGIN(*-avoid-goto): it is the subject.
Word irreducible(Word state, Word trips) {
  if (mix(state, 1) % 2 == 0) goto middle;
top:
  if (mix(state, 2) % 3 == 0) goto bottom;
middle:
  if (trips-- == 0) return state;
  if (mix(state, 3) % 2 == 0) goto top;
bottom:
  if (mix(state, 4) % 5 != 0) goto middle;
  return ~state;
}

Word distant_exits(Word state, Word trips) {
  for (Word i = 0; i < trips; ++i) {
    for (Word j = 0; j < trips; ++j) {
      do {
        if (mix(state, i) % 23 == 0) goto done;
        if (mix(state, j) % 11 == 0) goto next;
        if (mix(state, 5) % 37 == 0) return i * j;
      } while (mix(state, 6) % 2 == 0);
      if (state % 7 == 0) break;
    }
    mix(state, 7);
  next:;
  }
  mix(state, 8);
done:
  return state;
}
// NOLINTEND(*-avoid-goto)

Word falling_through(Word state, Word trips) {
  for (Word i = 0; i < trips; ++i) {
    switch (mix(state, 9) % 7) {
      case 0:
        mix(state, 10);
        [[fallthrough]];
      case 3:
        if (mix(state, 11) % 2 == 0) continue;
        [[fallthrough]];
      case 4:
        mix(state, 12);
        break;
      case 6:
        return state / (i + 1);
      default:
        break;
    }
    mix(state, 13);
  }
  return state;
}

Word rotating(Word a, Word b, Word c) {
  for (Word trips = c % 9; trips > 0; --trips) a = std::exchange(b, std::exchange(c, a));
  return a + 3 * b + 5 * c;
}

TEST_P(ControlFlow, KeepsItsMeaning) {
  const auto shapes = [](int form, Word a, Word b, Word c) {
    if (form == 0) return irreducible(a, b % 9);
    if (form == 1) return distant_exits(a, b % 5);
    return form == 2 ? falling_through(a, b % 9) : rotating(a, b, c);
  };
  EXPECT_TRUE(agrees_with_host(patterned_operands(2000), 4, shapes));
}

// More levels than generated source may nest.
TEST_P(ControlFlow, NestsDeeply) {
  const auto chain = [](int, Word a, Word b, Word) {
    [&]<Word... level>(std::integer_sequence<Word, level...>) {
      static_cast<void>((((mix(a, level) & b) % 64 != 1) && ...));
    }(std::make_integer_sequence<Word, 40>());
    return a;
  };
  EXPECT_TRUE(agrees_with_host(patterned_operands(500), 1, chain));
}

// An item that went on after its failure would write far out of bounds, and one that left would hang the
// rest.
TEST_P(ControlFlow, AFailureAmongBarriersNeitherHangsNorRunsOn) {
  const auto kernel = [](kiln::Item<1> item, kiln::View<Index> out, Index rounds, Index culprit,
                         Index bad_step) {
    kiln::Local<Index, 64> tile(item);
    const Index self = item.local(0);
    Index step = 0;
    const auto checked = [&](Index index) {
      const Index wild = step++ == bad_step && self == culprit ? Index{1} << 40 : 0;
      kiln::require(wild == 0, "a wild index");
      return index + wild;
    };
    out(checked(self)) = self;
    for (Index round = 0; round < rounds; ++round) {
      for (Index k = 0; k < 2; ++k) tile(checked(self)) = out(self) + k;
      item.barrier();
      out(checked(self)) = tile(63 - self);
      if (round % 2 == 0) item.barrier();
      out(checked(self)) += 1;
      item.barrier();
    }
    out(checked(self)) *= 2;
  };
  const auto out = kiln::zeros<Index>({64});
  const auto run = [&](Index culprit, Index step) {
    kiln::launch(kiln::Grid{1}.group(64), kernel, out, Index{2}, culprit, step);
  };
  for (const Index culprit : {0, 37, 63}) {
    for (Index step = 0; step < 10; ++step) {
      EXPECT_TRUE(fails_with({"a wild index"}, [&] { run(culprit, step); })) << culprit << " at " << step;
    }
  }
  run(0, -1);
  EXPECT_TRUE(holds(out, tabulate(64, [](Index i) { return 2 * (i + 4); })));
}

}  // namespace
}  // namespace conformance
