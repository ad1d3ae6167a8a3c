// The system gives a program new memory a page at a time, as each is first touched. For a large result on the
// host, that takes many times as long as the copy which fills it.
#pragma once

#include <cstddef>

namespace kiln::runtime {

/// Asks for all the pages of memory that is about to be written: huge ones, on several cores. Its contents
/// stay.
void claim_pages(void* data, std::size_t bytes);

}  // namespace kiln::runtime
