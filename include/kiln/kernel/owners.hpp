// How a kernel uses an object that owns its elements, such as an `Array`, in place of a view.
#pragma once

#include "kiln/detail/abi/kernel_copy.hpp"
#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/abi/primitives.hpp"

namespace kiln::detail {

/// Tells the plugin that the kernel may reach elements of which the host has never taken a view.
inline void note_use_of_owner() {
  if (kiln_is_kernel_copy()) kiln_request(bit(KernelOption::uses_arrays));
}

inline namespace KILN_DETAIL_MODE {

/// What indexing an owner indexes. Found through its first argument.
template <class Owner, class V>
V view_to_index(Mode /*mode*/, const Owner& owner, const V& view) {
  if (has_plugin && !kiln_is_kernel_copy()) return owner.host_view();
  note_use_of_owner();
  return view;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
