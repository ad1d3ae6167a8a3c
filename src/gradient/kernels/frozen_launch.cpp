#include "gradient/kernels/frozen_launch.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/launch/host_memory.hpp"
#include "runtime/launch/pointers.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/support.hpp"

namespace kiln::gradient {
namespace {

using detail::Derived;
using detail::HostPiece;
using detail::OperandTrait;
using detail::PieceTrait;
using runtime::Area;

bool has(const detail::OperandFacts& facts, OperandTrait trait) { return (facts.traits & bit(trait)) != 0; }
bool has(const HostPiece& piece, PieceTrait trait) { return (piece.traits & bit(trait)) != 0; }

/// Empty if the address is in none.
detail::Buffer buffer_at(const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  for (detail::DeviceState* owner = detail::DeviceState::first(); owner != nullptr; owner = owner->next) {
    if (!owner->allocator.may_hold(address)) continue;
    const auto lock = owner->allocator.lock();
    if (runtime::Allocation* found = owner->allocator.find(lock, address).allocation)
      return runtime::try_share(*found);
  }
  return {};
}

std::optional<Lattice> view_at(std::span<const std::byte> bytes) {
  std::optional<Lattice> view;
  runtime::visit_view(bytes, [&](const detail::Elements& elements) {
    if (elements.element_bytes == 0) return;
    const auto size = static_cast<Index>(elements.element_bytes);
    view = {reinterpret_cast<std::uintptr_t>(elements.data), size, static_cast<int>(elements.shape.size())};
    std::ranges::copy(elements.shape, view->extents.begin());
    std::ranges::transform(elements.strides, view->strides.begin(),
                           [&](Index stride) { return stride * size; });
  });
  return view;
}

}  // namespace

Area Lattice::area() const {
  std::array<Index, max_rank> steps{};
  std::ranges::transform(strides, steps.begin(), [&](Index stride) { return stride / element_bytes; });
  const auto axes = static_cast<std::size_t>(rank);
  return Area({reinterpret_cast<const void*>(first),
               static_cast<std::size_t>(element_bytes),  // NOLINT(*-no-int-to-ptr)
               std::span(extents).first(axes), std::span(steps).first(axes)});
}

bool Lattice::has_distinct_elements() const {
  std::array<std::pair<Index, Index>, max_rank> axes{};
  for (int axis = 0; axis < rank; ++axis) axes[axis] = {std::abs(strides[axis]), extents[axis]};
  std::ranges::sort(axes);
  Index covered = element_bytes;
  for (const auto& [stride, extent] : axes) {
    if (extent <= 1) continue;
    if (stride < covered) return false;
    covered += stride * (extent - 1);
  }
  return true;
}

FrozenLaunch::FrozenLaunch(const Queue& queue, detail::KernelDescriptor& kernel, const void* closure,
                           const detail::Geometry& geometry, const char* label)
    : derivatives(*kernel.compiled->derivatives),
      queue(queue),
      geometry(geometry),
      label(label != nullptr ? label : kernel.compiled->location) {
  const runtime::Unobserved unobserved;
  read_range(closure);
  freeze_block(closure);
  find_operands();
  describe_operands();
}

bool FrozenLaunch::is_on_cpu() const { return queue.device().state().backend.target == detail::Target::cpu; }

void FrozenLaunch::read_range(const void* closure) {
  const std::size_t rank = derivatives.facts->rank;
  const auto* levels = static_cast<const detail::RangeAxis*>(closure);
  range.assign(levels, levels + rank);
  if (derivatives.facts->has_order == 0 || rank < 2) return;
  // See `LoopOrder`.
  const auto* shifts = reinterpret_cast<const Index*>(levels + rank);
  for (std::size_t axis = 0; axis < rank; ++axis) range[axis] = levels[axis + shifts[axis] - 1];
}

void FrozenLaunch::freeze_block(const void* closure) {
  const detail::KernelDescriptor& subject = *kernel(Derived::subject);
  const detail::HostData* data = runtime::block_data(subject);
  const auto* bytes = static_cast<const std::byte*>(closure);
  if (data == nullptr) return block.assign(bytes, bytes + subject.argument_bytes);
  runtime::Block made(subject, closure);
  bytes = static_cast<const std::byte*>(made.data());
  block.assign(bytes, bytes + data->block.bytes);
  const std::span pieces(data->pieces, data->piece_count);
  if (queue.device().state().backend.target == detail::Target::check) {
    copy_tables(*data);
  } else if (std::ranges::any_of(pieces,
                                 [](const HostPiece& piece) { return has(piece, PieceTrait::table); })) {
    tables_ = made.send(runtime::timeline_of(queue), /*is_recorded=*/true);
    // The first word is the block's own address if that has gone to the device too.
    std::copy(bytes + sizeof(void*), bytes + block.size(), block.begin() + sizeof(void*));
  }
  if (!pieces.empty() && block[data->block.all_copied] == std::byte{0}) copy_assumed_pieces(*data);
}

// `check` knows the tables only of a kernel that has pieces, and would take any others for the host's memory.
void FrozenLaunch::copy_tables(const detail::HostData& data) {
  for (std::size_t k = 0; k < data.piece_count; ++k) {
    const HostPiece& piece = data.pieces[k];
    if (!has(piece, PieceTrait::table) || runtime::is_in_place(data, block.data(), k)) continue;
    const std::size_t skew = static_cast<std::size_t>(piece.distance) % sizeof(void*);
    std::vector<std::byte> bytes(piece.bytes);
    runtime::read_host_memory(bytes.data(), runtime::pointer_at(block.data(), piece.pointer) + piece.distance,
                              bytes.size());
    const detail::Buffer& copy =
        checked_tables_.emplace_back(detail::Buffer::allocate(queue.device(), skew + bytes.size()));
    detail::copy_to_device(queue, copy, skew, bytes.data(), bytes.size());
    const auto address = reinterpret_cast<std::uintptr_t>(copy.data()) + skew;
    std::memcpy(&block[piece.copy], &address, sizeof address);
  }
}

// Derived kernels read these from the block even where they are in a device's memory, as an object from
// `std::allocate_shared` with an `Allocator` is.
void FrozenLaunch::copy_assumed_pieces(const detail::HostData& data) {
  for (std::size_t k = 0; k < data.piece_count; ++k) {
    const HostPiece& piece = data.pieces[k];
    const std::byte* from = runtime::pointer_at(block.data(), piece.pointer);
    if (from == nullptr || has(piece, PieceTrait::table) || !runtime::is_in_place(data, block.data(), k))
      continue;
    const detail::Buffer buffer = buffer_at(from);
    from += piece.distance;
    if (buffer) {
      const auto offset = static_cast<std::size_t>(from - static_cast<const std::byte*>(buffer.data()));
      if (!has(piece, PieceTrait::assumed) || offset >= buffer.bytes()) continue;
      const std::size_t bytes = std::min<std::size_t>(piece.bytes, buffer.bytes() - offset);
      queue.synchronize();
      detail::copy_to_host(buffer.device().default_queue(), &block[piece.copy], buffer, offset, bytes);
      copied_.emplace_back(from, bytes);
    } else if (!runtime::read_host_memory(&block[piece.copy], from, piece.bytes)) {
      continue;
    }
    block[data.block.in_place + k / 8] &= ~(std::byte{1} << k % 8);
  }
}

bool FrozenLaunch::is_followed(const detail::OperandFacts& facts, const FrozenOperand& slot) const {
  if (slot.pointer == 0 || !(has(facts, OperandTrait::reads) || has(facts, OperandTrait::writes)) ||
      (slot.view && slot.area().empty()))
    return false;
  const detail::CompiledKernel& subject = *kernel(Derived::subject)->compiled;
  const detail::HostData* data = subject.host_data;
  for (std::size_t k = 0; data != nullptr && k < data->piece_count; ++k) {
    if (has(data->pieces[k], PieceTrait::table) && data->pieces[k].copy == facts.offset) return false;
  }
  if (!slot.allocation.empty()) return true;
  // The other pointers to the host lead only to pieces, or are on paths that are never taken.
  return is_on_cpu() && runtime::is_host_memory(runtime::pointer_at(block.data(), facts.offset)) &&
         std::ranges::any_of(
             std::span(subject.pointer_slots, subject.pointer_slot_count), [&](const auto& each) {
               return each.offset == facts.offset &&
                      (each.uses & (bit(detail::SlotUse::reads) | bit(detail::SlotUse::writes))) != 0;
             });
}

void FrozenLaunch::find_operands() {
  for (const detail::OperandFacts& each : facts()) {
    const std::byte* pointer = runtime::pointer_at(block.data(), each.offset);
    FrozenOperand& slot = slots.emplace_back(reinterpret_cast<std::uintptr_t>(pointer),
                                             view_at(std::span(block).subspan(each.offset)));
    if (const detail::Buffer buffer = buffer_at(pointer))
      slot.allocation = Area(buffer.data(), buffer.bytes());
    if (!is_followed(each, slot)) continue;
    slot.listed = operands.size();
    operands.push_back({.data = pointer,
                        .area = slot.view ? std::optional(slot.area()) : std::nullopt,
                        .reads = has(each, OperandTrait::reads),
                        .writes = has(each, OperandTrait::writes),
                        .real_bytes = each.real_bytes,
                        .reads_reals = has(each, OperandTrait::reads_reals)});
  }
  first_copied = operands.size();
  for (const Area& area : copied_) {
    // NOLINTNEXTLINE(*-no-int-to-ptr)
    operands.push_back({.data = reinterpret_cast<const void*>(area.begin()),
                        .area = area,
                        .reads = true,
                        .reads_reals = true});
  }
}

void FrozenLaunch::describe_operands() {
  for (std::size_t k = 0; k < slots.size(); ++k) {
    for (std::size_t other = 0; other < k && slots[k].listed; ++other) {
      if (!slots[other].listed || !slots[k].area().overlaps(slots[other].area())) continue;
      slots[k].overlaps_another = slots[other].overlaps_another = true;
      is_aliased |= operands[*slots[k].listed].writes || operands[*slots[other].listed].writes;
    }
  }
  is_aliased |= derivatives.facts->reads_indirectly != 0 || derivatives.facts->writes_indirectly != 0;
  detail::Sources copied = 0;
  for (std::size_t k = first_copied; k < operands.size(); ++k) copied |= detail::source_bit(k);
  for (std::size_t k = 0; k < slots.size(); ++k) {
    if (!slots[k].listed) continue;
    const detail::OperandFacts& each = facts()[k];
    KernelOperand& operand = operands[*slots[k].listed];
    operand.sources = listed(each.sources) | copied;
    operand.needed_for = is_aliased && has(each, OperandTrait::needed_if_aliased) ? detail::all_sources
                                                                                  : listed(each.needed_for);
    operand.needs_values = each.needed_for != 0 || operand.needed_for != 0;
  }
}

detail::Sources FrozenLaunch::listed(detail::Sources sources) const {
  if (sources == detail::all_sources) return sources;
  detail::Sources result = sources & detail::indirect_source;
  for (std::size_t k = 0; k < slots.size(); ++k) {
    if (slots[k].listed && (sources & detail::source_bit(k)) != 0)
      result |= detail::source_bit(*slots[k].listed);
  }
  return result;
}

}  // namespace kiln::gradient
