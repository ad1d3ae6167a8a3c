// Questions about one operand's layout, and the copy that suits any two.
#pragma once

#include <cstddef>

#include "kiln/detail/expression/operand.hpp"

namespace kiln::detail {

Index count_of(const Operand& operand);
std::size_t bytes_of(const Operand& operand);
/// Where its first element is in its buffer.
std::size_t byte_offset_of(const Operand& operand);
bool is_contiguous(const Operand& operand);

/// Copies `from`, which broadcasts to `to` and does not overlap it. Neither is empty.
void repack(const char* operation, const Queue& queue, KernelDescriptor& repacking, const Operand& to,
            const Operand& from);

}  // namespace kiln::detail
