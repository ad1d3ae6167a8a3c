// Turns what kernels leave in a `Status` into text.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "kiln/detail/abi/records.hpp"

namespace kiln::runtime {

/// Writes print records to the standard output, up to the first unused word.
void show_records(std::span<const std::uint64_t> words);

/// The message of the `Error` for a claimed failure.
std::string describe_failure(const detail::Failure& failure, std::string_view device);

/// How messages refer to a kernel with this label, which may be empty.
std::string describe_kernel(std::string_view label);

}  // namespace kiln::runtime
