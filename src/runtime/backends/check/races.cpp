#include "runtime/backends/check/races.hpp"

#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::Access;
using detail::AtomicScope;

bool writes(AccessKind kind) { return kind == AccessKind::write || kind == AccessKind::atomic_write; }
bool is_atomic(AccessKind kind) { return kind >= AccessKind::atomic_read; }

}  // namespace

AccessKind kind_of(Access access) {
  if (access.atomic) return access.writes ? AccessKind::atomic_write : AccessKind::atomic_read;
  return access.writes ? AccessKind::write : AccessKind::read;
}

void RaceFinder::start_group(std::uint32_t items) {
  precedence_.start_group(items);
  first_of_group_ = actors_.size();
}

void RaceFinder::enter(ItemState& item, bool local) {
  id_ = {precedence_.group(), item.linear};
  if (item.actor == 0) {
    if (actors_.size() == UINT32_MAX) fail("race checks cover at most 2^32 - 2 items in a launch");
    item.actor = actors_.size();
    actors_.push_back({id_, positions_.size()});
    for (std::uint32_t axis = 0; axis < item.rank; ++axis) positions_.push_back(item.position[axis]);
    if (item.iterations > 1) precedence_.start_iteration(item.linear);
  }
  actor_ = item.actor;
  first_actor_ = local ? first_of_group_ : 1;
}

void RaceFinder::fence(ItemState& item, Access access) {
  enter(item, false);
  precedence_.fence(item.linear, access);
}

std::optional<Race> RaceFinder::access(ItemState& item, const std::byte* address, std::size_t bytes,
                                       bool local, Access access) {
  enter(item, local);
  if (access.atomic && access.reads) precedence_.read_atomically(item.linear, address, local, access);
  const Stamp stamp{actor_, access.place, precedence_.now(), access.scope};
  for (auto next = reinterpret_cast<std::uintptr_t>(address); bytes > 0;) {
    const std::size_t part = std::min(bytes, Cells::page_bytes - next % Cells::page_bytes);
    if (std::optional<Race> race = access_page(next, part, kind_of(access), stamp)) return race;
    next += part;
    bytes -= part;
  }
  if (access.atomic && access.writes) precedence_.write_atomically(item.linear, address, local, access);
  return std::nullopt;
}

std::optional<Race> RaceFinder::access_page(std::uintptr_t address, std::size_t bytes, AccessKind kind,
                                            Stamp stamp) {
  History::Page& page = history_.page_of(address);
  const std::size_t offset = address % Cells::page_bytes;
  for (const AccessKind other :
       {AccessKind::write, AccessKind::atomic_write, AccessKind::read, AccessKind::atomic_read}) {
    if (!writes(kind) && !writes(other)) break;
    for (const Stamp earlier : page[static_cast<int>(other)].overlapping(offset, bytes)) {
      if (conflicts(earlier, stamp, is_atomic(kind) && is_atomic(other))) {
        return Race{other, earlier.place, describe(earlier.actor)};
      }
    }
  }
  Cells& cells = page[static_cast<int>(kind)];
  if (kind == AccessKind::write) {
    std::ranges::fill(cells.covering(offset, bytes, 1), stamp);
  } else {
    const std::span<Stamp> pairs = cells.covering(offset, bytes, 2);
    for (std::size_t k = 0; k < pairs.size(); k += 2) keep(pairs[k], pairs[k + 1], stamp);
  }
  return std::nullopt;
}

bool RaceFinder::precedes(Stamp earlier) const {
  return earlier.actor < first_actor_ || earlier.actor == actor_ ||
         precedence_.precedes(actors_[earlier.actor].id, earlier.time, id_.linear);
}

bool RaceFinder::conflicts(Stamp earlier, Stamp later, bool both_atomic) const {
  if (both_atomic) {
    const auto scope = static_cast<AtomicScope>(std::min<int>(earlier.scope, later.scope));
    if (scope == AtomicScope::device || scope >= precedence_.scope_between(actors_[earlier.actor].id, id_)) {
      return false;
    }
  }
  return !precedes(earlier);
}

/// Any number of items may read at once. Two stand for them all if they are as far apart as any: whichever
/// barriers order both before a write order the others too.
void RaceFinder::keep(Stamp& oldest, Stamp& newest, Stamp stamp) const {
  const auto distance = [&](Stamp other) {
    return precedence_.scope_between(actors_[oldest.actor].id, actors_[other.actor].id);
  };
  if (precedes(oldest)) {
    oldest = stamp;
  } else if (precedes(newest) || distance(stamp) >= distance(newest)) {
    newest = stamp;
  }
}

std::string RaceFinder::describe(std::uint32_t actor) const {
  const auto& [id, first] = actors_[actor];
  const std::size_t end = actor + 1 < actors_.size() ? actors_[actor + 1].position : positions_.size();
  if (first == end) return concat("item ", id.linear, " of group ", id.group);
  std::string text;
  for (std::size_t k = first; k < end; ++k) text += concat(k == first ? "item (" : ", ", positions_[k]);
  return text + ")";
}

}  // namespace kiln::runtime
