#include "gradient/launches.hpp"

#include <algorithm>

#include "gradient/launch_derivative.hpp"

namespace kiln::gradient {
namespace {

using runtime::Request;
using runtime::Use;
using runtime::Uses;

/// Works out, before a launch runs, which of its operands have derivatives and which values its adjoint
/// needs.
class Analysis {
 public:
  Analysis(Recorder& recorder, const Request& operation, const Uses& uses, const RecordedKernel& kernel)
      : recorder_(recorder), name_(operation.name), operands_(kernel.operands()) {
    const std::span direct = std::span(uses.list).first(operation.uses.list.size());
    for (const KernelOperand& operand : operands_) parts_.push_back(locate(operand, direct));
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      Part& part = parts_[k];
      const KernelOperand& operand = operands_[k];
      if (part.allocation == nullptr) continue;
      const VariablePointer variable = recorder.find(*part.allocation);
      part.has_shadow = (operand.reads_reals && recorder.reads_active("it", *part.allocation, part.area)) ||
                        (operand.writes && variable && variable->active.overlaps(part.area));
    }
    if (kernel.reads_indirectly() || kernel.writes_indirectly()) {
      for (const Use& use : std::span(uses.list).subspan(direct.size())) {
        reachable_.push_back(
            {use.allocation, use.area, recorder.reads_active("it", *use.allocation, use.area)});
      }
    }
    while (spread(kernel)) {
    }
    gives_derivatives_ = kernel.writes_indirectly() && std::ranges::any_of(reachable_, &Part::has_shadow);
    for (std::size_t k = 0; k < parts_.size(); ++k)
      gives_derivatives_ |= operands_[k].writes && parts_[k].has_shadow;
  }

  /// If not, all that it writes is constant.
  bool gives_derivatives() const { return gives_derivatives_; }

  std::vector<BoundOperand> bind_operands() const {
    std::vector<BoundOperand> bound(parts_.size());
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      if (parts_[k].has_shadow) bound[k].variable = recorder_.obtain(*parts_[k].allocation);
      bound[k].span = Span(parts_[k].area);
    }
    for (std::size_t k = 0; k < parts_.size() && !recorder_.is_forward(); ++k) {
      if (operands_[k].needs_values && !bound[k].saved && (operands_[k].needed_for & shadowed()) != 0)
        save(k, bound);
    }
    return bound;
  }

  std::vector<ReachableArray> bind_reachable() const {
    std::vector<ReachableArray> arrays;
    for (const Part& part : reachable_) {
      arrays.push_back(
          {runtime::share(*part.allocation), part.has_shadow ? recorder_.obtain(*part.allocation) : nullptr,
           recorder_.is_forward() ? nullptr : recorder_.save(*part.allocation, Span(part.area))});
    }
    return arrays;
  }

  /// Marks what the launch has given derivatives, and returns the variables that had none before.
  std::vector<VariablePointer> activate() const {
    std::vector<VariablePointer> activated;
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      if (!operands_[k].writes || !parts_[k].has_shadow) continue;
      const VariablePointer variable = recorder_.obtain(*parts_[k].allocation);
      recorder_.activate(variable, parts_[k].area, name_, activated);
      variable->real_bytes = operands_[k].real_bytes;
    }
    for (const Part& part : reachable_) {
      if (activates_reachable_)
        recorder_.activate(recorder_.obtain(*part.allocation), part.area, name_, activated);
    }
    return activated;
  }

 private:
  struct Part {
    /// Null for plain host memory.
    Allocation* allocation;
    Area area;
    bool has_shadow = false;
  };

  static Part locate(const KernelOperand& operand, std::span<const Use> uses) {
    Allocation* found = nullptr;
    const std::uintptr_t address = address_of(operand.data);
    for (const Use& use : uses) {
      const Span whole(Area(use.allocation->data, use.allocation->bytes));
      // A bare pointer may be just past its array, which is also where another may start.
      if (whole.contains({address, address + 1}) || (found == nullptr && whole.end == address))
        found = use.allocation;
    }
    if (found == nullptr) return {nullptr, {nullptr, 0}};
    return {found, operand.area.value_or(Area(found->data, found->bytes))};
  }

  std::uint64_t shadowed() const {
    std::uint64_t mask = std::ranges::any_of(reachable_, &Part::has_shadow) ? indirect_source : 0;
    for (std::size_t k = 0; k < parts_.size(); ++k) mask |= parts_[k].has_shadow ? source_bit(k) : 0;
    return mask;
  }

  void require_followed(const Part& part) const {
    if (part.allocation != nullptr && !root_of(*part.allocation).holds_containers) return;
    recorder_.refuse("it may write differentiated data to the host's memory or to a container, which ",
                     recorder_.name,
                     " cannot follow; write it to an Array, or pass it through kiln::constant");
  }

  /// Gives a shadow to what derivatives may flow into, and to what is read of that. Returns whether it found
  /// any.
  bool spread(const RecordedKernel& kernel) {
    const std::uint64_t mask = shadowed();
    if (kernel.writes_indirectly() && (kernel.indirect_sources() & mask) != 0 && !activates_reachable_) {
      for (Part& part : reachable_) {
        require_followed(part);
        part.has_shadow = true;
      }
      return activates_reachable_ = true;
    }
    const auto is_fed = [&](const Part& part) {
      const auto feeds = [&](const Part& other) {
        return other.has_shadow && other.area.overlaps(part.area);
      };
      for (std::size_t k = 0; k < parts_.size(); ++k) {
        if (operands_[k].writes && feeds(parts_[k])) return true;
      }
      return activates_reachable_ && std::ranges::any_of(reachable_, feeds);
    };
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      const KernelOperand& operand = operands_[k];
      if (parts_[k].has_shadow) continue;
      const bool receives = operand.writes && (operand.sources & mask) != 0;
      if (receives) require_followed(parts_[k]);
      if (receives || ((operand.reads_reals || operand.writes) && is_fed(parts_[k])))
        return parts_[k].has_shadow = true;
    }
    for (Part& part : reachable_) {
      if (!part.has_shadow && is_fed(part)) return part.has_shadow = true;
    }
    return false;
  }

  /// Operands that overlap share one copy, so that they overlap there too.
  void save(std::size_t first, std::vector<BoundOperand>& bound) const {
    if (parts_[first].allocation == nullptr) {
      recorder_.refuse(
          "its gradient needs values in the host's memory, which may have changed by then; keep them "
          "in an Array, or in a container with a kiln::Allocator");
    }
    Span span(parts_[first].area);
    const auto belongs = [&](std::size_t k) {
      return operands_[k].needs_values && Span(parts_[k].area).overlaps(span);
    };
    for (std::size_t bytes = 0; std::exchange(bytes, span.bytes()) != span.bytes();) {
      for (std::size_t k = 0; k < parts_.size(); ++k)
        span = belongs(k) ? span.joined(Span(parts_[k].area)) : span;
    }
    const std::shared_ptr<Saved> saved = recorder_.save(*parts_[first].allocation, span);
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      if (belongs(k)) bound[k].saved = saved;
    }
  }

  Recorder& recorder_;
  const char* name_;
  std::span<const KernelOperand> operands_;
  std::vector<Part> parts_, reachable_;
  bool activates_reachable_ = false;
  bool gives_derivatives_ = false;
};

}  // namespace

bool differentiate_launch(Recorder& recorder, const Request& operation, const Uses& uses,
                          Recorder::Sequel& sequel) {
  const auto* call = std::get_if<Request::Launch>(&operation.call);
  if (call == nullptr || !RecordedKernel::has_derivatives(call->kernel)) return false;
  if (std::ranges::none_of(uses.list, [&](const Use& use) { return recorder.concerns(use); })) return true;

  RecordedKernel kernel(operation.queue, call->kernel, call->closure, call->geometry, call->label);
  const Analysis analysis(recorder, operation, uses, kernel);
  if (!analysis.gives_derivatives()) return true;
  recorder.note_queue(operation.queue);
  auto derivative = std::make_shared<LaunchDerivative>(kernel, operation.queue.device(),
                                                       analysis.bind_operands(), analysis.bind_reachable());
  std::vector<VariablePointer> activated = analysis.activate();
  if (recorder.is_forward()) {
    sequel.substitute = [derivative] { derivative->run_tangent(); };
  } else {
    sequel.notes.emplace_back([&recorder, derivative, activated = std::move(activated)]() mutable {
      recorder.log.add(Adjoint{[derivative] { derivative->run_adjoint(); }, std::move(activated)});
    });
  }
  return true;
}

}  // namespace kiln::gradient
