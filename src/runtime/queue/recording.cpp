// Records a capture: its commands, the memory that they use, and what happens to the program's arrays
// meanwhile.
#include "runtime/queue/recording.hpp"

#include <algorithm>
#include <span>

#include "runtime/host/group_runner.hpp"
#include "runtime/memory/watches.hpp"
#include "runtime/support.hpp"

namespace kiln {

using namespace runtime;
using detail::Buffer;

constinit thread_local Recording* runtime::active_recording = nullptr;
constinit int detail::capturing_threads = 0;

namespace {

constinit std::atomic<std::uint64_t> next_number = 1;
/// The variables of the captured function lie below this on the thread's stack.
constinit thread_local const void* capture_frame = nullptr;

void require_host(const char* operation) {
  if (inside_kernel()) fail(operation, ": this cannot be called from inside a kernel");
}

bool uses_allocation(const Command& command, const void* allocation) {
  return std::ranges::find(command.uses.list, allocation, &Use::allocation) != command.uses.list.end();
}

Command whole_copy(Allocation& to, Allocation& from) {
  const Use write{&to, Area(to.data, from.bytes), false, Write::yes};
  const Use read{&from, Area(from.data, from.bytes), true, Write::no};
  Command command{
      [&to, &from](QueueDriver& driver) { driver.copy({&to.memory, 0}, {&from.memory, 0}, from.bytes); }, {}};
  command.uses.list = {write, read};
  return command;
}

}  // namespace

Recording::Recording(const Queue& queue) : queue_(queue), number_(next_number++) {}

void Recording::add(Command command) {
  const auto hold = [&](const Uses& uses) {
    for (const Use& use : uses.list) buffers.try_emplace(use.allocation, share(*use.allocation));
  };
  hold(command.uses);
  if (command.uses.indirect_reads || command.uses.indirect_writes)
    hold(with_indirect_uses(queue_.device().state(), command.uses));
  note_captured_writes(command.uses);
  command.uses.holders.clear();
  commands.push_back(std::move(command));
  ++operations;
}

Buffer Recording::allocate(std::size_t bytes) {
  Temporary* best = nullptr;
  for (Temporary& temporary : temporaries_) {
    const std::size_t room = temporary.allocation->memory.bytes;
    if (temporary.allocation->references() > 1 || room < bytes ||
        room / 2 > std::max(bytes, detail::buffer_alignment))
      continue;
    if (best == nullptr || room < best->allocation->memory.bytes) best = &temporary;
  }
  Allocator& allocator = queue_.device().state().allocator;
  if (best != nullptr) {
    best->reused_at = commands.size();
    allocator.renew(*best->allocation, bytes);
    return share(*best->allocation);
  }
  Buffer buffer = allocator.allocate(bytes, MemoryKind::device);
  temporaries_.push_back({&allocation_of(buffer)});
  buffers.emplace(&allocation_of(buffer), buffer);
  return buffer;
}

bool Recording::is_temporary(const void* allocation) const {
  return std::ranges::find(temporaries_, allocation, &Temporary::allocation) != temporaries_.end();
}

bool Recording::is_stranded(const Rebinding& rebinding) const {
  const void* first = &allocation_of(rebinding.first);
  if (rebinding.last == nullptr || rebinding.last == first) return false;
  return std::ranges::any_of(
      std::span(commands).first(std::min(rebinding.commands, commands.size())), [&](const Command& command) {
        return std::ranges::any_of(command.uses.list,
                                   [&](const Use& use) { return use.allocation == first && use.reads; });
      });
}

void Recording::note_rebinding(const void* handle, const Buffer& previous, const Buffer& next, bool is_move) {
  // A variable of the captured function is made anew each time that the function runs.
  if (std::less()(__builtin_frame_address(0), handle) && std::less()(handle, capture_frame)) return;
  auto found = rebindings_.find(handle);
  if (found == rebindings_.end()) {
    if (!previous || is_temporary(&allocation_of(previous))) return;
    found = rebindings_
                .emplace(handle,
                         Rebinding{previous, &allocation_of(previous), is_move ? SIZE_MAX : commands.size()})
                .first;
  }
  Rebinding after = found->second;
  after.last = next ? &allocation_of(next) : nullptr;
  if (is_temporary(after.last) && is_stranded(after)) {
    fail(
        "capture: an array that the graph reads is rebound to a new one, so each replay would start again "
        "from its "
        "old elements; write x.assign(x + 1) or x += 1 in place of x = x + 1");
  }
  found->second.last = after.last;
}

// Rebinding by other means than `=`, as through a `std::optional` or a `std::unique_ptr`.
bool Recording::replaces_an_input() const {
  const auto survives = [](const Temporary& temporary) { return temporary.allocation->references() > 1; };
  const auto is_dropped_input = [&](const Use& use) {
    const Allocation& input = *use.allocation;
    return use.reads && input.references() == 1 && !input.is_scratch && !input.foreign &&
           input.kind == MemoryKind::device && input.device == &queue_.device().state() &&
           !is_temporary(&input);
  };
  return std::ranges::any_of(temporaries_, survives) &&
         std::ranges::any_of(commands, [&](const Command& command) {
           return std::ranges::any_of(command.uses.list, is_dropped_input);
         });
}

void Recording::finish() {
  if (std::ranges::any_of(rebindings_, [&](const auto& entry) { return is_stranded(entry.second); })) {
    fail(
        "capture: an array that the graph reads has been swapped or rebound, which replays would not do; "
        "capture as "
        "many steps as bring each array back to its own elements, or swap between replays");
  }
  rebindings_.clear();
  if (replaces_an_input()) {
    fail(
        "capture: an array that the graph reads has been dropped, and a new one kept, so each replay would "
        "start "
        "again from the old elements; write into the old array, as x.assign(x + 1) does");
  }
  std::ranges::sort(temporaries_, std::greater(), &Temporary::reused_at);
  std::vector<Command> saves;
  for (const Temporary& temporary : temporaries_) {
    if (temporary.reused_at != 0 && temporary.allocation->references() > 1) protect(temporary, saves);
  }
  commands.insert(commands.begin(), saves.begin(), saves.end());
}

// An array that outlives the capture may have been given the memory of an earlier temporary. If the program
// can put values there between replays, they are set aside while that temporary lives.
void Recording::protect(const Temporary& survivor, std::vector<Command>& saves) {
  Allocation& allocation = *survivor.allocation;
  const auto birth = commands.begin() + static_cast<std::ptrdiff_t>(survivor.reused_at);
  const auto first = std::find_if(
      birth, commands.end(), [&](const Command& command) { return uses_allocation(command, &allocation); });
  const auto overwrites = [&](const Use& use) {
    return use.allocation != &allocation || (use.write == Write::yes && !use.reads &&
                                             use.area.contains(Area(allocation.data, allocation.bytes)));
  };
  if (first != commands.end() && std::ranges::all_of(first->uses.list, overwrites)) return;
  const Buffer aside = allocation.device->allocator.allocate(allocation.bytes, MemoryKind::device);
  buffers.emplace(&allocation_of(aside), aside);
  saves.push_back(whole_copy(allocation_of(aside), allocation));
  commands.insert(birth, whole_copy(allocation, allocation_of(aside)));
}

RecordingScope::RecordingScope(Recording& recording) {
  active_recording = &recording;
  capture_frame = this;
  __atomic_add_fetch(&detail::capturing_threads, 1, __ATOMIC_RELAXED);
}

RecordingScope::~RecordingScope() {
  active_recording = nullptr;
  __atomic_sub_fetch(&detail::capturing_threads, 1, __ATOMIC_RELAXED);
}

Recording* runtime::recording_for(const Queue& queue, const char* operation) {
  require_host(operation);
  if (active_recording != nullptr && active_recording->queue() != queue) {
    fail(operation, ": this thread is capturing another queue");
  }
  return active_recording;
}

void runtime::require_immediate(const char* operation) {
  require_host(operation);
  if (active_recording != nullptr)
    fail(operation, ": only work that does not wait, and involves no event, can be captured in a graph");
}

void detail::note_rebinding(const Buffer& handle, const Buffer& next) {
  if (active_recording != nullptr) active_recording->note_rebinding(&handle, handle, next, false);
}

void detail::note_move(const Buffer& handle) noexcept {
  if (active_recording != nullptr) active_recording->note_rebinding(&handle, handle, {}, true);
}

}  // namespace kiln
