// Lays out the file: the library, constant tables, helper functions, and the kernel with its arrays.
#include "compiler/targets/source/printer.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Support/FormatVariadic.h>

#include "compiler/legalize/legalize.hpp"
#include "compiler/legalize/passes.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/targets/source/statements.hpp"

namespace kiln::compiler::source {
namespace {

using namespace llvm;

/// Whether the kernel passes plain data between groups, or rereads in a loop what it has stored there. On
/// macOS 26.0 such a load has missed the store unless both were coherent.
bool needs_coherence(Function& kernel) {
  const LoopInfo loops{DominatorTree(kernel)};
  DenseMap<std::pair<const Loop*, const Value*>, unsigned> kinds_of_access;
  for (const Instruction& instruction : instructions(kernel)) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    if (call != nullptr && callee_name(*call).ends_with("_device")) return true;
    const Value* address = getLoadStorePointerOperand(&instruction);
    const Loop* loop = loops.getLoopFor(instruction.getParent());
    if (address == nullptr || loop == nullptr || space_of(*address) != AddressSpace::global) continue;
    unsigned& kinds = kinds_of_access[{loop->getOutermostLoop(), getUnderlyingObject(address, 0)}];
    kinds |= isa<LoadInst>(instruction) ? 1 : 2;
    if (kinds == 3) return true;
  }
  return false;
}

class Printer {
 public:
  Printer(const Kernel& kernel, const Dialect& dialect)
      : kernel_(kernel), dialect_(dialect), expressions_(dialect) {}

  Expected<LoweredImage> print() {
    if (!dialect_.coherent.empty() && needs_coherence(kernel_.entry())) expressions_.make_coherent();
    for (GlobalVariable& variable : kernel_.module->globals()) {
      if (!variable.use_empty()) declare(variable);
    }
    std::string prototypes;
    std::string functions;
    for (Function& function : *kernel_.module) {
      if (function.isDeclaration() || &function == &kernel_.entry()) continue;
      const std::string head = signature(function);
      prototypes += head + ";\n";
      functions += head + " {\n" + body(function) + "}\n\n";
    }
    // What may fuse is already a call to `fma`, and math functions rely on the rounding of each step.
    const bool strict = !kernel_.has(KernelOption::fast_math) || !functions.empty();
    functions +=
        dialect_.open_kernel(kernel_, dynamic_local_) + local_arrays_ + body(kernel_.entry()) + "}\n";
    if (const Instruction* instruction = expressions_.unsupported()) return explain(*instruction);

    LoweredImage image;
    image.code = dialect_.preamble.str() + (strict ? dialect_.no_contraction.str() : "") + "\n" +
                 expressions_.memory_types() + "\n" + dialect_.library->definitions_for(functions) + tables_ +
                 prototypes + "\n" + functions;
    image.local_bytes = std::min<std::uint64_t>(local_bytes_, UINT32_MAX);
    return image;
  }

 private:
  Error explain(const Instruction& instruction) const {
    std::string text;
    raw_string_ostream out(text);
    if (const auto* call = dyn_cast<CallInst>(&instruction)) {
      out << "a call to " << call->getCalledOperand()->getName();
    } else {
      out << "'" << instruction.getOpcodeName() << "' on " << *instruction.getOperand(0)->getType();
    }
    return refusal(instruction, dialect_.profile.name + " cannot express " + text);
  }

  /// Declares whole words, which narrow atomics rely on, and from now on writes `storage` as their address.
  std::string array(const Value& storage, StringRef kind, std::uint64_t bytes, Align alignment) {
    const std::string name = formatv("{0}{1}", kind, ++array_count_);
    expressions_.name(storage, "(" + expressions_.type(*storage.getType()) + ")" + name);
    return formatv("uint {0}[{1}] __attribute__((aligned({2})))", name,
                   std::max<std::uint64_t>(divideCeil(bytes, 4), 1), std::max(alignment, Align(4)).value());
  }

  void declare(GlobalVariable& variable) {
    const DataLayout& layout = variable.getDataLayout();
    const std::uint64_t bytes = layout.getTypeAllocSize(variable.getValueType());
    const Align alignment = variable.getPointerAlignment(layout);
    const StringRef space = dialect_.space(space_of(variable));
    if (variable.getName() == arguments_name || variable.getName() == dynamic_local_name) {
      dynamic_local_ |= variable.getName() == dynamic_local_name;
      expressions_.name(variable, variable.getName().split('.').second.str());
    } else if (space_of(variable) == AddressSpace::local) {
      local_arrays_ += formatv("  {0} {1};\n", space, array(variable, "shared", bytes, alignment));
      local_bytes_ = alignTo(alignTo(local_bytes_, alignment) + bytes, 4);
    } else {
      tables_ += formatv("{0} {1} = {{{2}\n};\n", space, array(variable, "table", bytes, alignment),
                         words_of(variable, bytes));
    }
  }

  static std::string words_of(GlobalVariable& table, std::uint64_t bytes) {
    std::string text;
    for (std::uint64_t offset = 0; offset == 0 || offset < bytes; offset += 4) {
      const auto* word = dyn_cast_or_null<ConstantInt>(
          ConstantFoldLoadFromConst(table.getInitializer(), Type::getInt32Ty(table.getContext()),
                                    APInt(64, offset), table.getDataLayout()));
      text += formatv("{0}{1:x8}u,", offset % 32 == 0 ? "\n    " : " ",
                      word != nullptr ? word->getZExtValue() : 0);
    }
    return text;
  }

  std::string signature(const Function& function) {
    SmallVector<std::string> parameters;
    for (const Argument& parameter : function.args()) {
      expressions_.name(parameter, "x" + utostr(parameter.getArgNo()));
      parameters.push_back(expressions_.type(*parameter.getType()) + " " + expressions_.value(parameter));
    }
    return formatv("static {0}{1} {2}({3})",
                   function.hasFnAttribute(Attribute::NoInline) ? "__attribute__((noinline)) " : "",
                   expressions_.type(*function.getReturnType()), function.getName(), join(parameters, ", "));
  }

  std::string body(Function& function) {
    std::string text;
    for (const AllocaInst* storage : instructions_of<AllocaInst>(function)) {
      const std::uint64_t bytes =
          storage->getAllocationSize(function.getDataLayout()).value_or(TypeSize::getZero());
      text += "  " + array(*storage, "own", bytes, storage->getAlign()) + dialect_.array_initializer.str() +
              ";\n";
    }
    return text + print_statements(function, dialect_, expressions_);
  }

  const Kernel& kernel_;
  const Dialect& dialect_;
  Expressions expressions_;
  std::string tables_;
  std::string local_arrays_;
  std::uint64_t local_bytes_ = 0;
  unsigned array_count_ = 0;
  bool dynamic_local_ = false;
};

}  // namespace

Expected<LoweredImage> print_kernel(const Kernel& kernel, const Dialect& dialect) {
  return Printer(kernel, dialect).print();
}

}  // namespace kiln::compiler::source
