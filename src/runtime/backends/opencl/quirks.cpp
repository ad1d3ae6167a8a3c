// The table of quirks. A defect is taken to be in later versions too, until one has been seen to pass its
// test.
#include "runtime/backends/opencl/quirks.hpp"

#include <optional>

#include "kiln/detail/abi/spirv.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::opencl {
namespace {

enum class Driver : std::uint8_t { other, pocl_cpu, intel_cpu, nvidia };

struct Row {
  Quirk quirk;
  Driver driver;
  /// The first major version that has it.
  std::uint64_t since = 0;
  /// How a lowering learns of it: a macro in OpenCL C, and a specialization constant in SPIR-V.
  const char* macro = nullptr;
  std::optional<cl_uint> constant = std::nullopt;
};

constexpr Row table[] = {
    // Defect: PoCL 3.1 loses work when its front end has rearranged the branches around barriers.
    // Remedy: OpenCL C with barriers is built with -cl-opt-disable. PoCL optimizes it later anyway.
    // Test: conformance.opencl.
    {.quirk = Quirk::loses_work_near_barriers, .driver = Driver::pocl_cpu},

    // Defect: PoCL 3.1 can send all items down the first one's side of a branch after a conditional barrier.
    // Remedy: the two sides meet in a block of their own.
    // Test: tests/compiler/source/joins.cpp, and conformance.opencl.
    {.quirk = Quirk::merges_branches_after_barrier, .driver = Driver::pocl_cpu, .macro = "KILN_KEEP_JOINS"},

    // Defect: the usual way to compile barriers can run an item twice in a group that is one item wide.
    // Remedy: such a launch is refused, unless the user has chosen the other way. No build option does that.
    // Test: conformance.spirv.pocl.
    {.quirk = Quirk::repeats_items_of_narrow_groups, .driver = Driver::pocl_cpu, .since = 7},

    // Defect: a shuffle waits for the whole group, and in a loop overwrites what other lanes have yet to
    // read.
    // Remedy: subgroups have one lane.
    // Test: conformance.spirv.pocl.
    {.quirk = Quirk::false_subgroups, .driver = Driver::pocl_cpu},

    // Defect: clMemBlockingFreeINTEL can abort while another thread drops a queue.
    // Remedy: clMemFreeINTEL, which is enough where no memory has to be made resident.
    // Test: Load.ThreadsDropArraysInUse in conformance.spirv.pocl.
    {.quirk = Quirk::blocking_free_aborts, .driver = Driver::pocl_cpu},

    // Defect: a worker thread finishes compiling a kernel once it is launched. The static objects that it
    // makes
    // are newer than Kiln's exit handler, so `exit` destroys them under it.
    // Remedy: the program's binary is asked for when it is built, which makes those objects at once.
    // Test: Exit.WaitsForAFirstKernel in process.opencl.
    {.quirk = Quirk::compiles_after_launch, .driver = Driver::pocl_cpu},

    // Defect: `exit` destroys the compiler's static objects ahead of those that the program made before its
    // first
    // launch, and compiling then crashes. Each new size of group is compiled too.
    // Remedy: from then on, only launches like earlier ones are accepted.
    // Test: Exit.LetsAStaticObjectFinishItsWork in process.opencl.
    {.quirk = Quirk::compiler_ends_at_exit, .driver = Driver::pocl_cpu},

    // Defect: a whole group's private variables go on the stack of one worker thread, whatever their size.
    // Remedy: a kernel's groups are limited to what fits there.
    // Test: Stack.HoldsTheGroupOrTheLaunchIsRefused in stack.opencl.
    {.quirk = Quirk::stacks_private_memory, .driver = Driver::pocl_cpu},

    // Defect: version 2026.2 moves reads of local memory across barriers, and can leave a local array shared
    // by
    // all groups.
    // Remedy: kernels with barriers are built with -cl-opt-disable, except those with subgroups, which run
    // only when optimized.
    // Test: seeds 4996 and 4413 in tests/fuzz/kept.cpp.
    {.quirk = Quirk::moves_reads_across_barriers, .driver = Driver::intel_cpu},

    // Defect: the vectorizer gives all lanes one address for a private array.
    // Remedy: the address seems to depend on the item.
    // Test: seed 7427 in tests/fuzz/kept.cpp.
    {.quirk = Quirk::shares_private_addresses,
     .driver = Driver::intel_cpu,
     .constant = detail::spirv_abi::private_addresses_vary},

    // Defect: a subgroup barrier that only some subgroups of a group reach loses their work, or crashes.
    // Remedy: a vote and a fence, which are enough where the lanes are those of a vector.
    // Test: SharedLoops.Nest in conformance.spirv.intel.
    {.quirk = Quirk::subgroup_barrier_holds_group,
     .driver = Driver::intel_cpu,
     .constant = detail::spirv_abi::fences_for_subgroup_barriers},

    // Defect: some allocations of shared virtual memory fail while another thread allocates or frees.
    // Remedy: one at a time.
    // Test: Load.ThreadsTakeAndReturnMemory in conformance.opencl.
    {.quirk = Quirk::concurrent_allocations_fail, .driver = Driver::nvidia},

    // Defect: a kernel's list of resident memory is read only when a queued launch starts, and changing it
    // before then can crash.
    // Remedy: each new list gets a new kernel handle.
    // Test: Load.ThreadsDropArraysInUse in conformance.opencl.
    {.quirk = Quirk::reads_resident_list_late, .driver = Driver::nvidia},

    // Defect: every kernel's limit is given as 256 items, although larger groups run if the registers
    // suffice.
    // Remedy: from Volta on, a kernel is built again with fewer registers when it is given a larger group.
    // Test: conformance.opencl.
    {.quirk = Quirk::understates_group_limit, .driver = Driver::nvidia},

    // Defect: the compiler's time grows steeply with the length of a chain of integer minima and maxima.
    // Remedy: every few links, the value is combined with a zero that it cannot see through.
    // Test: tests/compiler/source/chains.cpp.
    {.quirk = Quirk::stalls_on_clamp_chains, .driver = Driver::nvidia, .macro = "KILN_CUT_CHAINS"},
};

Driver driver_of(cl_device_id device) {
  const bool on_cpu = (device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  if (device_info<std::string>(device, CL_DEVICE_VERSION).find("PoCL") != std::string::npos) {
    return on_cpu ? Driver::pocl_cpu : Driver::other;
  }
  if (on_cpu && is_intels(device)) return Driver::intel_cpu;
  return device_info<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) != 0 ? Driver::nvidia
                                                                                  : Driver::other;
}

}  // namespace

Quirks::Quirks(cl_device_id device) {
  const Driver driver = driver_of(device);
  const auto version = device_info<std::string>(device, CL_DRIVER_VERSION);
  const std::uint64_t major = parse_number(version.substr(0, version.find('.'))).value_or(UINT64_MAX);
  for (const Row& row : table) {
    if (row.driver != driver || major < row.since) continue;
    bits_ |= 1U << static_cast<int>(row.quirk);
    if (row.macro != nullptr) definitions_ += concat(" -D", row.macro);
    if (row.constant) constants_.push_back(*row.constant);
  }
}

}  // namespace kiln::runtime::opencl
