#include "gradient/log.hpp"

#include <algorithm>

#include "gradient/replay.hpp"

namespace kiln::gradient {

bool Checkpoint::covers(const Variable& variable, Span span) const {
  if (variable.born_at != Variable::unknown && variable.born_at >= begin_) return true;
  const auto found = covered_.find(&variable);
  return found != covered_.end() &&
         std::ranges::any_of(found->second, [&](const Span& each) { return each.contains(span); });
}

void Checkpoint::cover(const Variable& variable, Span span) {
  std::vector<Span>& spans = covered_[&variable];
  std::erase_if(spans, [&](const Span& each) { return span.contains(each); });
  spans.push_back(span);
}

void Checkpoint::touch(std::size_t position, const Touch& touch,
                       const std::function<std::shared_ptr<Version>()>& version) {
  if (covers(*touch.variable, touch.span)) return;
  if (!touch.overwrites) starts_.push_back({position, {touch.variable, version()}});
  cover(*touch.variable, touch.span);
}

void Checkpoint::drop_unread() {
  std::erase_if(starts_, [&](const Start& start) {
    const Variable& variable = *start.given.variable;
    if (!variable.is_ever_read) uncover(variable);
    return !variable.is_ever_read;
  });
}

void Checkpoint::absorb(Checkpoint&& next) {
  for (Start& start : next.starts_) {
    if (!covers(*start.given.variable, start.given.version->span())) starts_.push_back(std::move(start));
  }
  for (const auto& [variable, spans] : next.covered_) {
    for (const Span& span : spans) {
      if (!covers(*variable, span)) cover(*variable, span);
    }
  }
}

void Log::mark_time_step(int checkpoints) {
  budget_ = static_cast<std::size_t>(checkpoints);
  if (!holds_work()) return;
  marks_.push_back(entries_.size());
  if (++steps_ < spacing_) return;
  steps_ = 0;
  checkpoints_.back().drop_unread();
  // As many checkpoints as steps between them take the least memory, up to the budget.
  if (checkpoints_.size() % 2 == 0 && checkpoints_.size() >= std::min(spacing_, budget_)) {
    std::vector<Checkpoint> thinned;
    for (std::size_t k = 0; k < checkpoints_.size(); k += 2)
      thinned.emplace_back(std::move(checkpoints_[k])).absorb(std::move(checkpoints_[k + 1]));
    checkpoints_ = std::move(thinned);
    spacing_ *= 2;
  }
  checkpoints_.emplace_back(entries_.size());
}

std::shared_ptr<Saved> Log::save(const VariablePointer& variable, Allocation& allocation, Span span) {
  auto saved = std::make_shared<Saved>(Saved{variable, span, nullptr});
  if (budget_ == 0) {
    saved->version = variable->version(allocation, span);
    return saved;
  }
  if (!holds_work()) checkpoints_.emplace_back(entries_.size());
  prepare({variable, span, true}, allocation);
  entries_.emplace_back(saved);
  return saved;
}

void Log::prepare(const Touch& touch, Allocation& allocation) {
  Variable& variable = *touch.variable;
  variable.is_ever_read |= touch.reads;
  if (std::exchange(variable.has_unlogged_write, false))
    add_values(touch.variable, allocation, variable.span);
  if (variable.may_change_unseen() && !touch.overwrites) add_values(touch.variable, allocation, touch.span);
  checkpoints_.back().touch(entries_.size(), touch, [&] { return variable.version(allocation, touch.span); });
}

void Log::add_values(const VariablePointer& variable, Allocation& allocation, Span span) {
  auto version = variable->version(allocation, span);
  if (!std::exchange(version->is_logged, true)) entries_.emplace_back(Given{variable, std::move(version)});
}

void Log::reverse(bool is_last_time) {
  std::size_t end = entries_.size();
  for (std::size_t k = checkpoints_.size(); k-- > 0;) {
    reverse_stretch(checkpoints_[k], end, is_last_time);
    end = checkpoints_[k].begin();
    if (is_last_time) checkpoints_.pop_back();
  }
  run_adjoints(0, end, is_last_time);
}

void Log::reset() {
  for (const Entry& entry : entries_) {
    if (const auto* adjoint = std::get_if<Adjoint>(&entry)) {
      for (const VariablePointer& variable : adjoint->activated) variable->shadow.drop();
    } else if (const auto* saved = std::get_if<std::shared_ptr<Saved>>(&entry)) {
      (*saved)->version = nullptr;
    }
  }
}

void Log::reverse_stretch(const Checkpoint& checkpoint, std::size_t end, bool is_last_time) {
  const std::size_t begin = checkpoint.begin();
  const auto first_mark = std::ranges::upper_bound(marks_, begin);
  const std::span inner(first_mark, std::lower_bound(first_mark, marks_.end(), end));
  const std::size_t steps = inner.size() + 1;
  const std::span stretch = std::span(entries_).subspan(begin, end - begin);
  if (steps <= budget_) {
    replay_for_values(stretch, checkpoint);
    return run_adjoints(begin, end, is_last_time);
  }
  const std::size_t count = std::min(budget_, (steps + budget_ - 1) / budget_);
  std::vector<Checkpoint> parts{Checkpoint(begin)};
  for (std::size_t k = 1; k < count; ++k) parts.emplace_back(inner[k * steps / count - 1]);
  replay_for_checkpoints(stretch, checkpoint, parts);
  for (; !parts.empty(); parts.pop_back()) {
    reverse_stretch(parts.back(), end, is_last_time);
    end = parts.back().begin();
  }
}

void Log::run_adjoints(std::size_t begin, std::size_t end, bool is_last_time) {
  for (std::size_t position = end; position-- > begin;) {
    Entry& entry = entries_[position];
    if (const auto* adjoint = std::get_if<Adjoint>(&entry)) {
      adjoint->run();
      for (const VariablePointer& variable : adjoint->activated) variable->shadow.drop();
    } else if (const auto* saved = std::get_if<std::shared_ptr<Saved>>(&entry)) {
      (*saved)->version = nullptr;
    }
    if (is_last_time) entries_.pop_back();
  }
}

}  // namespace kiln::gradient
