// The process-wide tables of the strings that kernels refer to by number.
#pragma once

#include <cstdint>
#include <string_view>

namespace kiln::runtime {

/// Keeps a copy of `text` under `id`, or under its `text_id`, which is returned.
void add_text(std::uint64_t id, std::string_view text);
std::uint64_t add_text(std::string_view text);
/// The text, which lasts for ever, or null.
const char* find_text(std::uint64_t id);
/// The same, or a placeholder.
std::string_view text_of(std::uint64_t id);

/// The number that stands for `label`. It is 0, the empty label, once the table is full.
std::uint32_t add_label(std::string_view label);
/// Lasts for ever, and is followed by a zero.
std::string_view find_label(std::uint32_t id);

}  // namespace kiln::runtime
