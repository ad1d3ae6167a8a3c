// Describes the failure that a kernel leaves in a `Status`.
#pragma once

#include <string>
#include <string_view>

#include "kiln/detail/abi/records.hpp"

namespace kiln::runtime {

/// The message of the `Error` for a claimed failure.
std::string describe_failure(const detail::Failure& failure, std::string_view device);

/// How messages refer to a kernel with this label, which may be empty.
std::string describe_kernel(std::string_view label);

}  // namespace kiln::runtime
