// Plans the searches for the elements of given ranks.
#include <algorithm>
#include <bit>
#include <cmath>
#include <string>

#include "kernel/describe.hpp"
#include "kiln/detail/algorithms/nth/plan.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::detail {
namespace {

/// A power of two, for a group with so many keys.
Index items_for_keys(const PendingLaunch& launch, Index keys) {
  if (wants_cpu_body(launch.submission.queue())) return 1;
  constexpr Index keys_for_an_item = 32;
  const Index wanted =
      std::min<Index>(std::clamp<Index>(keys / keys_for_an_item, 32, 1024), launch.info().max_group_items);
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(wanted)));
}

Index items_for_split(const PendingLaunch& launch, const NthPlan& plan) {
  constexpr Index most = 256;
  return std::min(items_for_keys(launch, plan.share), plan.splits > 1 ? most : Index{max_group_items});
}

/// Rows are split if they are too few to fill the device, and long enough to pay for the further launches.
void choose_splits(const Queue& queue, NthPlan& plan) {
  const bool on_cpu = wants_cpu_body(queue);
  const Index units = queue.device().limits().compute_units;
  const Index searches = plan.rows.count * plan.targets.count;
  const Index length = plan.rows.length;
  const Index shortest = on_cpu ? 1 << 15 : 1 << 12;
  const bool fills = searches >= 2 * units || length <= (on_cpu ? 2 : 8) * shortest;
  const Index wanted =
      fills ? 1 : std::min(divide_up((on_cpu ? 4 : 24) * units, searches), length / shortest);
  const Index fewest = divide_up(length, Index{1} << 30);
  plan.share = divide_up(divide_up(length, std::max(wanted, fewest)), 2048) * 2048;
  plan.splits = divide_up(length, plan.share);
  if (plan.splits == 1) plan.share = length;
  plan.by_split = Divisor(plan.splits);
  plan.copies = on_cpu ? plan.splits : fewest;
}

}  // namespace

std::uint64_t quantile_fraction(const char* operation, double q, double whole) {
  const runtime::DefaultFloatEnvironment floats;
  if (!(q >= 0 && q <= whole))
    refuse(operation, "q is " + std::to_string(q) + ", but must be from 0 to " +
                          std::to_string(static_cast<int>(whole)));
  return static_cast<std::uint64_t>(std::ldexp(q / whole, 63));
}

bool NthLaunches::suits_items(const NthPlan& plan, int kept_keys) {
  const Index length = plan.rows.length;
  if (length > 2 * Index{kept_keys}) return false;
  const std::uint64_t last = std::ranges::max(plan.targets.fractions);
  const Index deepest =
      plan.targets.rank >= 0 ? plan.targets.rank : place_of_quantile(last, length, 0, false).rank + 1;
  return length <= kept_keys || deepest < kept_keys;
}

void NthLaunches::search(const PendingLaunch& launch, NthPlan& plan, int key_bits, std::size_t key_bytes) {
  const Queue& queue = launch.submission.queue();
  const Index searches = plan.rows.count * plan.targets.count;
  choose_splits(queue, plan);
  // Wide digits save passes, but only a long row pays for their bins.
  plan.digit_bits = plan.rows.length >= 4096 && key_bits > 16 ? NthPlan::max_digit_bits : 8;
  const auto passes = static_cast<int>(divide_up(key_bits, plan.digit_bits));
  const std::size_t local_bytes = wants_cpu_body(queue) ? 0 : (plan.bins() + 1) * sizeof(std::uint32_t);
  if (plan.splits == 1) {
    plan.end_pass = passes;
    return start_groups(launch, searches, items_for_split(launch, plan), local_bytes);
  }

  const std::uint32_t zero = 0;
  const Index pass_counts = searches * plan.copies * (plan.bins() + 1);
  counts_ = Buffer::allocate(queue.device(), passes * pass_counts * sizeof zero);
  fill_bytes(queue, counts_, 0, &zero, sizeof zero, passes * pass_counts);
  const std::size_t edge_bytes = searches * plan.splits * key_bytes;
  edges_ = Buffer::allocate(queue.device(), 2 * edge_bytes);
  plan.least = edges_.data();
  plan.beyond = static_cast<std::byte*>(edges_.data()) + edge_bytes;
  for (int pass = 0; pass < passes; ++pass) {
    plan.first_pass = pass;
    plan.end_pass = pass + 1;
    plan.counts = static_cast<std::uint32_t*>(counts_.data()) + pass * pass_counts;
    plan.step = NthStep::count;
    start_groups(launch, searches * plan.splits, items_for_split(launch, plan), local_bytes);
    plan.step = NthStep::pick;
    start_groups(launch, searches, items_for_keys(launch, plan.rows.length), local_bytes);
  }
}

void NthLaunches::divide(const PendingLaunch& launch, NthPlan& plan) {
  const Index groups = plan.rows.count * plan.splits;
  if (plan.splits > 1) {
    tallies_ = Buffer::allocate(launch.submission.queue().device(), groups * sizeof(Tally));
    plan.tallies = tallies_.data();
    plan.step = NthStep::count;
    start_groups(launch, groups, items_for_split(launch, plan), 0);
    plan.step = NthStep::pick;
  }
  start_groups(launch, groups, items_for_split(launch, plan), 0);
}

}  // namespace kiln::detail
