#include "gradient/replay.hpp"

#include <algorithm>

#include "gradient/work.hpp"

namespace kiln::gradient {
namespace {

/// One variable during a replay.
class Replica {
 public:
  void give(const Given& given) {
    if (!is_written) return borrowed_.push_back(given.version);
    const Span span = given.version->span();
    copy_span(to_write(*given.variable, span), given.version->placement(), span);
  }

  Placement to_read(const Variable& variable, Span span) {
    const auto borrowed = borrowed_for(span);
    return borrowed ? borrowed->placement() : own(variable);
  }

  Placement to_write(const Variable& variable, Span span) {
    present_.before_write(span);
    return own(variable);
  }

  std::shared_ptr<Version> version(const Variable& variable, Span span) {
    if (auto borrowed = borrowed_for(span)) return borrowed;
    if (auto known = present_.find(span)) return known;
    return present_.add(own(variable), span);
  }

  /// Whether an adjoint depends on it, from the entry in hand on.
  bool is_needed = false;
  /// If not, it is read where the checkpoint has it.
  bool is_written = false;
  std::size_t last_use = 0;

 private:
  const Placement& own(const Variable& variable) {
    if (!own_) own_ = Placement::allocate(variable.device, variable.span);
    return own_;
  }

  std::shared_ptr<Version> borrowed_for(Span span) const {
    const auto found = std::find_if(borrowed_.rbegin(), borrowed_.rend(),
                                    [&](const auto& version) { return version->span().contains(span); });
    return found != borrowed_.rend() ? *found : nullptr;
  }

  Placement own_;
  PresentVersions present_;
  std::vector<std::shared_ptr<Version>> borrowed_;
};

class Replay {
 public:
  Replay(std::span<const Entry> stretch, const Checkpoint& from, std::span<Checkpoint> parts)
      : stretch_(stretch), from_(from), parts_(parts), runs_(stretch.size()) {
    for (std::size_t k = stretch.size(); k-- > 0;) {
      runs_[k] = std::visit([&](const auto& entry) { return plan(k, entry); }, stretch[k]);
    }
  }

  void run() {
    const runtime::Unobserved unobserved;
    auto start = from_.starts().begin();
    for (std::size_t k = 0; k < stretch_.size(); ++k) {
      position_ = from_.begin() + k;
      while (parts_.size() > 1 && parts_[1].begin() <= position_) parts_ = parts_.subspan(1);
      for (; start != from_.starts().end() && start->position <= position_; ++start) {
        const auto found = replicas_.find(start->given.variable.get());
        if (found == replicas_.end() || !found->second.is_needed) continue;
        found->second.give(start->given);
        if (!parts_.empty()) parts_.front().uncover(*start->given.variable);
      }
      if (runs_[k]) std::visit([&](const auto& entry) { perform(k, entry); }, stretch_[k]);
    }
    stage_.check_muted();
  }

 private:
  Replica& use(std::size_t k, const VariablePointer& variable) {
    Replica& replica = replicas_[variable.get()];
    replica.last_use = std::max(replica.last_use, k);
    return replica;
  }

  bool is_needed(const VariablePointer& variable) const {
    const auto found = replicas_.find(variable.get());
    return found != replicas_.end() && found->second.is_needed;
  }

  // Each of these says whether an entry must run, given what the later ones need.

  static bool plan(std::size_t /*k*/, const Adjoint& /*adjoint*/) { return false; }

  bool plan(std::size_t k, const std::shared_ptr<Saved>& saved) {
    return use(k, saved->variable).is_needed = true;
  }

  bool plan(std::size_t k, const Given& given) {
    return is_needed(given.variable) && (use(k, given.variable).is_written = true);
  }

  bool plan(std::size_t k, const Work& work) {
    const auto gives_needed = [&](const Touch& touch) { return touch.writes && is_needed(touch.variable); };
    if (std::ranges::none_of(work.touches, gives_needed)) return false;
    for (const Touch& touch : work.touches) {
      Replica& replica = use(k, touch.variable);
      replica.is_needed |= touch.reads;
      replica.is_written |= touch.writes;
    }
    return true;
  }

  void perform(std::size_t /*k*/, const Adjoint& /*adjoint*/) {}

  void perform(std::size_t k, const std::shared_ptr<Saved>& saved) {
    Replica& replica = replicas_.at(saved->variable.get());
    note({saved->variable, saved->span, true}, replica);
    if (parts_.empty()) saved->version = replica.version(*saved->variable, saved->span);
    release(k, saved->variable);
  }

  void perform(std::size_t /*k*/, const Given& given) { replicas_.at(given.variable.get()).give(given); }

  void perform(std::size_t k, const Work& work) {
    stage_.touches = work.touches;
    for (const Touch& touch : work.touches) note(touch, replicas_.at(touch.variable.get()));
    for (const Touch& touch : work.touches) {
      Replica& replica = replicas_.at(touch.variable.get());
      stage_.placements.push_back(touch.writes ? replica.to_write(*touch.variable, touch.span)
                                               : replica.to_read(*touch.variable, touch.span));
    }
    work.redo(stage_);
    stage_.placements.clear();
    for (const Touch& touch : work.touches) release(k, touch.variable);
  }

  void note(const Touch& touch, Replica& replica) {
    if (parts_.empty() || !replica.is_needed) return;
    parts_.front().touch(position_, touch, [&] { return replica.version(*touch.variable, touch.span); });
  }

  void release(std::size_t k, const VariablePointer& variable) {
    const auto found = replicas_.find(variable.get());
    if (found != replicas_.end() && found->second.last_use == k) replicas_.erase(found);
  }

  std::span<const Entry> stretch_;
  const Checkpoint& from_;
  /// The checkpoint that is being filled in, and the later ones.
  std::span<Checkpoint> parts_;
  std::vector<bool> runs_;
  std::unordered_map<const Variable*, Replica> replicas_;
  Stage stage_;
  std::size_t position_ = 0;
};

}  // namespace

void replay_for_values(std::span<const Entry> stretch, const Checkpoint& from) {
  Replay(stretch, from, {}).run();
}

void replay_for_checkpoints(std::span<const Entry> stretch, const Checkpoint& from,
                            std::span<Checkpoint> parts) {
  Replay(stretch, from, parts).run();
}

}  // namespace kiln::gradient
