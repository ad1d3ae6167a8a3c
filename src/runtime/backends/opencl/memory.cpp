#include "runtime/backends/opencl/memory.hpp"

#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "runtime/backends/opencl/program.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::opencl {
namespace {

/// Memory that the driver knows by its address.
class AddressedMemory : public MemoryModel {
 public:
  cl_int write(cl_command_queue queue, Place to, const void* from, std::size_t bytes) final {
    return move(queue, to.address(), from, bytes);
  }
  cl_int read(cl_command_queue queue, void* to, Place from, std::size_t bytes) final {
    return move(queue, to, from.address(), bytes);
  }
  cl_int copy(cl_command_queue queue, Place to, Place from, std::size_t bytes) final {
    return move(queue, to.address(), from.address(), bytes);
  }

 protected:
  virtual cl_int move(cl_command_queue queue, void* to, const void* from, std::size_t bytes) = 0;

  /// Drivers need not align to more than 128 bytes, so `obtain` is asked for some to spare.
  template <class Obtain>
  static std::optional<Memory> aligned(std::size_t bytes, MemoryKind kind, Obtain obtain) {
    std::size_t room = bytes + detail::buffer_alignment;
    void* const start = obtain(room);
    if (start == nullptr) return std::nullopt;
    void* address = start;
    std::align(detail::buffer_alignment, bytes, address, room);
    return Memory{.address = address,
                  .host = kind == MemoryKind::device ? nullptr : address,
                  .handle = start,
                  .bytes = bytes,
                  .kind = kind};
  }
};

constinit std::mutex heap_mutex;

/// OpenCL 2.0's shared virtual memory.
class SharedVirtualMemory : public AddressedMemory {
 public:
  SharedVirtualMemory(cl_device_id device, bool fine_grained)
      : quirks_(device), fine_grained_(fine_grained) {}

  bool offers(MemoryKind /*kind*/) const override { return fine_grained_; }

  std::optional<Memory> allocate(cl_context context, std::size_t bytes, MemoryKind kind) override {
    const cl_svm_mem_flags flags =
        CL_MEM_READ_WRITE | (kind == MemoryKind::device ? 0 : CL_MEM_SVM_FINE_GRAIN_BUFFER);
    const std::optional<Memory> memory = aligned(bytes, kind, [&](std::size_t room) {
      const auto lock = lock_heap();
      return api().clSVMAlloc(context, flags, room, 0);
    });
    if (memory) {
      const std::scoped_lock lock(mutex_);
      live_.push_back(memory->handle);
      ++version_;
    }
    return memory;
  }

  void free(cl_context context, const Memory& memory) noexcept override {
    std::unique_lock lock(mutex_);
    std::erase(live_, memory.handle);
    ++version_;
    const auto queues = queues_;
    lock.unlock();
    for (const auto& known : queues) {
      if (const SharedQueue queue = known.lock()) api().clFinish(queue.get());
    }
    const auto heap_lock = lock_heap();
    api().clSVMFree(context, memory.handle);
  }

  void note_queue(const SharedQueue& queue) override {
    const std::scoped_lock lock(mutex_);
    std::erase_if(queues_, [](const auto& known) { return known.expired(); });
    queues_.push_back(queue);
  }

  cl_int fill(cl_command_queue queue, Place to, std::size_t bytes, std::uint32_t pattern,
              std::size_t width) override {
    return api().clEnqueueSVMMemFill(queue, to.address(), &pattern, width, bytes, 0, nullptr, nullptr);
  }

  void with_all_resident(ResidentKernel& kernel, const Enqueue& enqueue) override {
    const std::shared_lock lock(mutex_);
    if (kernel.version != version_ && !live_.empty()) {
      if (kernel.version != 0 && quirks_.has(Quirk::reads_resident_list_late))
        kernel.handle = another_like(kernel.handle.get());
      check(api().clSetKernelExecInfo(kernel.handle.get(), CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                      live_.size() * sizeof(void*), static_cast<const void*>(live_.data())),
            "make memory resident");
      kernel.version = version_;
    }
    enqueue(kernel.handle.get());
  }

 private:
  std::unique_lock<std::mutex> lock_heap() const {
    return quirks_.has(Quirk::concurrent_allocations_fail) ? std::unique_lock(heap_mutex)
                                                           : std::unique_lock<std::mutex>();
  }

  static Owned<cl_kernel> another_like(cl_kernel kernel) {
    const auto program = query<cl_program>(api().clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    const auto name = query<std::string>(api().clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    return Owned<cl_kernel>(create("load a kernel", api().clCreateKernel, program, name.c_str()));
  }

  cl_int move(cl_command_queue queue, void* to, const void* from, std::size_t bytes) override {
    return api().clEnqueueSVMMemcpy(queue, CL_FALSE, to, from, bytes, 0, nullptr, nullptr);
  }

  Quirks quirks_;
  bool fine_grained_;
  std::shared_mutex mutex_;
  std::vector<void*> live_;
  std::vector<SharedQueue::weak_type> queues_;
  std::uint64_t version_ = 0;
};

/// NVIDIA's driver shares no memory with the host by OpenCL's rules. But a mapped host buffer is page-locked,
/// and its GPUs see all such memory at the host's address. That spares each result and each wait a copy.
class MappedPinnedMemory final : public SharedVirtualMemory {
 public:
  explicit MappedPinnedMemory(cl_device_id device) : SharedVirtualMemory(device, false), device_(device) {}

  bool offers(MemoryKind kind) const override { return kind == MemoryKind::pinned; }

  std::optional<Memory> allocate(cl_context context, std::size_t bytes, MemoryKind kind) override {
    if (kind != MemoryKind::pinned) return SharedVirtualMemory::allocate(context, bytes, kind);
    std::call_once(once_, [&] {
      queue_.reset(create("make a queue", api().clCreateCommandQueue, context, device_, 0));
    });
    Owned<cl_mem> buffer(api().clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, nullptr));
    void* const address =
        !buffer ? nullptr
                : api().clEnqueueMapBuffer(queue_.get(), buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                           bytes, 0, nullptr, nullptr, nullptr);
    if (address == nullptr) return std::nullopt;
    return Memory{
        .address = address, .host = address, .handle = buffer.release(), .bytes = bytes, .kind = kind};
  }

  void free(cl_context context, const Memory& memory) noexcept override {
    if (memory.kind != MemoryKind::pinned) return SharedVirtualMemory::free(context, memory);
    const Owned<cl_mem> buffer(static_cast<cl_mem>(memory.handle));
    api().clEnqueueUnmapMemObject(queue_.get(), buffer.get(), memory.host, 0, nullptr, nullptr);
    api().clFinish(queue_.get());
  }

  // The driver fills only memory that it knows to be shared.
  cl_int fill(cl_command_queue queue, Place to, std::size_t bytes, std::uint32_t pattern,
              std::size_t width) override {
    if (to.memory->kind != MemoryKind::pinned)
      return SharedVirtualMemory::fill(queue, to, bytes, pattern, width);
    const cl_int result = api().clFinish(queue);
    for (std::size_t done = 0; done < bytes; done += width) std::memcpy(to.address() + done, &pattern, width);
    return result;
  }

 private:
  cl_device_id device_;
  std::once_flag once_;
  Owned<cl_command_queue> queue_;
};

/// cl_intel_unified_shared_memory, which keeps everything resident on request.
class UnifiedSharedMemory final : public AddressedMemory {
 public:
  explicit UnifiedSharedMemory(cl_device_id device) : device_(device) {
    bind(allocate_device_, "clDeviceMemAllocINTEL");
    bind(allocate_shared_, "clSharedMemAllocINTEL");
    bind(allocate_host_, "clHostMemAllocINTEL");
    bind(free_,
         Quirks(device).has(Quirk::blocking_free_aborts) ? "clMemFreeINTEL" : "clMemBlockingFreeINTEL");
    bind(move_, "clEnqueueMemcpyINTEL");
    bind(fill_, "clEnqueueMemFillINTEL");
  }

  // Kernels report failures through atomics on pinned memory. Arc GPUs reach the host's memory without them.
  bool offers(MemoryKind kind) const override {
    const cl_device_info question = kind == MemoryKind::pinned
                                        ? CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
                                        : CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL;
    return (device_info<cl_bitfield>(device_, question) & CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL) != 0;
  }

  std::optional<Memory> allocate(cl_context context, std::size_t bytes, MemoryKind kind) override {
    return aligned(bytes, kind, [&](std::size_t room) {
      if (kind == MemoryKind::pinned) return allocate_host_(context, nullptr, room, 0, nullptr);
      return (kind == MemoryKind::device ? allocate_device_ : allocate_shared_)(context, device_, nullptr,
                                                                                room, 0, nullptr);
    });
  }

  void free(cl_context context, const Memory& memory) noexcept override { free_(context, memory.handle); }

  cl_int fill(cl_command_queue queue, Place to, std::size_t bytes, std::uint32_t pattern,
              std::size_t width) override {
    return fill_(queue, to.address(), &pattern, width, bytes, 0, nullptr, nullptr);
  }

  void with_all_resident(ResidentKernel& kernel, const Enqueue& enqueue) override {
    if (kernel.version == 0) {
      const cl_bool yes = CL_TRUE;
      for (const cl_kernel_exec_info kind : {CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                                             CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
                                             CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL}) {
        check(api().clSetKernelExecInfo(kernel.handle.get(), kind, sizeof yes, &yes), "make memory resident");
      }
      kernel.version = 1;
    }
    enqueue(kernel.handle.get());
  }

 private:
  template <class Function>
  void bind(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(api().clGetExtensionFunctionAddressForPlatform(
        device_info<cl_platform_id>(device_, CL_DEVICE_PLATFORM), name));
    if (function == nullptr) fail("the OpenCL driver has no ", name);
  }

  cl_int move(cl_command_queue queue, void* to, const void* from, std::size_t bytes) override {
    return move_(queue, CL_FALSE, to, from, bytes, 0, nullptr, nullptr);
  }

  cl_device_id device_;
  decltype(&clDeviceMemAllocINTEL) allocate_device_ = nullptr;
  decltype(&clSharedMemAllocINTEL) allocate_shared_ = nullptr;
  decltype(&clHostMemAllocINTEL) allocate_host_ = nullptr;
  decltype(&clMemBlockingFreeINTEL) free_ = nullptr;
  decltype(&clEnqueueMemcpyINTEL) move_ = nullptr;
  decltype(&clEnqueueMemFillINTEL) fill_ = nullptr;
};

/// Plain buffers, each of which a kernel is asked the address of. Only a simulator promises not to move them.
class FixedBuffers final : public MemoryModel {
 public:
  explicit FixedBuffers(cl_device_id device) : device_(device) {}

  bool offers(MemoryKind /*kind*/) const override { return false; }

  std::optional<Memory> allocate(cl_context context, std::size_t bytes, MemoryKind kind) override {
    Owned<cl_mem> buffer(
        api().clCreateBuffer(context, CL_MEM_READ_WRITE, round_up(bytes, sizeof(void*)), nullptr, nullptr));
    if (!buffer) return std::nullopt;
    void* const address = address_of(context, buffer.get());
    return Memory{.address = address, .handle = buffer.release(), .bytes = bytes, .kind = kind};
  }

  void free(cl_context /*context*/, const Memory& memory) noexcept override {
    Release()(buffer_of({&memory}));
  }

  cl_int write(cl_command_queue queue, Place to, const void* from, std::size_t bytes) override {
    return api().clEnqueueWriteBuffer(queue, buffer_of(to), CL_FALSE, to.offset, bytes, from, 0, nullptr,
                                      nullptr);
  }
  cl_int read(cl_command_queue queue, void* to, Place from, std::size_t bytes) override {
    return api().clEnqueueReadBuffer(queue, buffer_of(from), CL_FALSE, from.offset, bytes, to, 0, nullptr,
                                     nullptr);
  }
  cl_int copy(cl_command_queue queue, Place to, Place from, std::size_t bytes) override {
    return api().clEnqueueCopyBuffer(queue, buffer_of(from), buffer_of(to), from.offset, to.offset, bytes, 0,
                                     nullptr, nullptr);
  }
  cl_int fill(cl_command_queue queue, Place to, std::size_t bytes, std::uint32_t pattern,
              std::size_t width) override {
    return api().clEnqueueFillBuffer(queue, buffer_of(to), &pattern, width, to.offset, bytes, 0, nullptr,
                                     nullptr);
  }

  void with_all_resident(ResidentKernel& kernel, const Enqueue& enqueue) override {
    enqueue(kernel.handle.get());
  }

 private:
  static cl_mem buffer_of(Place place) { return static_cast<cl_mem>(place.memory->handle); }

  void* address_of(cl_context context, cl_mem buffer) {
    constexpr std::string_view action = "find the address of a buffer";
    const std::scoped_lock lock(mutex_);
    if (!probe_) {
      queue_.reset(create(action, api().clCreateCommandQueue, context, device_, 0));
      probe_ = build_kernel({context, device_, Quirks(device_), "", ""},
                            "kernel void probe(global ulong* p) { *p = (ulong)p; }", "probe");
    }
    const std::size_t one = 1;
    void* address = nullptr;
    check(api().clSetKernelArg(probe_.get(), 0, sizeof(cl_mem), static_cast<const void*>(&buffer)), action);
    check(
        api().clEnqueueNDRangeKernel(queue_.get(), probe_.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr),
        action);
    check(api().clEnqueueReadBuffer(queue_.get(), buffer, CL_TRUE, 0, sizeof address,
                                    static_cast<void*>(&address), 0, nullptr, nullptr),
          action);
    return address;
  }

  cl_device_id device_;
  std::mutex mutex_;
  Owned<cl_command_queue> queue_;
  Owned<cl_kernel> probe_;
};

}  // namespace

std::unique_ptr<MemoryModel> memory_model_for(cl_device_id device) {
  if (device_info<std::string>(device, CL_DEVICE_NAME).starts_with("Oclgrind")) {
    return std::make_unique<FixedBuffers>(device);
  }
  if (has_extension(device, "cl_intel_unified_shared_memory"))
    return std::make_unique<UnifiedSharedMemory>(device);
  const auto sharing = device_info<cl_device_svm_capabilities>(device, CL_DEVICE_SVM_CAPABILITIES);
  if ((sharing & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) == 0) return nullptr;
  if (takes_inline_ptx(device)) return std::make_unique<MappedPinnedMemory>(device);
  return std::make_unique<SharedVirtualMemory>(device, (sharing & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0);
}

}  // namespace kiln::runtime::opencl
