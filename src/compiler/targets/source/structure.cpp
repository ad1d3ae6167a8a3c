// Structuring. A jump falls out of the statements around it until it meets every other jump to the same
// block, and the block is placed there. If jumps to other blocks pass the same spot, a flag tells them apart.
#include "compiler/targets/source/structure.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

namespace kiln::compiler::source {
namespace {

using namespace llvm;
using Kind = Statement::Kind;

// Compilers limit nesting. Past this depth blocks follow one another, each behind its flag.
constexpr unsigned max_depth = 32;

/// How many jumps are on their way to each block.
using Jumps = SmallMapVector<const BasicBlock*, unsigned, 4>;

struct Sequence {
  unsigned depth = 0;
  Statements statements = {};
  /// The jumps that fall out of the last statement.
  Jumps pending = {};

  Sequence nested() const { return {depth + 1}; }

  Statements adopt(Sequence inner) {
    for (const auto& [target, count] : inner.pending) pending[target] += count;
    return std::move(inner.statements);
  }
};

bool only_returns(const BasicBlock& block) { return block.size() == 1 && succ_empty(&block); }

class Structurer {
 public:
  explicit Structurer(Function& function) : dominators_(function), loops_(dominators_) {
    dominators_.updateDFSNumbers();
    for (const BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
      order_.try_emplace(block, order_.size());
    }
    Sequence whole;
    place_block(whole, function.getEntryBlock());
    place_ready(whole);
    result_.statements = std::move(whole.statements);
  }

  Structure take() { return std::move(result_); }

 private:
  bool leaves_loop(const BasicBlock* target) const { return loop_ != nullptr && !loop_->contains(target); }

  bool is_ready(const BasicBlock* target, unsigned jumps) const {
    if (loop_ != nullptr && target == loop_->getHeader()) return false;
    return jumps == count_if(predecessors(target),
                             [&](const BasicBlock* from) { return !dominators_.dominates(target, from); });
  }

  const BasicBlock* first_ready(const Jumps& pending) const {
    const BasicBlock* first = nullptr;
    for (const auto& [target, jumps] : pending) {
      if (is_ready(target, jumps) && (first == nullptr || order_.at(target) < order_.at(first)))
        first = target;
    }
    return first;
  }

  void place_ready(Sequence& sequence) {
    while (const BasicBlock* block = first_ready(sequence.pending)) {
      sequence.pending.erase(block);
      if (sequence.pending.empty()) {
        place(sequence, *block);
        continue;
      }
      Sequence guarded = sequence.nested();
      place(guarded, *block);
      if (guarded.depth < max_depth) place_ready(guarded);
      guard(sequence, block, sequence.adopt(std::move(guarded)));
    }
  }

  void guard(Sequence& sequence, const BasicBlock* target, Statements body) {
    result_.flagged.insert(target);
    sequence.statements.push_back({.kind = Kind::guard, .target = target, .body = std::move(body)});
  }

  void place(Sequence& sequence, const BasicBlock& block) {
    loops_.isLoopHeader(&block) ? place_loop(sequence, block) : place_block(sequence, block);
  }

  void place_loop(Sequence& sequence, const BasicBlock& header) {
    const Loop* outer = std::exchange(loop_, loops_.getLoopFor(&header));
    Jumps outer_exits = std::exchange(exits_, {});
    Sequence body = sequence.nested();
    place_block(body, header);
    place_ready(body);
    sequence.statements.push_back({.kind = Kind::loop, .body = std::move(body.statements)});

    loop_ = outer;
    for (const auto& [target, jumps] : std::exchange(exits_, std::move(outer_exits))) {
      if (leaves_loop(target)) guard(sequence, target, {{Kind::leave_loop}});
      (leaves_loop(target) ? exits_ : sequence.pending)[target] += jumps;
    }
  }

  void place_block(Sequence& sequence, const BasicBlock& block) {
    sequence.statements.push_back({Kind::code, &block});
    const auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (branch == nullptr) {
      sequence.statements.push_back({Kind::leave_function, &block});
    } else if (branch->isUnconditional()) {
      jump(sequence, block, branch->getSuccessor(0));
    } else {
      place_branch(sequence, block, branch->getSuccessor(0), branch->getSuccessor(1));
    }
  }

  // If the shorter arm never falls out, the longer one follows the `if` instead of nesting in it.
  void place_branch(Sequence& sequence, const BasicBlock& block, const BasicBlock* shorter,
                    const BasicBlock* longer) {
    Statement branch{Kind::branch, &block};
    Statements* shorter_arm = &branch.body;
    Statements* longer_arm = &branch.otherwise;
    if (arm_size(longer) < arm_size(shorter)) {
      std::swap(shorter, longer);
      std::swap(shorter_arm, longer_arm);
    }
    *shorter_arm = arm(sequence, block, shorter);
    const bool falls_out = !sequence.pending.empty();
    if (falls_out) *longer_arm = arm(sequence, block, longer);
    sequence.statements.push_back(std::move(branch));
    if (!falls_out) jump(sequence, block, longer);
  }

  unsigned arm_size(const BasicBlock* target) const {
    if (leaves_loop(target) || only_returns(*target)) return 0;
    if (target->getSinglePredecessor() == nullptr) return 1;
    const DomTreeNode* node = dominators_.getNode(target);
    return node->getDFSNumOut() - node->getDFSNumIn();
  }

  Statements arm(Sequence& sequence, const BasicBlock& from, const BasicBlock* to) {
    Sequence inner = sequence.nested();
    jump(inner, from, to);
    if (inner.depth < max_depth) place_ready(inner);
    return sequence.adopt(std::move(inner));
  }

  void jump(Sequence& sequence, const BasicBlock& from, const BasicBlock* to) {
    if (only_returns(*to)) {
      sequence.statements.push_back({Kind::leave_function, to});
      return;
    }
    sequence.statements.push_back({Kind::edge, &from, to});
    if (leaves_loop(to)) sequence.statements.push_back({Kind::leave_loop});
    ++(leaves_loop(to) ? exits_ : sequence.pending)[to];
  }

  DominatorTree dominators_;
  LoopInfo loops_;
  DenseMap<const BasicBlock*, unsigned> order_;
  /// The loop being placed, and the jumps that have left it.
  const Loop* loop_ = nullptr;
  Jumps exits_;
  Structure result_;
};

}  // namespace

Structure structure(Function& function) { return Structurer(function).take(); }

}  // namespace kiln::compiler::source
