// The primitives of kiln/detail/abi/folds.hpp, which only the CPU's lowering sees.
#pragma once

#include "compiler/primitives.hpp"

namespace kiln::compiler::FoldPrimitive {

inline constexpr auto has_folds = static_cast<Primitive>(static_cast<int>(Primitive::fence) + 1);
inline constexpr auto group_fold = static_cast<Primitive>(static_cast<int>(Primitive::fence) + 2);
inline constexpr auto subgroup_fold = static_cast<Primitive>(static_cast<int>(Primitive::fence) + 3);

}  // namespace kiln::compiler::FoldPrimitive
