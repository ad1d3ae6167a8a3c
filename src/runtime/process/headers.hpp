// Refuses a program that was built with other headers than this library.
#pragma once

#include "kiln/detail/abi/headers.hpp"

namespace kiln::runtime {

/// Ends the process, with a message, unless the headers are the library's own. It runs ahead of `main`, where
/// nothing could catch an exception.
void require_same_headers(const detail::HeaderStamp& program) noexcept;

}  // namespace kiln::runtime
