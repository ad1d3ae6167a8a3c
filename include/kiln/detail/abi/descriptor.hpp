// The descriptor that makes a type a kernel.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/abi/own_copy.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// What is known about a kernel's launches at compile time.
struct KernelTraits {
  std::uint32_t targets = ~0U;
  std::uint32_t group_x = 0, group_y = 0, group_z = 0;
  bool whole_groups = false;
};

inline namespace KILN_DETAIL_MODE {

// The closure comes by pointer because host ABIs take a struct passed by value apart.
template <class Closure>
void kernel_entry(const void* arguments) {
  detail::own_copy (*static_cast<const Closure*>(arguments))();
}

/// `Closure` is plain data that holds the kernel's arguments and runs one item when called.
/// Hidden, so that each shared library keeps its own images.
template <class Closure, KernelTraits traits = KernelTraits{}>
[[gnu::visibility("hidden")]] inline constinit KernelDescriptor descriptor = {
    .magic = descriptor_magic,
    .version = abi_version,
    .targets = traits.targets & build_targets,
    .options = build_options,
    .argument_bytes = sizeof(Closure),
    .argument_alignment = alignof(Closure),
    .group_x = traits.group_x,
    .group_y = traits.group_y,
    .group_z = traits.group_z,
    .whole_groups = traits.whole_groups,
    .entry = &kernel_entry<Closure>,
    .compiled = nullptr,
    .state = nullptr,
};

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
