// The whole runtime: devices, queues, memory and launches.
#pragma once

#include "kiln/runtime/allocator.hpp"
#include "kiln/runtime/buffer.hpp"
#include "kiln/runtime/device.hpp"
#include "kiln/runtime/error.hpp"
#include "kiln/runtime/graph.hpp"
#include "kiln/runtime/launch.hpp"
#include "kiln/runtime/memory.hpp"
#include "kiln/runtime/queue.hpp"
#include "kiln/runtime/scratch.hpp"
