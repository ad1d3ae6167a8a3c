// Runs one rule of a step, on the shadows of its ports.
#pragma once

#include "gradient/open_step.hpp"

namespace kiln::gradient {

void run_tangent(const StepRecord& record, const Arithmetic& arithmetic,
                 const detail::Step::Derivative& rule);
void run_adjoint(const StepRecord& record, const Arithmetic& arithmetic, const detail::Step::Derivative& rule,
                 bool is_collective);

}  // namespace kiln::gradient
