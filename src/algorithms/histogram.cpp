// Plans histograms.
#include "kiln/detail/algorithms/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "runtime/process/float_environment.hpp"

namespace kiln::detail {

void check_bins(const char* operation, Index bins, double low, double high) {
  const runtime::DefaultFloatEnvironment floats;
  if (bins < 1)
    throw Error(std::string(operation) + ": there must be at least 1 bin, not " + std::to_string(bins));
  count_bytes(operation, Shape(bins), sizeof(Index));
  if (!(low < high) || !std::isfinite(low) || !std::isfinite(high)) {
    throw Error(std::string(operation) + ": the range from " + std::to_string(low) + " to " +
                std::to_string(high) + " is empty or not finite");
  }
}

BinPlan plan_bins(const Submission& submission, const KernelInfo* kernel, Index size, Index bins) {
  constexpr Index max_staged_bytes = 32 << 10;
  const Index units = submission.queue().device().limits().compute_units;
  // No count of a copy may pass 32 bits.
  const Index fewest = divide_up(size, Index{1} << 30);
  BinPlan plan{.size = size, .bins = bins};
  if (kernel == nullptr) {
    plan.copies = plan.groups = std::max(fewest, std::min(units, size / std::max<Index>(bins, 1 << 15)));
  } else {
    plan.items = std::min(256, kernel->max_group_items);
    plan.staged =
        bins <= std::min<Index>(max_staged_bytes, static_cast<Index>(kernel->max_dynamic_local_bytes)) / 4;
    const Index worthwhile = std::max(plan.staged ? 2 * bins : 0, 16 * plan.items);
    plan.groups = std::max(fewest, std::min(8 * units, divide_up(size, worthwhile)));
    plan.copies = fewest;
  }
  plan.share = divide_up(size, plan.groups);
  return plan;
}

Buffer cleared_counts(const Submission& submission, const BinPlan& plan) {
  const std::uint32_t zero = 0;
  const std::size_t bytes = count_bytes(submission.operation(), Shape(plan.copies, plan.bins), sizeof zero);
  Buffer counts = Buffer::allocate(submission.queue().device(), bytes, MemoryKind::device);
  fill_bytes(submission.queue(), counts, 0, &zero, sizeof zero, bytes / sizeof zero);
  return counts;
}

}  // namespace kiln::detail
