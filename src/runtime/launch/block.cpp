#include "runtime/launch/block.hpp"

#include <algorithm>
#include <bit>

#include "runtime/device/device_state.hpp"
#include "runtime/launch/host_memory.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::DeviceState;
using detail::HostPiece;
using detail::PieceTrait;

static_assert(std::endian::native == std::endian::little, "kernels read `in_place` in words of 32 bits");

constexpr std::size_t word_bytes = sizeof(void*);

bool has(const HostPiece& piece, PieceTrait trait) { return (piece.traits & bit(trait)) != 0; }

bool runs_on_host(const DeviceState& device) {
  return device.backend.target == Target::cpu || device.backend.target == Target::check;
}

/// Queues a copy to `to` of the bytes that `fill` writes.
template <class Fill>
void upload(Timeline& timeline, const detail::Buffer& to, const Fill& fill) {
  DeviceState& device = timeline.device();
  const auto write = [&](std::byte* from) {
    fill(from);
    timeline.submit([&](QueueDriver& driver) {
      device.allocator.making_room([&] { driver.write(place_of(to, 0), from, to.bytes()); });
    });
  };
  if (device.traits().capabilities.pinned_memory) {
    // The allocator does not hand this out again before the copy has run.
    const detail::Buffer staging = device.allocator.allocate(to.bytes(), MemoryKind::pinned);
    return write(static_cast<std::byte*>(staging.host_data()));
  }
  std::vector<std::byte> staging(to.bytes());
  try {
    write(staging.data());
    timeline.drain();
  } catch (const Error&) {
    timeline.drain_quietly();
    throw;
  }
}

}  // namespace

bool is_in_allocation(const void* pointer, const HostPiece& piece) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  for (DeviceState* owner = DeviceState::first(); owner != nullptr; owner = owner->next) {
    if (!owner->allocator.may_hold(address)) continue;
    const auto lock = owner->allocator.lock();
    const auto [allocation, freed] = owner->allocator.find(lock, address);
    // The end of an allocation may be the start of some host memory.
    if (freed || (allocation != nullptr &&
                  (piece.distance < 0 ||
                   pointer != static_cast<std::byte*>(allocation->data) + allocation->memory.bytes)))
      return true;
  }
  return false;
}

KernelDescriptor as_passed(const KernelDescriptor& kernel, const DeviceState& device) {
  // All but `state`, which another thread may be setting.
  KernelDescriptor passed{};
  std::memcpy(&passed, &kernel, offsetof(KernelDescriptor, state));
  if (const detail::HostData* data = block_data(kernel)) {
    const bool spills = data->block.bytes > detail::max_passed_bytes && !runs_on_host(device);
    passed.argument_bytes = spills ? word_bytes : data->block.bytes;
    passed.argument_alignment = spills ? word_bytes : data->block.alignment;
  }
  return passed;
}

Block::Block(const detail::HostData& data)  // NOLINT(*-member-init): `small_` is room.
    : data_(data), bytes_(small_) {
  const detail::BlockLayout& layout = data_.block;
  if (layout.bytes > sizeof small_ || layout.alignment > inline_alignment) {
    std::size_t room = layout.bytes + layout.alignment;
    large_ = std::make_unique_for_overwrite<std::byte[]>(room);
    void* start = large_.get();
    bytes_ = static_cast<std::byte*>(std::align(layout.alignment, layout.bytes, start, room));
  }
}

Block::Block(const KernelDescriptor& kernel, const Contents& contents) : Block(*block_data(kernel)) {
  contents_ = &contents;
  std::ranges::copy(contents.bytes, bytes_);
}

Block::Block(const KernelDescriptor& kernel, const void* closure) : Block(*block_data(kernel)) {
  const detail::BlockLayout& layout = data_.block;
  std::memcpy(bytes_, closure, kernel.argument_bytes);
  // A piece that is not copied stays zero, and so the paths that lead on from it end.
  std::memset(bytes_ + kernel.argument_bytes, 0, layout.bytes - kernel.argument_bytes);
  for (std::uint32_t k = 0; k < data_.address_count; ++k)
    set_pointer(layout.addresses + k * word_bytes, data_.addresses[k]);
  if (data_.piece_count != 0) bytes_[layout.all_copied] = std::byte{1};
  for (std::size_t k = 0; k < data_.piece_count; ++k) {
    const HostPiece& piece = data_.pieces[k];
    const std::byte* pointer = pointer_at(bytes_, piece.pointer);
    // Nothing is copied for a path that cannot be followed. If the kernel takes it, it meets the bad pointer.
    const bool is_copied =
        pointer != nullptr && !is_in_allocation(pointer, piece) &&
        (has(piece, PieceTrait::table)
             ? is_host_memory(pointer + std::max(piece.distance, 0))
             : read_host_memory(bytes_ + piece.copy, pointer + piece.distance, piece.bytes));
    if (!is_copied) set_in_place(k);
  }
}

bool Block::has_table(std::size_t piece) const {
  return has(data_.pieces[piece], PieceTrait::table) && !is_in_place(data_, bytes_, piece);
}

void Block::read_table(std::byte* to, std::size_t piece) const {
  const HostPiece& table = data_.pieces[piece];
  if (contents_ != nullptr) {
    std::ranges::copy(contents_->tables[piece], to);
  } else {
    read_host_memory(to, pointer_at(bytes_, table.pointer) + table.distance, table.bytes);
  }
}

Block::Contents Block::contents() const {
  Contents contents{{bytes_, bytes_ + data_.block.bytes}, {}};
  for (std::size_t k = 0; k < data_.piece_count; ++k) {
    if (!has_table(k)) continue;
    contents.tables.resize(k);
    read_table(contents.tables.emplace_back(data_.pieces[k].bytes).data(), k);
  }
  return contents;
}

void Block::set_pointer(std::uint32_t offset, const void* pointer) {
  std::memcpy(bytes_ + offset, static_cast<const void*>(&pointer), sizeof pointer);
}

void Block::set_in_place(std::size_t piece) {
  bytes_[data_.block.in_place + piece / 8] |= std::byte{1} << piece % 8;
  if (has(data_.pieces[piece], PieceTrait::assumed)) bytes_[data_.block.all_copied] = std::byte{0};
}

void Block::read_all_in_place() {
  for (std::size_t k = 0; k < data_.piece_count; ++k) set_in_place(k);
}

Block::Attachment Block::send(Timeline& timeline, bool is_recorded) {
  DeviceState& device = timeline.device();
  const bool spills = data_.block.bytes > detail::max_passed_bytes && !runs_on_host(device);
  // Calls `visit(piece, start)` for each table that is to be copied, and returns the end of the last.
  const auto for_each_table = [&](const auto& visit) {
    std::size_t end = spills ? data_.block.bytes : 0;
    for (std::size_t k = 0; k < data_.piece_count; ++k) {
      const HostPiece& piece = data_.pieces[k];
      if (!has_table(k)) continue;
      const std::size_t start =
          round_up(end, word_bytes) + static_cast<std::size_t>(piece.distance) % word_bytes;
      visit(k, start);
      end = start + piece.bytes;
    }
    return end;
  };
  // The host cannot change a table while a kernel that has finished by the end of the call reads it.
  if (timeline.synchronous() && !is_recorded && contents_ == nullptr)
    for_each_table([&](std::size_t k, std::size_t) { set_in_place(k); });
  const std::size_t bytes = for_each_table([](std::size_t, std::size_t) {});
  if (bytes == 0) return {};

  const auto fill = [&](std::byte* to, const std::byte* seen_at) {
    for_each_table([&](std::size_t k, std::size_t start) {
      read_table(to + start, k);
      set_pointer(data_.pieces[k].copy, seen_at + start);
    });
    if (spills) std::memcpy(to, bytes_, data_.block.bytes);
  };
  Attachment attachment;
  if (runs_on_host(device)) {
    attachment.on_host = std::make_shared<std::byte[]>(bytes);
    fill(attachment.on_host.get(), attachment.on_host.get());
    return attachment;
  }
  attachment.on_device = device.allocator.allocate(bytes, MemoryKind::device);
  const auto* address = static_cast<const std::byte*>(attachment.on_device.data());
  upload(timeline, attachment.on_device, [&](std::byte* to) { fill(to, address); });
  if (spills) set_pointer(0, address);
  return attachment;
}

}  // namespace kiln::runtime
