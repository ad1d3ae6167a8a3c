// Finds the arrays that a launch's arguments point into, and checks that its device can use them.
#pragma once

#include <functional>
#include <optional>

#include "runtime/memory/use.hpp"

namespace kiln::runtime {

/// What a kernel does to the arrays among `arguments`. Throws if one is gone, is on another device or is
/// broadcast and written, or if a pointer is to plain host memory, which only `cpu` allows. Errors give only
/// the cause. If the kernel takes a block, that is its `arguments`.
Uses find_uses(detail::DeviceState& device, const KernelDescriptor& kernel, const void* arguments,
               const detail::Footprint& footprint);

/// The same for host code that reads and writes the arrays at some addresses.
Uses find_uses(detail::DeviceState& device, std::span<const void* const> reads,
               std::span<const void* const> writes, const detail::Footprint& footprint);

/// The offsets of the words among `arguments` through which a kernel may reach arrays. There are none if it
/// also reaches plain host memory, or stores a pointer.
std::optional<std::vector<std::uint32_t>> find_movable_pointers(detail::DeviceState& device,
                                                                const KernelDescriptor& kernel,
                                                                const void* arguments);

/// Calls `visit` if the bytes begin with a view.
void visit_view(std::span<const std::byte> bytes, const std::function<void(const detail::Elements&)>& visit);

/// The device of the first array among a compiled kernel's `arguments`, or null. A container counts
/// only if `device` cannot reach it.
detail::DeviceState* find_device(const detail::DeviceState& device, const KernelDescriptor& kernel,
                                 const void* arguments);

}  // namespace kiln::runtime
