// Tells expressions that their arrays have been written.
#pragma once

#include "runtime/memory/use.hpp"

namespace kiln::runtime {

/// Whether any expression exists.
bool is_anything_watched();

/// Call it before an operation on `device` is submitted. Where it is unsure what the operation writes, this
/// reads the watched elements, to compare them later.
void note_writes(const detail::DeviceState& device, const Uses& uses);

/// Call it when an operation is recorded. Its writes count only until the end of this thread's capture.
void note_captured_writes(const Uses& uses);

/// Says that a use which `note_writes` was unsure of has no end, as when the host has been given a view.
void keep_suspecting(const Use& use);

}  // namespace kiln::runtime
