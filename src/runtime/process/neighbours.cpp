// A list of all kernels would cost every program time at its start, and keep the linker from dropping unused
// ones. So descriptors are found as the plugin finds them: by their first word, among the initialized data.
#include "runtime/process/neighbours.hpp"

#ifdef __linux__
#include <link.h>
#endif

#include <algorithm>
#include <span>

namespace kiln::runtime {

using detail::CompiledKernel;
using detail::KernelDescriptor;

#ifdef __linux__
namespace {

/// Room for thousands of descriptors, and quick to search however much data the program has.
constexpr std::uintptr_t reach = 256 << 10;

struct Addresses {
  std::uintptr_t begin = UINTPTR_MAX, end = 0;

  bool hold(std::uintptr_t address) const { return begin <= address && address < end; }
};

/// The parts of a loaded file around one address.
struct Surroundings {
  std::uintptr_t address;
  Addresses segment{};
  Addresses file{};
};

int find_surroundings(dl_phdr_info* file, std::size_t /*bytes*/, void* context) {
  auto& found = *static_cast<Surroundings*>(context);
  found.file = {};
  for (const auto& header : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
    if (header.p_type != PT_LOAD) continue;
    const std::uintptr_t begin = file->dlpi_addr + header.p_vaddr;
    const Addresses segment{begin, begin + header.p_filesz};
    found.file = {std::min(found.file.begin, segment.begin),
                  std::max<std::uintptr_t>(found.file.end, begin + header.p_memsz)};
    if (segment.hold(found.address)) found.segment = segment;
  }
  return found.segment.hold(found.address) ? 1 : 0;
}

/// Null if no descriptor is there. The words are any of the program's, which other threads may be changing.
[[gnu::no_sanitize("address", "thread")]] const CompiledKernel* kernel_at(std::uintptr_t address,
                                                                          const Addresses& file) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* candidate = reinterpret_cast<const volatile KernelDescriptor*>(address);
  if (candidate->magic != detail::descriptor_magic || candidate->version != detail::abi_version)
    return nullptr;
  const CompiledKernel* compiled = candidate->compiled;
  return file.hold(reinterpret_cast<std::uintptr_t>(compiled)) ? compiled : nullptr;
}

}  // namespace

std::vector<const CompiledKernel*> neighbours_of(const KernelDescriptor& kernel) {
  Surroundings around{reinterpret_cast<std::uintptr_t>(&kernel)};
  std::vector<const CompiledKernel*> found;
  if (dl_iterate_phdr(find_surroundings, &around) == 0) return found;
  for (std::uintptr_t distance = sizeof kernel; distance < reach; distance += alignof(KernelDescriptor)) {
    for (const std::uintptr_t address : {around.address + distance, around.address - distance}) {
      if (!around.segment.hold(address) || !around.segment.hold(address + sizeof kernel - 1)) continue;
      if (const CompiledKernel* compiled = kernel_at(address, around.file)) found.push_back(compiled);
    }
  }
  return found;
}
#else
std::vector<const CompiledKernel*> neighbours_of(const KernelDescriptor& /*kernel*/) { return {}; }
#endif

}  // namespace kiln::runtime
