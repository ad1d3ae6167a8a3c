// Looks each pointer of a launch up in the tables of allocations, before it can fault or read rubbish.
#include "runtime/launch/pointers.hpp"

#include <algorithm>
#include <cstring>

#include "kiln/runtime/mutex.hpp"
#include "runtime/memory/watches.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::DeviceState;
using detail::Origin;
using detail::PointerSlot;
using detail::SlotUse;
using detail::ViewTag;

/// No system maps memory this low, so smaller words need no search.
constexpr std::uintptr_t lowest_address = 4096;

/// One word of a launch's arguments, with the rest of the view that it begins, if it does.
class Pointer {
 public:
  /// Calls `visit` with the `Elements` of a view.
  template <class Visit>
  auto with_elements(const Visit& visit) const {
    Index layout[2 * max_rank];
    const auto rank = static_cast<std::size_t>(tag_.rank());
    for (std::size_t k = 0; k < 2 * rank; ++k)
      std::memcpy(&layout[k], rest_.data() + header_bytes + k * sizeof(Index), sizeof(Index));
    return visit(detail::Elements{address_, tag_.element_bytes(), {layout, rank}, {layout + rank, rank}});
  }

  Pointer(std::span<const std::byte> rest, std::uint32_t uses) : rest_(rest), uses_(uses) {
    std::memcpy(&address_, rest.data(), sizeof address_);
    if (rest.size() >= header_bytes) std::memcpy(&tag_, rest.data() + sizeof address_, sizeof tag_);
    if (rest.size() < header_bytes + 2 * sizeof(Index) * tag_.rank() || tag_.rank() > max_rank) return;
    is_view_ = with_elements([&](const detail::Elements& view) {
      std::uint64_t checksum = view.shape.empty() ? ViewTag::add(0, address()) : 0;
      for (std::size_t axis = 0; axis < view.shape.size(); ++axis)
        checksum = ViewTag::add(ViewTag::add(checksum, view.shape[axis]), view.strides[axis]);
      return address_ != nullptr && tag_.has_checksum(checksum);
    });
  }

  const void* data() const { return address_; }
  std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(address_); }
  bool has(SlotUse use) const { return (uses_ & bit(use)) != 0; }
  bool is_view() const { return is_view_; }
  Origin origin() const { return is_view_ ? tag_.origin() : Origin{}; }
  /// Whether it is a fault for it to point nowhere. Other words may be numbers, or left over in a union.
  bool must_be_valid() const {
    return has(SlotUse::pointer) || (is_view_ && (has(SlotUse::reads) || has(SlotUse::writes)));
  }

 private:
  static constexpr std::size_t header_bytes = sizeof(void*) + sizeof(ViewTag);

  std::span<const std::byte> rest_;
  std::uint32_t uses_;
  const void* address_ = nullptr;
  ViewTag tag_;
  bool is_view_ = false;
};

[[noreturn]] void refuse_stale() {
  fail(
      "an argument points into an array that has been freed; a view does not keep its array alive, and does "
      "not follow an Array that is assigned to");
}

void check_not_broadcast(const detail::Elements& view) {
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.strides[axis] != 0 || view.shape[axis] <= 1 ||
        std::ranges::find(view.shape, 0) != view.shape.end())
      continue;
    fail("the kernel writes to an array that is broadcast along axis ", axis,
         ", so its elements cannot differ; write to a copy");
  }
}

bool can_reach(const DeviceState& device, const Allocation& allocation) {
  const bool on_cpu = device.backend.target == Target::cpu;
  // Host memory does not stop being the CPU's because it was wrapped for another device.
  if (on_cpu && allocation.foreign && allocation.host_data != nullptr) return true;
  if (allocation.kind == MemoryKind::device || allocation.device->belongs_to_parent) return false;
  return device.is_peer_of(*allocation.device) || (on_cpu && allocation.host_data == allocation.data);
}

class Finder {
 public:
  /// If the kernel is `opaque`, nothing says what it does with its pointers.
  Finder(DeviceState& device, const detail::Footprint& footprint, bool opaque)
      : device_(device), footprint_(footprint), opaque_(opaque), lock_(device.allocator.lock()) {}

  void add(const Pointer& pointer) {
    if (pointer.address() < lowest_address) {
      if (pointer.address() != 0 && pointer.must_be_valid()) add_host_pointer(pointer);
    } else if (Allocation* allocation = device_.allocator.find(lock_, pointer.address()).allocation) {
      add_within(*allocation, pointer);
    } else if (pointer.must_be_valid() || opaque_) {
      lock_.unlock();
      add_elsewhere(pointer);
      lock_.lock();
    }
  }

  /// First, so that its arrays are let go after the allocator's lock.
  Uses uses;

 private:
  void add_elsewhere(const Pointer& pointer) {
    for (DeviceState* owner = DeviceState::first(); owner != nullptr; owner = owner->next) {
      const auto lock = owner->allocator.lock();
      const Lookup found = owner->allocator.find(lock, pointer.address());
      if (found.freed && pointer.must_be_valid()) refuse_stale();
      if (found.allocation == nullptr) continue;
      if (can_reach(device_, *found.allocation) || !pointer.must_be_valid())
        return add_within(*found.allocation, pointer);
      // The end of an allocation may be the start of some host memory.
      const void* end =
          static_cast<const std::byte*>(found.allocation->data) + found.allocation->memory.bytes;
      if (device_.backend.target == Target::cpu && pointer.data() == end) continue;
      fail("an argument points into the memory of another device, ", owner->name, "; copy the array to ",
           device_.name, " first");
    }
    if (pointer.must_be_valid()) add_host_pointer(pointer);
  }

  void add_host_pointer(const Pointer& pointer) const {
    if (pointer.origin().serial > Origin::wrapped) refuse_stale();
    if (device_.backend.target == Target::cpu || opaque_) return;
    fail(
        "an argument or capture is a host pointer, as from [&] or this; capture views and values by copy, "
        "or use kiln::wrap for memory that the device can reach");
  }

  /// Call it under the lock of the allocation's table.
  void add_within(Allocation& allocation, const Pointer& pointer) {
    const std::uint32_t serial = pointer.origin().serial;
    if (serial > Origin::wrapped && serial != allocation.serial) {
      if (pointer.must_be_valid()) refuse_stale();
      return;
    }
    if (serial != Origin::no_array && pointer.has(SlotUse::writes))
      pointer.with_elements(check_not_broadcast);
    if (pointer.has(SlotUse::stored)) allocation.expose();
    const Write write = write_through(pointer, allocation);
    if (!uses.wants(allocation, write != Write::no)) return;
    // The program holds the arrays that it passes, but a number may point into one that another thread drops.
    if (!pointer.has(SlotUse::pointer) && !uses.holders.emplace_back(try_share(allocation))) return;
    Use use{&allocation, Area(allocation.data, allocation.bytes), pointer.has(SlotUse::may_read), write,
            pointer.origin().unordered};
    if (pointer.is_view()) {
      pointer.with_elements([&](const detail::Elements& view) {
        if (view.element_bytes != 0) use.area = Area(view);
      });
    } else if (add_declared(use)) {
      return;
    }
    uses.list.push_back(use);
  }

  Write write_through(const Pointer& pointer, const Allocation& allocation) const {
    if (pointer.has(SlotUse::writes)) return Write::yes;
    if (pointer.is_view() || !footprint_ || !(opaque_ || pointer.has(SlotUse::reads)))
      return pointer.has(SlotUse::may_write) ? Write::maybe : Write::no;
    // Bare pointers are an array operation's own, and it has said which of them it writes.
    const auto is_destination = [&](const Use& use) {
      return use.may_write() && use.allocation->history == allocation.history;
    };
    return opaque_ && std::ranges::any_of(declared_uses(), is_destination) ? Write::yes : Write::no;
  }

  /// Narrows the use of a bare pointer to the elements that the operation has declared in its allocation, if
  /// any. The address cannot tell which of them it stands for, since a plan may walk an array from any
  /// corner.
  bool add_declared(const Use& whole) {
    const std::size_t before = uses.list.size();
    for (const Use& declared : declared_uses()) {
      if (declared.allocation->history == whole.allocation->history && declared.write >= whole.write)
        uses.list.push_back({whole.allocation, declared.area, whole.reads, whole.write, declared.unordered});
    }
    return uses.list.size() > before;
  }

  std::span<const Use> declared_uses() const {
    return footprint_.state() != nullptr ? footprint_.state()->uses : std::span<const Use>();
  }

  DeviceState& device_;
  const detail::Footprint& footprint_;
  bool opaque_;
  std::unique_lock<detail::Mutex> lock_;
};

}  // namespace

Uses find_uses(DeviceState& device, const KernelDescriptor& kernel, const void* arguments,
               const detail::Footprint& footprint) {
  const std::span bytes(static_cast<const std::byte*>(arguments), kernel.argument_bytes);
  const CompiledKernel* compiled = kernel.compiled;
  if (compiled != nullptr && compiled->pointer_slot_count == 0) return {};
  Finder finder(device, footprint, compiled == nullptr);
  if (compiled == nullptr) {
    // The plan of an array operation has unused parts, which may hold any old view from the stack.
    const std::uint32_t unknown =
        bit(SlotUse::may_read) | bit(SlotUse::may_write) | (footprint ? 0 : bit(SlotUse::reads));
    finder.uses.indirect_reads = finder.uses.indirect_writes = !footprint;
    for (std::size_t offset = 0; offset + sizeof(void*) <= bytes.size(); offset += alignof(void*)) {
      finder.add({bytes.subspan(offset), unknown});
    }
  } else {
    finder.uses.indirect_reads = (compiled->features & bit(Feature::indirect_reads)) != 0;
    finder.uses.indirect_writes = (compiled->features & bit(Feature::indirect_writes)) != 0;
    for (const PointerSlot& slot : std::span(compiled->pointer_slots, compiled->pointer_slot_count)) {
      finder.add({bytes.subspan(slot.offset), slot.uses});
    }
  }
  return std::move(finder.uses);
}

Uses find_uses(DeviceState& device, std::span<const void* const> reads, std::span<const void* const> writes,
               const detail::Footprint& footprint) {
  Finder finder(device, footprint, false);
  for (const void* const& address : reads)
    finder.add({std::as_bytes(std::span(&address, 1)), bit(SlotUse::may_read) | bit(SlotUse::reads)});
  for (const void* const& address : writes)
    finder.add({std::as_bytes(std::span(&address, 1)), bit(SlotUse::may_write) | bit(SlotUse::writes)});
  return std::move(finder.uses);
}

}  // namespace kiln::runtime
