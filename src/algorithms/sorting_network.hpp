// Sorts a short row on the CPU with no branch that depends on its data.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// Sorts and returns true, unless a quicksort is faster for this many records on this processor.
bool sort_by_network(std::uint32_t* records, Index count);
bool sort_by_network(std::uint64_t* records, Index count);

}  // namespace kiln::detail
