#include "compiler/targets/gpu/private_arrays.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace kiln::compiler {
namespace {

using namespace llvm;
using Loops = SmallSetVector<Loop*, 8>;

/// All of an item's registers. A larger array would only be spilled again.
constexpr std::uint64_t max_array_bytes = 1024;
constexpr unsigned max_trips = 256;
/// What unrolling may add to a kernel. Beyond it, the instruction cache and compile time lose more than is
/// won.
constexpr std::uint64_t max_added_instructions = 12'000;

/// Finds the loops that an array's indices come from.
class IndexTracer {
 public:
  IndexTracer(const LoopInfo& loops, ScalarEvolution& evolution) : loops_(loops), evolution_(evolution) {}

  /// False if some index would vary whatever is unrolled.
  bool trace(AllocaInst& array) {
    SetVector<Value*> addresses;
    addresses.insert(&array);
    for (std::size_t next = 0; next < addresses.size(); ++next) {
      for (User* user : addresses[next]->users()) {
        if (isa<GetElementPtrInst, PHINode, SelectInst, AddrSpaceCastInst>(user)) {
          addresses.insert(user);
        } else if (auto* block = dyn_cast<MemIntrinsic>(user)) {
          sources_.insert(block->getLength());
        } else if (!isa<LoadInst, StoreInst, LifetimeIntrinsic, ICmpInst>(user)) {
          return false;
        }
      }
    }
    sources_.insert_range(addresses);
    for (std::size_t next = 0; next < sources_.size(); ++next) {
      if (!follow(*sources_[next])) return false;
    }
    return true;
  }

  const Loops& found() const { return found_; }

 private:
  /// Whether the value is a constant once its operands are.
  bool follow(Value& value) {
    if (isa<Constant, AllocaInst>(value)) return true;
    auto* instruction = dyn_cast<Instruction>(&value);
    if (instruction == nullptr) return false;
    if (auto* phi = dyn_cast<PHINode>(instruction)) {
      if (!take_loop_of(*phi)) return false;
    } else if (const auto* load = dyn_cast<LoadInst>(instruction)) {
      // A table of indices: a constant, or a private array that may be dissolved first.
      if (!isa<GlobalVariable, AllocaInst>(getUnderlyingObject(load->getPointerOperand(), 0))) return false;
    } else if (isa<CallInst>(instruction) && !isa<MinMaxIntrinsic>(instruction)) {
      return false;
    }
    sources_.insert_range(instruction->operand_values());
    return true;
  }

  bool take_loop_of(const PHINode& phi) {
    if (!loops_.isLoopHeader(phi.getParent())) return phi.getNumIncomingValues() == 1;
    Loop* loop = loops_.getLoopFor(phi.getParent());
    const unsigned trips = evolution_.getSmallConstantMaxTripCount(loop);
    if (trips == 0 || trips > max_trips || (hasUnrollTransformation(loop) & TM_Disable) != 0) return false;
    found_.insert(loop);
    return true;
  }

  const LoopInfo& loops_;
  ScalarEvolution& evolution_;
  SetVector<Value*> sources_;
  Loops found_;
};

std::uint64_t added_instructions(const Function& entry, const Loops& unrolled, ScalarEvolution& evolution) {
  std::uint64_t added = 0;
  for (const BasicBlock& block : entry) {
    std::uint64_t copies = 1;
    for (const Loop* loop : unrolled) {
      if (loop->contains(&block)) {
        copies = std::min(copies * evolution.getSmallConstantMaxTripCount(loop), 2 * max_added_instructions);
      }
    }
    added += (copies - 1) * block.size();
  }
  return added;
}

SmallVector<AllocaInst*> small_arrays(Function& entry) {
  SmallVector<AllocaInst*> arrays;
  for (Instruction& instruction : instructions(entry)) {
    auto* array = dyn_cast<AllocaInst>(&instruction);
    const auto bytes = array != nullptr ? array->getAllocationSize(entry.getDataLayout()) : std::nullopt;
    if (bytes && *bytes <= max_array_bytes) arrays.push_back(array);
  }
  return arrays;
}

}  // namespace

void unroll_for_private_arrays(Function& entry, Optimizer& optimizer) {
  if (small_arrays(entry).empty()) return;
  FunctionPassManager tidy = optimizer.function_passes(
      "sroa<modify-cfg>,early-cse,loop-mssa(loop-rotate),instcombine<no-verify-fixpoint>,simplifycfg,loop-"
      "simplify");
  optimizer.run(entry, tidy);
  const LoopInfo& loops = optimizer.analyze<LoopAnalysis>(entry);
  ScalarEvolution& evolution = optimizer.analyze<ScalarEvolutionAnalysis>(entry);

  Loops unrolled;
  for (AllocaInst* array : small_arrays(entry)) {
    IndexTracer tracer(loops, evolution);
    if (!tracer.trace(*array)) continue;
    Loops with_these = unrolled;
    with_these.insert_range(tracer.found());
    if (added_instructions(entry, with_these, evolution) <= max_added_instructions) unrolled = with_these;
  }
  for (Loop* loop : unrolled) {
    if (hasUnrollTransformation(loop) == TM_ForcedByUser) continue;
    // As a count, it also serves a loop that may end sooner, such as the inner one of a triangle.
    addStringMetadataToLoop(loop, "llvm.loop.unroll.count", evolution.getSmallConstantMaxTripCount(loop));
  }
}

}  // namespace kiln::compiler
