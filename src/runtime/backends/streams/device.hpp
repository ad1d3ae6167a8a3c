// A device of a stream-based driver.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "runtime/backends/streams/api.hpp"
#include "runtime/backends/streams/precompiler.hpp"
#include "runtime/backends/streams/staging.hpp"

namespace kiln::runtime::streams {

class StreamDevice final : public DeviceDriver {
 public:
  StreamDevice(const Vendor& vendor, int ordinal);

  int rank(const Image& image) const override { return vendor.rank(chip_, image.architecture); }
  std::unique_ptr<KernelDriver> load(const KernelDescriptor& descriptor, const Image* image) override;
  std::optional<Memory> allocate(std::size_t bytes, MemoryKind kind) override;
  void free(const Memory& memory) noexcept override;
  Memory adopt(void* address, std::size_t bytes) override;
  bool lock_pages(const void* data, std::size_t bytes) override;
  void unlock_pages(const void* data) noexcept override;
  bool copies_with_peers() const override { return true; }
  void while_current(const std::function<void()>& work) override;
  std::unique_ptr<QueueDriver> make_queue(Priority priority) override;
  std::unique_ptr<QueueDriver> adopt_queue(void* native_handle) override;

  /// As `Vendor::describe_device` names it.
  std::string_view chip() const { return chip_; }
  /// The best machine code that the build made of `image` for this chip, or null.
  const Image* find_machine_code(const CompiledKernel& kernel, const Image& image) const;
  /// Opened on first use.
  Context context() { return has_context_.load(std::memory_order_acquire) ? context_ : open_context(); }
  /// Lets copies with `peer` bypass the host, if the hardware can. This device is current.
  void connect(StreamDevice& peer);
  /// For destructors: makes the device current and calls `destroy(handle)`, whatever the outcome.
  template <class Handle>
  void discard(Result (*destroy)(Handle), Handle handle) noexcept;

  const Vendor& vendor;
  const Api& api;
  const int ordinal;
  Precompiler precompiler{*this};
  Staging staging{*this};

 private:
  Context open_context();

  std::string chip_;
  std::mutex mutex_;
  std::atomic<bool> has_context_ = false;
  Context context_ = 0;
  std::set<int> connected_;
};

/// Makes a device current on this thread, and then gives the program's own choice back.
class Current {
 public:
  explicit Current(StreamDevice& device) : vendor_(device.vendor) {
    const Context context = device.context();
    vendor_.check(vendor_.current_context(&previous_), "name its current device");
    if (previous_ == context) return;
    vendor_.check(vendor_.make_current(context), "make the device current");
    // The vendor's libraries take a thread with no device to mean the first, so that one can stay.
    restore_ = previous_ != 0 || device.ordinal != 0;
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (restore_) vendor_.make_current(previous_);
  }

 private:
  const Vendor& vendor_;
  Context previous_ = 0;
  bool restore_ = false;
};

template <class Handle>
void StreamDevice::discard(Result (*destroy)(Handle), Handle handle) noexcept {
  try {
    const Current current(*this);
    vendor.succeeded(destroy(handle));
  } catch (const Error&) {
    // A handle names its own context, so this is still worth a try.
    vendor.succeeded(destroy(handle));
  }
}

/// A driver's handle, destroyed with its owner.
template <class Handle>
class Owned {
 public:
  Owned(StreamDevice& device, Result (*destroy)(Handle)) : device_(device), destroy_(destroy) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { reset(); }

  Handle get() const { return handle_; }
  /// Where the driver puts the new handle.
  Handle* out() { return &handle_; }
  void reset() noexcept {
    if (handle_ != nullptr) device_.discard(destroy_, std::exchange(handle_, nullptr));
  }

 private:
  StreamDevice& device_;
  Result (*destroy_)(Handle);
  Handle handle_ = nullptr;
};

}  // namespace kiln::runtime::streams
