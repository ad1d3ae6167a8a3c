// Looks each pointer of a launch up in the tables of allocations, before it can fault or read rubbish.
#include "runtime/launch/pointers.hpp"

#include <algorithm>
#include <cstring>

#include "kiln/runtime/mutex.hpp"
#include "runtime/launch/block.hpp"
#include "runtime/launch/host_memory.hpp"
#include "runtime/launch/texts.hpp"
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
  /// Where it is among the arguments.
  const std::byte* word() const { return rest_.data(); }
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

/// What the plugin has noted about the uses of pointers that may lead to the host.
class HostUses {
 public:
  HostUses() = default;
  HostUses(const KernelDescriptor& kernel, const void* arguments)
      : arguments_(static_cast<const std::byte*>(arguments)),
        closure_bytes_(kernel.argument_bytes),
        data_(kernel.compiled->host_data) {}

  /// What is left of a word's uses at this launch. If all its accesses are ruled out it may hold anything.
  std::uint32_t narrowed(std::uint32_t offset, std::uint32_t uses) const {
    const auto accesses = through(offset);
    const bool is_used =
        accesses.empty() || std::ranges::any_of(accesses, [&](const auto& each) { return may_happen(each); });
    return is_used ? uses : uses & ~(bit(SlotUse::pointer) | bit(SlotUse::reads) | bit(SlotUse::writes));
  }

  /// Throws, unless the pointer may be rubbish from an object that is gone, on a path that is never taken.
  void refuse(const Pointer& pointer) const {
    const auto offset = static_cast<std::uint32_t>(pointer.word() - arguments_);
    if (arguments_ != nullptr && offset >= closure_bytes_ && !is_host_memory(pointer.data())) return;
    const auto accesses = through(offset);
    const auto access = std::ranges::find_if(accesses, [&](const auto& each) { return may_happen(each); });
    const char* place = access != accesses.end() ? find_text(access->place) : nullptr;
    const bool writes = access != accesses.end() ? access->writes != 0 : pointer.has(SlotUse::writes);
    const bool reads = !writes && pointer.has(SlotUse::reads);
    fail(
        place != nullptr ? concat(place, ": ") : "", "the kernel ",
        writes  ? "writes through"
        : reads ? "reads through"
                : "stores",
        " a host pointer, as from [&], this or a global",
        reads ? ", and not within bounds that were known when it was compiled" : "",
        "; keep that data in an Array or in a container with a kiln::Allocator, or use kiln::wrap for memory "
        "that the device can reach");
  }

 private:
  std::span<const detail::DirectAccess> through(std::uint32_t offset) const {
    if (data_ == nullptr) return {};
    return std::ranges::equal_range(std::span(data_->accesses, data_->access_count), offset, {},
                                    &detail::DirectAccess::pointer);
  }

  bool may_happen(const detail::DirectAccess& access) const {
    return std::ranges::all_of(
        std::span(data_->guards + access.first_guard, access.guard_count), [&](const detail::Guard& guard) {
          if (guard.piece != detail::Guard::none && is_in_place(*data_, arguments_, guard.piece)) return true;
          if (guard.bytes == 0) return false;
          std::uint64_t value = 0;
          std::uint64_t low = guard.low;
          std::memcpy(&value, arguments_ + guard.offset, guard.bytes);
          if (guard.low_address != detail::Guard::none)
            std::memcpy(&low, arguments_ + guard.low_address, sizeof low);
          return ((value - low) & UINT64_MAX >> (64 - 8 * guard.bytes)) <= guard.span;
        });
  }

  const std::byte* arguments_ = nullptr;
  std::uint32_t closure_bytes_ = 0;
  const detail::HostData* data_ = nullptr;
};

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
    } else {
      uses.writes_host |= pointer.has(SlotUse::writes);
    }
  }

  /// Adds the memory in which the kernel reads a piece in place, unless that is nowhere.
  void add_piece(const detail::HostPiece& piece, std::span<const std::byte> block) {
    const Pointer pointer(block.subspan(piece.pointer),
                          host_uses.narrowed(piece.pointer, bit(SlotUse::pointer) | bit(SlotUse::may_read) |
                                                                bit(SlotUse::reads)));
    lock_.unlock();
    const bool is_kilns = is_in_allocation(pointer.data(), piece);
    lock_.lock();
    if (!is_kilns && pointer.origin().serial <= Origin::wrapped) return;
    add(pointer);
    uses.indirect_reads |= (piece.traits & bit(detail::PieceTrait::leads_to_reads)) != 0;
    uses.indirect_writes |= (piece.traits & bit(detail::PieceTrait::leads_to_writes)) != 0;
  }

  /// First, so that its arrays are let go after the allocator's lock.
  Uses uses;
  HostUses host_uses;
  bool reaches_host = false;

 private:
  void add_elsewhere(const Pointer& pointer) {
    for (DeviceState* owner = DeviceState::first(); owner != nullptr; owner = owner->next) {
      if (!owner->allocator.may_hold(pointer.address())) continue;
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

  void add_host_pointer(const Pointer& pointer) {
    if (pointer.origin().serial > Origin::wrapped) refuse_stale();
    uses.writes_host |= pointer.has(SlotUse::writes);
    reaches_host |= pointer.has(SlotUse::reads) || pointer.has(SlotUse::writes);
    if (device_.backend.target != Target::cpu && !opaque_) host_uses.refuse(pointer);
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

std::span<const std::byte> bytes_of(const KernelDescriptor& kernel, const void* arguments) {
  const detail::HostData* data = block_data(kernel);
  return {static_cast<const std::byte*>(arguments),
          data != nullptr ? data->block.bytes : kernel.argument_bytes};
}

}  // namespace

Uses find_uses(DeviceState& device, const KernelDescriptor& kernel, const void* arguments,
               const detail::Footprint& footprint) {
  const std::span bytes = bytes_of(kernel, arguments);
  const CompiledKernel* compiled = kernel.compiled;
  if (compiled != nullptr && compiled->pointer_slot_count == 0 && compiled->host_data == nullptr) return {};
  Finder finder(device, footprint, compiled == nullptr);
  if (compiled == nullptr) {
    // The plan of an array operation has unused parts, which may hold any old view from the stack.
    const std::uint32_t unknown =
        bit(SlotUse::may_read) | bit(SlotUse::may_write) | (footprint ? 0 : bit(SlotUse::reads));
    finder.uses.indirect_reads = finder.uses.indirect_writes = finder.uses.writes_host = !footprint;
    for (std::size_t offset = 0; offset + sizeof(void*) <= bytes.size(); offset += alignof(void*)) {
      finder.add({bytes.subspan(offset), unknown});
    }
  } else {
    finder.uses.indirect_reads = (compiled->features & bit(Feature::indirect_reads)) != 0;
    finder.uses.indirect_writes = (compiled->features & bit(Feature::indirect_writes)) != 0;
    finder.host_uses = HostUses(kernel, arguments);
    const detail::HostData* data = compiled->host_data;
    for (std::size_t k = 0; data != nullptr && k < data->piece_count; ++k) {
      if (is_in_place(*data, arguments, k)) finder.add_piece(data->pieces[k], bytes);
    }
    for (const PointerSlot& slot : std::span(compiled->pointer_slots, compiled->pointer_slot_count)) {
      finder.add({bytes.subspan(slot.offset), finder.host_uses.narrowed(slot.offset, slot.uses)});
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

std::optional<std::vector<std::uint32_t>> find_movable_pointers(DeviceState& device,
                                                                const KernelDescriptor& kernel,
                                                                const void* arguments) {
  const std::span bytes = bytes_of(kernel, arguments);
  const CompiledKernel* compiled = kernel.compiled;
  std::vector<std::uint32_t> offsets;
  if (compiled == nullptr) {
    for (std::uint32_t offset = 0; offset + sizeof(void*) <= bytes.size(); offset += alignof(void*))
      offsets.push_back(offset);
    return offsets;
  }
  const detail::Footprint none;
  Finder finder(device, none, false);
  const HostUses host_uses = finder.host_uses = HostUses(kernel, arguments);
  for (const PointerSlot& slot : std::span(compiled->pointer_slots, compiled->pointer_slot_count)) {
    const Pointer pointer(bytes.subspan(slot.offset), host_uses.narrowed(slot.offset, slot.uses));
    finder.add(pointer);
    if (pointer.has(SlotUse::stored) || finder.reaches_host) return std::nullopt;
    offsets.push_back(slot.offset);
  }
  const detail::HostData* data = compiled->host_data;
  for (std::size_t k = 0; data != nullptr && k < data->piece_count; ++k) {
    const std::uint32_t offset = data->pieces[k].pointer;
    if (is_in_place(*data, arguments, k) && std::ranges::find(offsets, offset) == offsets.end())
      offsets.push_back(offset);
  }
  return offsets;
}

void visit_view(std::span<const std::byte> bytes, const std::function<void(const detail::Elements&)>& visit) {
  if (const Pointer pointer(bytes, 0); pointer.is_view()) pointer.with_elements(visit);
}

DeviceState* find_device(const DeviceState& device, const KernelDescriptor& kernel, const void* arguments) {
  const std::span bytes = bytes_of(kernel, arguments);
  for (const PointerSlot& slot :
       std::span(kernel.compiled->pointer_slots, kernel.compiled->pointer_slot_count)) {
    const Pointer pointer(bytes.subspan(slot.offset), slot.uses);
    for (DeviceState* owner = DeviceState::first(); owner != nullptr && pointer.must_be_valid();
         owner = owner->next) {
      if (!owner->allocator.may_hold(pointer.address())) continue;
      const auto lock = owner->allocator.lock();
      const Allocation* found = owner->allocator.find(lock, pointer.address()).allocation;
      if (found == nullptr) continue;
      if (found->holds_containers
              ? !can_reach(device, *found)
              : pointer.origin().serial > Origin::wrapped && pointer.origin().serial == found->serial)
        return owner;
    }
  }
  return nullptr;
}

}  // namespace kiln::runtime
