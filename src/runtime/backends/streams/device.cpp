// Contexts and memory of a stream-based driver.
#include "runtime/backends/streams/device.hpp"

#include <algorithm>

#include "kiln/detail/abi/host_data.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::streams {

void Vendor::raise(Result result, const std::string& action) const {
  forget_error();
  const bool is_fatal = std::ranges::count(fatal_results, result) != 0;
  const std::string message = concat("the driver could not ", action, ": ", describe(result));
  if (result == out_of_memory) throw OutOfMemory(message);
  fail(message,
       is_fatal ? "; the device is lost until the process ends, and KILN_DEVICE=check may show why" : "");
}

DeviceDrivers open_devices(const Vendor& vendor) {
  int count = 0;
  Result result = vendor.api.init(0);
  if (result == success) result = vendor.api.device_count(&count);
  if (result != no_device) vendor.check(result, "start");
  DeviceDrivers devices;
  for (int ordinal = 0; ordinal < count; ++ordinal)
    devices.push_back(std::make_unique<StreamDevice>(vendor, ordinal));
  return devices;
}

StreamDevice::StreamDevice(const Vendor& vendor, int ordinal)
    : vendor(vendor), api(vendor.api), ordinal(ordinal) {
  traits.is_gpu = true;
  traits.live_pinned_memory = true;
  traits.capabilities.atomics8 = Support::emulated;
  traits.capabilities.atomics16 = Support::emulated;
  traits.capabilities.pinned_memory = true;
  traits.capabilities.device_fences = true;
  traits.limits.argument_bytes = detail::max_passed_bytes;
  chip_ = vendor.describe_device(ordinal, traits);
  traits.description += concat(", ", chip_);
}

Context StreamDevice::open_context() {
  const std::scoped_lock lock(mutex_);
  if (!has_context_) {
    vendor.check(vendor.open_context(&context_, ordinal), "open the device");
    has_context_ = true;
  }
  return context_;
}

void StreamDevice::connect(StreamDevice& peer) {
  const Context context = peer.context();
  const std::scoped_lock lock(mutex_);
  if (!connected_.insert(peer.ordinal).second) return;
  // If either call fails, copies are only slower.
  int reachable = 0;
  if (vendor.succeeded(api.can_access_peer(&reachable, ordinal, peer.ordinal)) && reachable != 0)
    vendor.succeeded(vendor.enable_peer(context));
}

std::optional<Memory> StreamDevice::allocate(std::size_t bytes, MemoryKind kind) {
  // Drivers call an absurd size an invalid argument, rather than a lack of memory.
  constexpr std::size_t max_host_bytes = std::size_t{1} << 44;
  if (bytes > (kind == MemoryKind::device ? traits.limits.memory_bytes : max_host_bytes)) return std::nullopt;
  const Current current(*this);
  void* address = nullptr;
  const Result result = kind == MemoryKind::device ? api.allocate(&address, bytes)
                        : kind == MemoryKind::unified
                            ? api.allocate_managed(&address, bytes, attach_global)
                            : api.allocate_host(&address, bytes, vendor.pinned_flags);
  if (!vendor.succeeded(result) && result == out_of_memory) return std::nullopt;
  vendor.check(result, "allocate memory");
  void* host = kind == MemoryKind::device ? nullptr : address;
  return Memory{.address = address, .host = host, .handle = this, .bytes = bytes, .kind = kind};
}

void StreamDevice::free(const Memory& memory) noexcept {
  discard(memory.kind == MemoryKind::pinned ? api.free_host : api.free, memory.address);
}

Memory StreamDevice::adopt(void* address, std::size_t bytes) {
  const Current current(*this);
  // Zero where the driver knows nothing. Attributes narrower than this fill its low bytes.
  const auto attribute = [&](PointerAttribute which, void* of) {
    std::uintptr_t value = 0;
    return vendor.succeeded(api.pointer_attribute(&value, which, of)) ? value : 0;
  };
  const std::uintptr_t on_device = attribute(pointer_on_device, address);
  if (on_device == 0) {
    fail("the device cannot reach this memory; copy it with to_device, or hold a PageLock on it");
  }
  if (attribute(pointer_on_device, static_cast<std::byte*>(address) + bytes - 1) == 0) {
    fail("the allocation at this address is shorter than ", Bytes{bytes});
  }
  const MemoryKind kind = attribute(pointer_is_managed, address) != 0 ? MemoryKind::unified
                          : attribute(pointer_on_host, address) != 0  ? MemoryKind::pinned
                                                                      : MemoryKind::device;
  const auto owner = static_cast<int>(attribute(pointer_device_ordinal, address));
  if (kind == MemoryKind::device && owner != ordinal)
    fail("the memory belongs to the device with index ", owner);
  return {.address = reinterpret_cast<void*>(on_device),  // NOLINT(performance-no-int-to-ptr)
          .host = kind == MemoryKind::device ? nullptr : address,
          .handle = this,
          .bytes = bytes,
          .kind = kind};
}

void StreamDevice::while_current(const std::function<void()>& work) {
  const Current current(*this);
  work();
}

bool StreamDevice::lock_pages(const void* data, std::size_t bytes) {
  const Current current(*this);
  vendor.check(api.register_host(const_cast<void*>(data), bytes, host_portable_and_mapped), "lock the pages");
  return true;
}

void StreamDevice::unlock_pages(const void* data) noexcept {
  discard(api.unregister_host, const_cast<void*>(data));
}

}  // namespace kiln::runtime::streams
