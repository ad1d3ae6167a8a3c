#include "compiler/derivative/reverse.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/derivative/checkpoints.hpp"
#include "compiler/derivative/shadows.hpp"
#include "compiler/derivative/subgroups.hpp"
#include "compiler/derivative/undo_log.hpp"
#include "compiler/derivative/values.hpp"
#include "compiler/optimize.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

/// What the adjoint knows of one loop.
struct LoopPlan {
  /// The number of the present iteration; after the loop, that of its last.
  AllocaInst* iteration;
  /// The undo log as it was before the loop.
  AllocaInst *height, *phase;
  /// The phis that are needed: those that follow from the iteration's number, and the others.
  SmallVector<PHINode*> inductions, carried;
  bool is_reversed = false;
  /// Whether it stores what must be undone, and whether some of that outlives an iteration.
  bool writes = false, writes_last = false;
  /// The kind of its barriers, if the undo log must know.
  std::optional<Primitive> barrier;
  BasicBlock* reversed = nullptr;

  bool carries_memory() const { return writes_last || barrier.has_value(); }
};

/// The instruction that adds the same to `phi` in each iteration, or null.
Instruction* step_of(PHINode& phi, const Loop& loop) {
  auto* next = dyn_cast<Instruction>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
  if (next == nullptr || next->getNumOperands() != 2) return nullptr;
  const unsigned side = next->getOpcode() == Instruction::Add && next->getOperand(1) == &phi ? 1 : 0;
  const bool steps = isa<GetElementPtrInst>(next) || next->getOpcode() == Instruction::Add ||
                     next->getOpcode() == Instruction::Sub;
  if (!steps || next->getOperand(side) != &phi || !loop.isLoopInvariant(next->getOperand(1 - side)))
    return nullptr;
  if (side == 1) cast<BinaryOperator>(next)->swapOperands();
  return next;
}

class Reverser {
 public:
  Reverser(Function& kernel, Memory& memory, const Activity& activity, Needs& needs, Optimizer& analyses,
           const detail::DerivativeLayout& layout, std::uint64_t stack_bytes)
      : kernel_(kernel),
        memory_(memory),
        activity_(activity),
        needs_(needs),
        analyses_(analyses),
        loops_(analyses.analyze<LoopAnalysis>(kernel)),
        layout_(layout),
        log_(kernel, memory, needs, loops_, stack_bytes),
        emit_(*kernel.getEntryBlock().getTerminator()),
        values_(emit_) {}

  /// The interior is run only where no derivative reaches one.
  bool meets_obstacles = true;

  bool can_overflow() const { return log_.can_overflow(); }

  /// Returns why it cannot, or nothing.
  std::string run() {
    BasicBlock& entry = kernel_.getEntryBlock();
    const SmallVector<BasicBlock*> old(drop_begin(make_pointer_range(kernel_)));
    find_paths();
    log_.start(emit_);
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      if (std::string refusal = plan(*loop); !refusal.empty()) return refusal;
    }
    BasicBlock* start = emit_.new_block();
    values_.enter(start);
    // The undo log reads what is overwritten, and `check` would take that for a fault.
    if (const SmallVector<Value*> local = log_.local_variables(); !local.empty())
      clear_local(emit_, local, layout_);
    run_forward(nullptr, {});
    run_backward(nullptr, [&] {
      log_.undo_to(emit_, emit_.getInt32(0));
      emit_.finish(ReturnInst::Create(kernel_.getContext()));
    });
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      if (plans_.at(loop).reversed != nullptr) reverse_loop(*loop);
    }
    entry.getTerminator()->setSuccessor(0, start);
    for (BasicBlock* block : old) block->dropAllReferences();
    for (BasicBlock* block : old) block->eraseFromParent();
    removeUnreachableBlocks(kernel_);
    return "";
  }

 private:
  using Leave = function_ref<void(BasicBlock* from, bool goes_round)>;

  bool branches(const BasicBlock& block) const {
    return succ_size(&block) > 1 && needs_.of(*block.getTerminator()) != 0;
  }

  /// The successors, past all that the adjoint has no use for.
  SmallSetVector<BasicBlock*, 2> next_blocks(BasicBlock& block) const {
    SmallSetVector<BasicBlock*, 2> next;
    if (branches(block) || succ_size(&block) < 2) {
      next.insert_range(successors(&block));
    } else {
      next.insert(needs_.join_of(block));
    }
    return next;
  }

  bool leaves_trace(const BasicBlock& block) const {
    return any_of(block,
                  [&](const Instruction& each) { return needs_.is_reversed(each) || log_.covers(each); });
  }

  void find_paths() {
    BasicBlock* first = kernel_.getEntryBlock().getSingleSuccessor();
    DenseSet<BasicBlock*> reached = {first};
    SmallVector<BasicBlock*> traced;
    for (BasicBlock* block : ReversePostOrderTraversal(&kernel_)) {
      if (!reached.contains(block)) continue;
      order_.push_back(block);
      if (leaves_trace(*block)) traced.push_back(block);
      for (BasicBlock* next : next_blocks(*block)) reached.insert(next);
    }
    for (BasicBlock* block : traced) {
      for (BasicBlock* later : depth_first_ext(block, after_trace_)) static_cast<void>(later);
      for (BasicBlock* earlier : inverse_depth_first_ext(block, before_trace_)) static_cast<void>(earlier);
    }
    for (BasicBlock* block : order_) {
      for (BasicBlock* next : next_blocks(*block)) {
        if (!ends_early(*block, *next)) previous_[next].push_back(block);
      }
    }
    for (BasicBlock* block : order_) {
      const std::size_t count = previous_[block].size();
      if (count > 1 && !loops_.isLoopHeader(block))
        came_from_[block] = emit_.variable(count == 2 ? emit_.getInt1Ty() : emit_.getInt32Ty());
    }
  }

  /// An item with nothing to reverse goes home at once, since it may be one that no barrier waits for.
  bool ends_early(BasicBlock& from, BasicBlock& to) const {
    return !after_trace_.contains(&from) && !before_trace_.contains(&to);
  }

  /// What the reversal of a loop is computed from. That leaves out a sum which is needed only after the loop.
  SmallSetVector<Value*, 32> used_to_reverse(const Loop& loop) const {
    SmallSetVector<Value*, 32> used;
    for (BasicBlock* block : loop.blocks()) {
      for (Instruction& each : *block) {
        if (needs_.of(each) != 0 && (each.isTerminator() || each.mayHaveSideEffects())) used.insert(&each);
        if (log_.covers(each)) used.insert(log_.place_of(each));
        if (!needs_.is_reversed(each)) continue;
        for (const Term& term : needs_.terms_of(each))
          used.insert_range(std::array{term.slope, term.condition});
        for (Value* operand : each.operand_values()) {
          if (!is_real(operand->getType())) used.insert(operand);
        }
      }
    }
    for (std::size_t next = 0; next < used.size(); ++next) {
      const auto* each = dyn_cast_or_null<Instruction>(used[next]);
      if (each != nullptr && loop.contains(each) && needs_.of(*each) != 0)
        used.insert_range(each->operands());
    }
    return used;
  }

  std::string plan(Loop& loop) {
    LoopPlan& plan = plans_[&loop];
    plan.iteration = emit_.variable(emit_.getInt64Ty());
    plan.height = emit_.variable(emit_.getInt32Ty());
    plan.phase = emit_.variable(emit_.getInt32Ty());
    const SmallSetVector<Value*, 32> used = used_to_reverse(loop);
    for (PHINode& phi : loop.getHeader()->phis()) {
      if (needs_.of(phi) != 0 && used.contains(&phi))
        (step_of(phi, loop) != nullptr ? plan.inductions : plan.carried).push_back(&phi);
    }
    for (BasicBlock* block : loop.blocks()) {
      for (Instruction& each : *block) {
        plan.is_reversed |= needs_.is_reversed(each);
        plan.writes |= log_.covers(each);
        plan.writes_last |= log_.covers(each) && !log_.is_confined(each, loop);
        if (!is_barrier(each) || !log_.has_phases()) continue;
        if (plan.barrier && plan.barrier != primitive_called(each))
          return place_of(each) +
                 ": a loop that overwrites shared memory has barriers of both groups and subgroups";
        plan.barrier = primitive_called(each);
      }
    }
    return "";
  }

  /// Writes a copy of what is needed of a loop's body, or else of the kernel, and jumps to it. `leave` ends
  /// the paths that leave the body.
  void run_forward(Loop* level, Leave leave) {
    DenseMap<BasicBlock*, BasicBlock*> copies;
    const auto copy_of = [&](BasicBlock* block) {
      BasicBlock*& copy = copies[block];
      return copy = copy != nullptr ? copy : emit_.new_block();
    };
    emit_.jump(copy_of(level != nullptr ? level->getHeader() : order_.front()));
    for (BasicBlock* block : order_) {
      if (level != nullptr && !level->contains(block)) continue;
      values_.enter(copy_of(block));
      for (Instruction& instruction : *block) run_again(instruction, level != nullptr);
      if (isa<ReturnInst>(block->getTerminator())) {
        emit_.jump(reversed(block, nullptr));
        continue;
      }
      SmallDenseMap<BasicBlock*, BasicBlock*> edges;
      for (BasicBlock* next : next_blocks(*block)) edges[next] = emit_.new_block();
      end_block(*block, edges);
      for (BasicBlock* next : next_blocks(*block)) {
        values_.enter(edges[next]);
        if (level != nullptr && (next == level->getHeader() || !level->contains(next))) {
          leave(block, next == level->getHeader());
        } else if (ends_early(*block, *next)) {
          go_home(*block);
        } else {
          cross(*block, *next);
          emit_.jump(copy_of(next));
        }
      }
    }
  }

  void go_home(BasicBlock& from) {
    const DominatorTree& dominators = analyses_.analyze<DominatorTreeAnalysis>(kernel_);
    const SmallVector<CallInst*> starts = calls_to(*kernel_.getParent(), Primitive::set_position);
    const auto is_passed = [&](CallInst* start) {
      return loops_.getLoopFor(start->getParent()) != nullptr ||
             dominators.dominates(start->getParent(), &from);
    };
    if (starts.empty() || any_of(starts, is_passed))
      return emit_.finish(ReturnInst::Create(kernel_.getContext()));
    emit_.mark(Mark::leave, emit_.getVoidTy(), {});
  }

  void run_again(Instruction& instruction, bool is_repeated) {
    if (needs_.of(instruction) == 0 || isa<PHINode>(instruction) || instruction.isTerminator()) return;
    emit_.SetCurrentDebugLocation(instruction.getDebugLoc());
    if (log_.covers(instruction)) {
      log_.record(emit_, instruction, [&](Value* value) { return values_.of(value); });
    } else if (is_repeated && is_write(instruction)) {
      return;  // nothing has undone it
    }
    values_.compute(instruction);
    if (is_barrier(instruction)) log_.pass_barrier(emit_);
  }

  void end_block(BasicBlock& block, const SmallDenseMap<BasicBlock*, BasicBlock*>& edges) {
    if (!branches(block)) return emit_.jump(edges.begin()->second);
    Instruction* end = block.getTerminator()->clone();
    end->setMetadata(LLVMContext::MD_loop, nullptr);
    end->setOperand(0, values_.of(end->getOperand(0)));
    for (unsigned k = 0; k < end->getNumSuccessors(); ++k)
      end->setSuccessor(k, edges.at(end->getSuccessor(k)));
    emit_.SetCurrentDebugLocation(end->getDebugLoc());
    emit_.finish(end);
  }

  void set_phis(BasicBlock& from, BasicBlock& to) {
    SmallVector<std::pair<PHINode*, Value*>> taken;
    for (PHINode& phi : to.phis()) {
      if (needs_.of(phi) != 0) taken.emplace_back(&phi, values_.of(phi.getIncomingValueForBlock(&from)));
    }
    for (const auto& [phi, value] : taken) values_.set(*phi, value);
  }

  void cross(BasicBlock& from, BasicBlock& to) {
    set_phis(from, to);
    if (AllocaInst* variable = came_from_.lookup(&to)) {
      const auto& previous = previous_[&to];
      emit_.set(variable,
                ConstantInt::get(variable->getAllocatedType(), find(previous, &from) - previous.begin()));
    }
    if (!loops_.isLoopHeader(&to)) return;
    Loop& loop = *loops_.getLoopFor(&to);
    const LoopPlan& plan = plans_.at(&loop);
    if (loop.contains(&from)) return go_round(plan);
    emit_.set(plan.iteration, emit_.getInt64(0));
    const UndoLog::Point now = log_.now(emit_);
    emit_.set(plan.height, now.height);
    emit_.set(plan.phase, now.phase);
  }

  void go_round(const LoopPlan& plan) {
    emit_.set(plan.iteration, emit_.plus(emit_.get(plan.iteration), 1));
    if (plan.writes && !plan.carries_memory()) log_.forget_to(emit_, emit_.get(plan.height));
  }

  /// Where code that reverses `level` goes to reverse a block: to the block, or to the inner loop that holds
  /// it.
  BasicBlock* reversed(BasicBlock* block, const Loop* level) {
    Loop* loop = loops_.getLoopFor(block);
    while (loop != level && loop->getParentLoop() != level) loop = loop->getParentLoop();
    if (loop != level && !plans_.at(loop).is_reversed) return reversed(loop->getLoopPreheader(), level);
    BasicBlock*& known = loop != level ? plans_.at(loop).reversed : reversed_[block];
    return known = known != nullptr ? known : emit_.new_block();
  }

  /// Reverses the blocks of a loop's body, or else of the kernel, that are in no inner loop. `at_start` ends
  /// the first of them.
  void run_backward(Loop* level, function_ref<void()> at_start) {
    for (BasicBlock* block : reverse(order_)) {
      if (loops_.getLoopFor(block) != level) continue;
      values_.enter(reversed(block, level));
      for (Instruction& instruction : reverse(*block)) {
        if (needs_.is_reversed(instruction) && !isa<PHINode>(instruction)) reverse_instruction(instruction);
      }
      if (block == (level != nullptr ? level->getHeader() : order_.front())) {
        at_start();
        continue;
      }
      const SmallVector<BasicBlock*, 2> previous = previous_[block];
      SmallVector<BasicBlock*> edges;
      while (edges.size() < previous.size()) edges.push_back(emit_.new_block());
      if (edges.size() == 1) emit_.jump(edges.front());
      if (edges.size() == 2) emit_.branch(emit_.get(came_from_[block]), edges[1], edges[0]);
      if (edges.size() > 2) {
        SwitchInst* choice = SwitchInst::Create(emit_.get(came_from_[block]), edges.front(), edges.size());
        for (unsigned k = 1; k < edges.size(); ++k) choice->addCase(emit_.getInt32(k), edges[k]);
        emit_.finish(choice);
      }
      for (const auto [from, edge] : zip(previous, edges)) {
        values_.enter(edge);
        reverse_phis(*from, *block);
        emit_.jump(reversed(from, level));
      }
    }
  }

  void reverse_phis(BasicBlock& from, BasicBlock& to) {
    SmallVector<std::pair<PHINode*, Value*>> taken;
    for (PHINode& phi : to.phis()) {
      if (activity_.is_active(phi)) taken.emplace_back(&phi, values_.take_adjoint(phi));
    }
    for (const auto& [phi, adjoint] : taken) pass_on(*phi, *phi->getIncomingValueForBlock(&from), adjoint);
  }

  void reverse_loop(Loop& loop) {
    const LoopPlan& plan = plans_.at(&loop);
    BasicBlock& header = *loop.getHeader();
    BasicBlock& before = *loop.getLoopPreheader();
    values_.enter(plan.reversed);
    AllocaInst* target = emit_.variable(emit_.get(plan.iteration));
    // These two are the log as it was at the start of an iteration.
    AllocaInst* height = emit_.variable(emit_.get(plan.height));
    AllocaInst* phase = emit_.variable(emit_.get(plan.phase));
    std::optional<Checkpoints> checkpoints;
    if (!plan.carried.empty() || plan.carries_memory()) {
      SmallVector<AllocaInst*> state;
      for (PHINode* phi : plan.carried) state.push_back(values_.variable_of(*phi));
      if (plan.carries_memory()) state.push_back(height);
      if (plan.barrier) state.push_back(phase);
      const unsigned most =
          analyses_.analyze<ScalarEvolutionAnalysis>(kernel_).getSmallConstantMaxTripCount(&loop);
      set_phis(before, header);
      checkpoints.emplace(emit_, plan.iteration, state, most).start();
    }
    if (!plan.writes && !plan.barrier) log_.undo_to(emit_, emit_.get(height));

    BasicBlock* restore = emit_.new_block();
    BasicBlock* iterate = emit_.new_block();
    emit_.jump(restore);
    values_.enter(restore);
    if (checkpoints) {
      checkpoints->restore(emit_.get(target));
    } else {
      emit_.set(plan.iteration, emit_.get(target));
    }
    if (plan.barrier) {
      log_.go_back(emit_, {emit_.get(height), emit_.get(phase)}, *plan.barrier);
    } else if (plan.writes) {
      log_.undo_to(emit_, emit_.get(height));
    }
    emit_.jump(iterate);
    values_.enter(iterate);
    for (PHINode* phi : plan.inductions) set_induction(*phi, loop, emit_.get(plan.iteration));

    run_forward(&loop, [&](BasicBlock* from, bool goes_round) {
      if (!goes_round || !checkpoints) return emit_.jump(reversed(from, &loop));
      BasicBlock* advance = emit_.new_block();
      emit_.branch(emit_.CreateICmpEQ(emit_.get(plan.iteration), emit_.get(target)), reversed(from, &loop),
                   advance);
      values_.enter(advance);
      set_phis(*from, header);
      go_round(plan);
      const UndoLog::Point now = log_.now(emit_);
      emit_.set(height, now.height);
      emit_.set(phase, now.phase);
      checkpoints->keep_if_due(emit_.get(target));
      emit_.jump(iterate);
    });
    run_backward(&loop, [&] {
      BasicBlock* done = emit_.new_block();
      BasicBlock* earlier = emit_.new_block();
      emit_.branch(emit_.CreateICmpSGT(emit_.get(target), emit_.getInt64(0)), earlier, done);
      values_.enter(done);
      reverse_phis(before, header);
      emit_.jump(reversed(&before, loop.getParentLoop()));
      values_.enter(earlier);
      reverse_phis(*loop.getLoopLatch(), header);
      emit_.set(target, emit_.plus(emit_.get(target), -1));
      emit_.jump(restore);
    });
  }

  void set_induction(PHINode& phi, const Loop& loop, Value* iteration) {
    Instruction* next = step_of(phi, loop)->clone();
    Value* step = values_.of(next->getOperand(1));
    if (isa<GetElementPtrInst>(next)) step = emit_.CreateSExt(step, iteration->getType());
    next->setOperand(0, values_.of(phi.getIncomingValueForBlock(loop.getLoopPreheader())));
    next->setOperand(1, emit_.CreateMul(emit_.CreateZExtOrTrunc(iteration, step->getType()), step));
    // The whole way may be longer than the type can say, although no step is.
    if (!isa<Constant>(next->getOperand(0)) || !cast<Constant>(next->getOperand(0))->isNullValue())
      next->dropPoisonGeneratingFlags();
    values_.set(phi, emit_.Insert(next));
  }

  /// Adds to the adjoint of an operand of `user`.
  void pass_on(const Instruction& user, Value& operand, Value* adjoint) {
    if (adjoint == nullptr || !activity_.is_active(operand)) return;
    const Loop* loop = loops_.getLoopFor(user.getParent());
    values_.add_to_adjoint(operand, adjoint, loop != nullptr && !loop->contains(cast<Instruction>(&operand)));
  }

  void reverse_instruction(Instruction& instruction) {
    emit_.SetCurrentDebugLocation(instruction.getDebugLoc());
    if (const Obstacle* obstacle = activity_.obstacle_at(instruction); obstacle != nullptr && meets_obstacles)
      refuse_at(emit_, *obstacle, &layout_);
    if (is_barrier(instruction)) return log_.step_back(emit_, *primitive_called(instruction));
    if (is_write(instruction)) return reverse_write(instruction);
    if (!activity_.is_active(instruction)) return;
    Value* adjoint = values_.take_adjoint(instruction);
    if (isa<LoadInst>(instruction)) {
      emit_.change_shadow(Mark::add, values_.of(address_of(instruction)), adjoint);
    } else if (mark_of(instruction) == Mark::shuffle) {
      pass_on(instruction, *instruction.getOperand(0),
              return_to_lanes(emit_, adjoint, values_.of(instruction.getOperand(1))));
    }
    for (const Term& term : needs_.terms_of(instruction)) {
      Value* slope = values_.of(term.slope);
      pass_on(instruction, *term.operand,
              scaled(emit_, adjoint, slope, values_.of(term.condition), term.operand->getType()));
    }
  }

  void reverse_write(Instruction& write) {
    if (!activity_.has_shadow(address_of(write)) || (write.isAtomic() && !Activity::accumulates(write)))
      return;
    Value* value = written_by(write);
    const bool is_active = value != nullptr && activity_.is_active(*value);
    if (write.isAtomic() && !is_active) return;
    Value* address = values_.of(address_of(write));
    if (is_active) {
      require_shadow(emit_, memory_, activity_, write, &layout_, address);
      Value* adjoint = emit_.get_shadow(address, value->getType());
      const bool subtracts =
          write.isAtomic() && cast<AtomicRMWInst>(write).getOperation() == AtomicRMWInst::FSub;
      pass_on(write, *value, subtracts ? emit_.CreateFNeg(adjoint) : adjoint);
    }
    if (write.isAtomic()) return;
    if (value != nullptr && is_real(value->getType()))
      return emit_.change_shadow(Mark::set, address, ConstantFP::getZero(value->getType()));
    emit_.change_shadow(Mark::clear, address, values_.of(bytes_written(emit_, write)));
  }

  Function& kernel_;
  Memory& memory_;
  const Activity& activity_;
  Needs& needs_;
  Optimizer& analyses_;
  LoopInfo& loops_;
  const detail::DerivativeLayout& layout_;
  UndoLog log_;
  Emitter emit_;
  Values values_;
  /// The blocks that the adjoint runs, each after those that lead to it, and their predecessors.
  SmallVector<BasicBlock*> order_;
  DenseMap<BasicBlock*, SmallVector<BasicBlock*, 2>> previous_;
  /// The blocks on the ways from, and to, those that have anything to reverse.
  df_iterator_default_set<BasicBlock*> after_trace_, before_trace_;
  DenseMap<BasicBlock*, AllocaInst*> came_from_;
  DenseMap<BasicBlock*, BasicBlock*> reversed_;
  std::map<const Loop*, LoopPlan> plans_;
};

void drop_failures(Function& kernel) {
  df_iterator_default_set<BasicBlock*> returning;
  for (ReturnInst* end : instructions_of<ReturnInst>(kernel)) {
    for (BasicBlock* block : inverse_depth_first_ext(end->getParent(), returning)) static_cast<void>(block);
  }
  if (!returning.contains(&kernel.getEntryBlock())) {
    BasicBlock* entry = BasicBlock::Create(kernel.getContext(), "", &kernel, &kernel.getEntryBlock());
    ReturnInst::Create(kernel.getContext(), entry);
  }
  for (BasicBlock& block : kernel) {
    if (!returning.contains(&block) || succ_size(&block) < 2) continue;
    BasicBlock* good =
        *find_if(successors(&block), [&](BasicBlock* next) { return returning.contains(next); });
    for (unsigned k = 0; k < succ_size(&block); ++k) {
      BasicBlock* next = block.getTerminator()->getSuccessor(k);
      if (returning.contains(next)) continue;
      next->removePredecessor(&block);
      block.getTerminator()->setSuccessor(k, good);
      for (PHINode& phi : good->phis()) phi.addIncoming(phi.getIncomingValueForBlock(&block), &block);
    }
  }
  removeUnreachableBlocks(kernel);
}

}  // namespace

void prepare_to_reverse(Function& kernel) {
  drop_failures(kernel);
  erase_calls(*kernel.getParent(), Primitive::check_index);
  run_passes(
      *kernel.getParent(),
      "function(simplifycfg,adce,lower-switch,mergereturn,fix-irreducible,loop(loop-rotate),instsimplify)");
}

AdjointFacts reverse_kernel(Function& kernel, ArrayRef<detail::OperandFacts> operands,
                            const detail::DerivativeLayout& layout, Aliasing aliasing,
                            std::uint64_t stack_bytes) {
  clear_entry(kernel);
  run_passes(*kernel.getParent(), "function(mergereturn,loop-simplify,lcssa)");
  Optimizer analyses(*kernel.getParent());
  analyses.analyze<ScalarEvolutionAnalysis>(kernel);
  Memory memory(kernel, operands);
  const Activity activity(kernel, memory);
  Needs needs(kernel, memory, activity, analyses.analyze<LoopAnalysis>(kernel), aliasing);
  AdjointFacts facts{.refusal = needs.refusal(),
                     .needed_for = std::vector<Sources>(operands.size()),
                     .obstructed = activity.obstructed()};
  if (!facts.refusal.empty()) return facts;
  const auto note = [&](Value* address, Sources sources, bool writes) {
    for (const Region* region : memory.regions_of(address)) {
      if (region->kind == Region::Kind::operand) facts.needed_for[region->number] |= sources;
      if (writes) facts.rewritten |= region->bit;
    }
  };
  for (Instruction& each : instructions(kernel)) {
    if (needs.of(each) == 0 || address_of(each) == nullptr) continue;
    note(address_of(each), is_write(each) ? detail::all_sources : needs.of(each), is_write(each));
    if (auto* copy = dyn_cast<MemTransferInst>(&each)) note(copy->getRawSource(), needs.of(each), false);
  }
  Reverser reverser(kernel, memory, activity, needs, analyses, layout, stack_bytes);
  reverser.meets_obstacles = aliasing != Aliasing::none;
  facts.can_overflow = reverser.can_overflow();
  facts.refusal = reverser.run();
  return facts;
}

void tidy_adjoint(Kernel& kernel) {
  run_passes(
      *kernel.module,
      "function(sroa<modify-cfg>,simplifycfg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,adce,"
      "loop-mssa(licm),loop(indvars,loop-deletion),early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
      "adce)");
}

}  // namespace kiln::compiler::derivative
