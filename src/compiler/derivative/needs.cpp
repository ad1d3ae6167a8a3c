#include "compiler/derivative/needs.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler::derivative {

using namespace llvm;

bool is_barrier(const Instruction& instruction) {
  return is_contained({Primitive::barrier, Primitive::subgroup_barrier}, primitive_called(instruction));
}

Order::Order(const LoopInfo& loops) : loops_(loops) {
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    for (const BasicBlock* block : loop->blocks()) {
      for (const Instruction& instruction : *block) {
        // The loops round the start of an iteration are those of `parallel_for` itself.
        const std::optional<Primitive> primitive = primitive_called(instruction);
        if (primitive == Primitive::set_position ||
            (primitive == Primitive::independent_iterations && loops.getLoopFor(block) == loop))
          independent_.insert(loop);
      }
    }
  }
}

bool Order::may_precede(const Instruction& first, const Instruction& second, bool across_iterations) {
  if (first.getParent() == second.getParent() && first.comesBefore(&second)) return true;
  const Loop* around = across_iterations ? nullptr : loops_.getLoopFor(second.getParent());
  const auto [entry, is_new] = reached_.try_emplace({first.getParent(), around});
  Blocks& reached = entry->second;
  SmallVector<const BasicBlock*> pending;
  if (is_new) pending.push_back(first.getParent());
  while (!pending.empty()) {
    const BasicBlock* block = pending.pop_back_val();
    for (const BasicBlock* next : successors(block)) {
      const Loop* loop = loops_.getLoopFor(next);
      SmallVector<BasicBlock*> targets = {const_cast<BasicBlock*>(next)};
      if (independent_.contains(loop) && loop->getHeader() == next && loop->contains(block) &&
          around != nullptr && loop->contains(around)) {
        targets.clear();
        loop->getExitBlocks(targets);
      }
      for (const BasicBlock* target : targets) {
        if (reached.insert(target).second) pending.push_back(target);
      }
    }
  }
  return reached.contains(second.getParent());
}

Controllers find_controllers(Function& function, const PostDominatorTree& joins) {
  Controllers controllers;
  for (BasicBlock& block : function) {
    if (succ_size(&block) < 2) continue;
    const DomTreeNode* join = joins.getNode(&block)->getIDom();
    for (const BasicBlock* next : successors(&block)) {
      for (const DomTreeNode* node = joins.getNode(next); node != join; node = node->getIDom())
        controllers[node->getBlock()].push_back(block.getTerminator());
    }
  }
  return controllers;
}

bool crosses_operands(Function& kernel, ArrayRef<detail::OperandFacts> operands) {
  const LoopInfo loops((DominatorTree(kernel)));
  Order order(loops);
  Memory memory(kernel, operands);
  SmallVector<std::pair<Instruction*, Sources>, 0> accesses;
  for (Instruction& each : instructions(kernel)) {
    Sources touched = 0;
    for (Value* address : each.operand_values()) {
      if (address_of(each) == nullptr || !address->getType()->isPointerTy() || isa<Function>(address))
        continue;
      for (const Region* region : memory.regions_of(address)) touched |= region->bit;
    }
    if (touched != 0) accesses.emplace_back(&each, touched);
  }
  return any_of(accesses, [&](const auto& write) {
    return is_write(*write.first) && any_of(accesses, [&](const auto& later) {
             const Sources both = write.second | later.second;
             const bool are_one = isPowerOf2_64(both) && both < detail::source_bit(detail::distinct_sources);
             // Stores that follow each other keep their order, unless a loop's are held back in registers.
             const bool may_move =
                 !isa<StoreInst>(later.first) || loops.getLoopFor(write.first->getParent()) != nullptr;
             return !are_one && may_move && order.may_precede(*write.first, *later.first);
           });
  });
}

Needs::Needs(Function& kernel, Memory& memory, const Activity& activity, const LoopInfo& loops,
             Aliasing aliasing)
    : memory_(memory),
      activity_(activity),
      loops_(loops),
      aliasing_(aliasing),
      joins_(kernel),
      controllers_(find_controllers(kernel, joins_)),
      order_(loops) {
  const SmallVector<Instruction*> all = instructions_of(kernel);
  for (Instruction* each : all) {
    if (is_write(*each)) writes_.emplace_back(each, memory.regions_of(address_of(*each)));
  }
  for (Instruction* each : all) {
    const bool writes_shadow = is_write(*each) && activity.has_shadow(address_of(*each)) &&
                               (!each->isAtomic() || activity.is_active(*written_by(*each)));
    if (writes_shadow || activity.is_active(*each) || activity.obstacle_at(*each) != nullptr ||
        is_barrier(*each))
      add_reversed(*each);
  }
  for (const auto& [write, regions] : writes_) {
    if (of(*write) == 0 || !must_undo(*write, regions)) continue;
    undone_.push_back(write);
    if (Memory::any_is(regions, Region::Kind::indirect) && any_of(regions, std::mem_fn(&Region::is_variable)))
      refuse(*write,
             "the kernel overwrites what it has read, through a pointer that is itself kept in a variable");
    if (write->isAtomic())
      refuse(*write, "the kernel reads what this atomic operation has changed, which cannot be undone");
  }
}

ArrayRef<Term> Needs::terms_of(const Instruction& operation) const {
  const auto found = terms_.find(&operation);
  return found != terms_.end() ? ArrayRef<Term>(found->second) : ArrayRef<Term>();
}

BasicBlock* Needs::join_of(const BasicBlock& block) const {
  return joins_.getNode(&block)->getIDom()->getBlock();
}

void Needs::add_reversed(Instruction& instruction) {
  reversed_.insert(&instruction);
  add_block(*instruction.getParent());
  if (auto* phi = dyn_cast<PHINode>(&instruction)) {
    for (const BasicBlock* from : phi->blocks()) add_block(*from);
  } else if (is_barrier(instruction)) {
    add(&instruction);
  } else if (mark_of(instruction) == Mark::shuffle) {
    add(instruction.getOperand(1));
  } else if (Value* address = address_of(instruction)) {
    add(address);
    if (auto* block = dyn_cast<MemIntrinsic>(&instruction)) add(block->getLength());
  } else if (activity_.is_active(instruction) && has_slopes(instruction)) {
    const Terms terms = make_terms(instruction, [&](const Value& each) { return activity_.is_active(each); });
    terms_[&instruction] = terms;
    for (const Term& term : terms) {
      for (Value* part : {term.slope, term.condition}) add(part, activity_.sources_of(*term.operand));
    }
  }
}

void Needs::add_block(const BasicBlock& block) {
  if (!blocks_.insert(&block).second) return;
  for (Instruction* branch : controllers_.lookup(&block)) add(branch);
}

void Needs::add(Value* value, Sources sources) {
  auto* instruction = dyn_cast_or_null<Instruction>(value);
  if (instruction == nullptr) return;
  // Rubbish is harmless only in arithmetic whose result is dropped.
  const Value* written = written_by(*instruction);
  if (!is_real((written != nullptr ? written : value)->getType()) && !isa<FCmpInst>(value))
    sources = detail::all_sources;
  Sources& known = needed_[instruction];
  if ((sources & ~known) == 0) return;
  known |= sources;
  pending_.push_back(instruction);
  if (std::exchange(is_following_, true)) return;
  while (!pending_.empty()) {
    Instruction& next = *pending_.pop_back_val();
    follow(next, of(next));
  }
  is_following_ = false;
}

void Needs::follow(Instruction& instruction, Sources sources) {
  add_block(*instruction.getParent());
  if (auto* phi = dyn_cast<PHINode>(&instruction)) {
    for (const BasicBlock* from : phi->blocks()) add_block(*from);
  }
  const bool decides = instruction.isTerminator();
  for (Value* operand : instruction.operand_values()) {
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(operand)) {
      refuse(*cast<Instruction>(operand),
             "the kernel uses the result of this atomic operation, which would differ if it ran again");
    }
    add(operand, decides ? detail::all_sources : sources);
  }
  if (auto* load = dyn_cast<LoadInst>(&instruction))
    add_writes_before(*load, load->getPointerOperand(), sources);
  if (auto* copy = dyn_cast<MemTransferInst>(&instruction))
    add_writes_before(*copy, copy->getRawSource(), sources);
}

bool Needs::may_meet(const Regions& first, const Regions& second) const {
  return any_of(first, [&](const Region* a) {
    return any_of(second, [&](const Region* b) {
      if (a->is_variable() || b->is_variable()) return a == b;
      return aliasing_ == Aliasing::any || (aliasing_ == Aliasing::within_operands && a == b);
    });
  });
}

void Needs::add_writes_before(Instruction& read, Value* address, Sources sources) {
  const Regions own = memory_.regions_of(address);
  if (own.empty()) return;
  if (loops_.getLoopFor(read.getParent()) != nullptr) reads_in_loops_.emplace_back(&read, own);
  for (const auto& [write, regions] : writes_) {
    if (may_meet(own, regions) && order_.may_precede(*write, read)) add(write, sources);
  }
}

bool Needs::must_undo(Instruction& write, const Regions& regions) {
  return !all_of(regions, std::mem_fn(&Region::is_variable)) ||
         any_of(reads_in_loops_, [&](const auto& read) {
           return may_meet(read.second, regions) && order_.may_precede(*read.first, write, true);
         });
}

void Needs::refuse(const Instruction& instruction, const Twine& cause) {
  if (refusal_.empty()) refusal_ = (place_of(instruction) + ": " + cause).str();
}

}  // namespace kiln::compiler::derivative
