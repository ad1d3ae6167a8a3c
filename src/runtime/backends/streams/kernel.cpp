// Loads an image, learns its limits, and starts it.
#include "runtime/backends/streams/kernel.hpp"

#include <algorithm>

#include "runtime/support.hpp"

namespace kiln::runtime::streams {

std::unique_ptr<KernelDriver> StreamDevice::load(const KernelDescriptor& descriptor, const Image* image) {
  const Current current(*this);
  return std::make_unique<StreamKernel>(*this, descriptor, *image);
}

const Image* StreamDevice::find_machine_code(const CompiledKernel& kernel, const Image& image) const {
  const Image* best = nullptr;
  int best_rank = 0;
  for (const Image& other : std::span(kernel.images, kernel.image_count)) {
    if (other.target != image.target || other.dense != image.dense) continue;
    const int rank = vendor.rank_machine_code(chip_, other.architecture);
    if (rank > best_rank) best = &other, best_rank = rank;
  }
  return best;
}

StreamKernel::StreamKernel(StreamDevice& device, const KernelDescriptor& descriptor, const Image& image)
    : device_(device),
      module_(device, device.api.unload_module),
      added_local_bytes_(device.vendor.locals_sized_at_launch(image)) {
  const char* symbol = descriptor.compiled->symbol;
  const Image* built = device.find_machine_code(*descriptor.compiled, image);
  const bool is_loaded = (built != nullptr && load_machine_code(code_of(*built), symbol)) ||
                         (device.vendor.compiles(image) &&
                          load_machine_code(device.precompiler.compile(descriptor, image), symbol));
  if (!is_loaded) load_image(image, symbol);

  info.max_group_items = std::min(attribute(function_max_items), device.traits.limits.group_items);
  info.registers = attribute(function_registers);
  info.private_bytes = attribute(function_private_bytes);
  info.local_bytes = attribute(function_local_bytes) + added_local_bytes_;
  const std::size_t limit = device.traits.limits.local_bytes;
  info.max_dynamic_local_bytes =
      limit - std::min(limit, round_up(info.local_bytes, detail::dynamic_local_alignment));
  allowed_local_bytes_ = attribute(function_max_dynamic_local_bytes);
  if (added_local_bytes_ != 0) allow_all_local_memory();
  suggest_group(descriptor);
}

bool StreamKernel::load_machine_code(std::string code, const char* symbol) {
  if (code.empty()) return false;
  const Vendor& vendor = device_.vendor;
  code_ = std::move(code);
  std::string log;
  if (vendor.succeeded(vendor.load_module(module_.out(), code_, log)) &&
      vendor.succeeded(device_.api.module_function(&function_, module_.get(), symbol))) {
    return true;
  }
  module_.reset();
  return false;
}

void StreamKernel::load_image(const Image& image, const char* symbol) {
  const Vendor& vendor = device_.vendor;
  code_ = code_of(image);
  std::string log;
  if (const Result result = vendor.load_module(module_.out(), code_, log); result != success) {
    vendor.raise(result,
                 concat("load the code for ", image.architecture, log.empty() ? "" : concat(" (", log, ")")));
  }
  vendor.check(device_.api.module_function(&function_, module_.get(), symbol), "find the kernel");
}

int StreamKernel::attribute(FunctionAttribute which) const {
  int value = 0;
  device_.vendor.check(device_.api.function_attribute(&value, which, function_), "describe the kernel");
  return value;
}

/// Takes the size that keeps the most items on a compute unit, and the earliest of equals.
void StreamKernel::suggest_group(const KernelDescriptor& descriptor) {
  const auto fixed = static_cast<int>(descriptor.group_x * descriptor.group_y * descriptor.group_z);
  int most_items = -1;
  for (const int candidate : {256, 128, 512}) {
    const int items = std::min(fixed != 0 ? fixed : candidate, info.max_group_items);
    int groups = 0;
    device_.vendor.check(device_.api.resident_groups(&groups, function_, items, added_local_bytes_),
                         "work out occupancy");
    if (groups * items <= most_items) continue;
    most_items = groups * items;
    info.suggested_group_items = items;
    info.groups_per_compute_unit = std::max(groups, 1);
  }
}

void StreamKernel::allow_all_local_memory() {
  const std::size_t bytes = info.max_dynamic_local_bytes + added_local_bytes_;
  device_.vendor.check(device_.vendor.allow_local_bytes(function_, static_cast<int>(bytes)),
                       "give the kernel more local memory");
  allowed_local_bytes_ = bytes;
}

void StreamKernel::launch(const Launch& launch, Stream stream) {
  const Vendor& vendor = device_.vendor;
  const Index* groups = launch.geometry.groups;
  const std::uint32_t* size = launch.geometry.group_size;
  const std::size_t local_bytes = launch.geometry.dynamic_local_bytes + added_local_bytes_;
  if (local_bytes > allowed_local_bytes_.load(std::memory_order_acquire)) allow_all_local_memory();
  void* parameters[] = {const_cast<void*>(launch.arguments), const_cast<LaunchState*>(&launch.state)};
  if (vendor.push_range != nullptr) vendor.push_range(launch.label);
  const Result result =
      device_.api.launch(function_, static_cast<unsigned>(groups[0]), static_cast<unsigned>(groups[1]),
                         static_cast<unsigned>(groups[2]), size[0], size[1], size[2],
                         static_cast<unsigned>(local_bytes), stream, parameters, nullptr);
  if (vendor.pop_range != nullptr) vendor.pop_range();
  vendor.check(result, "start the kernel");
}

}  // namespace kiln::runtime::streams
