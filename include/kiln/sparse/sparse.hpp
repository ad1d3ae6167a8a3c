// All of the sparse matrices.
#pragma once

// IWYU pragma: begin_exports
#include "kiln/sparse/blocks.hpp"
#include "kiln/sparse/convert.hpp"
#include "kiln/sparse/matrix.hpp"
#include "kiln/sparse/operations.hpp"
#include "kiln/sparse/product.hpp"
#include "kiln/sparse/vector.hpp"
#include "kiln/sparse/views.hpp"
// IWYU pragma: end_exports
