#include "gradient/open_step.hpp"

#include <algorithm>

#include "gradient/pass.hpp"
#include "runtime/queue/recording.hpp"

namespace kiln::gradient {

using runtime::allocation_of;

OpenStep::OpenStep(Recorder& recorder, const char* name) : recorder_(recorder), name_(name) {
  recorder.step = this;
}

OpenStep::~OpenStep() {
  recorder_.step = nullptr;
  const auto lock = lock_variables();
  for (const auto& [variable, area] : tainted_) {
    variable->cut.add(area);
    variable->cutter = name_;
  }
}

detail::RawPort OpenStep::input(const Buffer& buffer, Region region) {
  const auto lock = lock_variables();
  const bool is_active =
      region.bytes() != 0 && recorder_.reads_active(name_, allocation_of(buffer), region.area());
  record_.ports.push_back(
      {is_active ? recorder_.find(allocation_of(buffer)) : nullptr, std::move(region), false});
  return {static_cast<int>(record_.ports.size()) - 1, is_active};
}

detail::RawKept OpenStep::keep(const Buffer& buffer, const detail::Elements& elements) {
  const auto lock = lock_variables();
  const Area area(elements);
  record_.kept.emplace_back(area.empty() ? nullptr : recorder_.save(allocation_of(buffer), Span(area)),
                            address_of(elements.data));
  return {static_cast<int>(record_.kept.size()) - 1};
}

detail::RawPort OpenStep::output(const Buffer& buffer, Region region) {
  const bool is_empty = region.bytes() == 0;
  record_.ports.push_back(
      {is_empty ? nullptr : recorder_.obtain(allocation_of(buffer)), std::move(region), true});
  outputs_.push_back(buffer);
  return {static_cast<int>(record_.ports.size()) - 1, !is_empty};
}

bool OpenStep::declares(const Variable& variable) const {
  return std::ranges::any_of(record_.ports,
                             [&](const auto& port) { return port.variable.get() == &variable; });
}

void OpenStep::taint(const VariablePointer& variable, const Area& area) {
  // Only the step still knows a temporary that is gone.
  std::erase_if(tainted_, [&](const auto& each) {
    return each.first.use_count() == 1 || (each.first == variable && area.contains(each.second));
  });
  tainted_.emplace_back(variable, area);
}

void OpenStep::admit(const runtime::Request& operation, const runtime::Uses& uses) {
  const std::span reached = reached_by(operation, uses);
  bool is_tainted = false;
  for (const runtime::Use& use : reached) {
    const VariablePointer variable =
        reads_old_values(operation, use) ? recorder_.find(*use.allocation) : nullptr;
    if (!variable) continue;
    const bool is_active = variable->active.overlaps(use.area);
    if (is_active && std::ranges::find(read_, variable) == read_.end()) read_.push_back(variable);
    is_tainted |= is_active || std::ranges::any_of(tainted_, [&](const auto& each) {
                    return each.first == variable && each.second.overlaps(use.area);
                  });
  }
  if (std::holds_alternative<runtime::Request::Handover>(operation.call)) return;
  for (const runtime::Use& use : reached) {
    if (!use.may_write() || use.allocation->is_scratch) continue;
    const VariablePointer variable =
        is_tainted ? recorder_.obtain(*use.allocation) : recorder_.find(*use.allocation);
    if (is_tainted || (variable && variable->active.overlaps(use.area))) taint(variable, use.area);
  }
}

void OpenStep::finish(const detail::Step::Derivative& tangent, detail::Step::Derivative adjoint,
                      bool is_collective) {
  auto lock = lock_variables();
  for (const VariablePointer& variable : read_) {
    if (declares(*variable)) continue;
    recorder_.refuse(name_,
                     " reads differentiated data that its rule does not cover; pass that array as an "
                     "argument, or through kiln::constant");
  }
  const bool is_active = is_collective || std::ranges::any_of(record_.ports, [](const auto& port) {
                           return !port.is_output && port.variable;
                         });
  if (is_active && !(recorder_.is_forward() ? static_cast<bool>(tangent) : static_cast<bool>(adjoint))) {
    recorder_.refuse(name_, " has no rule for ", recorder_.name, "; use ",
                     recorder_.is_forward() ? "kiln::grad or kiln::vjp" : "kiln::jvp", ", or give it one");
  }

  recorder_.step = nullptr;
  std::vector<VariablePointer> activated;
  auto buffer = outputs_.begin();
  for (const StepRecord::Port& port : record_.ports) {
    if (!port.is_output) continue;
    const Buffer& output = *buffer++;
    if (!port.variable) continue;
    std::erase_if(tainted_, [&](const auto& each) { return each.first == port.variable; });
    if (!is_active) {
      recorder_.overwrite(allocation_of(output), port.region);
      continue;
    }
    if (root_of(allocation_of(output)).holds_containers)
      recorder_.refuse(name_,
                       " writes differentiated data to a container, which the host may read; use an Array");
    port.variable->cut.remove(port.region.area());
    if (port.region.real_bytes != 0) port.variable->real_bytes = port.region.real_bytes;
    recorder_.activate(port.variable, port.region.area(), name_, activated);
    recorder_.note_queue(port.region.device.default_queue());
  }
  if (!is_active) return;
  if (!recorder_.is_forward()) {
    const auto run = [record = std::make_shared<StepRecord>(std::move(record_)), adjoint = std::move(adjoint),
                      is_collective, arithmetic = recorder_.arithmetic] {
      run_adjoint(*record, arithmetic, adjoint, is_collective);
    };
    return recorder_.log.add(Adjoint{run, std::move(activated)});
  }
  lock.unlock();
  try {
    run_tangent(record_, recorder_.arithmetic, tangent);
  } catch (const std::exception& error) {
    recorder_.note_failure(error.what());
    throw;
  }
}

void differentiate_copy(const char* name, const runtime::BufferElements& to,
                        const runtime::BufferElements& from, const std::function<void()>& work) {
  Recorder& recorder = *Recorder::current();
  const std::size_t real_bytes = recorder.obtain(allocation_of(from.buffer))->real_bytes;
  detail::Step step(name);
  const detail::RawPort source = step.input(from.buffer, from.elements, real_bytes);
  work();
  const detail::RawPort target = step.output(to.buffer, to.elements, real_bytes);
  step.finish([=](detail::Pass& pass) { pass.pass_on(target, source); },
              [=](detail::Pass& pass) { pass.pass_on(source, target); });
}

}  // namespace kiln::gradient

namespace kiln::detail {

using gradient::Recorder;
using gradient::Region;

bool is_differentiated(const Buffer& buffer, const Elements& elements) {
  if (!is_differentiating() || buffer.bytes() == 0) return false;
  return Recorder::current()->concerns(
      {&runtime::allocation_of(buffer), runtime::Area(elements), true, runtime::Write::no});
}

Step::Step(const char* name) {
  if (!is_differentiating()) return;
  if (runtime::current_recording() != nullptr)
    Recorder::current()->refuse(name, ": differentiated work cannot be captured in a graph; run it directly");
  open_ = std::make_unique<gradient::OpenStep>(*Recorder::current(), name);
}

Step::~Step() = default;

RawPort Step::input(const Buffer& buffer, const Elements& elements, std::size_t real_bytes) {
  return open_ ? open_->input(buffer, Region(buffer.device(), elements, real_bytes)) : RawPort{};
}

RawKept Step::keep(const Buffer& buffer, const Elements& elements) {
  return open_ ? open_->keep(buffer, elements) : RawKept{};
}

RawPort Step::output(const Buffer& buffer, const Elements& elements, std::size_t real_bytes) {
  return open_ ? open_->output(buffer, Region(buffer.device(), elements, real_bytes)) : RawPort{};
}

void Step::finish(const Derivative& tangent, Derivative adjoint, Kind kind) {
  if (const auto open = std::move(open_)) open->finish(tangent, std::move(adjoint), kind == collective);
}

}  // namespace kiln::detail
