// Metal's queues and events, as the core sees them.
#pragma once

#include <memory>

#include "runtime/backend.hpp"
#include "runtime/backends/metal/transfer.hpp"

namespace kiln::runtime::metal {

std::unique_ptr<QueueDriver> make_queue(const Gpu& gpu, const Heap& heap, Transfers& transfers);

}  // namespace kiln::runtime::metal
