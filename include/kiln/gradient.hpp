// All of Kiln, and the derivatives of its work.
#pragma once

// IWYU pragma: begin_exports
#include "kiln/detail/abi/wants_gradients.hpp"
#include "kiln/gradient/check.hpp"
#include "kiln/gradient/constant.hpp"
#include "kiln/gradient/derivative.hpp"
#include "kiln/gradient/loops.hpp"
#include "kiln/gradient/own_rule.hpp"
#include "kiln/gradient/rules/rules.hpp"
#include "kiln/gradient/time_step.hpp"
#include "kiln/gradient/transforms.hpp"
#include "kiln/kiln.hpp"
// IWYU pragma: end_exports
