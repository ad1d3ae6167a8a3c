// Memory, streams, events and graphs of the double, with the rules of the real drivers enforced.
#include "machine.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <thread>

#include "runtime/support.hpp"

namespace driver_double {
namespace {

using namespace kiln::runtime;
using namespace kiln::runtime::streams;
using kiln::MemoryKind;
using Work = std::function<void()>;

constexpr Result invalid_value = 1;
constexpr int default_local_bytes = 48 << 10, max_local_bytes = 64 << 10;

struct WorkList {
  std::deque<Work> pending;
  long finished = 0;

  long end() const { return finished + static_cast<long>(pending.size()); }
  void run_until(long point) {
    for (; finished < point; ++finished, pending.pop_front()) pending.front()();
  }
};

struct Block {
  std::size_t bytes;
  MemoryKind kind;
  int device;
};

thread_local int thread_device = -1;
thread_local Result thread_error = success;
thread_local const Launch* thread_launch = nullptr;

std::map<std::byte*, Block>& blocks() { return immortal<std::map<std::byte*, Block>>(); }

Result violation(const char* what) {
  record().violations.emplace_back(what);
  return invalid_value;
}

template <class T>
Result create(T** handle, T object) {
  *handle = new T(std::move(object));
  ++record().live_objects;
  return success;
}

template <class T>
Result destroy(T* handle) {
  delete handle;
  --record().live_objects;
  return success;
}

template <class T>
Result give(T* out, std::type_identity_t<T> value) {
  *out = value;
  return success;
}

const Block* block_at(const void* pointer, std::size_t bytes = 1) {
  auto* address = static_cast<std::byte*>(const_cast<void*>(pointer));
  auto entry = blocks().upper_bound(address);
  if (entry == blocks().begin()) return nullptr;
  --entry;
  return address + bytes <= entry->first + entry->second.bytes ? &entry->second : nullptr;
}

Result add_block(void* address, std::size_t bytes, MemoryKind kind) {
  if (thread_device < 0) return violation("memory was asked for with no current device");
  blocks()[static_cast<std::byte*>(address)] = {bytes, kind, thread_device};
  ++record().live_objects;
  return success;
}

Result remove_block(void* address) {
  if (blocks().erase(static_cast<std::byte*>(address)) == 0) return violation("unknown memory was freed");
  --record().live_objects;
  return success;
}

Result allocate(void** address, std::size_t bytes, MemoryKind kind) {
  std::size_t used = 0;
  for (const auto& [start, block] : blocks())
    used += block.kind == kind && block.device == thread_device ? block.bytes : 0;
  if (bytes == 0) return violation("no bytes were asked for");
  if (used + bytes > memory_bytes) return out_of_memory;
  *address = std::memset(std::aligned_alloc(256, round_up(bytes, 256)), 0xcd, bytes);
  return add_block(*address, bytes, kind);
}

Result release(void* address, bool pinned) {
  const Block* block = block_at(address);
  if (block != nullptr && (block->kind == MemoryKind::pinned) != pinned)
    return violation("the wrong free was called");
  const Result result = remove_block(address);
  if (result == success) std::free(address);
  return result;
}

Result pointer_attribute(void* value, PointerAttribute attribute, void* address) {
  const Block* block = block_at(address);
  if (block == nullptr || (attribute == pointer_on_host && block->kind == MemoryKind::device))
    return invalid_value;
  if (attribute == pointer_is_managed)
    return give(static_cast<bool*>(value), block->kind == MemoryKind::unified);
  if (attribute == pointer_device_ordinal) return give(static_cast<int*>(value), block->device);
  return give(static_cast<void**>(value), address);
}

}  // namespace
}  // namespace driver_double

namespace kiln::runtime::streams {

struct OpaqueStream {
  int device;
  std::shared_ptr<driver_double::WorkList> work = std::make_shared<driver_double::WorkList>();
  bool capturing = false;
};
struct OpaqueEvent {
  int device;
  bool timed;
  std::shared_ptr<driver_double::WorkList> work = nullptr;
  long point = 0;
};
struct OpaqueFunction {
  int device;
  detail::KernelEntry entry;
  std::size_t argument_bytes;
  int dynamic_local_bytes;
};
struct OpaqueModule {
  OpaqueFunction function;
};
struct OpaqueGraph {
  std::deque<driver_double::Work> work;
};
struct OpaqueExecutableGraph : OpaqueGraph {};

}  // namespace kiln::runtime::streams

struct kiln::runtime::cuda::OpaqueLink {
  std::string code;
};

namespace driver_double {
namespace {

Result enqueue(Stream stream, Work work) {
  if (stream->device != thread_device) return violation("a stream was used while another device was current");
  stream->work->pending.push_back(std::move(work));
  return success;
}

Result copy(void* to, const void* from, std::size_t bytes, Stream stream) {
  ++record().copies;
  const bool to_known = block_at(to) != nullptr, from_known = block_at(from) != nullptr;
  return enqueue(stream, [=] {
    if ((to_known && block_at(to, bytes) == nullptr) || (from_known && block_at(from, bytes) == nullptr)) {
      violation("a copy ran outside live memory");
    } else {
      std::memcpy(to, from, bytes);
    }
  });
}

template <class Word>
Result fill(void* to, Word value, std::size_t count, Stream stream) {
  if (reinterpret_cast<std::uintptr_t>(to) % sizeof(Word) != 0) return violation("a fill was not aligned");
  return enqueue(stream, [=] {
    if (block_at(to, count * sizeof(Word)) == nullptr) {
      violation("a fill ran outside live memory");
    } else {
      std::fill_n(static_cast<Word*>(to), count, value);
    }
  });
}

Result load_module(Module* module, const void* image, int dynamic_local_bytes) {
  void* entry = nullptr;
  std::size_t argument_bytes = 0;
  if (std::sscanf(static_cast<const char*>(image), "%p %zu", &entry, &argument_bytes) != 2)
    return invalid_value;
  ++record().live_modules;
  *module = new OpaqueModule{{thread_device, reinterpret_cast<kiln::detail::KernelEntry>(entry),
                              argument_bytes, dynamic_local_bytes - kernel_local_bytes}};
  return success;
}

Result launch(Function function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned x,
              unsigned y, unsigned z, unsigned local_bytes, Stream stream, void** parameters,
              void** /*extra*/) {
  if (function->device != stream->device)
    return violation("a kernel ran on another device than it was loaded on");
  if (groups_x == 0 || groups_x > INT32_MAX || groups_y > 65535 || groups_z > 65535)
    return violation("a bad grid");
  if (x * y * z == 0 || x * y * z > kernel_group_items || z > 64) return violation("a bad group");
  if (static_cast<int>(local_bytes) > function->dynamic_local_bytes)
    return violation("too much local memory");
  const Launch shape{
      {groups_x, groups_y, groups_z}, {x, y, z}, local_bytes, *static_cast<LaunchState*>(parameters[1])};
  if (record().logging) record().launches.push_back(shape);
  const auto* bytes = static_cast<const char*>(parameters[0]);
  return enqueue(stream, [=, arguments = std::vector(bytes, bytes + function->argument_bytes)] {
    thread_launch = &shape;
    function->entry(arguments.data());
    thread_launch = nullptr;
  });
}

Result function_attribute(int* value, FunctionAttribute attribute, Function function) {
  const std::map<int, int> values{{function_max_items, kernel_group_items},
                                  {function_local_bytes, kernel_local_bytes},
                                  {function_private_bytes, 0},
                                  {function_registers, 72},
                                  {function_max_dynamic_local_bytes, function->dynamic_local_bytes}};
  return give(value, values.at(attribute));
}

Result cuda_attribute(int* value, int attribute, int /*device*/) {
  using namespace cuda;
  const std::map<int, int> values{{max_group_items, 1024},
                                  {max_group_x, 1024},
                                  {max_group_x + 1, 1024},
                                  {max_group_x + 2, 64},
                                  {max_groups_x, INT32_MAX},
                                  {max_groups_x + 1, 65535},
                                  {max_groups_x + 2, 65535},
                                  {warp_size, 32},
                                  {multiprocessors, 8},
                                  {capability_major, record().cuda_capability / 10},
                                  {capability_minor, record().cuda_capability % 10},
                                  {concurrent_managed_access, 1},
                                  {max_local_bytes_on_request, max_local_bytes}};
  return give(value, values.at(attribute));
}

Result hip_properties(hip::Properties* properties, int /*device*/) {
  std::strcpy(properties->name, "Double");
  std::strcpy(properties->architecture, record().hip_chip);
  properties->memory_bytes = memory_bytes;
  properties->local_bytes = max_local_bytes;
  properties->wavefront_size = 64;
  properties->max_group_items = 1024;
  std::ranges::copy(std::array{1024, 1024, 64}, properties->max_group_size);
  std::ranges::copy(std::array{INT32_MAX, 65535, 65535}, properties->max_groups);
  properties->compute_units = 8;
  properties->managed_memory = 1;
  return success;
}

Result end_capture(Stream stream, GraphTemplate* graph) {
  if (!std::exchange(stream->capturing, false)) return violation("a capture ended that had not begun");
  return create(graph, {std::exchange(stream->work->pending, {})});
}

Result run_until(WorkList& work, long point) {
  work.run_until(point);
  return success;
}

}  // namespace

constinit const Api shared_api{
    .init = [](unsigned) { return success; },
    .device_count = [](int* count) { return give(count, 2); },
    .can_access_peer = [](int* can, int, int) { return give(can, 1); },
    .allocate = [](void** address,
                   std::size_t bytes) { return allocate(address, bytes, MemoryKind::device); },
    .allocate_managed = [](void** out, std::size_t bytes,
                           unsigned) { return allocate(out, bytes, MemoryKind::unified); },
    .allocate_host = [](void** out, std::size_t bytes,
                        unsigned) { return allocate(out, bytes, MemoryKind::pinned); },
    .free = [](void* address) { return release(address, false); },
    .free_host = [](void* address) { return release(address, true); },
    .register_host = [](void* data, std::size_t bytes,
                        unsigned) { return add_block(data, bytes, MemoryKind::pinned); },
    .unregister_host = remove_block,
    .pointer_attribute = pointer_attribute,
    .fill8 = fill,
    .fill16 = fill,
    .fill32 = fill,
    .priority_range = [](int* lowest, int* highest) { return give(lowest, 1) + give(highest, -5); },
    .create_stream =
        [](Stream* stream, unsigned, int priority) {
          record().last_priority = priority;
          return create(stream, {thread_device});
        },
    .destroy_stream =
        [](Stream stream) {
          if (!stream->capturing) stream->work->run_until(stream->work->end());
          return destroy(stream);
        },
    .query_stream = [](Stream stream) { return stream->work->pending.empty() ? success : not_ready; },
    .synchronize_stream =
        [](Stream stream) {
          return stream->capturing ? violation("a wait in a capture")
                                   : run_until(*stream->work, stream->work->end());
        },
    .wait_event =
        [](Stream stream, EventHandle event, unsigned) {
          return enqueue(stream, [work = event->work, point = event->point] { work->run_until(point); });
        },
    .create_event = [](EventHandle* event,
                       unsigned flags) { return create(event, {thread_device, flags == 0}); },
    .destroy_event = destroy,
    .record_event =
        [](EventHandle event, Stream stream) {
          event->work = stream->work;
          event->point = stream->work->end();
          return event->device == stream->device ? success
                                                 : violation("an event of another device was recorded");
        },
    .query_event =
        [](EventHandle event) { return event->work->finished >= event->point ? success : not_ready; },
    .synchronize_event = [](EventHandle event) { return run_until(*event->work, event->point); },
    .elapsed_milliseconds =
        [](float* milliseconds, EventHandle start, EventHandle end) {
          if (!start->timed || !end->timed) return violation("an untimed event was timed");
          if (start->work->finished < start->point || end->work->finished < end->point) return not_ready;
          return give(milliseconds, static_cast<float>(end->point - start->point));
        },
    .unload_module =
        [](Module module) {
          delete module;
          --record().live_modules;
          return success;
        },
    .module_function = [](Function* function, Module module,
                          const char*) { return give(function, &module->function); },
    .function_attribute = function_attribute,
    .resident_groups = [](int* groups, Function, int items,
                          std::size_t) { return give(groups, 896 / items); },
    .launch = launch,
    .begin_capture = [](Stream stream, int) { return give(&stream->capturing, true); },
    .end_capture = end_capture,
    .instantiate_graph = [](GraphHandle* graph, GraphTemplate source,
                            unsigned long long) { return create(graph, {*source}); },
    .destroy_graph_template = destroy,
    .destroy_graph = destroy,
    .launch_graph =
        [](GraphHandle graph, Stream stream) {
          ++record().graph_launches;
          return enqueue(stream, [all = graph->work] {
            for (const Work& work : all) work();
          });
        },
};

constinit const cuda::OwnApi cuda_api{
    .error_name = [](Result, const char** name) { return give(name, "DOUBLE_ERROR"); },
    .error_text = [](Result, const char** text) { return give(text, "an error of the double"); },
    .device = [](int* device, int ordinal) { return give(device, ordinal); },
    .device_name = [](char* name, int capacity,
                      int) { return std::snprintf(name, capacity, "Double") < 0 ? 1 : success; },
    .device_memory = [](std::size_t* bytes, int) { return give(bytes, memory_bytes); },
    .device_attribute = cuda_attribute,
    .retain_primary_context = [](Context* context, int device) { return give(context, device + 1); },
    .current_context = [](Context* context) { return give(context, thread_device + 1); },
    .make_current = [](Context context) { return give(&thread_device, static_cast<int>(context) - 1); },
    .enable_peer = [](Context, unsigned) { return success; },
    .copy = copy,
    .load_module =
        [](Module* module, const void* image, unsigned, cuda::JitOption*, void** values) {
          const Result result = load_module(module, image, default_local_bytes);
          if (result != success) std::strcpy(static_cast<char*>(values[0]), "syntax error");
          return result;
        },
    .create_link =
        [](unsigned, cuda::JitOption*, void**, cuda::Link* link) {
          return thread_device < 0 ? violation("a link with no current device") : create(link, {});
        },
    .add_to_link =
        [](cuda::Link link, cuda::LinkInput, void* input, std::size_t, const char*, unsigned,
           cuda::JitOption*, void**) {
          link->code = record().compiled.emplace_back(static_cast<const char*>(input));
          std::this_thread::sleep_for(record().compile_time);
          return success;
        },
    .complete_link =
        [](cuda::Link link, void** code, std::size_t* bytes) {
          return give(code, link->code.data()) + give(bytes, link->code.size());
        },
    .destroy_link = destroy,
    .set_function_attribute =
        [](Function function, FunctionAttribute, int bytes) {
          if (bytes + kernel_local_bytes > max_local_bytes)
            return violation("too much local memory was asked for");
          return give(&function->dynamic_local_bytes, bytes);
        },
};

constinit const hip::OwnApi hip_api{
    .error_name = [](Result) { return "DOUBLE_ERROR"; },
    .error_text = [](Result) { return "an error of the double"; },
    .error_reset = [] { return std::exchange(thread_error, success); },
    .version = [](int* version) { return give(version, record().hip_release * 10'000'000 + 241'134); },
    .properties = hip_properties,
    .current_device = [](int* device) { return give(device, thread_device = std::max(thread_device, 0)); },
    .set_device = [](int device) { return give(&thread_device, device); },
    .enable_peer = [](int, unsigned) { return success; },
    .copy = [](void* to, const void* from, std::size_t bytes, int,
               Stream stream) { return copy(to, from, bytes, stream); },
    .load_module = [](Module* module,
                      const void* image) { return load_module(module, image, max_local_bytes); },
};

std::mutex& mutex() { return immortal<std::mutex>(); }
Record& record() { return immortal<Record>(); }
const Launch* running_launch() { return thread_launch; }
int& current_device() { return thread_device; }
int& last_error() { return thread_error; }

void* allocate_foreign(int device, std::size_t bytes) {
  const int previous = std::exchange(thread_device, device);
  void* address = nullptr;
  allocate(&address, bytes, MemoryKind::device);
  thread_device = previous;
  return address;
}

void free_foreign(void* address) { release(address, false); }

}  // namespace driver_double
