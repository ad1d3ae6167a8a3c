// The values that some bytes had at one time, which are copied only when something is about to overwrite
// them.
//
// A tape names bytes by the addresses that they had in the program's own run, wherever it has put them since.
#pragma once

#include <memory>
#include <vector>

#include "runtime/memory/area.hpp"

namespace kiln::gradient {

using detail::Buffer;
using runtime::Area;

inline std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// The bytes from one address up to another.
struct Span {
  Span(std::uintptr_t begin, std::uintptr_t end) : begin(begin), end(end) {}
  explicit Span(const Area& area) : begin(area.begin()), end(area.end()) {}

  std::size_t bytes() const { return end - begin; }
  bool contains(const Span& other) const { return begin <= other.begin && other.end <= end; }
  bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
  Span joined(const Span& other) const { return {std::min(begin, other.begin), std::max(end, other.end)}; }

  std::uintptr_t begin, end;
};

/// Where some bytes now lie.
struct Placement {
  /// Uninitialised room for `span`, which is aligned as that was.
  static Placement allocate(Device device, Span span);

  std::size_t offset(std::uintptr_t address) const { return address + shift - address_of(buffer.data()); }
  std::byte* at(std::uintptr_t address) const {
    return static_cast<std::byte*>(buffer.data()) + offset(address);
  }
  Area area(Span span) const { return {at(span.begin), span.bytes()}; }
  explicit operator bool() const { return static_cast<bool>(buffer); }

  Buffer buffer;
  std::uintptr_t shift = 0;
};

/// Queues the copy on `queue` if that is of the destination's device, and otherwise on its default queue.
void copy_span(const Placement& to, const Placement& from, Span span, const Queue* queue = nullptr);

class Version {
 public:
  Version(Placement now, Span span) : span_(span), placement_(std::move(now)) {}

  Span span() const { return span_; }
  const Placement& placement() const { return placement_; }
  /// Whether it has a copy of its own.
  bool is_detached() const { return is_detached_; }
  void detach(const Queue* queue);

  /// For memory that the host may write unseen: lets `equals` tell whether it has. Call it before `detach`.
  void note_host_bytes();
  bool equals(const Buffer& now) const;

  /// Whether a tape's log holds it as the values that a replay is to find.
  bool is_logged = false;

 private:
  Span span_;
  Placement placement_;
  bool is_detached_ = false;
  std::vector<std::byte> host_bytes_;
};

/// The versions of one array that are still its present values.
class PresentVersions {
 public:
  /// One that covers `span`, or null.
  std::shared_ptr<Version> find(Span span) const;
  std::shared_ptr<Version> add(Placement now, Span span);
  /// Detaches and forgets those that overlap `span`, and returns whether there were any.
  bool before_write(Span span, const Queue* queue = nullptr);

 private:
  struct Entry {
    Span span;
    std::weak_ptr<Version> version;
  };
  std::vector<Entry> entries_;
};

}  // namespace kiln::gradient
