// Arrays and loops over several devices. kiln/patterns/mpi.hpp extends them to several processes.
#pragma once

// IWYU pragma: begin_exports
#include "kiln/arrays/copy.hpp"
#include "kiln/patterns/split/array.hpp"
#include "kiln/patterns/split/loops.hpp"
#include "kiln/patterns/split/split.hpp"
#include "kiln/patterns/split/sums.hpp"
// IWYU pragma: end_exports
