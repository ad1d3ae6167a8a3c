#include "compiler/derivative/memory.hpp"

#include <numeric>

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using detail::OperandFacts;
using detail::SlotUse;

constexpr std::int64_t word_bytes = sizeof(void*);

/// Whether the pointer is its first operand, or a step from that.
bool follows_first(const Value& pointer) {
  return isa<GEPOperator, FreezeInst>(pointer) || mark_of(pointer) == Mark::site;
}

SmallVector<Value*, 2> roots_of(Value* address) {
  SmallSetVector<Value*, 8> seen;
  seen.insert(address);
  SmallVector<Value*, 2> roots;
  for (std::size_t next = 0; next < seen.size(); ++next) {
    Value* pointer = seen[next];
    if (follows_first(*pointer)) {
      seen.insert(cast<User>(pointer)->getOperand(0));
    } else if (isa<PHINode, SelectInst>(pointer)) {
      seen.insert_range(drop_begin(cast<User>(pointer)->operand_values(), isa<SelectInst>(pointer) ? 1 : 0));
    } else if (!isa<UndefValue>(pointer)) {
      roots.push_back(pointer);
    }
  }
  return roots;
}

/// The offsets `first` plus any multiple of `step`.
struct Offsets {
  std::int64_t first = 0, step = 0;

  bool contains(std::int64_t offset) const {
    return step == 0 ? offset == first : (offset - first) % step == 0;
  }
};

/// Requires an address among the arguments.
void add_offsets(Value* address, const DataLayout& layout, Offsets offsets, int depth,
                 SmallVectorImpl<Offsets>& all) {
  constexpr int max_depth = 6;
  APInt constant(64, 0);
  SmallMapVector<Value*, APInt, 4> scales;
  for (; follows_first(*address); address = cast<User>(address)->getOperand(0)) {
    if (auto* step = dyn_cast<GEPOperator>(address)) step->collectOffset(layout, 64, scales, constant);
  }
  offsets.first += constant.getSExtValue();
  for (const auto& scale : scales) offsets.step = std::gcd(offsets.step, scale.second.getSExtValue());
  if (!isa<PHINode, SelectInst>(address)) return all.push_back(offsets);
  if (depth == max_depth) return all.push_back({0, word_bytes});
  for (Value* choice : drop_begin(cast<User>(address)->operand_values(), isa<SelectInst>(address) ? 1 : 0))
    add_offsets(choice, layout, offsets, depth + 1, all);
}

/// Where a pointer may be loaded from, if that is surely among the arguments.
SmallVector<Offsets> offsets_of(Value& pointer) {
  SmallVector<Offsets> all;
  if (auto* load = dyn_cast<LoadInst>(&pointer);
      load != nullptr && is_in_arguments(load->getPointerOperand()))
    add_offsets(load->getPointerOperand(), load->getDataLayout(), {}, 0, all);
  return all;
}

bool escapes(Value& variable, Function& function) {
  SmallSetVector<Value*, 16> pointers;
  pointers.insert(&variable);
  for (std::size_t next = 0; next < pointers.size(); ++next) {
    for (Use& use : pointers[next]->uses()) {
      User* user = use.getUser();
      if (follows_first(*user) || isa<PHINode, SelectInst>(user) ||
          primitive_called(*user) == Primitive::dynamic_local) {
        pointers.insert(user);
      } else if (isa<PtrToIntInst>(user)) {
        if (any_of(user->users(), IsaPred<StoreInst>) || !instructions_of<IntToPtrInst>(function).empty())
          return true;
      } else if (isa<StoreInst>(user) ? use.getOperandNo() == 0
                                      : isa<InsertValueInst, InsertElementInst>(user)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

bool is_in_arguments(Value* address) { return all_of(roots_of(address), IsaPred<Argument>); }

Value* address_of(Instruction& access) {
  if (isa<StoreInst>(access)) return access.getOperand(1);
  return isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst, MemIntrinsic>(access) ? access.getOperand(0)
                                                                               : nullptr;
}

std::vector<OperandFacts> find_operands(Function& kernel, ArrayRef<detail::PointerSlot> slots) {
  std::map<std::int64_t, bool> is_certain;
  for (LoadInst* load : instructions_of<LoadInst>(kernel)) {
    if (!load->getType()->isPointerTy()) continue;
    for (const Offsets& offsets : offsets_of(*load)) {
      if (offsets.step == 0) is_certain[offsets.first] = true;
      for (const detail::PointerSlot& slot : slots) {
        const bool is_followed = (slot.uses & (bit(SlotUse::may_read) | bit(SlotUse::may_write))) != 0;
        if (is_followed && offsets.contains(slot.offset)) is_certain.try_emplace(slot.offset, false);
      }
    }
  }
  std::vector<OperandFacts> operands;
  for (const auto& [offset, certain] : is_certain) {
    if (offset < 0 || offset + word_bytes > static_cast<std::int64_t>(kernel.getParamDereferenceableBytes(0)))
      continue;
    operands.push_back({.offset = static_cast<std::uint32_t>(offset),
                        .traits = certain ? bit(detail::OperandTrait::certain) : 0});
  }
  return operands;
}

Memory::Memory(Function& kernel, ArrayRef<OperandFacts> operands) : function_(kernel), is_kernel_(true) {
  for (const auto [number, operand] : enumerate(operands)) {
    offsets_.push_back(operand.offset);
    operands_.push_back({Region::Kind::operand, detail::source_bit(number), static_cast<unsigned>(number)});
  }
}

Regions Memory::regions_of(Value* address) {
  Regions regions;
  for (Value* root : roots_of(address)) add_root(*root, regions);
  return regions;
}

const Region* Memory::operand_of(Value* address) {
  const Regions regions = regions_of(address);
  const bool is_one = regions.size() == 1 && regions.front()->kind == Region::Kind::operand;
  return is_one ? regions.front() : nullptr;
}

bool Memory::any_is(const Regions& regions, Region::Kind kind) {
  return any_of(regions, [&](const Region* region) { return region->kind == kind; });
}

bool Memory::all_are(const Regions& regions, Region::Kind kind) {
  return all_of(regions, [&](const Region* region) { return region->kind == kind; });
}

const Region& Memory::variable(Value& variable, Region::Kind kind) {
  return variables_.try_emplace(&variable, Region{.kind = kind, .variable = &variable}).first->second;
}

void Memory::add_indirect(Value& root, Regions& regions) {
  if (!escaping_) {
    escaping_.emplace();
    for (AllocaInst* each : instructions_of<AllocaInst>(function_)) {
      if (escapes(*each, function_)) escaping_->push_back(&variable(*each, Region::Kind::private_variable));
    }
    for (GlobalObject& each : function_.getParent()->global_objects()) {
      const bool is_local = isa<Function>(each)
                                ? primitive_of(cast<Function>(each)) == Primitive::dynamic_local
                                : is_local_memory(cast<GlobalVariable>(each));
      if (is_kernel_ && is_local && escapes(each, function_))
        escaping_->push_back(&variable(each, Region::Kind::local_variable));
    }
  }
  Regions reached = isa<Argument, Constant>(root) ? Regions() : *escaping_;
  reached.push_back(&indirect_);
  for (const Region* region : reached) {
    if (!is_contained(regions, region)) regions.push_back(region);
  }
}

void Memory::add_root(Value& root, Regions& regions) {
  const auto add = [&](const Region& region) {
    if (!is_contained(regions, &region)) regions.push_back(&region);
  };
  const auto* global = dyn_cast<GlobalVariable>(&root);
  if (isa<AllocaInst>(root)) return add(variable(root, Region::Kind::private_variable));
  if (isa<ConstantPointerNull>(root) || (global != nullptr && global->isConstant())) return;
  if (!is_kernel_) return add_indirect(root, regions);
  if (isa<Argument>(root) || primitive_called(root) == Primitive::status) return;
  if (global != nullptr) return add(variable(root, Region::Kind::local_variable));
  if (primitive_called(root) == Primitive::dynamic_local)
    return add(variable(*cast<CallInst>(root).getCalledFunction(), Region::Kind::local_variable));
  const SmallVector<Offsets> all = offsets_of(root);
  if (all.empty()) return add_indirect(root, regions);
  for (const auto [offset, operand] : zip(offsets_, operands_)) {
    if (any_of(all, [&](const Offsets& offsets) { return offsets.contains(offset); })) add(operand);
  }
}

Value* Companions::of(Value* pointer) {
  if (Value* known = known_.lookup(pointer)) return known;
  if (isa<UndefValue>(pointer)) return Constant::getNullValue(type_);
  auto* instruction = dyn_cast<Instruction>(pointer);
  if (auto* phi = dyn_cast<PHINode>(pointer)) {
    PHINode* joined = PHINode::Create(type_, phi->getNumIncomingValues(), "", phi->getIterator());
    known_[pointer] = joined;
    for (const auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
      joined->addIncoming(of(value), block);
    return joined;
  }
  SmallVector<Value*, 2> parts;
  if (follows_first(*pointer)) {
    parts = {of(cast<User>(pointer)->getOperand(0))};
  } else if (auto* select = dyn_cast<SelectInst>(pointer)) {
    parts = {of(select->getTrueValue()), of(select->getFalseValue())};
  }
  // A loop leads back here.
  if (Value* known = known_.lookup(pointer)) return known;
  // The companion of a constant goes to the end of the entry block, which holds nothing that needs it.
  Emitter emit(instruction != nullptr && !isa<AllocaInst>(instruction)
                   ? Emitter::after(*instruction)
                   : *function_.getEntryBlock().getTerminator());
  Value* made = nullptr;
  if (parts.empty()) {
    made = root_(emit, *pointer);
  } else if (parts.size() == 2) {
    made = emit.CreateSelect(instruction->getOperand(0), parts[0], parts[1]);
  } else {
    auto* step = dyn_cast<GEPOperator>(pointer);
    made = step != nullptr && step_ ? step_(emit, *step, parts[0]) : parts[0];
  }
  return known_[pointer] = made;
}

Value* Companions::add_bytes(Emitter& emit, GEPOperator& step, Value* before) {
  return emit.CreateAdd(before, emitGEPOffset(&emit, emit.module().getDataLayout(), &step));
}

void clear_entry(Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  const SmallVector<AllocaInst*> variables = instructions_of<AllocaInst>(function);
  for (AllocaInst* variable : reverse(variables)) {
    if (variable->getParent() == &entry && isa<Constant>(variable->getArraySize()) &&
        variable != &entry.front())
      variable->moveBefore(entry.begin());
  }
  entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
}

}  // namespace kiln::compiler::derivative
