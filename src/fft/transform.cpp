// Checks a transform's axes and lengths, and takes it apart into one step for each axis.
#include "kiln/fft/detail/transform.hpp"

#include <algorithm>
#include <cmath>

#include "algorithms/layout.hpp"
#include "algorithms/space.hpp"
#include "fft/step.hpp"
#include "kernel/describe.hpp"
#include "kiln/fft/detail/frequencies.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::detail {
namespace fourier {
namespace {

bool has_real_result(const Transform& transform) {
  return transform.kind == TransformKind::to_real || transform.kind == TransformKind::cosine;
}

/// Along the transform's axis number `k`.
LineTransform line_of(const Transform& transform, int k) {
  const Index length = transform.lengths[k];
  if (transform.kind == TransformKind::cosine) {
    // Types 2 and 3 are each other's inverses, and the others their own.
    const bool swaps = transform.direction == TransformDirection::inverse && transform.cosine_type / 2 == 1;
    const int type = swaps ? 5 - transform.cosine_type : transform.cosine_type;
    return {static_cast<LineKind>(static_cast<int>(LineKind::cosine1) + type - 1), length,
            transform.norm == FftNorm::ortho};
  }
  if (k + 1 < transform.count || transform.kind == TransformKind::complex) return {LineKind::complex, length};
  return {transform.kind == TransformKind::from_real ? LineKind::from_real : LineKind::to_real, length};
}

double scale_of(const Transform& transform, int k) {
  Index period = transform.lengths[k];
  if (transform.kind == TransformKind::cosine)
    period = 2 * (transform.cosine_type == 1 ? period - 1 : period);
  if (transform.norm == FftNorm::ortho) return 1 / std::sqrt(static_cast<double>(period));
  const bool divides =
      (transform.norm == FftNorm::backward) == (transform.direction == TransformDirection::inverse);
  return divides ? 1 / static_cast<double>(period) : 1;
}

/// The kernels load and store a complex number in one access.
bool is_aligned(const Operand& operand) {
  return reinterpret_cast<std::uintptr_t>(operand.data) % operand.element_bytes == 0;
}

/// Whether writing the lines of `target` could change other lines of a source.
bool crosses(const Operand& target, std::span<const Operand> sources) {
  return std::ranges::any_of(sources, [&](const Operand& source) {
    return overlaps(target, {&source, 1}) &&
           (source.data != target.data || source.element_bytes != target.element_bytes ||
            !std::ranges::equal(source.shape, target.shape) ||
            !std::ranges::equal(source.strides, target.strides));
  });
}

Operand with_shape(Operand operand, std::span<const Index> shape) {
  operand.shape = shape;
  return operand;
}

/// Runs the steps from `input`, which has elements, to `result`. Each leaves a corner of an array filled,
/// which grows where an axis is padded.
void run_steps(const Submission& submission, const Transform& transform, Input input, const Operand& result,
               const Kernels& kernels) {
  const runtime::DefaultFloatEnvironment floats;
  const std::size_t rank = result.shape.size();
  const std::size_t real_bytes = result.element_bytes / (has_real_result(transform) ? 1 : 2);
  const int last = transform.count - 1;
  double scale = 1;
  for (int k = 0; k <= last; ++k) scale *= scale_of(transform, k);
  if (run_in_library(submission, transform, input, result, scale != 1)) {
    if (scale != 1)
      (real_bytes == 4 ? scale_on_gpu<float> : scale_on_gpu<double>)(submission, result, scale, kernels);
    return;
  }

  Index before[max_rank], after[max_rank], widest[max_rank];
  std::ranges::copy(input.shape, before);
  for (int k = 0; k <= last; ++k)
    before[transform.axes[k]] = std::min(before[transform.axes[k]], line_of(transform, k).inputs());
  input.shape = {before, rank};

  // The complex steps of a transform to real numbers come first, and need room of their own.
  const bool ends_with_last = transform.kind == TransformKind::to_real;
  StandIn room;
  Operand between = result;
  if (ends_with_last && last > 0) {
    std::ranges::copy(result.shape, widest);
    widest[transform.axes[last]] = before[transform.axes[last]];
    between.element_bytes *= 2;
    between = room.allocate(submission.queue().device(), between, {widest, rank});
  }

  Operand filled;
  for (int done = 0; done <= last; ++done) {
    const int k = ends_with_last ? done : last - done, axis = transform.axes[k];
    const LineTransform line = line_of(transform, k);
    std::copy_n(before, rank, after);
    after[axis] = line.outputs();
    const Operand target = with_shape(done == last ? result : between, {after, rank});
    const bool conjugates =
        transform.direction == TransformDirection::inverse && transform.kind != TransformKind::cosine;
    const Step step{line,  conjugates, scale_of(transform, k),          axis,
                    input, target,     overlaps(target, input.operands)};
    if (wants_cpu_body(submission.queue())) {
      real_bytes == 4 ? run_on_cpu<float>(submission, step) : run_on_cpu<double>(submission, step);
    } else {
      real_bytes == 4 ? run_on_gpu<float>(submission, step, kernels)
                      : run_on_gpu<double>(submission, step, kernels);
    }
    before[axis] = after[axis];
    filled = with_shape(target, {before, rank});
    input = {{&filled, 1}, {before, rank}, line.has_complex_outputs()};
  }
}

}  // namespace

const Operand& leading_operand(const Input& input) {
  return *std::ranges::max_element(input.operands, {}, [](const Operand& operand) {
    auto bytes = static_cast<Index>(operand.element_bytes);
    for (std::size_t axis = 0; axis < operand.shape.size(); ++axis)
      bytes *= operand.strides[axis] != 0 ? operand.shape[axis] : 1;
    return bytes;
  });
}

void complete(const char* operation, Transform& transform, std::span<const Index> axes,
              std::span<const Index> lengths, std::span<Index> shape) {
  const auto rank = static_cast<int>(shape.size());
  const auto count = static_cast<int>(!axes.empty()      ? axes.size()
                                      : !lengths.empty() ? lengths.size()
                                                         : shape.size());
  // A whole shape may stand for its extents along some of the axes.
  const bool is_whole_shape = std::ssize(lengths) == rank && count < rank;
  if (count > rank)
    refuse(operation,
           "an array of rank " + std::to_string(rank) + " does not have " + std::to_string(count) + " axes");
  if (!lengths.empty() && std::ssize(lengths) != count && !is_whole_shape)
    refuse(operation, "the lengths " + describe(lengths) + " are not one for each of " +
                          std::to_string(count) + " axes");
  if (transform.kind == TransformKind::cosine)
    check_between(operation, "the type", transform.cosine_type, 1, 4);

  transform.count = count;
  AxisSet named = 0;
  for (int k = 0; k < count; ++k) {
    const int axis = axes.empty() ? rank - count + k : AxisNumber(axes[k]).among(operation, rank);
    if ((named >> axis & 1) != 0) refuse(operation, "axis " + std::to_string(axis) + " is named twice");
    named |= 1U << axis;
    const Index extent = shape[axis];
    const bool is_halved = transform.kind == TransformKind::to_real && k + 1 == count;
    const Index length = !lengths.empty()          ? lengths[is_whole_shape ? axis : k]
                         : is_halved && extent > 0 ? 2 * (extent - 1)
                                                   : extent;
    if (is_halved && extent == 1 && lengths.empty())
      refuse(operation, "one element does not imply a length; give one");
    if (transform.kind == TransformKind::cosine && transform.cosine_type == 1 && length == 1)
      refuse(operation, "a cosine transform of type 1 needs a length of at least 2");
    check_between(operation, "the length", length, std::min<Index>(extent, 1), max_length);
    transform.axes[k] = axis;
    transform.lengths[k] = length;
    shape[axis] = length == 0 ? 0 : line_of(transform, k).outputs();
  }
  for (int axis = 0; axis < rank && is_whole_shape; ++axis) {
    if ((named >> axis & 1) == 0 && lengths[axis] != shape[axis]) {
      refuse(operation, "the shape " + describe(lengths) + " differs from the array's along axis " +
                            std::to_string(axis) + ", which is not transformed");
    }
  }
}

void run(Submission& submission, const Transform& transform, const Input& input, const Operand& result,
         const Kernels& kernels) {
  use_operands(submission, input.operands);
  use_destination(submission, result);
  if (count_of(result) == 0) return;
  const Queue& queue = submission.queue();
  const auto copy = [&](const Operand& to, const Operand& from) {
    repack(submission.operation(), queue, kernels.repacking, to, from);
  };

  StandIn input_room, result_room;
  if (std::ranges::find(input.shape, 0) != input.shape.end()) {
    const Operand zero = input_room.allocate(queue.device(), result, {});
    constexpr Phasor<double> bits{};
    fill_contiguous(queue, zero, &bits);
    return copy(result, zero);
  }
  Input readable = input;
  Operand aligned;
  if (input.fused == nullptr && !is_aligned(input.operands[0])) {
    aligned = input_room.allocate(queue.device(), input.operands[0], input.shape);
    copy(aligned, input.operands[0]);
    readable.operands = {&aligned, 1};
  }
  const bool is_direct = is_aligned(result) && !crosses(result, readable.operands);
  const Operand written = is_direct ? result : result_room.allocate(queue.device(), result, result.shape);
  run_steps(submission, transform, readable, written, kernels);
  if (!is_direct) copy(result, written);
}

}  // namespace fourier

double frequency_step(const char* operation, Index n, double spacing) {
  check_between(operation, "the length", n, 0);
  if (spacing == 0) refuse(operation, "the spacing of the samples is 0");
  return n == 0 ? 0 : 1 / (static_cast<double>(n) * spacing);
}

}  // namespace kiln::detail
