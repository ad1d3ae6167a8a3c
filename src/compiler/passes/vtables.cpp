#include "compiler/passes/vtables.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/rewrite.hpp"

namespace kiln::compiler {

using namespace llvm;

namespace {

constexpr std::array<Intrinsic::ID, 2> type_tests = {Intrinsic::type_test, Intrinsic::public_type_test};

}  // namespace

bool is_vtable(const GlobalValue& global) {
  const StringRef name = global.getName();
  // Run-time type information has vtables of its own.
  return (name.starts_with("_ZTV") || name.starts_with("_ZTC")) && !name.contains("__cxxabiv1");
}

SmallVector<VtableType> types_of(const GlobalVariable& vtable) {
  SmallVector<MDNode*> nodes;
  vtable.getMetadata(LLVMContext::MD_type, nodes);
  SmallVector<VtableType> types;
  for (const MDNode* node : nodes) {
    types.push_back(
        {node->getOperand(1), mdconst::extract<ConstantInt>(node->getOperand(0))->getSExtValue()});
  }
  return types;
}

SmallVector<VtablePart> parts_of(const GlobalVariable& vtable) {
  const SmallVector<VtableType> types = types_of(vtable);
  SmallVector<VtablePart> parts;
  std::int64_t begin = 0;
  for (Type* part : vtable.getValueType()->subtypes()) {
    const auto end = begin + static_cast<std::int64_t>(vtable.getDataLayout().getTypeAllocSize(part));
    std::int64_t first = end + 1;
    for (const VtableType& type : types) {
      if (type.offset > begin) first = std::min(first, type.offset);
    }
    if (first <= end) parts.push_back({begin, first});
    begin = end;
  }
  return parts;
}

bool is_type_test(const CallInst& call) { return is_contained(type_tests, call.getIntrinsicID()); }

void drop_type_tests(Module& module) {
  for (const Intrinsic::ID id : type_tests) {
    Function* intrinsic = Intrinsic::getDeclarationIfExists(&module, id);
    if (intrinsic == nullptr) continue;
    for (User* test : make_early_inc_range(intrinsic->users())) {
      if (!all_of(test->users(), IsaPred<AssumeInst>)) continue;
      for (User* promise : make_early_inc_range(test->users())) cast<Instruction>(promise)->eraseFromParent();
      cast<Instruction>(test)->eraseFromParent();
    }
  }
}

// The object's first word points to the vtable, and what lies before that is added to the same address of the
// object. Source code cannot say this, since the front end loads a variable anew for each use.
std::optional<BaseOffset> as_base_offset(LoadInst& load) {
  auto* step = dyn_cast<GetElementPtrInst>(load.getPointerOperand());
  auto* vtable = step != nullptr ? dyn_cast<LoadInst>(step->getPointerOperand()) : nullptr;
  if (vtable == nullptr || !load.getType()->isIntegerTy(64) || !load.hasOneUse()) return std::nullopt;
  const auto* base = dyn_cast<GetElementPtrInst>(load.user_back());
  APInt offset(64, 0);
  if (base == nullptr || base->getPointerOperand() != vtable->getPointerOperand() ||
      !step->accumulateConstantOffset(load.getDataLayout(), offset) || !offset.isNegative()) {
    return std::nullopt;
  }
  return BaseOffset{vtable, offset.getSExtValue()};
}

void watch_vtable_reads(Function& function) {
  for (LoadInst* load : instructions_of<LoadInst>(function)) {
    const std::optional<BaseOffset> read = as_base_offset(*load);
    if (!read) continue;
    IRBuilder<> builder(load);
    FunctionCallee reader = function.getParent()->getOrInsertFunction(vtable_reader_name, builder.getVoidTy(),
                                                                      builder.getPtrTy());
    cast<Function>(reader.getCallee())->setOnlyAccessesInaccessibleMemory();
    builder.CreateCall(reader, read->vtable);
  }
}

void forget_known_vtable_reads(Module& module) {
  Function* reader = module.getFunction(vtable_reader_name);
  if (reader == nullptr) return;
  for (User* user : make_early_inc_range(reader->users())) {
    const auto* vtable =
        dyn_cast<GlobalVariable>(cast<CallInst>(user)->getArgOperand(0)->stripInBoundsOffsets());
    if (vtable != nullptr && vtable->hasInitializer() && isa<Constant>(user->getOperand(0))) {
      cast<Instruction>(user)->eraseFromParent();
    }
  }
}

}  // namespace kiln::compiler
