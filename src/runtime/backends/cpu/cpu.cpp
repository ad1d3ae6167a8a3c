// The `cpu` back end: every operation has finished when it returns, and large ones use all threads.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "kiln/detail/abi/cpu.hpp"
#include "runtime/backends/cpu/arena.hpp"
#include "runtime/backends/cpu/bins.hpp"
#include "runtime/backends/cpu/instruction_set.hpp"
#include "runtime/backends/cpu/pacing.hpp"
#include "runtime/backends/cpu/placement.hpp"
#include "runtime/backends/cpu/pool.hpp"
#include "runtime/backends/cpu/walker.hpp"
#include "runtime/host/group_runner.hpp"
#include "runtime/host/host_driver.hpp"
#include "runtime/launch/texts.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using namespace cpu;

constexpr std::size_t local_memory_bytes = std::size_t{256} << 10;
constexpr RunnerOptions runner_options = {.local_bytes = local_memory_bytes};
constexpr int suggested_group_items = 256;
/// Copies and fills are shared out in blocks of this size, if there are several.
constexpr std::size_t block_bytes = std::size_t{256} << 10;

struct CpuKernel final : KernelDriver {
  Pace pace;
};

template <class Body>
void for_each_span(const Launch& launch, const Body& body) {
  const Geometry& geometry = launch.geometry;
  const auto groups =
      static_cast<std::uint64_t>(geometry.groups[0] * geometry.groups[1] * geometry.groups[2]);
  const std::uint32_t items = geometry.group_size[0] * geometry.group_size[1] * geometry.group_size[2];
  // A group of one item brings its own loop, and nothing says how long that is.
  if (items == 1 && geometry.iterations_per_item == 0) return share_out(groups, body);
  const float work =
      static_cast<float>(items) * static_cast<float>(std::max<Index>(geometry.iterations_per_item, 1));
  static_cast<CpuKernel*>(launch.kernel)->pace.run(groups, work, body);
}

detail::CpuLaunch describe(const Launch& launch) {
  detail::CpuLaunch description{};
  std::ranges::copy(launch.geometry.groups, description.groups);
  std::ranges::copy(launch.state.first_group, description.first_group);
  std::ranges::copy(launch.geometry.group_size, description.group_size);
  std::ranges::copy(launch.geometry.last_group_size, description.last_group_size);
  description.status = static_cast<Status*>(launch.status->address);
  description.label = launch.state.label;
  description.bin_bytes = bin_bytes_for(launch);
  return description;
}

void report_parted_items(const detail::CpuLaunch& launch) {
  detail::Failure& failure = launch.status->failure;
  // Other threads that wait on the queue watch this word.
  if (__atomic_exchange_n(&failure.claimed, 1, __ATOMIC_ACQ_REL) != 0) return;
  failure.label = launch.label;
  failure.text = add_text("only some items of a group reached a barrier");
}

/// Where the parts of a thread's arena start, after the image's own.
struct ArenaLayout {
  explicit ArenaLayout(const Launch& launch)
      : dynamic_local(round_up(launch.image != nullptr ? detail::cpu_arena_bytes(*launch.image) : 0,
                               detail::dynamic_local_alignment)),
        end(dynamic_local + launch.geometry.dynamic_local_bytes) {
    if (launch.geometry.walk.run == nullptr) return;
    scratch = round_up(end, detail::cpu_arena_alignment);
    arguments = round_up(scratch + launch.geometry.walk.scratch_bytes, launch.descriptor->argument_alignment);
    end = arguments + launch.descriptor->argument_bytes;
  }

  std::size_t dynamic_local, scratch = 0, arguments = 0, end;
};

/// Without the plugin, a kernel's code needs the runtime's primitives, so the whole walk runs as one item.
void walk_as_item(const Launch& launch, const detail::Walker& walker, Index first, Index last) {
  const auto walk = [&] { launch.geometry.walk.run(walker, first, last); };
  KernelDescriptor descriptor{};
  descriptor.entry = [](const void* closure) { (*static_cast<decltype(&walk)>(closure))(); };
  Launch item = launch;
  item.descriptor = &descriptor;
  item.arguments = &walk;
  run_groups(item, 0, 1, runner_options);
}

void run_in_arenas(const Launch& launch) {
  const auto image = reinterpret_cast<detail::CpuImage>(
      launch.image != nullptr ? const_cast<void*>(launch.image->code) : nullptr);
  const detail::CpuLaunch description = describe(launch);
  const ArenaLayout layout(launch);
  std::atomic<bool> exhausted = false;
  std::atomic<bool> parted = false;
  for_each_span(launch, [&](Index first, Index last) {
    std::byte* arena = thread_arena(layout.end);
    if (arena == nullptr) {
      exhausted = true;
    } else if (launch.geometry.walk.run != nullptr) {
      const detail::Walker walker{.original = launch.arguments,
                                  .arguments = std::memcpy(arena + layout.arguments, launch.arguments,
                                                           launch.descriptor->argument_bytes),
                                  .scratch = arena + layout.scratch,
                                  .image = image,
                                  .entry = launch.descriptor->entry,
                                  .launch = &description,
                                  .arena = arena,
                                  .dynamic_local = arena + layout.dynamic_local};
      image != nullptr ? launch.geometry.walk.run(walker, first, last)
                       : walk_as_item(launch, walker, first, last);
    } else if (!image(launch.arguments, &description, first, last, arena, arena + layout.dynamic_local)) {
      parted = true;
    }
  });
  if (exhausted) fail("launch: out of memory for the ", Bytes{layout.end}, " that a group needs on cpu");
  if (parted) report_parted_items(description);
}

/// Calls `body(offset, bytes)` for the pieces of a block of memory.
template <class Body>
void for_each_piece(std::size_t bytes, const Body& body) {
  const std::size_t blocks = std::max<std::size_t>(bytes / block_bytes, 1);
  share_out(blocks, [&](std::size_t first, std::size_t last) {
    body(first * block_bytes, (last == blocks ? bytes : last * block_bytes) - first * block_bytes);
  });
}

class CpuQueue final : public HostQueue {
 public:
  void launch(const Launch& launch) override {
    if (launch.image != nullptr || launch.geometry.walk.run != nullptr) return run_in_arenas(launch);
    for_each_span(launch, [&](Index first, Index last) { run_groups(launch, first, last, runner_options); });
  }

  void fill(Place to, std::size_t bytes, std::uint32_t pattern, std::size_t width) override {
    for_each_piece(bytes, [&](std::size_t offset, std::size_t length) {
      HostQueue::fill({to.memory, to.offset + offset}, length, pattern, width);
    });
  }

 protected:
  void copy_memory(void* to, const void* from, std::size_t bytes) override {
    for_each_piece(bytes, [&](std::size_t offset, std::size_t length) {
      std::memcpy(static_cast<std::byte*>(to) + offset, static_cast<const std::byte*>(from) + offset, length);
    });
  }
};

class CpuDevice final : public HostDevice {
 public:
  CpuDevice() : instruction_sets_(usable_instruction_sets()), placement_(thread_count()) {
    traits.description = concat("Host processor, ", instruction_sets_.back());
    traits.capabilities.subgroup_width = 1;
    traits.capabilities.device_fences = true;
    traits.capabilities.prefers_loops = true;
    traits.limits.compute_units = thread_count();
    traits.limits.local_bytes = local_memory_bytes;
  }

  int rank(const Image& image) const override {
    if (image.code == nullptr) return 1;
    const auto found = std::ranges::find(instruction_sets_, std::string_view(image.architecture));
    return found == instruction_sets_.end() ? 0 : 1 + static_cast<int>(found - instruction_sets_.begin());
  }

  std::unique_ptr<KernelDriver> load(const KernelDescriptor& /*descriptor*/, const Image* image) override {
    auto kernel = std::make_unique<CpuKernel>();
    kernel->info.suggested_group_items = suggested_group_items;
    if (image != nullptr) kernel->info.private_bytes = image->item_bytes;
    return kernel;
  }

  std::unique_ptr<QueueDriver> make_queue(Priority /*priority*/) override {
    return std::make_unique<CpuQueue>();
  }

  std::optional<Memory> allocate(std::size_t bytes, MemoryKind kind) override {
    const std::optional<Memory> memory = HostDevice::allocate(bytes, kind);
    if (memory) placement_.place_pages(memory->handle, bytes);
    return memory;
  }

  void free(const Memory& memory) noexcept override {
    placement_.forget_pages(memory.handle, memory.bytes);
    HostDevice::free(memory);
  }

 private:
  std::span<const std::string_view> instruction_sets_;
  Placement placement_;
};

}  // namespace

DeviceDrivers open_cpu() {
  DeviceDrivers devices;
  devices.push_back(std::make_unique<CpuDevice>());
  return devices;
}

}  // namespace kiln::runtime
