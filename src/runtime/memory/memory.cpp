// The public face of the allocator, and page-locking.
#include "kiln/runtime/memory.hpp"

#include "runtime/device/device_state.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln {
namespace {

using namespace runtime;

class LockedPages final : public detail::Counted {
 public:
  LockedPages(detail::DeviceState& device, const void* data) : device_(device), data_(data) {}

 private:
  ~LockedPages() override {
    if (device_.is_out_of_reach()) return;
    const DriverCall call(device_);
    Fence::now(nullptr).wait_quietly();
    device_.driver->unlock_pages(data_);
  }

  detail::DeviceState& device_;
  const void* data_;
};

}  // namespace

detail::Buffer detail::Buffer::allocate(Device device, std::size_t bytes, MemoryKind kind) {
  Recording* recording = current_recording();
  if (recording != nullptr && recording->queue().device() == device && kind == MemoryKind::device &&
      bytes != 0)
    return recording->allocate(bytes);
  Buffer buffer = device.state().allocator.allocate(bytes, kind);
  if (is_observed() && bytes != 0) observer.load()->allocated(allocation_of(buffer));
  return buffer;
}

detail::Buffer detail::Buffer::wrap(Device device, void* data, std::size_t bytes, ForeignOwner owner) {
  return device.state().allocator.wrap(data, bytes, owner);
}

void detail::require_alive(const char* operation, const void* data, Origin origin) {
  if (origin.serial <= Origin::wrapped) return;
  for (DeviceState* owner = DeviceState::first(); owner != nullptr; owner = owner->next) {
    const auto lock = owner->allocator.lock();
    const Allocation* found = owner->allocator.find(lock, reinterpret_cast<std::uintptr_t>(data)).allocation;
    if (found != nullptr && found->serial == origin.serial) return;
  }
  fail(operation, ": the view is of an array that has been freed; a view does not keep its array alive");
}

MemoryStatistics memory_statistics(Device device) { return device.state().allocator.statistics(); }

void trim_memory(Device device) {
  device.state().require_own();
  device.state().allocator.trim(0);
}

PageLock::PageLock(const void* data, std::size_t bytes, Device device) {
  if (bytes == 0) return;
  if (data == nullptr) fail("PageLock: the pointer is null");
  const DriverCall call(device.state());
  if (device.state().driver->lock_pages(data, bytes)) {
    state_ = detail::Handle<detail::Counted>(new LockedPages(device.state(), data));
  }
}

}  // namespace kiln
