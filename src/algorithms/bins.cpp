// Plans the adding of terms into bins, and checks those of histograms.
#include <algorithm>
#include <bit>
#include <cmath>
#include <string>

#include "algorithms/sharing.hpp"
#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/histogram.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::detail {
namespace {

/// The exponent of the largest power of two up to `count`, which is positive.
int floor_log2(Index count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) - 1;
}

BinPlan shared_among(Index groups, Index size, Index bins, std::size_t sum_bytes) {
  groups = std::max(groups, divide_up(size, most_bin_terms));
  // Tables have cache lines of their own, and so do shares.
  const Index line = cache_line_bytes / static_cast<Index>(sum_bytes);
  const Index share = divide_up(size, groups * cache_line_bytes) * cache_line_bytes;
  return {.size = size,
          .bins = bins,
          .groups = divide_up(size, share),
          .share = share,
          .pitch = divide_up(bins, line) * line};
}

}  // namespace

double check_bins(const char* operation, Index bins, double low, double high, double most) {
  const runtime::DefaultFloatEnvironment floats;
  if (bins < 1)
    throw Error(std::string(operation) + ": there must be at least 1 bin, not " + std::to_string(bins));
  count_bytes(operation, Shape(bins), sizeof(Index));
  if (!(low < high) || !std::isfinite(low) || !std::isfinite(high)) {
    throw Error(std::string(operation) + ": the range from " + std::to_string(low) + " to " +
                std::to_string(high) + " is empty or not finite");
  }
  return std::min(static_cast<double>(bins) / (high / 2 - low / 2), most);
}

BinPlan plan_bins_on_cpu(const Queue& queue, Index size, Index bins, std::size_t sum_bytes) {
  const Index cores = queue.device().limits().compute_units;
  BinPlan plan = shared_among(std::min(cores, size / std::max<Index>(bins, 1 << 15)), size, bins, sum_bytes);
  plan.tables = plan.groups;
  return plan;
}

BinPlan plan_bins_on_gpu(const PendingLaunch& launch, Index size, Index bins, std::size_t sum_bytes) {
  const BinTuning& tuned = tuning_for(launch.submission.queue().device()).bins;
  const Index items = std::min<Index>(tuned.group_items, launch.info().max_group_items);
  const Index room = std::min(tuned.local_bytes, static_cast<Index>(launch.info().max_dynamic_local_bytes));
  const auto slot_bytes = static_cast<Index>(sum_bytes), owner_bytes = Index{sizeof(std::uint32_t)};
  const bool fits = bins <= room / slot_bytes;
  const Index groups = std::min(divide_up(size, std::max(fits ? 2 * bins : 0, 16 * items)),
                                count_resident_groups(launch, items, tuned.resident_groups));
  BinPlan plan = shared_among(groups, size, bins, sum_bytes);
  plan.items = items;
  // Clearing a slot and reading it costs about as much as adding a term.
  const Index most_slots = std::min(room / (fits ? slot_bytes : slot_bytes + owner_bytes), plan.share);
  if (bins <= most_slots) {
    plan.copy_bits = floor_log2(std::min(most_slots / bins, tuned.copies));
    plan.slots = static_cast<std::uint32_t>(bins << plan.copy_bits);
  } else if (!fits && most_slots >= items * 2 && bins < UINT32_MAX) {
    plan.copy_bits = floor_log2(tuned.hashed_copies);
    plan.hash_bits = floor_log2(most_slots);
    plan.slots = 1U << plan.hash_bits;
  }
  plan.local_bytes = plan.slots * (slot_bytes + (plan.hash_bits != 0 ? owner_bytes : 0));
  return plan;
}

Buffer cleared_tables(const Submission& submission, const BinPlan& plan, std::size_t sum_bytes) {
  const std::uint32_t zero = 0;
  const std::size_t bytes = count_bytes(submission.operation(), Shape(plan.tables, plan.pitch), sum_bytes);
  Buffer tables = Buffer::allocate(submission.queue().device(), bytes, MemoryKind::device);
  fill_bytes(submission.queue(), tables, 0, &zero, sizeof zero, bytes / sizeof zero);
  return tables;
}

}  // namespace kiln::detail
