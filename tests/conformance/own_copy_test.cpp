// Stores to captures and arguments, which `mutable` and `const_cast` allow, stay with one item or iteration.
#include <array>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Item;
using kiln::View;

KILN_DEVICE_SUITE(OwnCopy);

/// Gives 11 the first time, and more if it remembers an earlier call.
struct Counter {
  mutable int calls = 10;
  int operator()(int /*ignored*/ = 0) const { return ++calls; }
};

/// Too large for registers, and indexed at run time.
struct Marks {
  mutable std::array<int, 100> seen{};
  int mark(Index i) const { return ++seen[i % 100] + seen[(i + 1) % 100]; }
};

constexpr Index count = 3000;

TEST_P(OwnCopy, EachIterationStartsFromTheCapturesAndArguments) {
  const auto out = kiln::empty<int>(count);
  const auto body = [counter = Counter{}](Index i, View<int> out, const Marks& marks, const int& base) {
    const_cast<int&>(base) += 1000;  // NOLINT(*-const-cast)
    counter();
    out(i) = base + counter() + 100 * marks.mark(i);
  };
  kiln::parallel_for(count, body, out, Marks{}, 1000);
  EXPECT_TRUE(holds_only(out, 2112));
  EXPECT_EQ(kiln::parallel_reduce(count, [counter = Counter{}](Index) { return counter(); }), 11 * count);
}

TEST_P(OwnCopy, EachItemKeepsItsOwnAcrossBarriers) {
  const auto out = kiln::empty<int>(128);
  const auto kernel = [counter = Counter{}](Item<1> item, View<int> out) {
    // Through an address that is chosen at run time.
    const Counter spare;
    const std::array<const Counter*, 2> choices = {&spare, &counter};
    (*choices[item.global(0) % 2])();
    item.barrier();
    out(item.global(0)) = counter();
  };
  kiln::launch(kiln::Range{128}.group(32), kernel, out);
  EXPECT_TRUE(holds(out, tabulate(128, [](Index i) { return 11 + static_cast<int>(i % 2); })));
}

TEST_P(OwnCopy, EachElementOfAnExpressionStartsAfresh) {
  const kiln::Array<int> out = kiln::map(Counter{}, kiln::zeros<int>(count));
  EXPECT_TRUE(holds_only(out, 11));
}

}  // namespace
}  // namespace conformance
