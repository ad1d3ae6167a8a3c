// The contract between the shared part of the compiler and each target's lowering.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "compiler/options.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler {

using detail::KernelOption;
using detail::Target;

/// The strings that a kernel refers to, by text id.
using Texts = std::map<std::uint64_t, std::string>;

/// What a `Kernel` is besides its code.
struct KernelFacts {
  std::string symbol;
  std::uint32_t argument_bytes = 0;
  std::uint32_t argument_alignment = 1;
  /// The group size along x, y and z if it is fixed at compile time; otherwise zeros.
  std::array<std::uint32_t, 3> group_size{};
  /// Whether no launch has edge groups, so that a fixed `group_size` is the size of every group.
  bool whole_groups = false;
  std::uint32_t options = 0;
  /// False for the variant that only launches with strided views run.
  bool preferred = true;
};

/// One variant of one kernel in portable form, which a lowering consumes.
///
/// The module has the host's triple and data layout and defines one function, `void symbol(ptr arguments)`,
/// whose argument is read-only and aliases nothing. Besides ordinary instructions it holds only:
///  - calls to the `Primitive`s of primitives.hpp, with constant dimensions; barriers and subgroup
///    operations are `convergent`, and `kiln_stop` is followed by `unreachable`;
///  - calls to the LLVM intrinsics that passes/validate.cpp lists;
///  - calls to pure math functions named `kiln_math_` plus their C name (see passes/math.hpp);
///  - calls to private functions that have stayed functions (see passes/functions.hpp);
///  - atomics and fences whose scope is "subgroup", "group", "device" or the system;
///  - private constants, and one external byte array for each `Local` (see `is_local_memory`).
/// Every pointer is in address space 0. No pass that duplicates or threads control flow has run.
struct Kernel : KernelFacts {
  std::unique_ptr<llvm::Module> module;

  llvm::Function& entry() const { return *module->getFunction(symbol); }
  bool has(KernelOption option) const { return (options & bit(option)) != 0; }
};

/// What a lowering makes of a kernel: one of `code`, `host_module` and `refusal`.
struct LoweredImage {
  std::string architecture;
  /// The bytes that a GPU driver loads. Their entry point is the kernel's symbol, and takes the kernel's
  /// arguments and then a `LaunchState`.
  std::string code;
  /// Optimized code to link into the program. Its one external definition is the image's function.
  /// Where it can, a job turns this into `code`: see targets/host_code.hpp.
  std::unique_ptr<llvm::Module> host_module;
  /// Why this target cannot run the kernel; a launch raises it.
  std::string refusal;
  /// The text of `host_module`, if the options ask for listings.
  std::string listing;
  std::uint32_t local_bytes = 0;
  std::uint32_t item_bytes = 0;
};

/// For a target that needs the kernel as it was written, and so cannot start from the portable form.
struct OwnForm {
  struct Context {
    /// The kernel as the other targets get it, with its primitives and source lines still in it.
    const Kernel& simplified;
    /// The front end's function.
    const llvm::Function& host_entry;
    const Options& options;
  };

  /// Takes the place of passes/flatten.hpp.
  void (*flatten)(llvm::Module& module, llvm::ArrayRef<llvm::Function*> entries, const llvm::Module& host);
  /// Takes the place of all that follows validation. Whatever depends on source lines happens here.
  void (*finish)(Kernel& kernel, const Context& context, Texts& texts);
};

struct Lowering {
  /// Of the files that `--kiln-dump` writes images to.
  llvm::StringRef extension;
  /// An error fails the build. What the target merely cannot run is a `refusal`.
  llvm::Expected<std::vector<LoweredImage>> (*lower)(Kernel kernel, const Options& options);
  /// A last step for each image's `code`, if there is one that needs the kernel's real symbol.
  llvm::Expected<std::string> (*link)(llvm::StringRef code) = nullptr;
  /// Whether its images are functions of the program.
  bool runs_on_host = false;
  /// Whether it fails by itself when only some items reach a barrier. If not, passes/divergence.hpp sees to
  /// that.
  bool notices_divergence = false;
  const OwnForm* own_form = nullptr;
};

}  // namespace kiln::compiler
