#include "gradient/work.hpp"

#include "kiln/detail/abi/atomic_results.hpp"
#include "runtime/launch/kept_launch.hpp"
#include "runtime/queue/status.hpp"
#include "runtime/support.hpp"

namespace kiln::gradient {
namespace {

using runtime::Request;
using Redo = decltype(Work::redo);

/// The part of a `Status` that comes before its text.
struct StatusHeader {
  detail::Failure failure;
  std::uint32_t print_used;
};
static_assert(offsetof(StatusHeader, print_used) == offsetof(detail::Status, print_used));

/// Kiln's algorithms count with atomics too, but give the same results each time. They have a footprint, or
/// keep their counters in scratch memory.
bool depends_on_timing(const Request& operation) {
  const auto& launch = std::get<Request::Launch>(operation.call);
  const detail::CompiledKernel* compiled = launch.kernel.compiled;
  return compiled != nullptr && (compiled->features & bit(detail::uses_atomic_results)) != 0 &&
         !launch.footprint && std::ranges::none_of(operation.uses.list, [](const runtime::Use& use) {
           return use.allocation->is_scratch;
         });
}

Redo redo_launch(const Request& operation) {
  if (depends_on_timing(operation)) return nullptr;
  auto kept = runtime::KeptLaunch::of(operation);
  if (!kept) return nullptr;
  return [launch = std::move(*kept), device = operation.queue.device()](Stage& stage) {
    runtime::Uses uses;
    for (std::size_t k = 0; k < stage.touches.size(); ++k) {
      const Placement& placement = stage.placements[k];
      uses.add(placement.buffer, placement.area(stage.touches[k].span), true,
               stage.touches[k].writes ? runtime::Write::yes : runtime::Write::no);
    }
    launch.run(device.default_queue(), stage, std::move(uses),
               launch.may_report() ? &runtime::allocation_of(stage.muted_status(device)).memory : nullptr);
  };
}

Redo redo_copy(const Request::Copy& copy) {
  return [to = address_of(copy.to.elements.data), from = address_of(copy.from.elements.data),
          bytes = copy.to.elements.element_bytes](const Stage& stage) {
    const Placement& target = stage.placement_of(to);
    const Placement& source = stage.placement_of(from);
    detail::copy_bytes(target.buffer.device().default_queue(), target.buffer, target.offset(to),
                       source.buffer, source.offset(from), bytes);
  };
}

Redo redo_fill(const Request::Fill& fill) {
  return [pattern = std::vector(fill.pattern.begin(), fill.pattern.end())](const Stage& stage) {
    const Placement& target = stage.placements[0];
    const Span span = stage.touches[0].span;
    detail::fill_bytes(target.buffer.device().default_queue(), target.buffer, target.offset(span.begin),
                       pattern.data(), pattern.size(), span.bytes() / pattern.size());
  };
}

/// A replay has all its arrays in the devices' own memory, which only their own kernels reach.
bool is_on_one_device(const Request& operation) {
  return std::ranges::all_of(operation.uses.list, [&](const runtime::Use& use) {
    return use.allocation->device == &operation.queue.device().state();
  });
}

}  // namespace

/// The number of touches if there is none. A bare pointer may point anywhere in its allocation, even just
/// past it.
std::size_t Stage::touch_at(std::uintptr_t address) const {
  std::size_t best = touches.size();
  int best_fit = 0;
  for (std::size_t k = 0; k < touches.size(); ++k) {
    const Span whole = touches[k].variable->span;
    const Span byte(address, address + 1);
    const int fit = touches[k].span.contains(byte) ? 3 : whole.contains(byte) ? 2 : whole.end == address;
    if (fit > best_fit) std::tie(best, best_fit) = std::pair(k, fit);
  }
  return best;
}

std::uintptr_t Stage::move(std::uintptr_t address) const {
  const std::size_t k = touch_at(address);
  return k < touches.size() ? address + placements[k].shift : address;
}

const Buffer& Stage::muted_status(Device device) {
  const auto known = std::ranges::find(muted_, device, &Buffer::device);
  if (known != muted_.end()) return *known;
  const StatusHeader full{{}, detail::print_capacity + 1};
  const MemoryKind kind = device.capabilities().pinned_memory ? MemoryKind::pinned : MemoryKind::device;
  const Buffer& status = muted_.emplace_back(Buffer::allocate(device, sizeof full, kind));
  detail::copy_to_device(device.default_queue(), status, 0, &full, sizeof full);
  return status;
}

void Stage::check_muted() const {
  for (const Buffer& status : muted_) {
    StatusHeader header{};
    detail::copy_to_host(status.device().default_queue(), &header, status, 0, sizeof header);
    if (header.failure.claimed != 0)
      runtime::fail("replay from a checkpoint: ",
                    runtime::describe_failure(header.failure, status.device().name()));
  }
}

Redo redo_of(const Request& operation) {
  if (const auto* copy = std::get_if<Request::Copy>(&operation.call)) return redo_copy(*copy);
  if (const auto* fill = std::get_if<Request::Fill>(&operation.call)) return redo_fill(*fill);
  if (!is_on_one_device(operation)) return nullptr;
  if (std::holds_alternative<Request::Launch>(operation.call)) return redo_launch(operation);
  const auto* opaque = std::get_if<Request::Opaque>(&operation.call);
  if (opaque == nullptr || !opaque->repeat) return nullptr;
  return [repeat = opaque->repeat, device = operation.queue.device()](const Stage& stage) {
    repeat(device.default_queue(), stage);
  };
}

void join_touches(std::vector<Touch>& touches, std::vector<Allocation*>& allocations) {
  for (std::size_t later = 1; later < touches.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      Touch& first = touches[earlier];
      const Touch& second = touches[later];
      if (first.variable != second.variable || first.span.end < second.span.begin ||
          second.span.end < first.span.begin)
        continue;
      first = {first.variable, first.span.joined(second.span), first.reads || second.reads,
               first.writes || second.writes};
      touches.erase(touches.begin() + static_cast<std::ptrdiff_t>(later));
      allocations.erase(allocations.begin() + static_cast<std::ptrdiff_t>(later));
      return join_touches(touches, allocations);
    }
  }
}

}  // namespace kiln::gradient
