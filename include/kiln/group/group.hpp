// What the items of a group can do together.
#pragma once

// IWYU pragma: begin_exports
#include "kiln/group/load_store.hpp"
#include "kiln/group/look_back.hpp"
#include "kiln/group/rank.hpp"
#include "kiln/group/reduce.hpp"
#include "kiln/group/scan.hpp"
#include "kiln/group/sort.hpp"
#include "kiln/group/tile.hpp"
// IWYU pragma: end_exports
