// Liveness across barriers, recomputation, and the arrays that hold the rest. Like a `Local`, each array is
// an external global until arena.cpp gives it a place.
#include "compiler/targets/cpu/item_state.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/primitives.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

constexpr Align cache_line = Align::Constant<64>();
/// The most instructions that are repeated to spare one array.
constexpr unsigned recompute_budget = 32;

GlobalVariable* make_item_array(Module& module, std::uint64_t item_bytes, Align alignment,
                                const ItemSpace& space) {
  Type* type = ArrayType::get(Type::getInt8Ty(module.getContext()), item_bytes * space.capacity);
  auto* array = new GlobalVariable(module, type, false, GlobalValue::ExternalLinkage, nullptr, "items");
  array->setAlignment(std::max(alignment, cache_line));
  return array;
}

BasicBlock* block_of(const Use& use) {
  auto* user = cast<Instruction>(use.getUser());
  auto* phi = dyn_cast<PHINode>(user);
  return phi != nullptr ? phi->getIncomingBlock(use) : user->getParent();
}

/// The instructions that touch `variable`, directly or through a pointer made from it.
SmallPtrSet<Instruction*, 16> accesses_to(AllocaInst& variable) {
  SmallPtrSet<Instruction*, 16> accesses;
  SmallSetVector<Instruction*, 16> pointers;
  pointers.insert(&variable);
  for (size_t i = 0; i < pointers.size(); ++i) {
    for (User* each : pointers[i]->users()) {
      auto* user = cast<Instruction>(each);
      if (user->getType()->isPointerTy() && !isa<LoadInst>(user)) pointers.insert(user);
      if (user->mayReadOrWriteMemory()) accesses.insert(user);
    }
  }
  return accesses;
}

/// Whether some path leads from an access, over a barrier, to another with no lifetime marker before it.
bool crosses_barrier(AllocaInst& variable, ArrayRef<BasicBlock*> entries) {
  const auto has_work = [](BasicBlock* entry) { return !isa<ReturnInst>(entry->front()); };
  if (none_of(entries.drop_front(), has_work)) return false;
  if (PointerMayBeCaptured(&variable, /*ReturnCaptures=*/true)) return true;
  const auto accesses = accesses_to(variable);
  Blocks touched;
  Blocks needed;
  SmallPtrSet<BasicBlock*, 4> afresh;
  for (BasicBlock& block : *variable.getFunction()) {
    const auto first = find_if(block, [&](Instruction& each) { return accesses.contains(&each); });
    if (first == block.end()) continue;
    touched.insert(&block);
    if (first->isLifetimeStartOrEnd() && first->getOperand(0) == &variable) {
      afresh.insert(&block);
    } else {
      needed.insert(&block);
    }
  }
  for (size_t i = 0; i < touched.size(); ++i) touched.insert_range(successors(touched[i]));
  for (size_t i = 0; i < needed.size(); ++i) {
    const bool follows_barrier = is_contained(entries, needed[i]);
    for (BasicBlock* previous : predecessors(needed[i])) {
      if (follows_barrier && touched.contains(previous)) return true;
      if (!afresh.contains(previous)) needed.insert(previous);
    }
  }
  return false;
}

/// The regions at whose entry `value` is still needed.
BitVector live_regions(Instruction& value, const DenseMap<BasicBlock*, unsigned>& regions) {
  Blocks live_in;
  const auto add = [&](BasicBlock* block) {
    if (block != value.getParent()) live_in.insert(block);
  };
  for (const Use& use : value.uses()) add(block_of(use));
  BitVector live;
  for (size_t i = 0; i < live_in.size(); ++i) {
    if (const auto found = regions.find(live_in[i]); found != regions.end()) {
      live.resize(regions.size());
      live.set(found->second);
    }
    for_each(predecessors(live_in[i]), add);
  }
  return live;
}

using LiveValues = MapVector<Instruction*, BitVector>;

/// The prologue's values dominate every region, so they need no carrying.
LiveValues find_live_values(BasicBlock& prologue, ArrayRef<BasicBlock*> entries) {
  DenseMap<BasicBlock*, unsigned> regions;
  for (const auto [index, entry] : enumerate(entries)) regions[entry] = index;
  LiveValues values;
  for (BasicBlock& block : drop_begin(*prologue.getParent())) {
    for (Instruction& value : block) {
      if (BitVector live = live_regions(value, regions); live.any()) values[&value] = std::move(live);
    }
  }
  return values;
}

/// Repeats the computation of a varying value in each block that uses it. Its uniform operands cannot have
/// changed on the way: their definitions dominate its own, which dominates the use.
class Recomputer {
 public:
  explicit Recomputer(const Uniformity& uniformity) : uniformity_(uniformity) {}

  bool can_recompute(Value& value) const {
    unsigned budget = recompute_budget;
    return fits(value, budget);
  }

  void recompute_at_uses(Instruction& value) {
    for (Use& use : make_early_inc_range(value.uses())) {
      if (block_of(use) != value.getParent()) use.set(copy_in(*block_of(use), value));
    }
  }

 private:
  bool is_available(const Value& value) const {
    return isa<AllocaInst>(value) || (!uniformity_.varies(value) && !made_.contains(&value));
  }

  static bool is_cheap_and_pure(const Instruction& instruction) {
    if (instruction.isIntDivRem()) return isa<Constant>(instruction.getOperand(1));
    return primitive_called(instruction) == Primitive::local_id ||
           isa<BinaryOperator, CastInst, CmpInst, GetElementPtrInst, SelectInst, MinMaxIntrinsic>(
               instruction);
  }

  bool fits(Value& value, unsigned& budget) const {
    if (is_available(value)) return true;
    auto& instruction = cast<Instruction>(value);
    if (budget == 0 || !is_cheap_and_pure(instruction)) return false;
    --budget;
    return all_of(instruction.operand_values(), [&](Value* each) { return fits(*each, budget); });
  }

  Value* copy_in(BasicBlock& block, Value& value) {
    if (is_available(value)) return &value;
    if (Value* known = copies_.lookup({&block, &value})) return known;
    Instruction* copy = cast<Instruction>(value).clone();
    for (Use& operand : copy->operands()) operand.set(copy_in(block, *operand));
    Instruction*& top = tops_[&block];
    if (top == nullptr) top = &*block.getFirstInsertionPt();
    copy->insertBefore(top->getIterator());
    made_.insert(copy);
    return copies_[{&block, &value}] = copy;
  }

  const Uniformity& uniformity_;
  DenseMap<std::pair<BasicBlock*, Value*>, Value*> copies_;
  DenseMap<BasicBlock*, Instruction*> tops_;
  SmallPtrSet<const Value*, 32> made_;
};

/// Lets a phi share an array with its operands where their lives allow, which spares the copies between them.
DenseMap<Instruction*, GlobalVariable*> assign_arrays(const LiveValues& values, const ItemSpace& space,
                                                      const Uniformity& uniformity) {
  DenseMap<Instruction*, GlobalVariable*> arrays;
  for (const auto& [first, first_live] : values) {
    if (!uniformity.varies(*first) || arrays.contains(first)) continue;
    const DataLayout& layout = first->getDataLayout();
    Type* type = element_type(first->getType());
    GlobalVariable* array = make_item_array(*first->getModule(), layout.getTypeAllocSize(type),
                                            layout.getABITypeAlign(type), space);
    BitVector taken;
    SmallSetVector<Instruction*, 8> web;
    web.insert(first);
    for (size_t i = 0; i < web.size(); ++i) {
      Instruction* member = web[i];
      const BitVector live = values.lookup(member);
      if (!uniformity.varies(*member) || arrays.contains(member) || live.anyCommon(taken)) continue;
      taken |= live;
      arrays[member] = array;
      for (User* user : member->users()) {
        if (auto* phi = dyn_cast<PHINode>(user)) web.insert(phi);
      }
      if (!isa<PHINode>(member)) continue;
      for (Value* operand : member->operand_values()) {
        if (auto* source = dyn_cast<Instruction>(operand)) web.insert(source);
      }
    }
  }
  return arrays;
}

}  // namespace

Value* ItemSpace::item_index(IRBuilder<>& builder) const {
  Function& local_id = declare(*builder.GetInsertBlock()->getModule(), Primitive::local_id);
  Value* index = nullptr;
  for (unsigned dimension = extents.size(); dimension-- > 0;) {
    Value* id =
        builder.CreateZExt(builder.CreateCall(&local_id, builder.getInt32(dimension)), builder.getInt64Ty());
    index = index == nullptr ? id
                             : builder.CreateAdd(builder.CreateMul(index, extents[dimension], "", true, true),
                                                 id, "", true, true);
  }
  return index;
}

Type* element_type(Type* type) {
  // The vectorizer cannot load or store single bits.
  return type->isIntegerTy(1) ? Type::getInt8Ty(type->getContext()) : type;
}

void widen_private_arrays(BasicBlock& prologue, ArrayRef<BasicBlock*> entries, const ItemSpace& space) {
  SmallVector<AllocaInst*> crossing;
  for (Instruction& instruction : prologue) {
    auto* variable = dyn_cast<AllocaInst>(&instruction);
    if (variable != nullptr && crosses_barrier(*variable, entries)) crossing.push_back(variable);
  }
  for (AllocaInst* variable : crossing) {
    for (User* user : make_early_inc_range(variable->users())) {
      if (auto* marker = dyn_cast<LifetimeIntrinsic>(user)) marker->eraseFromParent();
    }
    const std::uint64_t bytes =
        alignTo(*variable->getAllocationSize(prologue.getDataLayout()), variable->getAlign());
    GlobalVariable* array = make_item_array(*prologue.getModule(), bytes, variable->getAlign(), space);
    IRBuilder<> builder(&entries.front()->front());
    Value* offset = builder.CreateMul(space.item_index(builder), builder.getInt64(bytes), "", true, true);
    variable->replaceAllUsesWith(builder.CreateInBoundsPtrAdd(array, offset));
    variable->eraseFromParent();
  }
}

SmallVector<Carried> carry_values(BasicBlock& prologue, ArrayRef<BasicBlock*> entries, const ItemSpace& space,
                                  const Uniformity& uniformity) {
  Recomputer recomputer(uniformity);
  SmallVector<Instruction*> recomputed;
  for (const auto& [value, live] : find_live_values(prologue, entries)) {
    if (uniformity.varies(*value) && recomputer.can_recompute(*value)) recomputed.push_back(value);
  }
  for (Instruction* value : recomputed) recomputer.recompute_at_uses(*value);

  const LiveValues values = find_live_values(prologue, entries);
  const auto arrays = assign_arrays(values, space, uniformity);
  SmallVector<Carried> carried;
  for (const auto& [value, live] : values) {
    carried.push_back({DemoteRegToStack(*value), value->getParent(), live, arrays.lookup(value)});
  }
  return carried;
}

}  // namespace kiln::compiler::cpu
