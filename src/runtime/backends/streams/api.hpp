// The stream-based driver interface that two vendors share, call for call, under different names.
// The declarations are Kiln's own, so that no SDK is needed; tests compare them with the vendors' headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/backend.hpp"

namespace kiln::runtime::streams {

using Result = int;
using Stream = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using GraphTemplate = struct OpaqueGraph*;
using GraphHandle = struct OpaqueExecutableGraph*;
/// Names a device to `Vendor::make_current`.
using Context = std::uintptr_t;

inline constexpr Result success = 0;
inline constexpr Result out_of_memory = 2;
inline constexpr Result no_device = 100;
inline constexpr Result not_ready = 600;
/// After any of these, such as a fault in a kernel, a driver fails every later call. HIP has some of them.
inline constexpr std::array<Result, 13> fatal_results = {226, 700, 702, 710, 714, 715, 716,
                                                         717, 718, 719, 721, 810, 911};

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned attach_global = 1;
inline constexpr unsigned host_portable_and_mapped = 3;
inline constexpr int capture_relaxed = 2;

enum FunctionAttribute : int {
  function_max_items = 0,
  function_local_bytes = 1,
  function_private_bytes = 3,
  function_registers = 4,
  function_max_dynamic_local_bytes = 8,
};

enum PointerAttribute : int {
  pointer_on_device = 3,
  pointer_on_host = 4,
  pointer_is_managed = 8,
  pointer_device_ordinal = 9,
};

struct Api {
  Result (*init)(unsigned flags);
  Result (*device_count)(int* count);
  Result (*can_access_peer)(int* can, int device, int peer);

  Result (*allocate)(void** address, std::size_t bytes);
  Result (*allocate_managed)(void** address, std::size_t bytes, unsigned flags);
  Result (*allocate_host)(void** address, std::size_t bytes, unsigned flags);
  Result (*free)(void* address);
  Result (*free_host)(void* address);
  Result (*register_host)(void* address, std::size_t bytes, unsigned flags);
  Result (*unregister_host)(void* address);
  Result (*pointer_attribute)(void* value, PointerAttribute attribute, void* address);
  Result (*fill8)(void* to, std::uint8_t value, std::size_t count, Stream stream);
  Result (*fill16)(void* to, std::uint16_t value, std::size_t count, Stream stream);
  Result (*fill32)(void* to, std::uint32_t value, std::size_t count, Stream stream);

  Result (*priority_range)(int* lowest, int* highest);
  Result (*create_stream)(Stream* stream, unsigned flags, int priority);
  Result (*destroy_stream)(Stream stream);
  Result (*query_stream)(Stream stream);
  Result (*synchronize_stream)(Stream stream);
  Result (*wait_event)(Stream stream, EventHandle event, unsigned flags);

  Result (*create_event)(EventHandle* event, unsigned flags);
  Result (*destroy_event)(EventHandle event);
  Result (*record_event)(EventHandle event, Stream stream);
  Result (*query_event)(EventHandle event);
  Result (*synchronize_event)(EventHandle event);
  Result (*elapsed_milliseconds)(float* milliseconds, EventHandle start, EventHandle end);

  Result (*unload_module)(Module module);
  Result (*module_function)(Function* function, Module module, const char* name);
  Result (*function_attribute)(int* value, FunctionAttribute attribute, Function function);
  Result (*resident_groups)(int* groups, Function function, int items, std::size_t dynamic_local_bytes);
  Result (*launch)(Function function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                   unsigned size_x, unsigned size_y, unsigned size_z, unsigned dynamic_local_bytes,
                   Stream stream, void** parameters, void** extra);

  Result (*begin_capture)(Stream stream, int mode);
  Result (*end_capture)(Stream stream, GraphTemplate* graph);
  Result (*instantiate_graph)(GraphHandle* graph, GraphTemplate source, unsigned long long flags);
  Result (*destroy_graph_template)(GraphTemplate graph);
  Result (*destroy_graph)(GraphHandle graph);
  Result (*launch_graph)(GraphHandle graph, Stream stream);
};

inline std::string code_of(const Image& image) {
  return {static_cast<const char*>(image.code), image.code_bytes};
}

/// One of the two drivers: its `Api`, and the few things that each does in its own way. Never destroyed.
class Vendor {
 public:
  virtual ~Vendor() = default;

  /// Throws unless `result` is success. `action` reads on from "the driver could not".
  void check(Result result, const char* action) const {
    if (result != success) raise(result, action);
  }
  [[noreturn]] void raise(Result result, const std::string& action) const;
  /// For a call whose failure Kiln gets over.
  bool succeeded(Result result) const {
    if (result != success) forget_error();
    return result == success;
  }

  virtual std::string describe(Result result) const = 0;
  /// Keeps a failure of Kiln's from showing in the program's own next check of the thread's last error.
  virtual void forget_error() const {}
  /// Fills in what differs between chips, and returns the name that `rank` knows the chip by.
  virtual std::string describe_device(int ordinal, Traits& traits) const = 0;
  virtual int rank(std::string_view chip, std::string_view architecture) const = 0;
  /// The bytes of an image's `Local`s, if it expects each launch to provide them.
  virtual std::size_t locals_sized_at_launch(const Image& /*image*/) const { return 0; }
  /// Whether the image is of this vendor's, and one that the driver has to compile.
  virtual bool compiles(const Image& /*image*/) const { return false; }
  /// The same as `rank`, for an image that is the result of compiling such a one.
  virtual int rank_machine_code(std::string_view /*chip*/, std::string_view /*architecture*/) const {
    return 0;
  }

  /// The context that the vendor's own libraries use for the device, so that memory can pass between them.
  virtual Result open_context(Context* context, int ordinal) const = 0;
  /// 0 if the thread has none.
  virtual Result current_context(Context* context) const = 0;
  virtual Result make_current(Context context) const = 0;
  virtual Result enable_peer(Context peer) const = 0;

  /// Between any two addresses, on the host or on any device.
  virtual Result copy(void* to, const void* from, std::size_t bytes, Stream stream) const = 0;
  /// The machine code of such an image for the current device, or nothing. Calls on several threads overlap.
  virtual std::string compile(const std::string& /*code*/) const { return {}; }
  /// `code` stays valid for as long as the module. `log` may be given the compiler's complaints.
  virtual Result load_module(Module* module, const std::string& code, std::string& log) const = 0;
  /// Lets the function have more local memory than it does by default.
  virtual Result allow_local_bytes(Function /*function*/, int /*dynamic_bytes*/) const { return success; }

  Api api{};
  /// Makes pinned memory show a running kernel's writes.
  unsigned pinned_flags = host_portable_and_mapped;
  /// Mark a launch for a profiler; null unless one is attached.
  int (*push_range)(const char* label) = nullptr;
  int (*pop_range)() = nullptr;
};

/// Starts the driver, and makes a device for each that it has.
DeviceDrivers open_devices(const Vendor& vendor);

}  // namespace kiln::runtime::streams
