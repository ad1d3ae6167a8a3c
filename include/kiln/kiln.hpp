// All of Kiln.
#pragma once

// IWYU pragma: begin_exports
#include "kiln/arrays/arithmetic.hpp"
#include "kiln/arrays/array.hpp"
#include "kiln/arrays/assign.hpp"
#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/engine/flat.hpp"
#include "kiln/arrays/math.hpp"
#include "kiln/arrays/options.hpp"
#include "kiln/arrays/printing.hpp"
#include "kiln/arrays/random.hpp"
#include "kiln/arrays/rearrange.hpp"
#include "kiln/arrays/reduce.hpp"
#include "kiln/arrays/sequences.hpp"
#include "kiln/arrays/statistics.hpp"
#include "kiln/arrays/transfer.hpp"
#include "kiln/kernel/kernel.hpp"
#include "kiln/patterns/parallel_for.hpp"
#include "kiln/patterns/parallel_reduce.hpp"
#include "kiln/patterns/preferred_float.hpp"
#include "kiln/patterns/reducer.hpp"
#include "kiln/runtime/runtime.hpp"
// IWYU pragma: end_exports
