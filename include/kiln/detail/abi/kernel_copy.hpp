// Lets a function do less in the plugin's copy of it than on the host.
#pragma once

namespace kiln::detail {

/// The plugin turns this into true in what it copies for kernels, before it inlines anything. Unlike a test
/// at run time it costs the host nothing, but it is false in a kernel that was built without the plugin.
extern "C" inline bool kiln_is_kernel_copy() noexcept { return false; }

}  // namespace kiln::detail
