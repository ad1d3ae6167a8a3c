#include "runtime/backends/check/happens_before.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace kiln::runtime {

using detail::Access;
using detail::AtomicScope;

void HappensBefore::start_group(std::uint32_t items) {
  ++groups_;
  now_ = 1;
  barrier_ = 0;
  subgroup_barriers_.assign((items + width_ - 1) / width_, 0);
  items_.assign(items, {});
  shared_ = {};
  unshared_ = false;
  local_.clear();
}

void HappensBefore::start_iteration(std::uint32_t item) { items_[item] = {shared_, {}, {}}; }

void HappensBefore::pass_barrier() {
  barrier_ = now_++;
  if (std::exchange(unshared_, false)) shared_ = share(0, items_.size());
}

void HappensBefore::pass_subgroup_barrier(std::uint32_t subgroup) {
  subgroup_barriers_[subgroup] = now_++;
  const std::uint32_t first = subgroup * width_;
  if (unshared_) share(first, std::min<std::uint32_t>(width_, items_.size() - first));
}

VectorClock HappensBefore::share(std::uint32_t first, std::uint32_t count) {
  const std::span items(&items_[first], count);
  VectorClock all;
  for (const ItemClocks& item : items) all.merge(item.acquired);
  for (ItemClocks& item : items) item.acquired = all;
  return all;
}

void HappensBefore::fence(std::uint32_t item, Access access) {
  ItemClocks& clocks = items_[item];
  if (access.acquires) acquire(item, clocks.seen, access);
  if (access.releases) {
    clocks.fenced.to_group = release(item);
    if (reaches_device(access)) clocks.fenced.to_device = clocks.fenced.to_group;
  }
}

void HappensBefore::read_atomically(std::uint32_t item, const void* address, bool local, Access access) {
  const Locations& locations = local ? local_ : global_;
  const auto found = locations.find(address);
  if (found == locations.end()) return;
  const auto& [released, releaser] = found->second;
  const Released visible{releaser == group() ? released.to_group : VectorClock(),
                         reaches_device(access) ? released.to_device : VectorClock()};
  if (access.acquires) return acquire(item, visible, access);
  items_[item].seen.to_group.merge(visible.to_group);
  items_[item].seen.to_device.merge(visible.to_device);
}

void HappensBefore::write_atomically(std::uint32_t item, const void* address, bool local, Access access) {
  Locations& locations = local ? local_ : global_;
  // A store ends the sequence of releases that an update would continue.
  if (!access.reads) locations.erase(address);
  const Released& fenced = items_[item].fenced;
  const VectorClock own = access.releases ? release(item) : fenced.to_group;
  if (own.empty()) return;
  auto& [released, releaser] = locations[address];
  if (std::exchange(releaser, group()) != group()) released.to_group = {};
  released.to_group.merge(own);
  if (reaches_device(access)) released.to_device.merge(access.releases ? own : fenced.to_device);
}

bool HappensBefore::reaches_device(Access access) const {
  return device_fences_ && static_cast<AtomicScope>(access.scope) >= AtomicScope::device;
}

VectorClock HappensBefore::release(std::uint32_t item) {
  const auto [group_key, subgroup_key, item_key] = keys_of({group(), item});
  VectorClock clock = items_[item].acquired;
  clock.raise(group_key, barrier_);
  clock.raise(subgroup_key, subgroup_barriers_[item / width_]);
  clock.raise(item_key, now_++);
  return clock;
}

void HappensBefore::acquire(std::uint32_t item, const Released& released, Access access) {
  if (reaches_device(access)) items_[item].acquired.merge(released.to_device);
  items_[item].acquired.merge(released.to_group);
  unshared_ |= !items_[item].acquired.empty();
}

std::array<std::uint64_t, 3> HappensBefore::keys_of(ItemId item) const {
  constexpr std::uint64_t most = detail::max_group_items;
  const std::uint64_t first = (item.group + std::uint64_t{1}) * 4 * most;
  return {first + 2 * most, first + most + item.linear / width_, first + item.linear};
}

AtomicScope HappensBefore::scope_between(ItemId a, ItemId b) const {
  if (a.group != b.group) return AtomicScope::device;
  return (a.linear ^ b.linear) < width_ ? AtomicScope::subgroup : AtomicScope::group;
}

bool HappensBefore::precedes(ItemId other, std::uint32_t time, std::uint32_t item) const {
  const AtomicScope scope = scope_between(other, {group(), item});
  if (scope <= AtomicScope::group && time <= barrier_) return true;
  if (scope == AtomicScope::subgroup && time <= subgroup_barriers_[item / width_]) return true;
  const VectorClock& acquired = items_[item].acquired;
  return !acquired.empty() &&
         std::ranges::any_of(keys_of(other), [&](std::uint64_t key) { return time <= acquired.at(key); });
}

}  // namespace kiln::runtime
