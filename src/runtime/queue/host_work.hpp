// Operations that the host itself carries out on the arrays of the `cpu` device.
#pragma once

#include <functional>
#include <span>

#include "runtime/queue/observer.hpp"

namespace kiln::runtime {

/// Calls `work` in its place among the operations on the arrays at some addresses, or records it in a graph.
/// It may launch kernels on `queue`, and must own all else that it uses.
void submit_host_work(const char* operation, const Queue& queue, std::span<const void* const> reads,
                      std::span<const void* const> writes, const detail::Footprint& footprint,
                      const std::function<void()>& work, const Repeat& repeat = nullptr);

}  // namespace kiln::runtime
