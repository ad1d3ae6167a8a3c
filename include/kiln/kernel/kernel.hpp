// The kernel language, without collectives, loops or arrays.
#pragma once

#include "kiln/kernel/arguments.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/kernel/half.hpp"
#include "kiln/kernel/item.hpp"
#include "kiln/kernel/launch.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/kernel/math.hpp"
#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/print.hpp"
#include "kiln/kernel/random.hpp"
#include "kiln/kernel/range.hpp"
#include "kiln/kernel/shape.hpp"
#include "kiln/kernel/subgroup.hpp"
#include "kiln/kernel/unroll.hpp"
#include "kiln/kernel/view.hpp"
#include "kiln/kernel/wrappers.hpp"
