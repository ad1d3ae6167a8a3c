// The two ends of a tape: the arguments and the results of the differentiated function.
#include <algorithm>

#include "gradient/recorder.hpp"
#include "gradient/rules/split.hpp"
#include "kernel/describe.hpp"
#include "kiln/gradient/time_step.hpp"
#include "runtime/queue/recording.hpp"

namespace kiln::gradient {
namespace {

using detail::BufferPart;
using detail::TapeArray;
using runtime::allocation_of;

/// An argument or a result.
struct End {
  /// Null if it is constant or empty.
  VariablePointer variable;
  Region region;
};

Region region_of(const TapeArray& array) {
  return {array.buffer->device(), array.elements, array.real_bytes};
}

void require_outside_gradient(const char* name) {
  runtime::require_immediate(name);
  if (!detail::is_differentiating()) return;
  Recorder& outer = *Recorder::current();
  outer.refuse(name, ": it is called inside ", outer.name,
               ", and derivatives of derivatives are not supported; if its result is to count as a constant, "
               "call it in kiln::constant([&] { ... })");
}

void check_matches(const char* name, const char* what, const Region& given, const Region& expected) {
  if (given.shape != expected.shape) {
    runtime::fail(name, ": ", what, " has shape ", detail::describe(given.shape), ", and should have ",
                  detail::describe(expected.shape));
  }
}

}  // namespace

class Call {
 public:
  Call(const char* name, Recorder::Direction direction, detail::BoxKernels kernels)
      : recorder(name, direction, Arithmetic(kernels)) {}

  BufferPart add_argument(const TapeArray& argument, const TapeArray* tangent) {
    Region region = region_of(argument);
    if (tangent != nullptr) check_matches(recorder.name, "a tangent", region_of(*tangent), region);
    const bool is_split = ranks_.add_argument(argument);
    if (region.bytes() == 0) {
      arguments_.push_back({nullptr, region});
      return {};
    }
    const auto lock = lock_variables();
    recorder.note_queue(region.device.default_queue());
    VariablePointer variable = recorder.obtain(allocation_of(*argument.buffer));
    if (root_of(allocation_of(*argument.buffer)).holds_containers)
      runtime::fail(recorder.name,
                    ": an argument lies in a container, which the host may read; copy it first");
    BufferPart copy;
    if (region.repeats() || variable->active.overlaps(region.area())) {
      if (is_split)
        runtime::fail(recorder.name, ": the cells of a SplitArray are passed twice; pass them once");
      variable->read_only.add(region.area());
      copy = row_major_copy({region, {*argument.buffer}});
      region = region.row_major(copy.data);
      variable = recorder.obtain(allocation_of(copy.buffer));
      variable->read_only.add(region.area());
    }
    variable->active.add(region.area());
    variable->has_been_active = true;
    variable->real_bytes = region.real_bytes;
    if (tangent != nullptr) variable->shadow.assign(region, {region_of(*tangent), {*tangent->buffer}});
    arguments_.push_back({std::move(variable), std::move(region)});
    return copy;
  }

  void record(const std::function<void()>& call) {
    recorder.record([&] { ranks_.record(recorder.name, call); });
  }

  void add_result(const TapeArray& result) {
    ranks_.add_result(result);
    const Region region = region_of(result);
    const auto lock = lock_variables();
    const bool is_active =
        region.bytes() != 0 &&
        recorder.reads_active("the function's result", allocation_of(*result.buffer), region.area());
    results_.push_back({is_active ? recorder.find(allocation_of(*result.buffer)) : nullptr, region});
  }

  std::vector<BufferPart> tangents() {
    std::vector<BufferPart> parts = derivatives_of(results_);
    recorder.wait();
    return parts;
  }

  /// With no seeds, they are ones, and this is the last time.
  std::vector<BufferPart> adjoints(std::optional<std::span<const TapeArray>> seeds) {
    require_outside_gradient("pullback");
    if (seeds) detail::check_array_count("pullback", "its argument", seeds->size(), results_.size());
    for (std::size_t k = 0; seeds && k < results_.size(); ++k)
      check_matches("pullback", "an array of weights", region_of((*seeds)[k]), results_[k].region);
    const std::scoped_lock lock(mutex_);
    const LaterWrites::Reversal reversal(recorder.later_writes);
    try {
      for (std::size_t k = 0; k < results_.size(); ++k) {
        if (ranks_.is_seeded(k)) seed(results_[k], seeds ? &(*seeds)[k] : nullptr);
      }
      recorder.log.reverse(!seeds);
      std::vector<BufferPart> parts = derivatives_of(arguments_);
      ranks_.complete(parts);
      recorder.wait();
      drop_shadows();
      return parts;
    } catch (...) {
      drop_shadows();
      recorder.log.reset();
      throw;
    }
  }

  /// The host and other libraries may write such memory with no word to the runtime.
  void outlive_call() const {
    const auto lock = lock_variables();
    bool has_copied = false;
    for (const auto& [buffer, variable] : live_variables(recorder)) {
      if (buffer.kind() != MemoryKind::device) has_copied |= variable->present.before_write(variable->span);
    }
    if (has_copied) runtime::Fence::now(nullptr).wait_quietly();
  }

  Recorder recorder;

 private:
  BufferPart row_major_copy(const Placed& from) const {
    const runtime::Unobserved unobserved;
    const Buffer buffer = Buffer::allocate(from.region.device, from.region.bytes());
    const Region dense = from.region.row_major(buffer.data());
    from.placement ? recorder.arithmetic.assign({dense, {buffer}}, from)
                   : recorder.arithmetic.zero({dense, {buffer}});
    return {buffer, buffer.data()};
  }

  void seed(const End& result, const TapeArray* weights) const {
    if (!result.variable) return;
    Shadow& shadow = result.variable->shadow;
    if (weights != nullptr) return shadow.add(result.region, {region_of(*weights), {*weights->buffer}});
    const Region& region = result.region;
    if (shadow.is_zero() && !region.repeats())
      return recorder.arithmetic.fill_with_ones(
          {region, shadow.claim(region) ? shadow.unsettled() : shadow.settled()});
    const Region dense = region.row_major(nullptr);
    const Placed ones{dense, Placement::allocate(dense.device, dense.span())};
    recorder.arithmetic.fill_with_ones(ones);
    shadow.add(region, ones);
  }

  std::vector<BufferPart> derivatives_of(std::span<const End> ends) const {
    std::vector<BufferPart> parts;
    for (const End& end : ends) {
      const auto& [variable, region] = end;
      const auto is_twin = [&](const End& other) { return &other != &end && other.variable == end.variable; };
      if (!variable || variable->shadow.is_zero()) {
        parts.push_back(row_major_copy({region, {}}));
      } else if (variable->shadow.is_covered_by(region) && region.is_row_major() &&
                 std::ranges::none_of(ends, is_twin)) {
        const Placement taken = variable->shadow.take(region);
        parts.push_back({taken.buffer, taken.at(region.data)});
      } else {
        parts.push_back(row_major_copy({region, variable->shadow.settled()}));
      }
      runtime::note_unseen_write(parts.back().buffer);
    }
    return parts;
  }

  void drop_shadows() {
    for (const auto* ends : {&arguments_, &results_}) {
      for (const End& end : *ends) {
        if (end.variable) end.variable->shadow.drop();
      }
    }
  }

  runtime::RecursiveMutex mutex_;
  std::vector<End> arguments_, results_;
  Ranks ranks_;
};

}  // namespace kiln::gradient

namespace kiln::detail {

Tape::Tape(const char* name, Direction direction, BoxKernels kernels) {
  gradient::require_outside_gradient(name);
  call_ = std::make_shared<gradient::Call>(name, direction, kernels);
}

BufferPart Tape::add_argument(const TapeArray& argument, const TapeArray* tangent) {
  return call_->add_argument(argument, tangent);
}

void Tape::record(const std::function<void()>& call) { call_->record(call); }
void Tape::add_result(const TapeArray& result) { call_->add_result(result); }
std::vector<BufferPart> Tape::tangents() { return call_->tangents(); }
std::vector<BufferPart> Tape::adjoints(std::span<const TapeArray> seeds) { return call_->adjoints(seeds); }
std::vector<BufferPart> Tape::gradients() { return call_->adjoints(std::nullopt); }
void Tape::outlive_call() { call_->outlive_call(); }

void check_array_count(const char* operation, const char* what, std::size_t count, std::size_t expected) {
  if (count != expected)
    runtime::fail(operation, ": ", what, " has ", count, " arrays, and should have ", expected);
}

void mark_time_step(int checkpoints) {
  if (checkpoints < 2) runtime::fail("time_step: at least 2 checkpoints are needed, not ", checkpoints);
  gradient::Recorder& recorder = *gradient::Recorder::current();
  const auto lock = gradient::lock_variables();
  if (!recorder.is_forward()) recorder.log.mark_time_step(checkpoints);
}

}  // namespace kiln::detail
