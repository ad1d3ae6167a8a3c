// Buffers and residency sets.
#include <unistd.h>

#include <atomic>

#include "api/classes.hpp"

namespace stand_in {
namespace {

constexpr UInteger max_buffer_bytes = UInteger{8} << 30;
constexpr UInteger working_set_bytes = UInteger{12} << 30;
constexpr UInteger storage_mode_mask = 0xf0;
constexpr UInteger storage_private = 0x20;

constinit std::atomic<UInteger> allocated_bytes = 0;

struct ResidencySetDescriptor final : Object {
  static constexpr char class_name[] = "MTLResidencySetDescriptor";
};

Ref<Buffer> make_buffer(UInteger bytes, UInteger options, void* borrowed) {
  require(bytes != 0, "a buffer's length cannot be 0");
  const UInteger mode = options & storage_mode_mask;
  require(mode == 0 || (mode == storage_private && borrowed == nullptr),
          "the storage mode is not valid here");
  if (bytes > max_buffer_bytes) return nullptr;
  auto buffer = std::make_shared<Buffer>(bytes, mode == storage_private, borrowed);
  return buffer->storage->host != nullptr ? buffer : nullptr;
}

void define_residency_sets(Definition& device) {
  constexpr int since = 15;
  if (macos_version() < since) return;
  Definition(ResidencySetDescriptor::class_name).allow_alloc<ResidencySetDescriptor>();
  device.method("newResidencySetWithDescriptor:error:", [](Device&, ResidencySetDescriptor&, id*) {
    require(gpu_kind() != "virtual", "a virtual machine has no residency sets");
    return std::make_shared<ResidencySet>();
  });

  Definition set(ResidencySet::class_name);
  set.method("addAllocation:",
             [](ResidencySet& self, Buffer& buffer) { self.members[&buffer] = Object::shared(buffer); });
  set.method("removeAllocation:", [](ResidencySet& self, Buffer& buffer) { self.members.erase(&buffer); });
  set.method("commit", [](ResidencySet& self) {
    auto grants = std::make_shared<Grants>();
    for (const auto& [key, buffer] : self.members) {
      (*grants)[buffer->storage->address] = {buffer->storage, usage_read | usage_write};
    }
    const std::scoped_lock lock(self.mutex);
    self.committed = std::move(grants);
  });
}

}  // namespace

Buffer::Buffer(std::size_t bytes, bool is_private, void* borrowed)
    : storage(std::make_shared<Storage>(bytes, borrowed)), is_private(is_private) {
  allocated_bytes += bytes;
}

Buffer::~Buffer() { allocated_bytes -= storage->bytes; }

void define_buffers(Definition& device) {
  device.method("maxBufferLength", [](Device&) { return max_buffer_bytes; });
  device.method("recommendedMaxWorkingSetSize", [](Device&) { return working_set_bytes; });
  device.method("currentAllocatedSize", [](Device&) { return allocated_bytes.load(); });
  device.method("newBufferWithLength:options:", [](Device&, UInteger bytes, UInteger options) {
    return make_buffer(bytes, options, nullptr);
  });
  device.method("newBufferWithBytesNoCopy:length:options:deallocator:",
                [](Device&, void* data, UInteger bytes, UInteger options, void* /*deallocator*/) {
                  const auto page = static_cast<UInteger>(getpagesize());
                  require(
                      data != nullptr && reinterpret_cast<UInteger>(data) % page == 0 && bytes % page == 0,
                      "wrapped memory must be whole pages");
                  return make_buffer(bytes, options, data);
                });

  Definition buffer(Buffer::class_name);
  buffer.method("length", [](Buffer& self) { return UInteger{self.storage->bytes}; });
  buffer.method("contents", [](Buffer& self) {
    require(!self.is_private, "a private buffer has no contents for the host");
    return self.storage->host;
  });
  buffer.method("gpuAddress", [](Buffer& self) { return self.storage->address; }, 13);
  define_residency_sets(device);
}

}  // namespace stand_in
