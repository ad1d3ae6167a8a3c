#include "runtime/backends/check/races.hpp"

#include "runtime/support.hpp"

namespace kiln::runtime {

using detail::Access;
using detail::AtomicScope;

/// Past this many, earlier groups are forgotten, for the same reason as at `max_shadow_pages`.
constexpr std::size_t max_actors = std::size_t{1} << 25;

void RaceFinder::start_group(std::uint32_t items) {
  order_.start_group(items);
  if (actors_.size() > max_actors) {
    shadow_.clear();
    actors_.resize(1);
    positions_.clear();
  }
  first_of_group_ = actors_.size();
}

void RaceFinder::enter(ItemState& item, bool local) {
  id_ = {order_.group(), item.linear};
  if (item.actor == 0) {
    if (actors_.size() == UINT32_MAX)
      fail("race checks cover at most 2^32 - 2 iterations in a group; set KILN_CHECK_RACES=0");
    item.actor = actors_.size();
    actors_.push_back({id_, positions_.size()});
    for (std::uint32_t axis = 0; axis < item.rank; ++axis) positions_.push_back(item.position[axis]);
    if (item.iterations > 1) order_.start_iteration(item.linear);
  }
  actor_ = item.actor;
  first_actor_ = local ? first_of_group_ : 1;
}

void RaceFinder::fence(ItemState& item, Access access) {
  enter(item, false);
  order_.fence(item.linear, access);
}

std::optional<Race> RaceFinder::access(ItemState& item, const std::byte* address, std::size_t bytes,
                                       bool local, Access access) {
  enter(item, local);
  if (access.atomic && access.reads) order_.read_atomically(item.linear, address, local, access);
  const Stamp stamp{actor_, access.line, order_.now(), access.scope};
  std::optional<Race> race =
      find_in_pages(address, bytes, [&](std::uintptr_t page, std::size_t offset, std::size_t part) {
        return access_page(shadow_.page(page), offset, part, kind_of(access), stamp);
      });
  if (race) return race;
  if (access.atomic && access.writes) order_.write_atomically(item.linear, address, local, access);
  return std::nullopt;
}

std::optional<Race> RaceFinder::access_page(ShadowPage& page, std::size_t offset, std::size_t bytes,
                                            AccessKind kind, Stamp stamp) {
  for (const AccessKind other : rivals_of(kind)) {
    for (const Stamp earlier : page[other].overlapping(offset, bytes)) {
      if (conflicts(earlier, stamp, is_atomic(kind) && is_atomic(other))) {
        return Race{other, earlier.line, describe(earlier.actor)};
      }
    }
  }
  Cells& cells = page[kind];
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
         order_.precedes(actors_[earlier.actor].id, earlier.time, id_.linear);
}

bool RaceFinder::conflicts(Stamp earlier, Stamp later, bool both_atomic) const {
  if (both_atomic) {
    const auto scope = static_cast<AtomicScope>(std::min<int>(earlier.scope, later.scope));
    if (scope == AtomicScope::device || scope >= order_.scope_between(actors_[earlier.actor].id, id_)) {
      return false;
    }
  }
  return !precedes(earlier);
}

/// Any number of items may read a byte, or update it atomically, with no order among them. Only two are kept:
/// the two that need the widest barrier to order them. A barrier that puts both before a later write puts the
/// others before it too.
void RaceFinder::keep(Stamp& oldest, Stamp& newest, Stamp stamp) const {
  const auto distance = [&](Stamp other) {
    return order_.scope_between(actors_[oldest.actor].id, actors_[other.actor].id);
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
