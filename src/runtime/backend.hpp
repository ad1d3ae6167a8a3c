// All that a back end implements. The core above it checks arguments and limits, caches memory and kernels,
// splits launches, and reports failures; a back end only talks to its driver.
//
// Any function may be called from any thread, and throws `kiln::Error` on failure unless it is noexcept.
// Devices, kernels and default queues are never destroyed. No size or count that a back end sees is zero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/detail/abi/records.hpp"
#include "kiln/runtime/buffer.hpp"
#include "kiln/runtime/launch.hpp"

namespace kiln::runtime {

using detail::CompiledKernel;
using detail::Feature;
using detail::Geometry;
using detail::Image;
using detail::KernelDescriptor;
using detail::LaunchState;
using detail::Status;
using detail::Target;

/// The driver found no memory for a call's own needs. After `load`, `launch`, `write` or `read`, the core
/// empties its cache and calls again, so a launch must not have been queued.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// One allocation of a driver.
struct Memory {
  /// What views hold. Ranges of one device do not overlap; without real addresses, a back end invents them.
  void* address = nullptr;
  /// Where the host sees it whenever the device is idle, with no map or unmap; null if nowhere.
  void* host = nullptr;
  /// The back end's own, such as a buffer object.
  void* handle = nullptr;
  std::size_t bytes = 0;
  MemoryKind kind = MemoryKind::device;
};

/// A place in an allocation. The core frees no memory that queued work may use.
struct Place {
  const Memory* memory = nullptr;
  std::size_t offset = 0;

  std::byte* address() const { return static_cast<std::byte*>(memory->address) + offset; }
};

/// One image, loaded on one device. It is shared by equal kernels and outlives the library that held the
/// image, so it keeps no pointer into that.
class KernelDriver {
 public:
  virtual ~KernelDriver() = default;

  /// Filled in by `DeviceDriver::load`. The core supplies `architecture`, `local_bytes`, and any limit or
  /// suggestion that is left zero.
  KernelInfo info;
};

/// One launch. It and all that it points to, but the kernel and the memory, last only for the call.
struct Launch {
  KernelDriver* kernel;
  const KernelDescriptor* descriptor;
  /// Null for a kernel built without the plugin, which has `descriptor->entry` instead.
  const Image* image;
  const void* arguments;
  /// `last_group_size` is never 0, and differs from `group_size` only with `EdgeGroups::exact`.
  Geometry geometry;
  LaunchState state;
  /// The allocation that `state.status` is the start of.
  const Memory* status;
  /// For profilers; never null.
  const char* label;
};

class EventDriver {
 public:
  virtual ~EventDriver() = default;

  virtual bool done() = 0;
  virtual void synchronize() = 0;
  /// Both events are timed, done, and of one device.
  virtual double seconds_since(EventDriver& start) = 0;
};

class GraphDriver {
 public:
  virtual ~GraphDriver() = default;

  /// Queues the graph on the queue that made it.
  virtual void replay() = 0;
};

/// An in-order queue. Calls are serialized by the core, except that `synchronize` and `done` may run beside
/// any other. It is idle when destroyed. Its events may outlive it.
class QueueDriver {
 public:
  virtual ~QueueDriver() = default;

  virtual void launch(const Launch& launch) = 0;

  /// The host memory of these two stays valid until the queue has been synchronized.
  virtual void write(Place to, const void* from, std::size_t bytes) = 0;
  virtual void read(void* to, Place from, std::size_t bytes) = 0;
  /// The ranges do not overlap. Both are of this device, or one is of a peer: see `copies_with_peers`.
  virtual void copy(Place to, Place from, std::size_t bytes) = 0;
  /// Repeats the first `width` bytes of `pattern`. The width is 1, 2 or 4, at most `Traits::fill_width`, and
  /// divides both the address and `bytes`.
  virtual void fill(Place to, std::size_t bytes, std::uint32_t pattern, std::size_t width) = 0;

  /// An event after all work so far, which becomes done with no further call on the queue.
  virtual std::unique_ptr<EventDriver> record(bool timed) = 0;
  /// Holds later work back for an event of any device of this back end. The event may then be destroyed.
  virtual void wait(EventDriver& event) { event.synchronize(); }
  virtual void synchronize() = 0;
  /// Whether all work has finished. Starts any that was held back for batching.
  virtual bool done() = 0;

  /// Records the launches, copies and fills that `issue` makes on the queue it is given. Null if the driver
  /// has no graphs, and then the core replays them one by one.
  virtual std::unique_ptr<GraphDriver> make_graph(const std::function<void(QueueDriver&)>& /*issue*/) {
    return nullptr;
  }
  virtual void* native_handle() { return nullptr; }
};

/// How a device runs groups that are cut short by the end of a range.
enum class EdgeGroups : std::uint8_t {
  /// The back end starts them at their real size.
  exact,
  /// All groups of a launch are equal, and items that have returned no longer count at a barrier.
  exited_items_leave,
  /// All groups of a launch are equal, and every item must reach each barrier.
  uniform,
};

/// What the core needs to know about a device.
struct Traits {
  std::string description;
  Capabilities capabilities;
  Limits limits;
  /// Only a GPU can be the default device.
  bool is_gpu = false;
  /// Whether `kiln::devices` includes it.
  bool listed = true;
  /// Whether the host itself does each queue operation, during the call.
  bool runs_in_call = false;
  /// Whether the core may also take each to have finished, and so never orders queues or waits for them.
  bool synchronous = false;
  /// Whether the host sees a running kernel's writes to pinned memory.
  bool live_pinned_memory = false;
  EdgeGroups edge_groups = EdgeGroups::uniform;
  /// Launches with more groups, or more items, than this along a dimension are issued in pieces.
  Index max_groups[3] = {INT64_MAX, INT64_MAX, INT64_MAX};
  Index max_items[3] = {INT64_MAX, INT64_MAX, INT64_MAX};
  std::size_t fill_width = 4;
  /// The most that the driver promises to one allocation. It explains a failure, and prevents no attempt.
  std::size_t allocation_bytes = SIZE_MAX;
  /// Freed memory is not reused until this much more has been freed, so that a stale view is noticed.
  std::size_t quarantine_bytes = 0;
  /// The targets whose images it can run, as a sum; 0 for just the back end's own.
  std::uint32_t targets = 0;
  /// What to pass to `kiln-c++` to get an image for it, if `--kiln-targets=` and the back end is not enough.
  std::string build_flag;
};

class DeviceDriver {
 public:
  virtual ~DeviceDriver() = default;

  /// Filled in by the constructor, which should be cheap: contexts and threads wait for first use.
  Traits traits;

  /// How well an image of one of its targets suits the device: the highest wins, and 0 cannot run.
  virtual int rank(const Image& /*image*/) const { return 1; }
  /// `image` is null for a kernel built without the plugin, which only `cpu` and `check` are given.
  virtual std::unique_ptr<KernelDriver> load(const KernelDescriptor& descriptor, const Image* image) = 0;

  /// Aligned to `buffer_alignment`, and of a kind that the capabilities allow. Empty if memory is exhausted.
  virtual std::optional<Memory> allocate(std::size_t bytes, MemoryKind kind) = 0;
  /// The work that used it has finished.
  virtual void free(const Memory& memory) noexcept = 0;
  /// Describes memory that the user allocated, or throws if kernels cannot use it. `disown` ends that.
  virtual Memory adopt(void* /*address*/, std::size_t /*bytes*/) {
    throw Error("this back end cannot use memory that Kiln did not allocate");
  }
  virtual void disown(const Memory& /*memory*/) noexcept {}
  /// False if the device has no use for page-locking.
  virtual bool lock_pages(const void* /*data*/, std::size_t /*bytes*/) { return false; }
  virtual void unlock_pages(const void* /*data*/) noexcept {}
  /// Whether, with the other devices of its back end, it copies directly and shares all but device memory.
  virtual bool copies_with_peers() const { return false; }
  /// Calls `work` with the device current on this thread, as other libraries need it to use its memory.
  virtual void while_current(const std::function<void()>& work) { work(); }

  virtual std::unique_ptr<QueueDriver> make_queue(Priority priority) = 0;
  /// A queue over a native one that the user made, and will destroy.
  virtual std::unique_ptr<QueueDriver> adopt_queue(void* /*native_handle*/) {
    throw Error("wrap_queue: this back end cannot use a queue that Kiln did not make");
  }
};

using DeviceDrivers = std::vector<std::unique_ptr<DeviceDriver>>;

/// A row of the table in backends/table.cpp.
struct Backend {
  std::string_view name;
  Target target;
  /// Called at most once, when the back end is first needed. Throws an `Error` that says why there is no
  /// device. Their order gives the devices their indices.
  DeviceDrivers (*open)();
  /// Further targets that some of its devices run, as a sum.
  std::uint32_t other_targets = 0;
};

/// The targets that the program and the libraries loaded so far were built for, as a sum.
std::uint32_t built_targets();

/// All back ends, the preferred first.
std::span<const Backend> backend_table();

}  // namespace kiln::runtime
