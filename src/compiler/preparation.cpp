#include "compiler/preparation.hpp"

#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/clone.hpp"
#include "compiler/passes/alias_hints.hpp"
#include "compiler/passes/atomic_scopes.hpp"
#include "compiler/passes/code_addresses.hpp"
#include "compiler/passes/features.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/passes/host_addresses.hpp"
#include "compiler/passes/host_copies.hpp"
#include "compiler/passes/host_simd.hpp"
#include "compiler/passes/local_memory.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/passes/optional_code.hpp"
#include "compiler/passes/printf.hpp"
#include "compiler/passes/simplify.hpp"
#include "compiler/passes/slots.hpp"
#include "compiler/passes/static_locals.hpp"
#include "compiler/passes/vtables.hpp"

namespace kiln::compiler {

using namespace llvm;

Kernel isolate_kernel(Function& flattened, const KernelFacts& facts, const std::string& symbol) {
  translate_host_simd(flattened);
  Kernel kernel{facts, isolate(flattened, symbol)};
  kernel.symbol = symbol;
  AttrBuilder attributes(flattened.getContext());
  attributes.addAttribute(Attribute::NoAlias).addAttribute(Attribute::ReadOnly);
  attributes.addDereferenceableAttr(kernel.argument_bytes).addAlignmentAttr(kernel.argument_alignment);
  kernel.entry().addParamAttrs(0, attributes);
  settle_calls(kernel.entry());
  assign_local_memory(*kernel.module);
  kernel.options = take_requests(*kernel.module, kernel.options);
  for (Function* function : callees_first(kernel.entry())) apply_math_mode(*function, kernel.options);
  return kernel;
}

void inline_kept_functions(Kernel& kernel) {
  for (Function* function : callees_first(kernel.entry())) {
    if (function == &kernel.entry()) continue;
    for (User* call : to_vector(function->users())) {
      InlineFunctionInfo info;
      InlineFunction(*cast<CallInst>(call), info);
    }
    function->eraseFromParent();
  }
}

Simplified simplify_kernel(Kernel& kernel, bool is_linked) {
  Function& entry = kernel.entry();
  Simplified simplified{indexed_arrays(entry), mark_array_bounds(entry)};
  simplify(entry);
  expand_printing(entry);
  forget_known_vtable_reads(*kernel.module);
  use_host_code_addresses(entry);
  simplified.has_excuses = excuse_optional_code(entry, is_linked);
  return simplified;
}

void append_host_addresses(Kernel& kernel, HostData& data) {
  data.initializers = take_initializers(*kernel.module);
  data.symbols = host_symbols_of(kernel.entry());
  data.block.addresses = alignTo(kernel.argument_bytes, sizeof(void*));
  if (data.symbols.empty()) return;
  resize_arguments(kernel, data.block.addresses + data.symbols.size() * sizeof(void*),
                   std::max<std::uint32_t>(kernel.argument_alignment, alignof(void*)));
  load_host_addresses(kernel, data.symbols, data.block.addresses);
}

void find_slots(const Kernel& kernel, const ArrayLengths& arrays, CompiledKernel& compiled) {
  Function& entry = kernel.entry();
  assign_atomic_scopes(entry);
  apply_alias_hints(entry);
  PointerSlots pointers = find_pointer_slots(entry, arrays);
  compiled.pointer_slots = std::move(pointers.slots);
  compiled.features |= pointers.features;
  compiled.stride_slots = take_stride_slots(entry);
  compiled.host_data.finds_arrays =
      kernel.has(KernelOption::uses_arrays) && (pointers.features != 0 || !compiled.host_data.pieces.empty());
}

}  // namespace kiln::compiler
