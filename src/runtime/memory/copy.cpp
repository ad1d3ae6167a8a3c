// Copies and fills.
#include <algorithm>
#include <cstring>

#include "kiln/runtime/buffer.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln::detail {
namespace {

using namespace runtime;

/// Copies between unrelated devices pass through the host in pieces of this size.
constexpr std::size_t staging_bytes = std::size_t{32} << 20;

void check_range(const char* operation, const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  if (offset > buffer.bytes() || bytes > buffer.bytes() - offset) {
    fail(operation, ": ", Bytes{bytes}, " at offset ", offset, " do not fit in an allocation of ",
         Bytes{buffer.bytes()});
  }
}

Place checked_place(const char* operation, const Queue& queue, const Buffer& buffer, std::size_t offset,
                    std::size_t bytes) {
  check_range(operation, buffer, offset, bytes);
  if (buffer.device() != queue.device()) {
    fail(operation, ": the memory is on ", buffer.device().name(), " but the queue is on ",
         queue.device().name());
  }
  return place_of(buffer, offset);
}

Uses writing(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  Uses uses;
  uses.add(buffer, Area(place_of(buffer, offset).address(), bytes), false, Write::yes);
  return uses;
}

Uses reading(const Buffer& buffer, std::size_t offset, std::size_t bytes, Uses uses = {}) {
  uses.add(buffer, Area(place_of(buffer, offset).address(), bytes), true, Write::no);
  return uses;
}

/// Adds the host's side of a copy, which may itself be a pinned or a unified array.
Uses with_host_side(const Queue& queue, const void* data, std::size_t bytes, Write write, Uses uses) {
  Allocator& allocator = queue.device().state().allocator;
  const auto lock = allocator.lock();
  Allocation* array = allocator.find(lock, reinterpret_cast<std::uintptr_t>(data)).allocation;
  if (array != nullptr && array->host_data == array->data && uses.holders.emplace_back(try_share(*array))) {
    uses.add(uses.holders.back(), Area(data, bytes), write == Write::no, write);
  }
  return uses;
}

/// Whether an operation is to be shown to the tapes. One that is captured is shown at each replay.
bool is_observed_now() { return is_observed() && current_recording() == nullptr; }

BufferElements bytes_at(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  return {buffer, {place_of(buffer, offset).address(), bytes, {}, {}}};
}

/// Submits or records `command`.
template <class Issue>
void enqueue(const char* operation, const Queue& queue, const Uses& uses, const Issue& command) {
  if (Recording* recording = recording_for(queue, operation)) {
    recording->add({command, uses});
  } else {
    submit_in_turn(queue, uses, command);
  }
}

/// The recording that a copy from or to the host joins, which it can only if it does not wait.
Recording* recording_for(const Queue& queue, const char* operation, Completion completion) {
  if (completion == Completion::finished) require_immediate(operation);
  return runtime::recording_for(queue, operation);
}

/// Submits a copy from or to the caller's memory, which an exception may free. A driver can fail after it has
/// queued some of the copy, and a wait can fail before the copy has run.
template <class Issue>
void copy_with_host(const Request& operation, Completion completion, const Issue& command) {
  Timeline& timeline = timeline_of(operation.queue);
  const auto submit = [&] {
    submit_in_turn(operation.queue, operation.uses, [&](QueueDriver& driver) {
      timeline.device().allocator.making_room([&] { command(driver); });
    });
  };
  try {
    is_observed() ? observer.load()->perform(operation, submit) : submit();
    if (completion == Completion::finished) timeline.drain();
  } catch (const Error&) {
    timeline.drain_quietly();
    throw;
  }
}

void copy_directly(const Queue& queue, const Buffer& to, std::size_t to_offset, const Buffer& from,
                   std::size_t from_offset, std::size_t bytes) {
  enqueue("copy", queue, reading(from, from_offset, bytes, writing(to, to_offset, bytes)),
          [to = place_of(to, to_offset), from = place_of(from, from_offset), bytes](QueueDriver& driver) {
            driver.copy(to, from, bytes);
          });
}

bool overlap(Place first, Place second, std::size_t bytes) {
  return first.address() < second.address() + bytes && second.address() < first.address() + bytes;
}

void copy_through_host(const Queue& to_queue, const Buffer& to, std::size_t to_offset,
                       const Queue& from_queue, const Buffer& from, std::size_t from_offset,
                       std::size_t bytes) {
  // Where the host sees one end, an empty operation takes that end's place in the order of its array.
  const auto nothing = [](QueueDriver& /*driver*/) {};
  if (from.host_data() != nullptr) {
    submit_using(from_queue, reading(from, from_offset, bytes), nothing);
    from_queue.synchronize();
    copy_to_device(to_queue, to, to_offset, static_cast<std::byte*>(from.host_data()) + from_offset, bytes);
  } else if (to.host_data() != nullptr) {
    submit_using(to_queue, writing(to, to_offset, bytes), nothing);
    timeline_of(to_queue).drain();
    copy_to_host(from_queue, static_cast<std::byte*>(to.host_data()) + to_offset, from, from_offset, bytes);
  } else {
    const auto staging = std::make_unique_for_overwrite<std::byte[]>(std::min(bytes, staging_bytes));
    for (std::size_t done = 0; done < bytes; done += staging_bytes) {
      const std::size_t piece = std::min(bytes - done, staging_bytes);
      copy_to_host(from_queue, staging.get(), from, from_offset + done, piece);
      copy_to_device(to_queue, to, to_offset + done, staging.get(), piece);
    }
  }
}

void copy_across_devices(const Queue& queue, const Buffer& to, std::size_t to_offset, const Buffer& from,
                         std::size_t from_offset, std::size_t bytes) {
  if (Recording* recording = runtime::recording_for(queue, "copy between devices")) {
    return recording->add({nullptr, reading(from, from_offset, bytes, writing(to, to_offset, bytes)), false,
                           [=] { copy_bytes(queue, to, to_offset, from, from_offset, bytes); }});
  }
  const bool pulls = queue.device() == to.device();
  const Queue& other = (pulls ? from : to).device().default_queue();
  const Queue& to_queue = pulls ? queue : other;
  const Queue& from_queue = pulls ? other : queue;
  if (!to.device().state().is_peer_of(from.device().state())) {
    return copy_through_host(to_queue, to, to_offset, from_queue, from, from_offset, bytes);
  }
  order_after(queue, other);
  copy_directly(queue, to, to_offset, from, from_offset, bytes);
  order_after(other, queue);
  timeline_of(to_queue).reports().follow(timeline_of(from_queue));
}

/// The shortest length, of those a driver can fill with, that the pattern repeats at; or 0.
std::size_t fill_width(std::span<const std::byte> pattern, std::size_t widest, Place place) {
  for (std::size_t width = 1; width <= widest; width *= 2) {
    if (pattern.size() % width != 0 || reinterpret_cast<std::uintptr_t>(place.address()) % width != 0) break;
    if (std::ranges::equal(pattern.subspan(width), pattern.first(pattern.size() - width))) return width;
  }
  return 0;
}

/// Writes the pattern once, then doubles what is written until `bytes` are.
void fill_by_doubling(QueueDriver& driver, Place to, std::size_t bytes, std::span<const std::byte> pattern) {
  const auto at = [&](std::size_t offset) { return Place{to.memory, to.offset + offset}; };
  // A fill, unlike a write, needs no host memory to outlast the call.
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    driver.fill(at(i), 1, std::to_integer<std::uint32_t>(pattern[i]), 1);
  }
  for (std::size_t done = pattern.size(); done < bytes; done *= 2) {
    driver.copy(at(done), to, std::min(done, bytes - done));
  }
}

}  // namespace

void copy_to_device(const Queue& queue, const Buffer& to, std::size_t offset, const void* from,
                    std::size_t bytes, Completion completion) {
  Recording* recording = recording_for(queue, "copy from the host", completion);
  if (bytes == 0) return;
  const Place place = checked_place("copy from the host", queue, to, offset, bytes);
  if (from == nullptr) fail("copy from the host: the pointer is null");
  const auto write = [=](QueueDriver& driver) { driver.write(place, from, bytes); };
  const Uses uses = with_host_side(queue, from, bytes, Write::no, writing(to, offset, bytes));
  if (recording != nullptr) return recording->add({write, uses, false});
  copy_with_host({"copy from the host", queue, uses, Request::Upload{bytes_at(to, offset, bytes)}},
                 completion, write);
}

void copy_to_host(const Queue& queue, void* to, const Buffer& from, std::size_t offset, std::size_t bytes,
                  Completion completion) {
  Recording* recording = recording_for(queue, "copy to the host", completion);
  if (bytes == 0) {
    if (completion == Completion::finished) timeline_of(queue).finish();
    return;
  }
  const Place place = checked_place("copy to the host", queue, from, offset, bytes);
  if (to == nullptr) fail("copy to the host: the pointer is null");
  const auto read = [=](QueueDriver& driver) { driver.read(to, place, bytes); };
  const Uses uses = with_host_side(queue, to, bytes, Write::yes, reading(from, offset, bytes));
  if (recording != nullptr) return recording->add({read, uses, false});
  copy_with_host({"copy to the host", queue, uses, Request::Download{}}, completion, read);
  if (completion == Completion::finished) timeline_of(queue).reports().conclude();
}

void copy_bytes(const Queue& queue, const Buffer& to, std::size_t to_offset, const Buffer& from,
                std::size_t from_offset, std::size_t bytes) {
  if (bytes == 0) return;
  check_range("copy", to, to_offset, bytes);
  check_range("copy", from, from_offset, bytes);
  if (queue.device() != to.device()) checked_place("copy", queue, from, from_offset, bytes);
  if (is_observed_now()) {
    const Uses uses = reading(from, from_offset, bytes, writing(to, to_offset, bytes));
    const Request::Copy copy{bytes_at(to, to_offset, bytes), bytes_at(from, from_offset, bytes)};
    return observer.load()->copy("copy", copy.to, copy.from, [&] {
      observer.load()->perform({"copy", queue, uses, copy},
                               [&] { copy_bytes(queue, to, to_offset, from, from_offset, bytes); });
    });
  }
  if (to.device() != from.device())
    return copy_across_devices(queue, to, to_offset, from, from_offset, bytes);

  if (overlap(place_of(to, to_offset), place_of(from, from_offset), bytes)) {
    const Buffer source = Buffer::allocate(queue.device(), bytes);
    copy_directly(queue, source, 0, from, from_offset, bytes);
    copy_directly(queue, to, to_offset, source, 0, bytes);
  } else {
    copy_directly(queue, to, to_offset, from, from_offset, bytes);
  }
}

void fill_bytes(const Queue& queue, const Buffer& to, std::size_t offset, const void* pattern,
                std::size_t pattern_bytes, std::size_t count) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(pattern_bytes, count, &bytes)) fail("fill: the size in bytes overflows");
  if (bytes == 0) return;
  const Place place = checked_place("fill", queue, to, offset, bytes);
  const std::span values(static_cast<const std::byte*>(pattern), pattern_bytes);
  if (is_observed_now()) {
    const Uses uses = writing(to, offset, bytes);
    return observer.load()->perform({"fill", queue, uses, Request::Fill{bytes_at(to, offset, bytes), values}},
                                    [&] { fill_bytes(queue, to, offset, pattern, pattern_bytes, count); });
  }

  if (const std::size_t width = fill_width(values, queue.device().state().traits().fill_width, place)) {
    std::uint32_t word = 0;
    std::memcpy(&word, pattern, width);
    enqueue("fill", queue, writing(to, offset, bytes),
            [=](QueueDriver& driver) { driver.fill(place, bytes, word, width); });
  } else {
    enqueue("fill", queue, writing(to, offset, bytes),
            [=, kept = std::vector(values.begin(), values.end())](QueueDriver& driver) {
              fill_by_doubling(driver, place, bytes, kept);
            });
  }
}

}  // namespace kiln::detail
