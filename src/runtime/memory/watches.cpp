// Most writes are known: the plugin reports a kernel's, and array operations declare theirs. For the rest,
// such as the host's own, a checksum of the watched elements is taken before, and compared at their next use.
#include "runtime/memory/watches.hpp"

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include <boost/intrusive/list.hpp>

#include "kiln/runtime/mutex.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln {

using namespace runtime;

/// The members that change are guarded by the lock of the list.
class detail::WatchState final : public Counted, public boost::intrusive::list_base_hook<> {
 public:
  enum class Suspicion : std::uint8_t { none, once, always };

  WatchState(const Buffer& buffer, const Area& area);

  UseHistory& history() const { return *allocation_of(buffer).history; }
  bool is_touched_by(const Use& use) const {
    return use.allocation->history == &history() && use.area.overlaps(area);
  }

  const Buffer buffer;
  const Area area;
  /// False while none of the members below has changed, which spares most checks the lock.
  std::atomic<bool> is_disturbed = false;
  bool is_written = false;
  /// The number of the capture that has recorded a write.
  std::uint64_t written_in = 0;
  std::optional<std::size_t> checksum;
  /// Whether the next check must compare the checksum.
  Suspicion suspicion = Suspicion::none;

 private:
  ~WatchState() override;
};

namespace {

using detail::Handle;
using detail::WatchState;

struct Watches {
  detail::Mutex mutex;
  boost::intrusive::list<WatchState> list;
  std::atomic<bool> any = false;
};

/// Goes through the driver, since the host cannot reach every array.
std::size_t checksum_of(const WatchState& watch) {
  constexpr std::size_t window_bytes = std::size_t{1} << 20;
  const Queue& queue = watch.buffer.device().default_queue();
  const auto base = reinterpret_cast<std::uintptr_t>(watch.buffer.data());
  std::string window;
  std::uintptr_t window_start = 0;
  std::size_t checksum = 0;
  watch.area.for_each_run([&](std::uintptr_t address, std::size_t bytes) {
    for (const std::uintptr_t end = address + bytes; address < end;) {
      if (address - window_start >= window.size()) {
        window_start = address;
        window.resize(std::min(window_bytes, watch.area.end() - address));
        copy_to_host(queue, window.data(), watch.buffer, address - base, window.size(),
                     detail::Completion::queued);
        timeline_of(queue).drain();
      }
      const auto piece = std::string_view(window).substr(address - window_start, end - address);
      checksum = checksum * 0x9e3779b9'7f4a7c15 + std::hash<std::string_view>{}(piece);
      address += piece.size();
    }
  });
  return checksum;
}

bool is_watched(const Use& use) { return use.may_write() && use.allocation->history->watches != 0; }

/// The strongest write among `uses` to what `watch` watches.
Write write_to(const WatchState& watch, const Uses& uses) {
  Write write = Write::no;
  for (const Use& use : uses.list) {
    if (use.write > write && watch.is_touched_by(use)) write = use.write;
  }
  return write;
}

/// Whether a kernel on `device` that writes through pointers in memory may reach what `watch` watches.
bool is_within_reach(const WatchState& watch, const detail::DeviceState& device, const Uses& uses) {
  const Allocation& allocation = allocation_of(watch.buffer);
  // A kernel that has the run of the host's memory can follow a reference to an `Array` itself.
  const bool finds_any = uses.writes_host || device.backend.target == Target::cpu;
  if (allocation.device != &device || !(allocation.is_exposed() || finds_any)) return false;
  // An expression that is an argument of the launch would be read back at each launch, although it rarely
  // outlives it.
  return std::ranges::none_of(uses.list,
                              [&](const Use& use) { return !use.may_write() && watch.is_touched_by(use); });
}

}  // namespace

WatchState::WatchState(const Buffer& buffer, const Area& area) : buffer(buffer), area(area) {
  auto& watches = immortal<Watches>();
  const std::scoped_lock lock(watches.mutex);
  watches.list.push_back(*this);
  watches.any.store(true, std::memory_order_relaxed);
  history().watches.store(history().watches + 1, std::memory_order_relaxed);
}

WatchState::~WatchState() {
  auto& watches = immortal<Watches>();
  const std::scoped_lock lock(watches.mutex);
  watches.list.erase(watches.list.iterator_to(*this));
  watches.any.store(!watches.list.empty(), std::memory_order_relaxed);
  history().watches.store(history().watches - 1, std::memory_order_relaxed);
}

detail::Watch::Watch(const Buffer& buffer, const Elements& elements) {
  if (buffer.bytes() != 0) state_ = Handle(new WatchState(buffer, Area(elements)));
}

bool detail::Watch::saw_write() const {
  if (!state_ || !state_->is_disturbed) return false;
  WatchState& watch = *state_;
  std::unique_lock lock(immortal<Watches>().mutex);
  if (const Recording* recording = current_recording()) {
    return watch.is_written || watch.written_in == recording->number();
  }
  if (watch.is_written || watch.suspicion == WatchState::Suspicion::none) return watch.is_written;
  if (watch.suspicion == WatchState::Suspicion::once) watch.suspicion = WatchState::Suspicion::none;
  lock.unlock();
  const std::size_t checksum = checksum_of(watch);
  lock.lock();
  return watch.is_written |= checksum != watch.checksum;
}

bool runtime::is_anything_watched() { return immortal<Watches>().any; }

void runtime::note_writes(const detail::DeviceState& device, const Uses& uses) {
  if (uses.indirect_writes ? !is_anything_watched() : std::ranges::none_of(uses.list, is_watched)) return;
  auto& watches = immortal<Watches>();
  std::vector<Handle<WatchState>> suspects;
  {
    const std::scoped_lock lock(watches.mutex);
    for (WatchState& watch : watches.list) {
      if (watch.is_written) continue;
      const Write write = write_to(watch, uses);
      if (write == Write::yes) {
        watch.is_written = true;
        watch.is_disturbed.store(true, std::memory_order_release);
      } else if (write == Write::maybe || (uses.indirect_writes && is_within_reach(watch, device, uses))) {
        if (watch.checksum) watch.suspicion = std::max(watch.suspicion, WatchState::Suspicion::once);
        if (!watch.checksum && watch.try_retain()) suspects.emplace_back(&watch);
      }
    }
  }
  for (const Handle<WatchState>& watch : suspects) {
    const std::size_t checksum = checksum_of(*watch);
    const std::scoped_lock lock(watches.mutex);
    watch->checksum = watch->checksum.value_or(checksum);
    watch->suspicion = std::max(watch->suspicion, WatchState::Suspicion::once);
    watch->is_disturbed = true;
  }
}

void runtime::note_captured_writes(const Uses& uses) {
  if (std::ranges::none_of(uses.list, is_watched)) return;
  auto& watches = immortal<Watches>();
  const std::scoped_lock lock(watches.mutex);
  for (WatchState& watch : watches.list) {
    if (write_to(watch, uses) != Write::yes) continue;
    watch.written_in = current_recording()->number();
    watch.is_disturbed = true;
  }
}

void runtime::keep_suspecting(const Use& use) {
  if (!is_watched(use)) return;
  auto& watches = immortal<Watches>();
  const std::scoped_lock lock(watches.mutex);
  for (WatchState& watch : watches.list) {
    if (watch.checksum && watch.is_touched_by(use)) watch.suspicion = WatchState::Suspicion::always;
  }
}

}  // namespace kiln
