// An expression is computed by the CPU body of a map, a block at a time, straight into a thread's own memory.
// So a step that reads one is a launch of that kernel, and any other only borrows the device's threads.
#include "fft/cpu/job.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "algorithms/cpu/levels.hpp"
#include "runtime/backends/cpu/arena.hpp"
#include "runtime/backends/cpu/pool.hpp"
#include "runtime/queue/host_work.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/profile.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/support.hpp"

namespace kiln::detail::fourier {
namespace {

/// Fewer elements than this take less time than waking another core.
constexpr Index smallest_share = 4096;
constexpr Index shares_per_core = 8;
/// The most elements of an expression in one block.
constexpr Index block_elements = 1024;
/// The levels of the expression's blocks.
constexpr int along_line = 0, across_lines = 1;

struct WalkPlan {
  const CpuJob::Body* body;
  FeedPlan feed;
  std::size_t feeder_bytes;
  Index count, shares;
};

void walk(const Walker& walker, Index first, Index last) {
  const auto plan = load_plan<WalkPlan>(walker.original);
  Feeder feeder(walker, plan.feed);
  (*plan.body)({walker.scratch + plan.feeder_bytes, &walker, &feeder}, plan.count* first / plan.shares,
               plan.count * last / plan.shares);
}

}  // namespace

CpuJob::CpuJob(const Submission& submission, const Step& step)
    : line(step.line),
      inputs(step.input.shape[step.axis]),
      is_in_place(step.is_in_place),
      operation_(submission.operation()),
      queue_(submission.queue()),
      footprint_(submission.footprint()) {
  const std::span<const Operand> sources = step.input.operands;
  const std::size_t rank = step.input.shape.size();
  Operand operands[max_operands] = {step.result};
  std::ranges::copy(sources, operands + 1);
  const auto lead = static_cast<int>(1 + (&leading_operand(step.input) - sources.data()));
  Space space({operands, 1 + sources.size()}, step.input.shape, all_axes & ~(1U << step.axis));
  const auto along = [&](int k) { return stride_along(operands[k], step.axis, rank); };
  const auto has_columns = [&](int k) {
    return space.size() > 1 && space.stride(0, k) != 0 && std::abs(space.stride(0, k)) < std::abs(along(k));
  };
  space.arrange(lead, lead + 1);
  if (!has_columns(lead)) space.arrange(0, 1);

  lines = space.size();
  const auto unit = [&](int k) { return std::max<Index>(static_cast<Index>(operands[k].element_bytes), 1); };
  for (int level = 0; level < space.rank(); ++level) {
    levels_.push_back({space.extent(level), std::vector<Index>(1 + sources.size())});
    for (int k = 0; k <= std::ssize(sources); ++k)
      levels_.back().strides[k] = space.stride(level, k) * unit(k);
  }
  for (const Operand& source : sources) reads_.push_back(source.data);
  result = {static_cast<std::byte*>(step.result.data), along(0) * unit(0), unit(0),
            line.has_complex_outputs(), has_columns(0)};
  const Index element_bytes =
      result.element_bytes / (result.is_complex ? 2 : 1) * (step.input.is_complex ? 2 : 1);
  input = {step.input.fused != nullptr ? nullptr : static_cast<std::byte*>(sources[0].data),
           along(lead) * unit(lead), element_bytes, step.input.is_complex, has_columns(lead)};
  if (step.input.fused != nullptr) keep_closure(step);
}

void CpuJob::keep_closure(const Step& step) {
  const Fused& fused = *step.input.fused;
  const std::span<const Operand> sources = step.input.operands;
  describe_operands(fused.blocks, sources);
  for (std::size_t k = 0; k < sources.size(); ++k) {
    BlockOperand& operand = fused.blocks[k];
    operand.strides[along_line] = stride_along(sources[k], step.axis, step.input.shape.size()) *
                                  std::max<Index>(operand.element_bytes, 1);
    operand.strides[across_lines] = levels_[0].strides[1 + k];
    has_parts_ |= operand.part_operands != 0;
    has_coordinates_ |= operand.element_bytes == 0;
  }
  kernel_ = fused.kernel;
  feed_ = {static_cast<int>(sources.size()), static_cast<int>(fused.blocks.size()), block_elements};
  feeder_bytes_ = Feeder::scratch_bytes(feed_, fused.blocks);
  closure_.resize(divide_up(static_cast<Index>(kernel_->argument_bytes), sizeof(ClosurePart)));
  std::memcpy(closure_.data(), fused.closure, kernel_->argument_bytes);
}

void CpuJob::submit(const std::shared_ptr<const CpuJob>& job,
                    const std::function<void(const CpuJob&)>& work) {
  const void* const writes[] = {job->result.data};
  runtime::Repeat repeat;
  if (runtime::is_observed() && !job->is_fused()) {
    // A footprint would name arrays that are gone by then.
    CpuJob kept = *job;
    kept.footprint_ = {};
    repeat = [kept, work](const Queue& queue, const runtime::Relocation& moved) {
      const auto again = std::make_shared<CpuJob>(kept);
      again->queue_ = queue;
      again->reads_ = {again->input.data = moved(kept.input.data)};
      again->result.data = moved(kept.result.data);
      submit(again, work);
    };
  }
  runtime::submit_host_work(
      job->operation_, job->queue_, job->reads_, writes, job->footprint_, [job, work] { work(*job); },
      repeat);
}

void CpuJob::share(Index count, Index elements, std::size_t room_bytes, bool reads, const Body& body) const {
  const Index most = std::min(count, queue_.device().limits().compute_units * shares_per_core);
  const Index shares = std::clamp<Index>(elements / smallest_share, 1, most);
  if (reads && is_fused()) {
    std::vector<ClosurePart> closure = closure_;
    store_plan(*reinterpret_cast<BlocksHeader*>(closure.data()),
               WalkPlan{&body, feed_, feeder_bytes_, count, shares});
    Geometry geometry = flat_geometry(shares, 1);
    geometry.walk = {walk, feeder_bytes_ + room_bytes};
    return launch(queue_, *kernel_, closure.data(), geometry, operation_, footprint_);
  }
  std::atomic<bool> exhausted = false;
  const auto run = [&](Index first, Index last) {
    if (std::byte* const room = runtime::cpu::thread_arena(room_bytes))
      return body({room}, count * first / shares, count * last / shares);
    exhausted = true;
  };
  runtime::submit_using(queue_, {}, [&](runtime::QueueDriver& driver) {
    runtime::profiled(runtime::timeline_of(queue_), driver, operation_,
                      [&] { runtime::cpu::share_out(shares, run); });
  });
  if (exhausted)
    runtime::fail(operation_, ": out of memory for the ", runtime::Bytes{room_bytes}, " that a thread needs");
}

void CpuJob::compute(const Worker& worker, Index line, Index lines, Index first, Index count,
                     Plane to) const {
  const bool in_columns = to.stride != input.element_bytes;
  // A patch cannot pass the end of the first level.
  for (Index done = 0, run = 0; done < lines; done += run) {
    Index at[max_operands], number = line + done;
    std::fill_n(at, feed_.operands, 0);
    run = std::min(lines - done, levels_[0].extent - number % levels_[0].extent);
    for (const Level& level : levels_) {
      const Index digit = take_digit(number, level.extent);
      for (int k = 0; k < feed_.sources; ++k) at[k] += digit * level.strides[1 + k];
    }
    for (Index next = 0, part = 0; next < count; next += part) {
      part = std::min(count - next, block_elements / run);
      const Index row_bytes = in_columns ? to.stride : to.row_stride;
      Patch patch = in_columns ? Patch{across_lines, along_line, part, run}
                               : Patch{along_line, across_lines, run, part};
      (in_columns ? patch.first_row : patch.first_column) = first + next;
      patch.flat = !has_coordinates_ && patch.count < 64 && row_bytes == patch.count * input.element_bytes;
      worker.feeder->feed(at, patch);
      worker.feeder->aim_at(to.data + done * to.row_stride + next * to.stride, row_bytes);
      worker.feeder->block().step = has_parts_ ? BlockStep::finish : BlockStep::take;
      worker.walker->run();
    }
  }
}

void CpuJob::locate(Index line, Index lines, Index* in_result, Index* in_input) const {
  for (Index k = 0; k < lines;) {
    Index number = line + k, offsets[2] = {};
    const Index end = std::min(lines, k + levels_[0].extent - number % levels_[0].extent);
    for (const Level& level : levels_) {
      const Index digit = take_digit(number, level.extent);
      for (const int side : {0, 1}) offsets[side] += digit * level.strides[side];
    }
    for (; k < end; ++k) {
      in_result[k] = std::exchange(offsets[0], offsets[0] + levels_[0].strides[0]);
      in_input[k] = std::exchange(offsets[1], offsets[1] + levels_[0].strides[1]);
    }
  }
}

}  // namespace kiln::detail::fourier
