// Plans the launch of a derived kernel over a box. src/compiler/derivative/frames.cpp writes the code that
// goes with it.
#pragma once

#include <span>

#include "kiln/detail/abi/derivatives.hpp"
#include "kiln/runtime/launch.hpp"

namespace kiln::gradient {

/// Fills in the tiles of `axes`. Requires a box that is not empty.
detail::Geometry plan_geometry(detail::Frame frame, std::span<detail::DerivativeAxis> axes, Device device,
                               const KernelInfo& kernel);

}  // namespace kiln::gradient
