// One kernel of each kind.
#include "kernels.hpp"

#include "shared_kernel.hpp"

namespace {

constexpr int group = 64;

struct Order {
  virtual long at(long place) const { return place; }
};

struct ReversedGroups : Order {
  long at(long place) const override { return place ^ (group - 1); }
};

}  // namespace

bool kernels_are_right() {
  constexpr kiln::Index count = 256;
  const kiln::Array<long> numbers = counting_numbers(count);
  const auto reverse_each_group = [](kiln::Item<1> item, kiln::View<long> numbers) {
    kiln::Local<long, group> tile(item);
    tile(item.local(0)) = numbers(item.global(0));
    item.barrier();
    numbers(item.global(0)) = tile(group - 1 - item.local(0));
  };
  kiln::launch(kiln::Range{count}.group(group), reverse_each_group, numbers);
  // The virtual call leaves this kernel to the link step.
  const ReversedGroups reversed;
  const Order& order = reversed;
  const auto is_right = [&](kiln::Index i, auto numbers) { return numbers(i) == order.at(i) ? 1 : 0; };
  return kiln::parallel_reduce(count, is_right, numbers) == count;
}

int compiled_targets() { return KILN_TARGETS; }
