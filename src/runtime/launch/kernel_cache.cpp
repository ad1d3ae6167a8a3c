// Keeps loaded kernels by content, so that a library can be unloaded and loaded again at no cost in memory.
#include "runtime/launch/kernel_cache.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>

#include "kiln/runtime/mutex.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/launch/block.hpp"
#include "runtime/launch/texts.hpp"
#include "runtime/published.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::DeviceState;

constexpr int default_group_items = 256;

struct Variant {
  const DeviceState* device;
  bool dense;
  LoadedKernel kernel;
  const Variant* next;
};

/// What `KernelDescriptor::state` points to.
struct KernelState {
  Published<const Variant> variants;

  const LoadedKernel* find(const DeviceState& device, bool dense) const {
    for (const Variant* each = variants.get(); each != nullptr; each = each->next) {
      if (each->device == &device && each->dense == dense) return &each->kernel;
    }
    return nullptr;
  }
};

struct Cache {
  detail::Mutex mutex;
  std::map<std::string, KernelState> kernels;
  std::map<std::string, std::unique_ptr<KernelDriver>> modules;
};

/// All that the code of a kernel's images depends on.
std::string content_key(const KernelDescriptor& descriptor) {
  const CompiledKernel* compiled = descriptor.compiled;
  return concat(descriptor.options, " ", descriptor.argument_bytes, " ", descriptor.group_x, " ",
                descriptor.group_y, " ", descriptor.group_z, " ", descriptor.whole_groups, " ",
                compiled != nullptr ? concat(compiled->hash, " ", compiled->symbol) : "");
}

std::string image_key(const Image& image) {
  return concat(" ", bit(image.target), " ", image.dense, " ", image.architecture, " ", image.code_bytes);
}

std::span<const Image> images_of(const KernelDescriptor& descriptor) {
  if (descriptor.compiled == nullptr) return {};
  return {descriptor.compiled->images, descriptor.compiled->image_count};
}

KernelState& state_of(KernelDescriptor& descriptor) {
  if (void* state = __atomic_load_n(&descriptor.state, __ATOMIC_ACQUIRE))
    return *static_cast<KernelState*>(state);
  std::string key = content_key(descriptor);
  for (const Image& image : images_of(descriptor)) key += image_key(image);
  if (const CompiledKernel* compiled = descriptor.compiled) {
    key += compiled->location;
    for (const auto& text : std::span(compiled->texts, compiled->text_count)) add_text(text.id, text.text);
  }
  auto& cache = immortal<Cache>();
  const std::scoped_lock lock(cache.mutex);
  KernelState& state = cache.kernels[key];
  __atomic_store_n(&descriptor.state, &state, __ATOMIC_RELEASE);
  return state;
}

bool has_unit_strides(const CompiledKernel* compiled, const void* arguments) {
  if (compiled == nullptr || compiled->stride_slot_count == 0 || arguments == nullptr) return false;
  return std::ranges::all_of(
      std::span(compiled->stride_slots, compiled->stride_slot_count), [&](auto offset) {
        Index stride = 0;
        std::memcpy(&stride, static_cast<const std::byte*>(arguments) + offset, sizeof stride);
        return stride == 1;
      });
}

std::string build_flag(const DeviceState& device) {
  const std::string& flag = device.traits().build_flag;
  return flag.empty() ? concat("--kiln-targets=", device.backend.name) : flag;
}

[[noreturn]] void fail_without_image(const DeviceState& device, const KernelDescriptor& descriptor) {
  if (descriptor.compiled == nullptr) {
    fail(
        "the kernel has no image for this device, because it was compiled without the Kiln plugin; build it ",
        "with kiln-c++ ", build_flag(device));
  }
  std::string built;
  for (const Image& image : images_of(descriptor)) {
    if ((bit(image.target) & device.targets()) == 0 || image.dense != 0) continue;
    // What follows a colon names another form of an image that is already listed.
    if (std::strchr(image.architecture, ':') != nullptr) continue;
    if (image.refusal == nullptr || image.code != nullptr) {
      built += concat(built.empty() ? ", only for " : ", ", image.architecture);
    } else if (*image.architecture == 0 || device.driver->rank(image) > 0) {
      // Another chip's refusal says nothing about this one.
      fail("this device cannot run the kernel: ", image.refusal);
    }
  }
  fail("the kernel has no image for this device (", device.traits().description, ")", built,
       "; build it with ", build_flag(device));
}

/// A dense image if the arguments allow one, for the best architecture.
const Image* choose_image(const DeviceState& device, const KernelDescriptor& descriptor, bool dense) {
  const bool on_host = device.backend.target == Target::cpu || device.backend.target == Target::check;
  if (descriptor.compiled == nullptr && on_host && descriptor.entry != nullptr) return nullptr;
  const Image* best = nullptr;
  std::pair<std::uint32_t, int> best_score{0, 0};
  for (const Image& image : images_of(descriptor)) {
    if ((bit(image.target) & device.targets()) == 0 || image.code == nullptr || (image.dense != 0 && !dense))
      continue;
    const std::pair score{image.dense, device.driver->rank(image)};
    if (score.second > 0 && score > best_score) std::tie(best, best_score) = std::pair(&image, score);
  }
  if (best == nullptr) fail_without_image(device, descriptor);
  return best;
}

/// Supplies what the driver left out.
void complete(KernelInfo& info, const DeviceState& device, const KernelDescriptor& descriptor,
              const Image* image) {
  const Limits& limits = device.traits().limits;
  info.architecture = image != nullptr ? image->architecture : "host";
  info.local_bytes = std::max<std::size_t>(info.local_bytes, image != nullptr ? image->local_bytes : 0);
  if (info.max_dynamic_local_bytes == 0) {
    info.max_dynamic_local_bytes = limits.local_bytes - std::min(limits.local_bytes, info.local_bytes);
  }
  if (info.max_group_items == 0 || info.max_group_items > limits.group_items) {
    info.max_group_items = limits.group_items;
  }
  if (descriptor.group_x != 0) {
    info.suggested_group_items =
        static_cast<int>(descriptor.group_x * descriptor.group_y * descriptor.group_z);
  } else if (info.suggested_group_items == 0) {
    info.suggested_group_items = default_group_items;
  }
  info.suggested_group_items = std::clamp(info.suggested_group_items, 1, info.max_group_items);
}

KernelDriver& load_module(DeviceState& device, const KernelDescriptor& descriptor, const Image* image) {
  const std::size_t local_limit = device.traits().limits.local_bytes;
  if (image != nullptr && image->local_bytes > local_limit) {
    fail("the kernel declares ", Bytes{image->local_bytes}, " of local memory; the limit is ",
         Bytes{local_limit});
  }
  const std::size_t argument_limit = device.traits().limits.argument_bytes;
  // The plugin has a large closure go through memory, and without it a kernel runs on the host.
  if (image != nullptr && block_data(descriptor) == nullptr && descriptor.argument_bytes > argument_limit) {
    fail("the arguments and captures take ", Bytes{descriptor.argument_bytes}, "; the limit is ",
         Bytes{argument_limit}, ", so pass large data in an Array");
  }
  const std::string key =
      concat(device.name, " ", content_key(descriptor), image != nullptr ? image_key(*image) : "");
  auto& cache = immortal<Cache>();
  std::unique_lock lock(cache.mutex);
  std::unique_ptr<KernelDriver>& module = cache.modules[key];
  lock.unlock();
  if (!module) {
    const DriverCall call(device);
    module = device.allocator.making_room([&] { return device.driver->load(descriptor, image); });
    // A driver starts its compiler only when it has to.
    if (!device.traits().runs_in_call) finish_work_at_exit();
    complete(module->info, device, descriptor, image);
  }
  return *module;
}

[[gnu::noinline]] const LoadedKernel& load_variant(DeviceState& device, const KernelDescriptor& descriptor,
                                                   KernelState& state, bool dense) {
  const std::scoped_lock lock(device.load_mutex);
  if (const LoadedKernel* loaded = state.find(device, dense)) return *loaded;
  const Image* image = choose_image(device, descriptor, dense);
  const LoadedKernel kernel{
      .driver = &load_module(device, descriptor, image),
      .image_index = static_cast<std::uint32_t>(image - images_of(descriptor).data()),
      .label = image != nullptr ? add_label(descriptor.compiled->location) : 0,
  };
  auto* variant = new Variant{&device, dense, kernel, state.variants.get()};
  while (!state.variants.replace(variant->next, variant)) {
  }
  return variant->kernel;
}

}  // namespace

const LoadedKernel& load_kernel(DeviceState& device, KernelDescriptor& descriptor, const void* arguments) {
  KernelState& state = state_of(descriptor);
  const bool dense = has_unit_strides(descriptor.compiled, arguments);
  const LoadedKernel* loaded = state.find(device, dense);
  return loaded != nullptr ? *loaded : load_variant(device, descriptor, state, dense);
}

}  // namespace kiln::runtime
