// Collects the uses of operations.
#include "runtime/memory/use.hpp"

#include <algorithm>

#include "runtime/queue/observer.hpp"
#include "runtime/queue/recording.hpp"

namespace kiln {

using namespace runtime;

namespace {

/// Whether more than one queue can reach it. Other devices can use all but a device's own memory.
bool is_shareable(const Allocation& allocation) {
  return allocation.kind != MemoryKind::device || allocation.device->open_queues > 1;
}

}  // namespace

bool Uses::wants(Allocation& allocation, bool may_write) {
  has_containers |= allocation.holds_containers;
  if (current_recording() != nullptr) return true;
  if (allocation.is_scratch) return is_observed();
  if (is_shareable(allocation)) return is_shared = true;
  is_partial = true;
  UseHistory& history = *allocation.history;
  if (may_write) history.written_untracked.store(true, std::memory_order_relaxed);
  return ((may_write || indirect_writes) && history.watches != 0) || is_observed();
}

void Uses::add(const detail::Buffer& buffer, const Area& area, bool reads, Write write) {
  if (area.empty() || !wants(allocation_of(buffer), write != Write::no)) return;
  list.push_back({&allocation_of(buffer), area, reads, write, buffer.origin().unordered});
}

void Uses::merge(const Uses& other) {
  indirect_reads |= other.indirect_reads;
  indirect_writes |= other.indirect_writes;
  for (const Use& use : other.list) {
    // The steps of a graph repeat their uses, so a repeat is near the end.
    const auto recent = std::span(list).last(std::min<std::size_t>(list.size(), 256));
    if (std::ranges::find(recent, use) == recent.end()) list.push_back(use);
  }
}

Uses Uses::tracked() const {
  Uses tracked;
  tracked.indirect_reads = indirect_reads;
  tracked.indirect_writes = indirect_writes;
  for (const Use& use : list) {
    if (tracked.wants(*use.allocation, use.may_write())) tracked.list.push_back(use);
  }
  return tracked;
}

Uses runtime::with_indirect_uses(detail::DeviceState& device, const Uses& uses) {
  Uses all;
  all.list = uses.list;
  all.holders = device.allocator.exposed();
  for (const detail::Buffer& buffer : all.holders) {
    all.list.push_back({&allocation_of(buffer), Area(buffer.data(), buffer.bytes()), true,
                        uses.indirect_writes ? Write::maybe : Write::no});
  }
  return all;
}

const detail::FootprintState* detail::Footprint::state() const { return state_.get(); }

void detail::Footprint::add(const Buffer& buffer, const Elements& elements, bool writes) {
  is_declared_ = true;
  if (buffer.bytes() == 0) return;
  Allocation& allocation = allocation_of(buffer);
  const bool is_watched = writes && allocation.history->watches != 0;
  if (!is_watched && !is_shareable(allocation) && current_recording() == nullptr && !is_observed()) return;
  if (!state_) state_ = Handle(new FootprintState);
  const Use use{&allocation, Area(elements), true, writes ? Write::yes : Write::no,
                buffer.origin().unordered};
  if (std::ranges::find(state_->uses, use) == state_->uses.end()) state_->uses.push_back(use);
}

}  // namespace kiln
