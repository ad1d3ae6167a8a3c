// The continuation form. A region is all that an item can reach from one barrier before it meets another.
// Each region is copied into loops over the items, and then the group goes on to the region of the barrier
// that they met. That covers barriers in loops and branches alike.
//
//   before:  read the uniform values
//   head:    restore the values of the item     }  once for each item, unless
//   ...      the blocks of the region           }  the region has no effect but
//   exits:   save the values of the item        }  on uniform values
//   tail:    note which exit was taken          }
//   after:   go to that exit's region
#include "compiler/targets/cpu/regions.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/primitives.hpp"
#include "compiler/targets/cpu/item_state.hpp"
#include "compiler/targets/cpu/loop_hints.hpp"
#include "compiler/uniformity.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

struct Region {
  /// The original block that ends in the region's barrier.
  BasicBlock* reached_from = nullptr;
  BasicBlock* before = nullptr;
  BasicBlock* head = nullptr;
  BasicBlock* tail = nullptr;
  BasicBlock* after = nullptr;
  /// From `head` to `tail`.
  SmallVector<BasicBlock*> body;
  /// The regions that can follow.
  SmallVector<unsigned, 2> exits;
  /// Whether the items cannot be shown to take the same exit.
  bool may_part = false;
  SmallVector<StoreInst*> saves;
  DenseMap<GlobalVariable*, Value*> places;
};

/// Ends a block at each barrier and before the return, and gives the blocks that follow. The entry block
/// keeps only the allocas.
SmallVector<BasicBlock*> split_at_barriers(Function& function) {
  BasicBlock& prologue = function.getEntryBlock();
  BasicBlock* start = prologue.splitBasicBlock(prologue.begin());
  SmallVector<Instruction*> places;
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (isa<AllocaInst>(instruction) && instruction.getParent() != &prologue)
      instruction.moveBefore(prologue.begin());
    if (primitive_called(instruction) == Primitive::barrier) places.push_back(instruction.getNextNode());
    if (isa<ReturnInst>(instruction) && !is_contained(places, &instruction)) places.push_back(&instruction);
  }
  SmallVector<BasicBlock*> entries = {start};
  for (Instruction* place : places) entries.push_back(place->getParent()->splitBasicBlock(place));
  return entries;
}

ItemSpace make_item_space(Function& function, const GroupSize& size) {
  IRBuilder<> builder(function.getEntryBlock().getTerminator());
  Function& local_size = declare(*function.getParent(), Primitive::local_size);
  const unsigned rank = dimensions_read(function);
  ItemSpace space;
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    Value* extent = builder.getInt64(size[dimension]);
    if (size[dimension] == 0) {
      extent =
          builder.CreateZExt(builder.CreateCall(&local_size, builder.getInt32(dimension)), extent->getType());
    }
    if (dimension <= rank) {
      space.extents.push_back(extent);
    } else {
      space.extents.back() = builder.CreateMul(space.extents.back(), extent, "", true, true);
    }
  }
  const std::uint32_t items = size[0] * size[1] * size[2];
  space.capacity = items != 0 ? items : detail::max_group_items;
  return space;
}

class GroupBuilder {
 public:
  GroupBuilder(Function& function, const GroupSize& size)
      : function_(function),
        prologue_(function.getEntryBlock()),
        entries_(split_at_barriers(function)),
        space_(make_item_space(function, size)),
        regions_(entries_.size()) {}

  void run() {
    widen_private_arrays(prologue_, entries_, space_);
    const Uniformity uniformity(function_);
    carried_ = carry_values(prologue_, entries_, space_, uniformity);
    for (Instruction& instruction : make_early_inc_range(instructions(function_))) {
      if (primitive_called(instruction) == Primitive::barrier) instruction.eraseFromParent();
    }

    for (const auto [region, entry] : zip(regions_, entries_)) {
      region.reached_from = entry->getSinglePredecessor();
      region.before = new_block("before");
    }
    for (unsigned index = 0; index < regions_.size(); ++index) build_region(index, uniformity);
    prologue_.getTerminator()->setSuccessor(0, regions_.front().before);
    EliminateUnreachableBlocks(function_, nullptr, /*KeepOneInputPHIs=*/true);

    promote(take_variables(/*per_item=*/true));
    shared_variables_.append(take_variables(/*per_item=*/false));
    for (Region& region : regions_) add_loops(region);
    promote(shared_variables_);
  }

 private:
  BasicBlock* new_block(StringRef name) {
    return BasicBlock::Create(function_.getContext(), name, &function_);
  }

  void promote(ArrayRef<AllocaInst*> variables) {
    DominatorTree dominators(function_);
    PromoteMemToReg(variables, dominators);
  }

  SmallVector<AllocaInst*> take_variables(bool per_item) const {
    SmallVector<AllocaInst*> variables;
    for (const Carried& value : carried_) {
      if ((value.array != nullptr) == per_item) variables.push_back(value.variable);
    }
    return variables;
  }

  /// The region's blocks. Also fills in its exits.
  Blocks find_blocks(unsigned index) {
    Blocks blocks;
    blocks.insert(entries_[index]);
    for (size_t i = 0; i < blocks.size(); ++i) {
      for (BasicBlock* next : successors(blocks[i])) {
        const unsigned exit = find(entries_, next) - entries_.begin();
        if (exit == entries_.size()) {
          blocks.insert(next);
        } else {
          regions_[index].exits.push_back(exit);
        }
      }
    }
    return blocks;
  }

  void build_region(unsigned index, const Uniformity& uniformity) {
    Region& region = regions_[index];
    const Blocks blocks = find_blocks(index);
    region.may_part = region.exits.size() > 1 && any_of(region.exits, [&](unsigned exit) {
                        return uniformity.diverges(*entries_[exit]);
                      });
    region.head = new_block("head");
    region.body.push_back(region.head);
    restore_values(index, blocks);

    const DenseMap<BasicBlock*, BasicBlock*> copies = copy_blocks(blocks, region);
    IRBuilder<>(region.before).CreateBr(region.head);
    IRBuilder<>(region.head).CreateBr(copies.lookup(entries_[index]));
    if (region.exits.empty()) return;

    region.tail = new_block("tail");
    region.after = new_block("after");
    IRBuilder<> builder(region.tail);
    PHINode* taken = builder.CreatePHI(builder.getInt32Ty(), region.exits.size(), "exit");
    builder.CreateBr(region.after);
    for (const unsigned exit : region.exits) {
      BasicBlock* last = copies.lookup(regions_[exit].reached_from);
      Instruction* branch = last->getTerminator();
      save_values(region, exit, blocks, *branch);
      branch->setSuccessor(0, region.tail);
      taken->addIncoming(builder.getInt32(exit), last);
    }
    region.body.push_back(region.tail);
    dispatch(region, *taken);
  }

  DenseMap<BasicBlock*, BasicBlock*> copy_blocks(const Blocks& blocks, Region& region) {
    ValueToValueMapTy map;
    DenseMap<BasicBlock*, BasicBlock*> copies;
    SmallVector<BasicBlock*> made;
    for (BasicBlock* block : blocks) {
      BasicBlock* copy = CloneBasicBlock(block, map, "", &function_);
      map[block] = copies[block] = made.emplace_back(copy);
      for (PHINode& phi : copy->phis()) {
        phi.removeIncomingValueIf([&](unsigned i) { return !blocks.contains(phi.getIncomingBlock(i)); },
                                  false);
      }
    }
    remapInstructionsInBlocks(made, map);
    region.body.append(made);
    return copies;
  }

  /// The address of the item's element of a value's array.
  Value* place_of(const Carried& value, Region& region) {
    Value*& place = region.places[value.array];
    if (place == nullptr) {
      IRBuilder<> builder(region.head, region.head->begin());
      place = builder.CreateInBoundsGEP(element_type(value.variable->getAllocatedType()), value.array,
                                        space_.item_index(builder));
    }
    return place;
  }

  void restore_values(unsigned index, const Blocks& blocks) {
    Region& region = regions_[index];
    IRBuilder<> before(region.before);
    IRBuilder<> head(region.head);
    for (const Carried& value : carried_) {
      if (!value.live[index]) continue;
      Type* type = value.variable->getAllocatedType();
      if (value.array != nullptr) {
        Value* element = head.CreateLoad(element_type(type), place_of(value, region));
        head.CreateStore(head.CreateTrunc(element, type), value.variable);
      } else if (blocks.contains(value.defined_in)) {
        // Each item must start from the old value, not from the one that the previous item left.
        head.CreateStore(before.CreateLoad(type, value.variable), value.variable);
      }
    }
  }

  void save_values(Region& region, unsigned exit, const Blocks& blocks, Instruction& branch) {
    IRBuilder<> builder(&branch);
    for (const Carried& value : carried_) {
      if (value.array == nullptr || !value.live[exit] || !blocks.contains(value.defined_in)) continue;
      Type* type = value.variable->getAllocatedType();
      Value* element = builder.CreateZExt(builder.CreateLoad(type, value.variable), element_type(type));
      region.saves.push_back(builder.CreateStore(element, place_of(value, region)));
    }
  }

  /// Emits `operation` over the exits of all items, and gives the result as `after` sees it.
  Value* combine_exits(Region& region, PHINode& taken, Instruction::BinaryOps operation) {
    Type* type = taken.getType();
    AllocaInst* total = IRBuilder<>(&prologue_.front()).CreateAlloca(type);
    shared_variables_.push_back(total);
    IRBuilder<> builder(region.before->getTerminator());
    builder.CreateStore(ConstantExpr::getBinOpIdentity(operation, type), total);
    builder.SetInsertPoint(region.tail->getTerminator());
    Value* result = builder.CreateBinOp(operation, builder.CreateLoad(type, total), &taken);
    builder.CreateStore(result, total);
    return result;
  }

  void dispatch(Region& region, PHINode& taken) {
    IRBuilder<> builder(region.after);
    Value* exit = &taken;
    if (region.may_part) {
      exit = combine_exits(region, taken, Instruction::Or);
      Value* agree = builder.CreateICmpEQ(exit, combine_exits(region, taken, Instruction::And));
      BasicBlock* together = new_block("together");
      BasicBlock* parted = new_block("parted");
      builder.CreateCondBr(agree, together, parted);
      builder.SetInsertPoint(parted);
      builder.CreateCall(function_.getParent()->getOrInsertFunction(parted_marker, builder.getVoidTy()));
      builder.CreateRetVoid();
      builder.SetInsertPoint(together);
    }
    SwitchInst* choice = builder.CreateSwitch(exit, regions_[region.exits.front()].before);
    for (const unsigned next : drop_begin(region.exits))
      choice->addCase(builder.getInt32(next), regions_[next].before);
  }

  /// Drops the saves of values that are still as they were restored.
  static void drop_idle_saves(Region& region) {
    for (BasicBlock* block : region.body) {
      if (block->getSinglePredecessor() != nullptr) FoldSingleEntryPHINodes(block);
    }
    for (StoreInst* save : region.saves) {
      const auto* restore = dyn_cast<LoadInst>(save->getValueOperand());
      if (restore != nullptr && restore->getPointerOperand() == save->getPointerOperand())
        save->eraseFromParent();
    }
  }

  bool needs_loops(const Region& region) const {
    if (region.exits.empty()) return false;
    const auto has_item_effect = [&](const Instruction& instruction) {
      const auto* store = dyn_cast<StoreInst>(&instruction);
      if (store != nullptr && is_contained(shared_variables_, store->getPointerOperand())) return false;
      return instruction.mayHaveSideEffects() || isa<UnreachableInst, ReturnInst>(instruction);
    };
    return region.may_part ||
           any_of(region.body, [&](BasicBlock* block) { return any_of(*block, has_item_effect); });
  }

  /// Wraps a loop around the blocks from `first` to `last`, moves those two outward, and gives its counter.
  Value* add_loop(BasicBlock*& first, BasicBlock*& last, Value* extent, bool is_innermost) {
    BasicBlock* outside = first->getSinglePredecessor();
    BasicBlock* header = outside->splitBasicBlock(outside->getTerminator(), "items");
    BasicBlock* preheader = outside->splitBasicBlock(outside->getTerminator(), "row");
    BasicBlock* latch = last->splitBasicBlock(last->getTerminator(), "next");
    BasicBlock* exit = latch->splitBasicBlock(latch->getTerminator(), "done");

    IRBuilder<> builder(header->getTerminator());
    PHINode* id = builder.CreatePHI(extent->getType(), 2, "id");
    latch->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(latch);
    Value* next = builder.CreateAdd(id, builder.getInt64(1), "", true, true);
    BranchInst* branch = builder.CreateCondBr(builder.CreateICmpULT(next, extent), header, exit);
    id->addIncoming(builder.getInt64(0), preheader);
    id->addIncoming(next, latch);
    tag_item_loop(*branch, is_innermost);
    first = preheader;
    last = exit;
    return id;
  }

  void add_loops(Region& region) {
    drop_idle_saves(region);
    SmallVector<Value*, 3> ids(3, ConstantInt::get(space_.extents.front()->getType(), 0));
    if (needs_loops(region)) {
      BasicBlock* first = region.head;
      BasicBlock* last = region.tail;
      for (const auto [dimension, extent] : enumerate(space_.extents)) {
        const auto* constant = dyn_cast<ConstantInt>(extent);
        if (constant == nullptr || !constant->isOne())
          ids[dimension] = add_loop(first, last, extent, first == region.head);
      }
    }
    for (BasicBlock* block : region.body) {
      for (Instruction& instruction : make_early_inc_range(*block)) {
        if (primitive_called(instruction) != Primitive::local_id) continue;
        Value* id = ids[dimension_of(cast<CallInst>(instruction))];
        instruction.replaceAllUsesWith(
            IRBuilder<>(&instruction).CreateTrunc(id, instruction.getType(), "", true, true));
        instruction.eraseFromParent();
      }
    }
  }

  Function& function_;
  BasicBlock& prologue_;
  SmallVector<BasicBlock*> entries_;
  ItemSpace space_;
  std::vector<Region> regions_;
  SmallVector<Carried> carried_;
  /// The allocas that stand for one value of the whole group.
  SmallVector<AllocaInst*> shared_variables_;
};

}  // namespace

unsigned dimensions_read(const Function& function) {
  unsigned rank = 1;
  for (const Instruction& instruction : instructions(function)) {
    if (primitive_called(instruction) == Primitive::local_id) {
      rank = std::max(rank, dimension_of(cast<CallInst>(instruction)) + 1);
    }
  }
  return rank;
}

void wrap_in_item_loops(Function& function, const GroupSize& size) { GroupBuilder(function, size).run(); }

}  // namespace kiln::compiler::cpu
