// Makes the block that a kernel takes in place of its closure if it reads the host's data, or if the closure
// is too large for a driver. See kiln/detail/abi/host_data.hpp.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "kiln/detail/abi/host_data.hpp"
#include "runtime/queue/timeline.hpp"

namespace kiln::runtime {

/// Null unless the kernel takes a block.
inline const detail::HostData* block_data(const KernelDescriptor& kernel) {
  const detail::HostData* data = kernel.compiled != nullptr ? kernel.compiled->host_data : nullptr;
  const bool has_block = data != nullptr && (data->block.bytes != kernel.argument_bytes ||
                                             data->block.bytes > detail::max_passed_bytes);
  return has_block ? data : nullptr;
}

/// Gives the kernel's static local variables their values. That runs the program's own code, so hold no lock.
inline void initialize_static_locals(const KernelDescriptor& kernel) {
  if (const detail::HostData* data = kernel.compiled != nullptr ? kernel.compiled->host_data : nullptr) {
    for (const auto initialize : std::span(data->initializers, data->initializer_count)) initialize();
  }
}

/// The descriptor as the device's driver must see it: with the size of what the image takes.
KernelDescriptor as_passed(const KernelDescriptor& kernel, const detail::DeviceState& device);

inline const std::byte* pointer_at(const void* block, std::uint32_t offset) {
  const std::byte* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer), static_cast<const std::byte*>(block) + offset, sizeof pointer);
  return pointer;
}

inline bool is_in_place(const detail::HostData& data, const void* block, std::size_t piece) {
  return (static_cast<const unsigned char*>(block)[data.block.in_place + piece / 8] >> piece % 8 & 1) != 0;
}

/// Whether a piece is in memory that Kiln has allocated or wrapped, which earlier work may still write.
bool is_in_allocation(const void* pointer, const detail::HostPiece& piece);

class Block {
 public:
  /// Follows the kernel's paths from `closure`, and copies the pieces that are in plain host memory.
  Block(const KernelDescriptor& kernel, const void* closure);
  /// A block's bytes, and those of the table of each piece that has one.
  struct Contents {
    std::vector<std::byte> bytes;
    std::vector<std::vector<std::byte>> tables;
  };
  /// Takes the host's data from `contents`, which must outlive it.
  Block(const KernelDescriptor& kernel, const Contents& contents);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  const void* data() const { return bytes_; }
  Contents contents() const;
  void set_pointer(std::uint32_t offset, const void* pointer);

  /// For a kernel on the host that may write to what its pieces are copies of.
  void read_all_in_place();

  /// What the block points to, which must last until the launch is queued, or as long as its graph.
  struct Attachment {
    std::shared_ptr<std::byte[]> on_host;
    detail::Buffer on_device;
  };

  /// Copies the tables, and the block if it is too large, to where the timeline's kernels find them. `data`
  /// is then what the driver is to get.
  [[nodiscard]] Attachment send(Timeline& timeline, bool is_recorded);

 private:
  static constexpr std::size_t inline_alignment = 64;

  explicit Block(const detail::HostData& data);

  void set_in_place(std::size_t piece);
  bool has_table(std::size_t piece) const;
  void read_table(std::byte* to, std::size_t piece) const;

  const detail::HostData& data_;
  const Contents* contents_ = nullptr;
  std::byte* bytes_;
  std::unique_ptr<std::byte[]> large_;
  alignas(inline_alignment) std::byte small_[detail::max_passed_bytes];
};

}  // namespace kiln::runtime
