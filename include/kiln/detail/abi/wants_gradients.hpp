// Has the plugin compile derivatives of the kernels of each file that includes this.
#pragma once

namespace kiln::detail {

/// The plugin looks for this name.
extern "C" [[gnu::used, gnu::visibility("hidden")]] inline const bool kiln_wants_gradients = true;

}  // namespace kiln::detail
