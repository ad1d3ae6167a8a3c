// The rules of the array library. Each is compiled only for the calls that a file makes.
#pragma once

// IWYU pragma: begin_exports
#include "kiln/gradient/rules/elementwise.hpp"
#include "kiln/gradient/rules/fourier.hpp"
#include "kiln/gradient/rules/gather.hpp"
#include "kiln/gradient/rules/products.hpp"
#include "kiln/gradient/rules/reduce.hpp"
#include "kiln/gradient/rules/scan.hpp"
#include "kiln/gradient/rules/solvers.hpp"
#include "kiln/gradient/rules/split.hpp"
// IWYU pragma: end_exports
