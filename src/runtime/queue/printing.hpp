// Turns the records that kernels leave with `kiln::print` and `printf` into text.
#pragma once

#include <cstdint>
#include <span>

namespace kiln::runtime {

/// Writes print records to their streams, up to the first unused word.
void show_records(std::span<const std::uint64_t> words);

}  // namespace kiln::runtime
