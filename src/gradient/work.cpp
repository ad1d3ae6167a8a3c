#include "gradient/work.hpp"

#include "runtime/launch/kept_launch.hpp"

namespace kiln::gradient {
namespace {

using runtime::Operation;
using Redo = decltype(Work::redo);

/// The touch that an address belongs to, or else the number of touches. A bare pointer may point anywhere in
/// its allocation, even just past it.
std::size_t touch_at(std::span<const Touch> touches, std::uintptr_t address) {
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

Redo redo_launch(const Operation& operation) {
  auto kept = runtime::KeptLaunch::of(operation);
  if (!kept) return nullptr;
  return [launch = std::move(*kept), device = operation.queue.device()](auto touches, auto placements) {
    runtime::Uses uses;
    for (std::size_t k = 0; k < touches.size(); ++k) {
      uses.add(placements[k].buffer, placements[k].area(touches[k].span), true,
               touches[k].writes ? runtime::Write::yes : runtime::Write::no);
    }
    const auto move = [&](std::uintptr_t address) {
      const std::size_t k = touch_at(touches, address);
      return k < touches.size() ? address + placements[k].shift : address;
    };
    launch.run(device.default_queue(), move, std::move(uses));
  };
}

Redo redo_copy(const Operation::Copy& copy) {
  return [to = address_of(copy.to.elements.data), from = address_of(copy.from.elements.data),
          bytes = copy.to.elements.element_bytes](auto touches, auto placements) {
    const Placement& target = placements[touch_at(touches, to)];
    const Placement& source = placements[touch_at(touches, from)];
    detail::copy_bytes(target.buffer.device().default_queue(), target.buffer, target.offset(to),
                       source.buffer, source.offset(from), bytes);
  };
}

Redo redo_fill(const Operation::Fill& fill) {
  return [pattern = std::vector(fill.pattern.begin(), fill.pattern.end())](auto touches, auto placements) {
    const Placement& target = placements[0];
    const Span span = touches[0].span;
    detail::fill_bytes(target.buffer.device().default_queue(), target.buffer, target.offset(span.begin),
                       pattern.data(), pattern.size(), span.bytes() / pattern.size());
  };
}

/// A replay has all its arrays in the devices' own memory, which only their own kernels reach.
bool is_on_one_device(const Operation& operation) {
  return std::ranges::all_of(operation.uses.list, [&](const runtime::Use& use) {
    return use.allocation->device == &operation.queue.device().state();
  });
}

}  // namespace

Redo redo_of(const Operation& operation) {
  if (std::holds_alternative<Operation::Launch>(operation.call))
    return is_on_one_device(operation) ? redo_launch(operation) : nullptr;
  if (const auto* copy = std::get_if<Operation::Copy>(&operation.call)) return redo_copy(*copy);
  if (const auto* fill = std::get_if<Operation::Fill>(&operation.call)) return redo_fill(*fill);
  return nullptr;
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
