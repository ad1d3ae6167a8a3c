// What the command line and the environment ask of the plugin. Nothing else in the compiler reads either.
#pragma once

#include <string>

#include <llvm/IR/Module.h>

#include "compiler/cache/cache.hpp"
#include "compiler/options.hpp"

namespace kiln::compiler {

Options options_for(const llvm::Module& host);

/// The file's `KernelOption::fast_math` or `strict_math`, or 0.
std::uint32_t math_mode();

/// Whether `--kiln-gradients` is given.
bool asks_for_gradients();

/// Where `--kiln-dump` writes; empty without it.
std::string dump_folder();

/// The cache that KILN_CACHE_DIR and KILN_CACHE_SIZE describe, or none if this compile must really run the
/// passes.
Cache open_cache(llvm::LLVMContext& context);

}  // namespace kiln::compiler
