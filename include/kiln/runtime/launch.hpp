// Starting a kernel, and asking about its compiled form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "kiln/detail/abi/records.hpp"
#include "kiln/runtime/footprint.hpp"
#include "kiln/runtime/queue.hpp"

#pragma GCC visibility push(default)

namespace kiln {

/// One kernel's needs and limits on one device.
struct KernelInfo {
  /// The largest group that this kernel can run with, which need not be a power of two.
  int max_group_items = 0;
  /// A group size that keeps the device busy, and how many such groups a compute unit holds at once.
  int suggested_group_items = 0;
  int groups_per_compute_unit = 1;
  /// Registers, and private memory beyond them, for each item; 0 where the driver does not say.
  int registers = 0;
  std::size_t private_bytes = 0;
  /// Local memory taken by the kernel's declarations, and the most that a launch can add.
  std::size_t local_bytes = 0;
  std::size_t max_dynamic_local_bytes = 0;
  /// What the code was compiled for, such as "avx2" or "sm_70".
  std::string architecture;
};

namespace detail {

struct Walker;

/// On `cpu`, a function of libkiln that does the work of the groups from `first` up to `last`, by running the
/// kernel on one block of data after another. See kiln/loops/blocks.hpp.
struct Walk {
  void (*run)(const Walker& walker, Index first, Index last) = nullptr;
  std::size_t scratch_bytes = 0;
};

/// The shape of a launch. Dimension 0 is x, the fastest.
struct Geometry {
  /// If any is zero or less, nothing runs.
  Index groups[3] = {1, 1, 1};
  std::uint32_t group_size[3] = {1, 1, 1};
  /// The size of the last group along each dimension, from 1 to `group_size`; 0 also means a whole group.
  std::uint32_t last_group_size[3] = {0, 0, 0};
  std::size_t dynamic_local_bytes = 0;
  /// A hint to the back end: how many iterations of a loop each item runs; 0 if unknown.
  Index iterations_per_item = 0;
  /// If there is one, the groups are of one item, and lie along x.
  Walk walk{};
};

/// A part of a launch's arguments that a graph works out anew at each replay.
struct Refresh {
  std::size_t offset = 0;
  void (*update)(void* part) = nullptr;
};

/// Queues a kernel, with a copy of its arguments. A null `label` stands for the kernel's file and line.
void launch(const Queue& queue, KernelDescriptor& kernel, const void* arguments, const Geometry& geometry,
            const char* label = nullptr, const Footprint& footprint = {}, Refresh refresh = {});

/// Whether any device but the current one has ever held an array.
bool has_arrays_on_other_devices();
/// The device of the arrays that a compiled kernel reaches from its closure, or else the current one.
Device device_of_captures(const KernelDescriptor& kernel, const void* closure);

/// Loads the variant that these arguments would run, or the general one if they are null. Later calls are a
/// few loads, and the result lives until the process ends.
const KernelInfo& kernel_info(Device device, KernelDescriptor& kernel, const void* arguments);

/// That variant's target code, or a line that says why it has no text.
std::string kernel_code(Device device, KernelDescriptor& kernel, const void* arguments);

/// Shows one record, laid out as in `Status::print`, at once. For printing outside a kernel, where
/// `kiln_status` is null.
void print_record(const std::uint64_t* record);

}  // namespace detail
}  // namespace kiln

#pragma GCC visibility pop
