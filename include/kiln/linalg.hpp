// Dense solvers and factorizations, with all of Kiln. Each function takes an optional leading `Queue`, and
// treats the leading axes of its arrays as a batch of matrices.
#pragma once

// IWYU pragma: begin_exports
#include "kiln/kiln.hpp"
#include "kiln/linalg/cholesky.hpp"
#include "kiln/linalg/diagonals.hpp"
#include "kiln/linalg/eig.hpp"
#include "kiln/linalg/lu.hpp"
#include "kiln/linalg/norms.hpp"
#include "kiln/linalg/products.hpp"
#include "kiln/linalg/qr.hpp"
#include "kiln/linalg/rank.hpp"
#include "kiln/linalg/spectra.hpp"
// IWYU pragma: end_exports
