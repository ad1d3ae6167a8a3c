// Gives a whole transform to the vendor's library, where that is faster than Kiln's own kernels.
#include <algorithm>

#include "algorithms/layout.hpp"
#include "fft/cache.hpp"
#include "fft/gpu/tile.hpp"
#include "fft/step.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/driver_call.hpp"
#include "runtime/launch/pointers.hpp"
#include "runtime/libraries/fft_library.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln::detail::fourier {
namespace {

using namespace runtime;

class LibraryPlan : public CachedPlan {
 public:
  LibraryPlan(FftLibrary& library, DeviceState& device, const LibraryFft& transform) : device_(device) {
    const DriverCall call(device);
    plan = library.plan(*device.driver, transform);
    // The library does not say. Its largest tables are those of a chirp, of some 4 elements for each of a
    // line.
    bytes = 64 * std::ranges::max(transform.lengths);
  }
  LibraryPlan(const LibraryPlan&) = delete;
  LibraryPlan& operator=(const LibraryPlan&) = delete;
  ~LibraryPlan() override {
    if (device_.is_out_of_reach()) {
      static_cast<void>(plan.release());
    } else {
      const DriverCall call(device_);
      plan.reset();
    }
  }

  std::unique_ptr<FftLibrary::Plan> plan;

 private:
  DeviceState& device_;
};

/// Nothing unless it is of dense arrays, along neighbouring axes at one end of them, with no padding.
std::optional<LibraryFft> describe_for_library(const Transform& transform, const Input& input,
                                               const Operand& result) {
  const bool is_real = transform.kind == TransformKind::from_real;
  if (!(is_real || (transform.kind == TransformKind::complex && input.is_complex)) ||
      input.fused != nullptr || transform.count > 3)
    return {};
  const Operand& source = input.operands[0];
  if (!is_contiguous(source) || !is_contiguous(result) ||
      reinterpret_cast<std::uintptr_t>(source.data) % result.element_bytes != 0)
    return {};
  const std::span axes(transform.axes, transform.count);
  const auto [first, last] = std::ranges::minmax(axes);
  if (last - first + 1 != transform.count || (is_real && axes.back() != last)) return {};
  for (int k = 0; k < transform.count; ++k) {
    if (transform.lengths[k] != source.shape[axes[k]] || transform.lengths[k] == 1) return {};
  }
  Index outer = 1, inner = 1;
  for (int axis = 0; axis < std::ssize(source.shape); ++axis) {
    if (axis < first || axis > last) (axis < first ? outer : inner) *= source.shape[axis];
  }
  // Real numbers that interleave stay with Kiln, which is sure to leave them as they are.
  if (inner > 1 && (outer > 1 || is_real)) return {};
  LibraryFft described{result.element_bytes == 16, is_real, transform.count, {}, outer * inner, inner > 1};
  std::copy_n(&source.shape[first], transform.count, described.lengths);
  return described;
}

/// As measured on an H200. A result that `is_scaled` takes the library another pass.
bool is_faster(const LibraryFft& transform, bool is_scaled) {
  return std::any_of(transform.lengths, transform.lengths + transform.rank, [&](Index length) {
    const Index prime = prime_factors(length).back();
    // Kiln's convolutions beat the library's slowest butterflies, and take fewer passes over long lines.
    const bool is_short_prime = length == prime && length <= 127;
    if (prime > largest_gpu_prime)
      return transform.is_double || transform.is_real || prime < 61 || !(is_short_prime || length >= 4096);
    if (!is_scaled) return true;
    const std::vector<Index> radices = radices_of(length);
    return radices.size() >= 4 && radices.front() < 8;
  });
}

}  // namespace

bool run_in_library(const Submission& submission, const Transform& transform, const Input& input,
                    const Operand& result, bool is_scaled) {
  const Queue& queue = submission.queue();
  const Target target = target_of(queue.device());
  if (!may_have_fft_library(target) || flag_setting("KILN_NO_BLAS") ||
      recording_for(queue, submission.operation()) != nullptr)
    return false;
  const std::optional<LibraryFft> described = describe_for_library(transform, input, result);
  if (!described || !is_faster(*described, is_scaled)) return false;
  DeviceState& device = queue.device().state();
  const DriverCall call(device);
  FftLibrary* const library = fft_library_for(target);
  if (library == nullptr) return false;
  const auto [is_double, is_real, rank, lengths, count, interleaves] = *described;
  const auto kept = cached_plan<LibraryPlan>(
      queue.device(), {is_double, is_real, lengths[0], lengths[1], lengths[2], count, interleaves},
      std::ref(*library), std::ref(device), *described);
  if (kept->plan == nullptr) return false;

  const Buffer work = Buffer::allocate(queue.device(), kept->plan->work_bytes);
  const void* const reads[] = {input.operands[0].data};
  const void* const writes[] = {result.data, work.data()};
  submit_using(queue, find_uses(device, reads, writes, submission.footprint()), [&](QueueDriver& driver) {
    kept->plan->run(driver, reads[0], result.data, work.data(),
                    transform.direction == TransformDirection::inverse);
  });
  return true;
}

}  // namespace kiln::detail::fourier
