// Fourier and cosine transforms, and all that kiln.hpp has.
#pragma once

// IWYU pragma: begin_exports
#include "kiln/fft/frequencies.hpp"
#include "kiln/fft/options.hpp"
#include "kiln/fft/transforms.hpp"
#include "kiln/kiln.hpp"
// IWYU pragma: end_exports
