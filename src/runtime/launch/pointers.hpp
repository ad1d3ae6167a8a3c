// Checks the pointers among a launch's arguments against the allocation tables.
#pragma once

#include <span>
#include <vector>

#include "runtime/backend.hpp"

namespace kiln::runtime {

/// Fills in where each pointer slot points, and returns whether any points into plain host memory, which
/// only `cpu` allows. If `holders` is not null it gains a buffer for each allocation. Errors give only the
/// cause.
bool resolve_pointers(detail::DeviceState& device, const CompiledKernel& kernel, const void* arguments,
                      std::span<Place> places, std::vector<detail::Buffer>* holders);

/// For a kernel built without the plugin, where nothing says which words are pointers: gives `holders` a
/// buffer for whatever any of them points into.
void hold_possible_pointers(const KernelDescriptor& kernel, const void* arguments,
                            std::vector<detail::Buffer>& holders);

}  // namespace kiln::runtime
