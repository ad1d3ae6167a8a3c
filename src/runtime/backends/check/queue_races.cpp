#include "runtime/backends/check/queue_races.hpp"

#include <span>

#include "runtime/launch/texts.hpp"
#include "runtime/queue/status.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::Access;

bool spans_device(std::uint32_t scope) {
  return static_cast<detail::AtomicScope>(scope) >= detail::AtomicScope::device;
}

std::string origin_of(const OperationName& name, std::uint32_t line) {
  if (name.transfer != nullptr) return name.transfer;
  return concat(describe_kernel(find_label(name.label)), " at ", source_line(*name.kernel, line));
}

}  // namespace

const char* source_line(const CompiledKernel& kernel, std::uint32_t line) {
  for (const detail::Text& text : std::span(kernel.texts, kernel.text_count)) {
    if (static_cast<std::uint32_t>(text.id) == line) return text.text;
  }
  return "an unknown line";
}

std::string describe(const QueueRace& race) {
  return concat("is not ordered with ", name_of(race.kind), " by ", race.origin,
                " on another queue; make one queue wait for an event of the other");
}

std::optional<QueueRace> QueueRaceFinder::access(RunningOperation& operation, const void* address,
                                                 std::size_t bytes, Access access) {
  const std::scoped_lock lock(mutex_);
  if (pages_.size() >= max_shadow_pages) {
    pages_.clear();
    for (auto& [queue, track] : tracks_) track.pages.clear();
  }
  Track& track = enter(operation, access);
  const Stamp stamp{.actor = static_cast<std::uint32_t>(track.operations.size()),
                    .line = access.line,
                    .scope = access.scope};
  const auto access_page = [&](std::uintptr_t number, std::size_t offset,
                               std::size_t part) -> std::optional<QueueRace> {
    std::vector<QueuePage>& pages = pages_[number];
    QueuePage* own = nullptr;
    for (QueuePage& page : pages) {
      if (page.queue == operation.id.queue) {
        own = &page;
      } else if (std::optional<QueueRace> race = compare(operation, page, offset, part, access)) {
        return race;
      }
    }
    if (own == nullptr) {
      track.pages.push_back(number);
      own = &pages.emplace_back(QueuePage{operation.id.queue, {}});
    }
    std::ranges::fill(own->shadow[kind_of(access)].covering(offset, part, 1), stamp);
    return std::nullopt;
  };
  return find_in_pages(address, bytes, access_page);
}

void QueueRaceFinder::fence(RunningOperation& operation, Access access) {
  const std::scoped_lock lock(mutex_);
  if (access.acquires && spans_device(access.scope)) operation.before.merge(operation.seen);
  enter(operation, access);
}

QueueRaceFinder::Track& QueueRaceFinder::enter(const RunningOperation& operation, Access access) {
  Track& track = tracks_[operation.id.queue];
  if (track.operations.empty() || track.operations.back().number != operation.id.number) {
    track.operations.push_back({operation.id.number, operation.name, {}});
  }
  if (access.releases && spans_device(access.scope)) {
    QueueClock& released = track.operations.back().released;
    released = operation.before;
    released.add(operation.id);
  }
  return track;
}

std::optional<QueueRace> QueueRaceFinder::compare(RunningOperation& operation, QueuePage& other,
                                                  std::size_t offset, std::size_t bytes, Access access) {
  const std::deque<Pending>& operations = tracks_[other.queue].operations;
  for (const AccessKind kind : rivals_of(kind_of(access))) {
    for (const Stamp stamp : other.shadow[kind].overlapping(offset, bytes)) {
      if (stamp.actor == 0) continue;
      const Pending& earlier = operations[stamp.actor - 1];
      if (operation.before.covers({other.queue, earlier.number})) continue;
      if (!access.atomic || !is_atomic(kind) || !spans_device(access.scope) || !spans_device(stamp.scope)) {
        return QueueRace{kind, origin_of(earlier.name, stamp.line)};
      }
      if (access.reads && kind == AccessKind::atomic_write) {
        (access.acquires ? operation.before : operation.seen).merge(earlier.released);
      }
    }
  }
  return std::nullopt;
}

void QueueRaceFinder::forget(const QueueClock& finished) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(tracks_, [&](const auto& entry) {
    const auto& [queue, track] = entry;
    if (!finished.covers({queue, track.operations.back().number})) return false;
    for (const std::uintptr_t number : track.pages) {
      std::vector<QueuePage>& pages = pages_[number];
      std::erase_if(pages, [&](const QueuePage& page) { return page.queue == queue; });
      if (pages.empty()) pages_.erase(number);
    }
    return true;
  });
}

}  // namespace kiln::runtime
