// The client's side of NVTX 3, whose only other form is a header of the CUDA toolkit. A profiler's library
// asks for tables of slots, and writes its own functions into them.
#include "runtime/backends/cuda/nvtx.hpp"

#include "runtime/libraries/shared_library.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::cuda {
namespace {

using Slot = void (*)();

struct Module {
  std::array<Slot, 16> slots;
  /// Ends with a null.
  std::array<Slot*, 17> table;
};

constinit std::array<Module, table_sizes.size()> modules{};

int get_table(unsigned number, Slot*** table, unsigned* size) {
  if (number == 0 || number >= modules.size()) return 0;
  Module& module = modules[number];
  for (unsigned i = 1; i < table_sizes[number]; ++i) module.table[i] = &module.slots[i];
  if (table != nullptr) *table = module.table.data();
  if (size != nullptr) *size = table_sizes[number];
  return 1;
}

const void* get_export(std::uint32_t id) {
  static const struct {
    std::size_t bytes = sizeof(*this);
    decltype(&get_table) get = get_table;
  } callbacks;
  static const struct {
    std::size_t bytes = sizeof(*this);
    std::uint32_t version = 3, reserved = 0;
    void (*note_profiler_version)(std::uint32_t) = [](std::uint32_t) {};
  } version;
  if (id == callbacks_export) return &callbacks;
  return id == version_export ? &version : nullptr;
}

}  // namespace

void attach_profiler(streams::Vendor& vendor) {
  const std::string path(setting("NVTX_INJECTION64_PATH"));
  if (path.empty()) return;
  int (*initialize)(decltype(&get_export)) = nullptr;
  try {
    SharedLibrary{path.c_str()}.bind(initialize, "InitializeInjectionNvtx2");
  } catch (const Error&) {
    return warn(concat("NVTX_INJECTION64_PATH is ", Quoted{path}, ", which is not a profiler's library"));
  }
  const auto& core = modules[core_module].slots;
  if (initialize(get_export) == 0 || core[push_range_slot] == nullptr || core[pop_range_slot] == nullptr)
    return;
  vendor.push_range = reinterpret_cast<int (*)(const char*)>(core[push_range_slot]);
  vendor.pop_range = reinterpret_cast<int (*)()>(core[pop_range_slot]);
}

}  // namespace kiln::runtime::cuda
