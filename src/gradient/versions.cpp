#include "gradient/versions.hpp"

#include <cstring>

#include "runtime/queue/observer.hpp"

namespace kiln::gradient {
namespace {

/// The host's side of `span`, once no work uses it.
std::span<const std::byte> settled_host_bytes(const Buffer& buffer, Span span) {
  runtime::Fence::now(nullptr).wait_quietly();
  return {static_cast<const std::byte*>(buffer.host_data()) + (span.begin - address_of(buffer.data())),
          span.bytes()};
}

}  // namespace

Placement Placement::allocate(Device device, Span span) {
  const runtime::Unobserved unobserved;
  const std::size_t lead = span.begin % detail::buffer_alignment;
  Buffer buffer = Buffer::allocate(device, lead + span.bytes());
  const std::uintptr_t shift = address_of(buffer.data()) + lead - span.begin;
  return {std::move(buffer), shift};
}

void copy_span(const Placement& to, const Placement& from, Span span, const Queue* queue) {
  const runtime::Unobserved unobserved;
  const Device device = to.buffer.device();
  detail::copy_bytes(queue != nullptr && queue->device() == device ? *queue : device.default_queue(),
                     to.buffer, to.offset(span.begin), from.buffer, from.offset(span.begin), span.bytes());
}

void Version::detach(const Queue* queue) {
  if (is_detached_) return;
  Placement own = Placement::allocate(placement_.buffer.device(), span_);
  copy_span(own, placement_, span_, queue);
  placement_ = std::move(own);
  is_detached_ = true;
}

void Version::note_host_bytes() {
  const auto bytes = settled_host_bytes(placement_.buffer, span_);
  host_bytes_.assign(bytes.begin(), bytes.end());
}

bool Version::equals(const Buffer& now) const {
  return !host_bytes_.empty() &&
         std::memcmp(settled_host_bytes(now, span_).data(), host_bytes_.data(), host_bytes_.size()) == 0;
}

std::shared_ptr<Version> PresentVersions::find(Span span) const {
  // Searching a long list would cost more than a second version does.
  constexpr std::size_t most_searched = 32;
  const auto recent = std::span(entries_).last(std::min(entries_.size(), most_searched));
  for (auto entry = recent.rbegin(); entry != recent.rend(); ++entry) {
    if (!entry->span.contains(span)) continue;
    if (auto version = entry->version.lock()) return version;
  }
  return nullptr;
}

std::shared_ptr<Version> PresentVersions::add(Placement now, Span span) {
  if (entries_.size() == entries_.capacity())
    std::erase_if(entries_, [](const Entry& entry) { return entry.version.expired(); });
  auto version = std::make_shared<Version>(std::move(now), span);
  entries_.push_back({span, version});
  return version;
}

bool PresentVersions::before_write(Span span, const Queue* queue) {
  for (const Entry& entry : entries_) {
    if (!entry.span.overlaps(span)) continue;
    if (const auto version = entry.version.lock()) version->detach(queue);
  }
  return std::erase_if(entries_, [&](const Entry& entry) { return entry.span.overlaps(span); }) != 0;
}

}  // namespace kiln::gradient
