// Plans `parallel_scan` and `parallel_reduce_into`.
#include <algorithm>
#include <bit>
#include <string>

#include "kernel/describe.hpp"
#include "kiln/loops/parallel_scan.hpp"
#include "kiln/loops/reduce_into.hpp"

namespace kiln::detail {
namespace {

constexpr Index usual_group_items = 256;

Index largest_group(const PendingLaunch& launch) {
  return std::min<Index>(usual_group_items, launch.info().max_group_items);
}

/// The launch-sized local memory that the kernel's arguments have left.
std::size_t local_bytes_left(const PendingLaunch& launch) {
  const std::size_t most = launch.info().max_dynamic_local_bytes;
  return most - std::min(most, launch.submission.local_bytes() + dynamic_local_alignment);
}

/// Completes `plan` if a group's copies fit in local memory.
bool plan_local_copies(const PendingLaunch& launch, Index totals, Index total_bytes, bool can_share,
                       CopiesPlan& plan) {
  // A compute unit holds about this many groups that take so much.
  constexpr Index most_bytes = 32 << 10, groups_per_unit = 6, fewest_items = 32;
  const Device device = launch.submission.queue().device();
  const Index room = std::min(most_bytes, static_cast<Index>(local_bytes_left(launch)));
  Index items = largest_group(launch);
  const auto fitting = static_cast<std::uint64_t>(std::min(room / total_bytes / totals, items));
  const auto copies = static_cast<Index>(std::bit_floor(fitting));
  if (device.capabilities().subgroup_width == 1 || copies < (can_share ? 1 : fewest_items)) return false;
  // Half as many items are still faster than atomics.
  if (!can_share || 2 * copies >= items) items = copies;
  plan.local_copies = copies;
  plan.copies = std::clamp<Index>(plan.iterations / std::max(items, totals), 1,
                                  count_resident_groups(launch, items, groups_per_unit));
  plan.geometry = flat_geometry(plan.copies, items);
  plan.workers = plan.iteration_step = plan.copies * items;
  plan.per_worker = divide_up(plan.iterations, plan.workers);
  plan.total_step = plan.copies;
  plan.elements = plan.copies * totals;
  return true;
}

}  // namespace

Index scan_chunk_size(Index iterations) {
  // One thread runs through a short range sooner than two launches could.
  constexpr Index shortest_to_cut = 1 << 15, smallest_chunk = 1 << 11, most_chunks = 1024;
  if (iterations < shortest_to_cut) return iterations;
  return std::max(smallest_chunk, divide_up(iterations, most_chunks));
}

Index scan_group_items(const PendingLaunch& launch, std::size_t item_bytes) {
  const std::size_t left = local_bytes_left(launch);
  Index items = largest_group(launch);
  while (items * item_bytes > left) items /= 2;
  if (items == 0) {
    refuse(launch.submission.operation(), "its values need " + std::to_string(item_bytes) +
                                              " bytes of local memory, and the device has " +
                                              std::to_string(left) + " left");
  }
  return items;
}

CopiesPlan plan_copies(const PendingLaunch& launch, std::span<const RangeAxis> axes, Index totals,
                       std::size_t total_bytes, bool can_share) {
  constexpr Index most_bytes = Index{32} << 20, cache_line_bytes = 128;
  const Queue& queue = launch.submission.queue();
  const auto bytes = static_cast<Index>(total_bytes);
  CopiesPlan plan{.iterations = count_items(launch.submission.operation(), axes), .geometry = {}};
  totals = std::max<Index>(totals, 1);
  // Starting and combining the copies should not take longer than the loop.
  const Index most_copies = std::max<Index>(std::min(most_bytes / bytes, plan.iterations) / totals, 1);

  const bool on_cpu = wants_cpu_body(queue);
  if (!on_cpu && plan_local_copies(launch, totals, bytes, can_share, plan)) return plan;
  Index items = on_cpu ? 1 : largest_group(launch);
  Index workers =
      on_cpu ? queue.device().limits().compute_units : count_resident_groups(launch, items) * items;
  workers = std::clamp<Index>(plan.iterations, 1, workers);
  // With a quarter of the workers a device is still busier than it would be with atomics.
  const bool shares = can_share && most_copies < workers / 4;
  if (!shares) workers = std::min(workers, most_copies);
  items = std::min(items, workers);
  plan.geometry = flat_geometry(workers / items, items);
  plan.workers = workers / items * items;
  plan.per_worker = divide_up(plan.iterations, plan.workers);
  // Shared copies are few enough to stay in the cache.
  plan.copies = shares ? divide_up(most_copies, 8) : plan.workers;

  if (on_cpu) {
    plan.worker_step = plan.geometry.iterations_per_item = plan.per_worker;
    plan.copy_step = totals + divide_up(cache_line_bytes, bytes);
    plan.elements = plan.copies * plan.copy_step;
  } else {
    // Neighbouring items run neighbouring iterations, and often add to the same total of their copies.
    plan.iteration_step = plan.workers;
    plan.total_step = plan.copies;
    plan.elements = plan.copies * totals;
  }
  return plan;
}

}  // namespace kiln::detail
