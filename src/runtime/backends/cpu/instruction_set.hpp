// Which of a kernel's CPU images this process may run.
#pragma once

#include <span>
#include <string_view>

namespace kiln::runtime::cpu {

/// The instruction sets that the processor and the operating system support, the poorest first, up to the one
/// that KILN_CPU_ISA names. Throws if it names one that is unknown or not supported.
std::span<const std::string_view> usable_instruction_sets();

}  // namespace kiln::runtime::cpu
