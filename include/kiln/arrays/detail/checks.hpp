// Checks of the numbers that array functions are given. Each throws an error that names the operation.
#pragma once

#include <span>

#include "kiln/detail/abi/records.hpp"

#pragma GCC visibility push(default)
namespace kiln::detail {

/// Throws unless `value` is from `lowest` to `highest`. `what` says what it is, as in "the width".
void check_between(const char* operation, const char* what, Index value, Index lowest,
                   Index highest = INT64_MAX);

/// Throws unless two arrays that go together, such as "the keys and the values", have one shape.
void check_paired(const char* operation, const char* what, std::span<const Index> first,
                  std::span<const Index> second);

}  // namespace kiln::detail
#pragma GCC visibility pop
