// What the items of a group can do together.
#pragma once

// IWYU pragma: begin_exports
#include "kiln/group/reduce.hpp"
#include "kiln/group/scan.hpp"
// IWYU pragma: end_exports
