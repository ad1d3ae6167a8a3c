// The path of every launch: check it, then submit or record it. In steady state it allocates nothing.
#include "kiln/runtime/launch.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "runtime/device/device_state.hpp"
#include "runtime/launch/block.hpp"
#include "runtime/launch/kept_launch.hpp"
#include "runtime/launch/kernel_cache.hpp"
#include "runtime/launch/pieces.hpp"
#include "runtime/launch/pointers.hpp"
#include "runtime/launch/texts.hpp"
#include "runtime/memory/containers.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/profile.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/queue/status.hpp"
#include "runtime/support.hpp"

namespace kiln::detail {
namespace {

using namespace runtime;

void check_version(const KernelDescriptor& kernel) {
  if (kernel.magic != descriptor_magic || kernel.version != abi_version) {
    fail("launch: the kernel was built for version ", kernel.version,
         " of Kiln's binary interface, and this ", "library has version ", abi_version,
         "; rebuild the program");
  }
}

const char* default_label(const KernelDescriptor& kernel) {
  return kernel.compiled != nullptr ? kernel.compiled->location : "";
}

/// Runs `step`, and puts the operation, the kernel and the device ahead of any error's cause.
template <class Step>
decltype(auto) explained(const char* operation, const char* label, const DeviceState& device,
                         const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    fail(operation, " of ", describe_kernel(label), " on ", device.name, ": ", error.what());
  }
}

void check_group(const Geometry& geometry, const KernelDescriptor& kernel, const KernelInfo& info,
                 const Limits& limits) {
  const auto& size = geometry.group_size;
  const std::uint64_t plane = std::min<std::uint64_t>(std::uint64_t{size[0]} * size[1], UINT32_MAX);
  const std::uint64_t items = plane * size[2];
  if (items == 0) fail("a group must have at least one item");
  if (items > static_cast<std::uint64_t>(info.max_group_items)) {
    fail("a group of ", items, " items is too large; this kernel's limit is ", info.max_group_items);
  }
  for (int dimension = 0; dimension < 3; ++dimension) {
    if (size[dimension] > static_cast<std::uint32_t>(limits.group_size[dimension])) {
      constexpr const char* axes[] = {"last", "second to last", "third to last"};
      fail("a group of ", size[dimension], " items along its ", axes[dimension],
           " axis is too large; the limit is ", limits.group_size[dimension]);
    }
  }
  if (kernel.group_x != 0 &&
      (size[0] != kernel.group_x || size[1] != kernel.group_y || size[2] != kernel.group_z)) {
    fail("the group size differs from the one that the kernel was compiled for");
  }
  if (geometry.dynamic_local_bytes > info.max_dynamic_local_bytes) {
    fail("too much local memory: ", Bytes{geometry.dynamic_local_bytes}, " at launch and ",
         Bytes{info.local_bytes}, " declared; this kernel's limit at launch is ",
         Bytes{info.max_dynamic_local_bytes});
  }
}

/// Spells out the sizes of the last groups, and makes sure that items can be counted in an `Index`.
Geometry normalized(Geometry geometry) {
  Index items = 1;
  for (int dimension = 0; dimension < 3; ++dimension) {
    const std::uint32_t size = geometry.group_size[dimension];
    std::uint32_t& last = geometry.last_group_size[dimension];
    if (last == 0) last = size;
    if (last > size) fail("an edge group is larger than a whole one");
    if (__builtin_mul_overflow(items, geometry.groups[dimension], &items) ||
        __builtin_mul_overflow(items, Index{size}, &items)) {
      fail("the number of items overflows; the limit is 2^63 - 1");
    }
  }
  return geometry;
}

void issue_pieces(DeviceState& device, QueueDriver& queue, const Pieces& pieces, Launch& launch) {
  pieces.issue(launch, [&] { device.allocator.making_room([&] { queue.launch(launch); }); });
}

/// A launch that owns all that it points to, for a graph.
class RecordedLaunch {
 public:
  RecordedLaunch(const Launch& launch, const Pieces& pieces, Refresh refresh, Block::Attachment attachment)
      : launch_(launch),
        descriptor_(*launch.descriptor),
        attachment_(std::move(attachment)),
        pieces_(pieces),
        storage_(launch.descriptor->argument_bytes + launch.descriptor->argument_alignment),
        label_(launch.label),
        refresh_(refresh) {
    void* arguments = storage_.data();
    std::size_t room = storage_.size();
    std::align(launch.descriptor->argument_alignment, launch.descriptor->argument_bytes, arguments, room);
    launch_.arguments = std::memcpy(arguments, launch.arguments, launch.descriptor->argument_bytes);
    launch_.label = label_.c_str();
    launch_.descriptor = &descriptor_;
  }

  void issue(DeviceState& device, QueueDriver& queue) const {
    // Replays hold the lock of their queue, and drivers copy the arguments.
    if (refresh_.update != nullptr)
      refresh_.update(const_cast<std::byte*>(static_cast<const std::byte*>(launch_.arguments)) +
                      refresh_.offset);
    Launch launch = launch_;
    issue_pieces(device, queue, pieces_, launch);
  }

 private:
  Launch launch_;
  KernelDescriptor descriptor_;
  Block::Attachment attachment_;
  Pieces pieces_;
  std::vector<std::byte> storage_;
  std::string label_;
  Refresh refresh_;
};

/// What a kernel takes: its closure, or a block that is made from that.
class Arguments {
 public:
  Arguments(const KernelDescriptor& kernel, const void* closure) : data_(closure) {
    if (closure != nullptr && block_data(kernel) != nullptr) data_ = block.emplace(kernel, closure).data();
  }

  Arguments(const KernelDescriptor& kernel, const Block::Contents& contents)
      : data_(block.emplace(kernel, contents).data()) {}

  const void* data() const { return data_; }

  std::optional<Block> block;

 private:
  const void* data_;
};

/// Also settles whether a kernel on the CPU may use its copies.
Uses uses_of(DeviceState& device, const KernelDescriptor& kernel, Arguments& arguments,
             const Footprint& footprint, bool is_recorded) {
  Uses uses = find_uses(device, kernel, arguments.data(), footprint);
  const HostData* data = kernel.compiled != nullptr ? kernel.compiled->host_data : nullptr;
  if (data == nullptr) return uses;
  if (data->finds_arrays != 0 && (uses.indirect_reads || uses.indirect_writes)) device.allocator.expose_all();
  if (arguments.block && device.backend.target == Target::cpu &&
      (uses.writes_host || (uses.indirect_writes && !is_recorded)))
    arguments.block->read_all_in_place();
  return uses;
}

/// Submits or records a launch that has passed its checks. `loaded` is its variant if it has no block.
void start(const Queue& queue, Recording* recording, KernelDescriptor& kernel, const LoadedKernel* loaded,
           Arguments& arguments, const Geometry& geometry, const char* label, Uses& uses, Refresh refresh,
           const Memory* own_status = nullptr) {
  Timeline& timeline = timeline_of(queue);
  DeviceState& device = timeline.device();
  const Traits& traits = device.traits();
  Block::Attachment attachment;
  if (arguments.block) {
    loaded = &load_kernel(device, kernel, arguments.data());
    attachment = arguments.block->send(timeline, recording != nullptr);
  }

  const KernelDescriptor passed = as_passed(kernel, device);
  const CompiledKernel* compiled = kernel.compiled;
  const std::uint32_t features = compiled != nullptr ? compiled->features : ~0U;
  // The `check` image has bounds checks of its own.
  const bool may_report = (features & bit(Feature::status)) != 0 || device.backend.target == Target::check;
  const Memory& status = own_status != nullptr ? *own_status : timeline.reports().status();
  Launch launch{
      .kernel = loaded->driver,
      .descriptor = &passed,
      .image = loaded->image(kernel),
      .arguments = arguments.data(),
      .geometry = normalized(geometry),
      .state = {.status = reinterpret_cast<std::uint64_t>(status.address),
                .first_group = {},
                .label = label != nullptr && may_report ? add_label(label) : loaded->label},
      .status = &status,
      .label = label != nullptr ? label : default_label(kernel),
  };
  const Pieces pieces(launch.geometry, traits, edge_policy(traits.edge_groups, features, geometry));

  if (recording != nullptr) {
    const auto issue = [&timeline, recorded = std::make_shared<RecordedLaunch>(
                                       launch, pieces, refresh, std::move(attachment))](QueueDriver& driver) {
      recorded->issue(timeline.device(), driver);
      timeline.counters().after_launch();
    };
    return recording->add({issue, std::move(uses), refresh.update == nullptr});
  }
  submit_in_turn(queue, uses, [&](QueueDriver& driver) {
    if (may_report) timeline.reports().expect_status();
    profiled(timeline, driver, launch.label, [&] { issue_pieces(device, driver, pieces, launch); });
    timeline.counters().after_launch();
  });
}

/// Returns whether the caller must wait for the kernel.
bool launch_checked(const Queue& queue, Recording* recording, KernelDescriptor& kernel, const void* closure,
                    const Geometry& geometry, const char* label, const Footprint& footprint,
                    Refresh refresh) {
  DeviceState& device = timeline_of(queue).device();
  Arguments arguments(kernel, closure);
  const LoadedKernel* loaded = &load_kernel(device, kernel, arguments.data());
  check_group(geometry, kernel, loaded->driver->info, device.traits().limits);
  Uses uses = uses_of(device, kernel, arguments, footprint, recording != nullptr);
  const auto work = [&] {
    start(queue, recording, kernel, loaded, arguments, geometry, label, uses, refresh);
  };
  if (recording == nullptr && is_observed()) {
    const Request::Launch call{kernel, closure, geometry, label, footprint};
    observer.load()->perform({label != nullptr ? label : default_label(kernel), queue, uses, call}, work);
  } else {
    work();
  }
  return recording == nullptr && reaches_containers(uses);
}

const LoadedKernel& inspect(Device device, KernelDescriptor& kernel, const void* arguments) {
  check_version(kernel);
  initialize_static_locals(kernel);
  return explained("load", default_label(kernel), device.state(), [&]() -> const LoadedKernel& {
    return load_kernel(device.state(), kernel, Arguments(kernel, arguments).data());
  });
}

}  // namespace

void launch(const Queue& queue, KernelDescriptor& kernel, const void* arguments, const Geometry& geometry,
            const char* label, const Footprint& footprint, Refresh refresh) {
  check_version(kernel);
  Recording* recording = recording_for(queue, "launch");
  if (std::ranges::min(geometry.groups) <= 0) return;
  initialize_static_locals(kernel);
  const Inside inside;
  Timeline& timeline = timeline_of(queue);
  const bool must_wait =
      explained("launch", label != nullptr ? label : default_label(kernel), timeline.device(), [&] {
        return launch_checked(queue, recording, kernel, arguments, geometry, label, footprint, refresh);
      });
  if (must_wait) timeline.finish();
}

bool has_arrays_on_other_devices() {
  const DeviceState* current = &current_device().state();
  for (const DeviceState* device = DeviceState::first(); device != nullptr; device = device->next) {
    if (device != current && device->allocator.has_been_used()) return true;
  }
  return false;
}

Device device_of_captures(const KernelDescriptor& kernel, const void* closure) {
  check_version(kernel);
  initialize_static_locals(kernel);
  const Device current = current_device();
  DeviceState* found = find_device(current.state(), kernel, Arguments(kernel, closure).data());
  return found != nullptr ? Device(*found) : current;
}

const KernelInfo& kernel_info(Device device, KernelDescriptor& kernel, const void* arguments) {
  return inspect(device, kernel, arguments).driver->info;
}

std::string kernel_code(Device device, KernelDescriptor& kernel, const void* arguments) {
  const Image* image = inspect(device, kernel, arguments).image(kernel);
  if (image == nullptr || image->target == Target::cpu || image->target == Target::check) {
    return "// This kernel is machine code in the program. kiln-c++ --kiln-dump=dir writes its IR.\n";
  }
  const std::string_view code(static_cast<const char*>(image->code), image->code_bytes);
  if (code.find('\0') == std::string_view::npos) return std::string(code);
  return concat("// This kernel is a binary for ", image->architecture,
                ". kiln-c++ --kiln-dump=dir writes it.\n");
}

}  // namespace kiln::detail

namespace kiln::runtime {

std::optional<KeptLaunch> KeptLaunch::of(const Request& operation) {
  const Uses& uses = operation.uses;
  if (uses.indirect_reads || uses.indirect_writes || uses.writes_host) return std::nullopt;
  const auto& call = std::get<Request::Launch>(operation.call);
  const detail::Arguments arguments(call.kernel, call.closure);
  auto pointers = find_movable_pointers(operation.queue.device().state(), call.kernel, arguments.data());
  if (!pointers) return std::nullopt;
  KeptLaunch kept;
  kept.kernel_ = &call.kernel;
  kept.geometry_ = call.geometry;
  if (call.label != nullptr) kept.label_ = call.label;
  kept.pointers_ = std::move(*pointers);
  if (arguments.block) {
    kept.arguments_ = arguments.block->contents();
  } else {
    const auto* closure = static_cast<const std::byte*>(call.closure);
    kept.arguments_.bytes.assign(closure, closure + call.kernel.argument_bytes);
  }
  return kept;
}

bool KeptLaunch::may_report() const {
  return kernel_->compiled != nullptr && (kernel_->compiled->features & bit(Feature::status)) != 0;
}

void KeptLaunch::run(const Queue& queue, const Relocation& moved, Uses uses, const Memory* status) const {
  const auto moved_at = [&](std::uint32_t offset) {
    return moved(pointer_at(arguments_.bytes.data(), offset));
  };
  const Inside inside;
  std::vector<std::byte> storage;
  std::optional<detail::Arguments> arguments;
  if (block_data(*kernel_) != nullptr) {
    arguments.emplace(*kernel_, arguments_);
    for (const std::uint32_t offset : pointers_) arguments->block->set_pointer(offset, moved_at(offset));
  } else {
    std::size_t room = kernel_->argument_bytes + kernel_->argument_alignment;
    storage.resize(room);
    void* closure = storage.data();
    std::align(kernel_->argument_alignment, kernel_->argument_bytes, closure, room);
    std::ranges::copy(arguments_.bytes, static_cast<std::byte*>(closure));
    for (const std::uint32_t offset : pointers_) {
      const void* pointer = moved_at(offset);
      std::memcpy(static_cast<std::byte*>(closure) + offset, static_cast<const void*>(&pointer),
                  sizeof pointer);
    }
    arguments.emplace(*kernel_, closure);
  }
  const LoadedKernel& loaded = load_kernel(queue.device().state(), *kernel_, arguments->data());
  detail::start(queue, nullptr, *kernel_, &loaded, *arguments, geometry_, label_ ? label_->c_str() : nullptr,
                uses, {}, status);
}

}  // namespace kiln::runtime
