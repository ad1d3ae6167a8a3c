#include "compiler/derivative/marks.hpp"

#include <array>

#include <llvm/ADT/SmallVectorExtras.h>

#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

constexpr StringLiteral wish_name = "kiln_wants_gradients";

struct Entry {
  /// That for `float` has an `f` after it.
  StringLiteral name;
  bool is_pure;
};

// In the order of `Mark`.
constexpr std::array entries = {
    Entry{"kiln_constant", true},      Entry{"kiln_attach", true},      Entry{"kiln_scope_begin", false},
    Entry{"kiln_scope_end", false},    Entry{"kiln_seed", false},       Entry{"kiln_tangent", false},
    Entry{"kiln.position", true},      Entry{"kiln.product", true},     Entry{"kiln.shuffle", false},
    Entry{"kiln.refuse", false},       Entry{"kiln.leave", false},      Entry{"kiln.site", true},
    Entry{"kiln.shadow.get", false},   Entry{"kiln.shadow.set", false}, Entry{"kiln.shadow.add", false},
    Entry{"kiln.shadow.clear", false},
};
static_assert(entries.size() == static_cast<std::size_t>(Mark::clear) + 1);

const Entry& entry_of(Mark mark) { return entries[static_cast<std::size_t>(mark)]; }

std::optional<Mark> mark_named(StringRef name) {
  if (!name.starts_with("kiln")) return std::nullopt;
  name.consume_back("f");
  const auto* found = find_if(entries, [&](const Entry& entry) { return entry.name == name; });
  return found != entries.end() ? std::optional(static_cast<Mark>(found - entries.begin())) : std::nullopt;
}

void describe(Function& function, Mark mark) {
  function.setAttributes({});
  function.setDoesNotThrow();
  function.addFnAttr(mark == Mark::leave ? Attribute::NoReturn : Attribute::WillReturn);
  if (entry_of(mark).is_pure) {
    function.setDoesNotAccessMemory();
    function.setSpeculatable();
    return;
  }
  function.addFnAttr(Attribute::NoMerge);
  function.setMemoryEffects(
      MemoryEffects::inaccessibleMemOnly(mark == Mark::get ? ModRefInfo::Ref : ModRefInfo::ModRef));
  if (mark == Mark::shuffle) function.setConvergent();
}

}  // namespace

std::optional<Mark> mark_of(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr ? mark_named(callee->getName()) : std::nullopt;
}

bool is_shadow_mark(const Value& value) { return mark_of(value) >= Mark::get; }

CallInst* call_mark(IRBuilderBase& builder, Mark mark, Type* result, ArrayRef<Value*> arguments) {
  const auto parameters = map_to_vector(arguments, [](const Value* each) { return each->getType(); });
  const bool is_narrow = result->isFloatTy() || is_contained(parameters, builder.getFloatTy());
  const std::string name = (entry_of(mark).name + (is_narrow ? "f" : "")).str();
  Module& module = *builder.GetInsertBlock()->getModule();
  Function* function = module.getFunction(name);
  if (function == nullptr) {
    function = Function::Create(FunctionType::get(result, parameters, false), GlobalValue::ExternalLinkage,
                                name, module);
    describe(*function, mark);
  }
  return builder.CreateCall(function, arguments);
}

SmallVector<CallInst*> marks_in(Function& function, Mark mark) {
  SmallVector<CallInst*> calls = instructions_of<CallInst>(function);
  erase_if(calls, [&](const CallInst* call) { return mark_of(*call) != mark; });
  return calls;
}

void erase_marks(Function& function, Mark mark) {
  for (CallInst* call : marks_in(function, mark)) replace(*call, call->getArgOperand(0));
}

void erase_rules(Function& function) {
  for (const Mark mark : {Mark::constant, Mark::attach}) erase_marks(function, mark);
}

void declare_marks(Module& module) {
  for (Function& function : module) {
    if (const std::optional<Mark> mark = mark_named(function.getName())) describe(function, *mark);
  }
}

bool has_marks(const Module& module) {
  return any_of(module, [](const Function& each) { return !each.use_empty() && mark_named(each.getName()); });
}

bool has_scopes(const Module& module) {
  const Function* begin = module.getFunction(entry_of(Mark::scope_begin).name);
  return begin != nullptr && !begin->use_empty();
}

bool wants_gradients(const Module& host) { return host.getNamedValue(wish_name) != nullptr; }

void ask_for_gradients(Module& host) {
  host.getOrInsertGlobal(wish_name, Type::getInt8Ty(host.getContext()));
}

}  // namespace kiln::compiler::derivative
