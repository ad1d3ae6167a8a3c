#include "gradient/recorder.hpp"

#include <algorithm>

#include "gradient/launches.hpp"
#include "gradient/observer.hpp"
#include "gradient/open_step.hpp"
#include "gradient/work.hpp"

namespace kiln::gradient {
namespace {

using runtime::Request;
using runtime::Use;
using runtime::Uses;

constinit thread_local Recorder* innermost = nullptr;

bool goes_to_host(const Request& operation) {
  const auto is_result = [](const Use& use) { return use.allocation->is_scratch && use.may_write(); };
  return std::holds_alternative<Request::Download>(operation.call) ||
         std::holds_alternative<Request::Handover>(operation.call) ||
         std::ranges::any_of(operation.uses.list, is_result);
}

std::string origin_of(const Variable& variable) {
  return !variable.writer.empty() ? runtime::concat(" (from ", variable.writer, ")") : " (an argument)";
}

}  // namespace

const runtime::BufferElements* overwritten_by(const Request& operation) {
  if (const auto* copy = std::get_if<Request::Copy>(&operation.call)) return &copy->to;
  if (const auto* fill = std::get_if<Request::Fill>(&operation.call)) return &fill->to;
  if (const auto* upload = std::get_if<Request::Upload>(&operation.call)) return &upload->to;
  return nullptr;
}

std::span<const Use> reached_by(const Request& operation, const Uses& uses) {
  const auto* launch = std::get_if<Request::Launch>(&operation.call);
  return launch != nullptr && launch->kernel.compiled == nullptr ? operation.uses.list : uses.list;
}

bool reads_old_values(const Request& operation, const Use& use) {
  const auto* launch = std::get_if<Request::Launch>(&operation.call);
  if (!use.reads || launch == nullptr || launch->footprint.state() == nullptr) return use.reads;
  const std::span<const Use> declared = launch->footprint.state()->uses;
  const auto is_source = [&](const Use& each) { return !each.may_write() && each.area.overlaps(use.area); };
  const auto is_destination = [&](const Use& each) {
    return each.may_write() && each.area.contains(use.area);
  };
  if (std::ranges::any_of(declared, is_source)) return true;
  // Without the plugin, the unused parts of a plan may hold any old view from the stack.
  return launch->kernel.compiled != nullptr &&
         !(use.may_write() && std::ranges::any_of(declared, is_destination));
}

Recorder::Recorder(const char* name, Direction direction, Arithmetic arithmetic)
    : name(name), arithmetic(arithmetic), direction_(direction) {
  start_observing();
}

Recorder::~Recorder() {
  {
    const auto lock = lock_variables();
    forget_variables(*this);
  }
  stop_observing();
}

Recorder* Recorder::current() { return innermost; }

bool Recorder::is_of_this_thread() const {
  for (const Recorder* each = innermost; each != nullptr; each = each->outer_) {
    if (each == this) return true;
  }
  return false;
}

bool Recorder::is_paused() const { return innermost != this || runtime::thread_observation.pauses != 0; }

void Recorder::record(const std::function<void()>& call) {
  const auto set_recording = [&](bool is_recording) {
    const auto lock = lock_variables();
    is_recording_ = is_recording;
  };
  set_recording(true);
  outer_ = std::exchange(innermost, this);
  const auto before = std::exchange(runtime::thread_observation, {.is_recording = true});
  const auto stop = [&] {
    runtime::thread_observation = before;
    innermost = outer_;
    set_recording(false);
  };
  try {
    call();
  } catch (...) {
    stop();
    throw;
  }
  stop();
  if (failure_) runtime::fail(name, ": part of the function could not be differentiated: ", *failure_);
}

void Recorder::note_failure(const std::string& message) {
  const auto lock = lock_variables();
  if (!failure_) failure_ = message;
}

VariablePointer Recorder::obtain(Allocation& allocation) {
  if (VariablePointer known = find(allocation)) return known;
  const Allocation& root = root_of(allocation);
  has_wrapped_ |= root.foreign;
  auto variable = std::make_shared<Variable>(*this, root, arithmetic);
  add_variable(root, variable);
  return variable;
}

bool Recorder::concerns(const Use& use) const {
  const VariablePointer variable = find(*use.allocation);
  return variable && (variable->active.overlaps(use.area) || variable->cut.overlaps(use.area));
}

bool Recorder::reads_active(const char* reader, Allocation& allocation, const Area& area) {
  const VariablePointer variable = find(allocation);
  if (!variable) return false;
  if (variable->cut.overlaps(area)) {
    refuse(reader, " reads elements whose derivatives were lost when ", variable->cutter,
           " wrote them, since that has no derivative; let it write to a new array, or read them through "
           "kiln::constant");
  }
  return variable->active.overlaps(area);
}

void Recorder::activate(const VariablePointer& variable, const Area& area, const char* writer,
                        std::vector<VariablePointer>& activated) {
  variable->active.add(area);
  variable->writer.assign(writer);
  if (!std::exchange(variable->has_been_active, true)) activated.push_back(variable);
}

void Recorder::overwrite(Allocation& allocation, const Region& region) {
  const VariablePointer variable = find(allocation);
  if (!variable) return;
  const Area area = region.area();
  variable->cut.remove(area);
  if (!variable->active.overlaps(area)) return;
  variable->active.remove(area);
  if (is_forward()) return variable->shadow.clear(region);
  log.add(Adjoint{[variable, region] { variable->shadow.clear(region); }, {}});
}

std::shared_ptr<Saved> Recorder::save(Allocation& allocation, Span span) {
  return log.save(obtain(allocation), root_of(allocation), span);
}

void Recorder::note_queue(const Queue& queue) {
  if (std::ranges::find(queues_, queue) == queues_.end()) queues_.push_back(queue);
}

void Recorder::wait() const {
  for (const Queue& queue : queues_) queue.synchronize();
}

void Recorder::admit(const Request& operation, const Uses& uses, bool is_logged, Sequel& sequel) {
  const bool is_handover = std::holds_alternative<Request::Handover>(operation.call);
  check_wrapped(uses);
  if (!is_handover) check_writes(uses);
  // The log must have the values that the operation's adjoint needs ahead of the operation itself.
  Sequel own;
  if (step != nullptr) {
    step->admit(operation, uses);
  } else if (is_paused() || !differentiate_launch(*this, operation, uses, own)) {
    admit_constant(operation, uses, own);
  }
  if (is_logged && log.holds_work() && !is_handover) log_work(operation, uses, sequel);
  for (const Use& use : uses.list) {
    if (!use.may_write()) continue;
    const VariablePointer variable = is_handover ? obtain(*use.allocation) : find(*use.allocation);
    if (!variable) continue;
    // The host may write any of it, even where it is differentiated, if a step or a pause allows that.
    variable->has_unlogged_write |= is_handover;
    if (is_handover || use.area.contains(Area(use.allocation->data, use.allocation->bytes)))
      variable->is_handed_over = is_handover;
  }
  if (own.substitute) sequel.substitute = std::move(own.substitute);
  std::ranges::move(own.notes, std::back_inserter(sequel.notes));
}

void Recorder::admit_stranger(const Request& operation, const Use& use, Variable& variable) {
  if (variable.active.overlaps(use.area) || variable.cut.overlaps(use.area)) {
    refuse(operation.name, " uses an array that another thread is differentiating", origin_of(variable),
           "; do all the work of the function on the thread that calls ", name,
           ", and give other threads copies of its arguments");
  }
  variable.has_unlogged_write |= use.may_write();
}

void Recorder::check_writes(const Uses& uses) {
  for (const Use& use : uses.list) {
    const VariablePointer variable = use.write == runtime::Write::yes ? find(*use.allocation) : nullptr;
    if (variable && variable->read_only.overlaps(use.area)) {
      refuse(name,
             ": the function writes to an argument whose elements are repeated, in it or in another "
             "argument; pass a copy");
    }
  }
}

/// Two calls of `wrap` give two allocations, whose variables would know nothing of each other.
void Recorder::check_wrapped(const Uses& uses) {
  for (const Use& use : uses.list) {
    const Allocation& root = root_of(*use.allocation);
    if (!root.foreign || !has_wrapped_) continue;
    for (const auto& [buffer, other] : live_variables(*this)) {
      if (&runtime::allocation_of(buffer) == &root || !other->span.overlaps(Span(use.area))) continue;
      if (other->active.overlaps(use.area))
        refuse(name, ": differentiated memory is wrapped twice; wrap it once, and take slices of that array");
      if (!use.may_write()) continue;
      other->present.before_write(Span(use.area));
      other->has_unlogged_write = true;
    }
  }
}

void Recorder::admit_constant(const Request& operation, const Uses& uses, Sequel& sequel) {
  for (const Use& use : uses.list) {
    if (!is_paused() && reads_old_values(operation, use) &&
        reads_active(operation.name, *use.allocation, use.area))
      refuse_read(operation, *find(*use.allocation));
  }
  if (const runtime::BufferElements* target = overwritten_by(operation)) {
    sequel.notes.emplace_back([this, target] {
      overwrite(runtime::allocation_of(target->buffer), Region(target->buffer.device(), target->elements));
    });
    return;
  }
  if (std::holds_alternative<Request::Handover>(operation.call)) return;
  for (const Use& use : uses.list) {
    const VariablePointer variable = use.may_write() ? find(*use.allocation) : nullptr;
    if (!variable || !variable->active.overlaps(use.area)) continue;
    variable->cut.add(use.area);
    variable->cutter = operation.name;
  }
}

void Recorder::refuse_read(const Request& operation, const Variable& variable) {
  const auto* launch = std::get_if<Request::Launch>(&operation.call);
  const std::string subject = runtime::concat(launch != nullptr ? "it" : operation.name,
                                              " reads differentiated data", origin_of(variable));
  if (goes_to_host(operation)) {
    refuse(
        subject, " and its result leaves the arrays that ", name,
        " follows, which would cut the chain; keep the result in an Array, as a kiln::Reducer does with the "
        "total of a parallel_reduce, or pass the data through kiln::constant");
  }
  if (launch != nullptr && launch->kernel.compiled == nullptr)
    refuse(subject,
           " but was compiled without the Kiln plugin, and so has no derivative; build it with kiln-c++");
  constexpr const char* kernel_causes =
      "either its file does not include <kiln/gradient.hpp>, or it is a parallel_reduce_into, of which only "
      "sums are followed. If that cannot change, ";
  refuse(subject, " but has no derivative; ", launch != nullptr ? kernel_causes : "",
         "give it a rule with kiln::with_rule, or pass the data through kiln::constant");
}

void Recorder::log_work(const Request& operation, const Uses& uses, Sequel& sequel) {
  Work work{{}, redo_of(operation)};
  // A library may add to its result, and the uses do not say so.
  const bool is_opaque = std::holds_alternative<Request::Opaque>(operation.call);
  std::vector<Allocation*> allocations;
  for (const Use& use : uses.list) {
    if (use.area.empty() || !(work.redo || use.may_write())) continue;
    const bool overwrites = use.may_write() && overwritten_by(operation) != nullptr;
    work.touches.push_back(
        {obtain(*use.allocation), Span(use.area), use.reads || is_opaque, use.may_write(), overwrites});
    allocations.push_back(&root_of(*use.allocation));
  }
  join_touches(work.touches, allocations);
  if (std::ranges::none_of(work.touches, &Touch::writes)) return;
  for (std::size_t k = 0; work.redo && k < allocations.size(); ++k)
    log.prepare(work.touches[k], *allocations[k]);
  sequel.notes.emplace_back([this, work = std::move(work), allocations = std::move(allocations)]() mutable {
    if (work.redo) return log.add(std::move(work));
    for (std::size_t k = 0; k < allocations.size(); ++k)
      log.add_values(work.touches[k].variable, *allocations[k], work.touches[k].span);
  });
}

}  // namespace kiln::gradient
