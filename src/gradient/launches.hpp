// Differentiates the launch of a kernel that was compiled with derivatives.
#pragma once

#include "gradient/recorder.hpp"

namespace kiln::gradient {

/// Returns false, and does nothing, for any other operation.
bool differentiate_launch(Recorder& recorder, const runtime::Request& operation, const runtime::Uses& uses,
                          Recorder::Sequel& sequel);

}  // namespace kiln::gradient
