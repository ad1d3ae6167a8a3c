#include "compiler/passes/pointer_slots.hpp"

#include <numeric>
#include <optional>

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/functions.hpp"
#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using detail::SlotUse;

constexpr std::int64_t word_bytes = sizeof(void*);
/// The words of a larger variable are not told apart.
constexpr std::int64_t max_variable_bytes = 8192;

/// How sure it is that a word is the source of an address.
enum class Certainty : std::uint8_t {
  /// It cannot be ruled out.
  possible,
  /// It flows there, but might be an offset, or a neighbour of the pointer in a copied struct.
  likely,
  certain,
};

/// The byte offsets of some words of one object.
using Words = std::map<std::int64_t, Certainty>;

void raise(Words& words, std::int64_t offset, Certainty certainty) {
  Certainty& known = words.try_emplace(offset, certainty).first->second;
  known = std::max(known, certainty);
}

/// The objects that `address` may point into. All launch-sized local memory is one object.
SmallVector<const Value*> objects_of(const Value& address) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(&address, objects, nullptr, 0);
  for (const Value*& object : objects) {
    if (primitive_called(*object) == Primitive::dynamic_local) {
      object = cast<CallInst>(object)->getCalledFunction();
    }
  }
  return objects;
}

/// Whether `object` is private or local memory, which holds only what this kernel has stored.
bool is_variable(const Value& object) {
  const auto* global = dyn_cast<GlobalVariable>(&object);
  return isa<AllocaInst, Function>(object) || (global != nullptr && is_local_memory(*global));
}

/// Works out which words of the arguments, or of a variable, an access touches.
class Locator {
 public:
  Locator(Function& kernel, const ArrayLengths& arrays) : kernel_(kernel), arrays_(arrays) {}

  /// `bytes` is 0 if the length is not constant. An object whose words are not told apart has only word 0.
  Words words(const Value& address, std::int64_t bytes, const Value& object) {
    const std::int64_t size = size_of(object);
    if (size == 0) {
      return {{0, Certainty::likely}};
    }
    Words starts;
    add_starts(address, object, size, {}, 0, starts);
    Words words;
    for (const auto& [start, certainty] : starts) {
      const std::int64_t first = bytes < word_bytes ? start - (start % word_bytes) : start;
      const std::int64_t end = bytes == 0 ? size : std::min(size, first + std::max(bytes, word_bytes));
      for (std::int64_t offset = first; offset + word_bytes <= end; offset += word_bytes) {
        raise(words, offset, bytes == word_bytes ? certainty : std::min(certainty, Certainty::likely));
      }
    }
    return words;
  }

 private:
  /// The offsets from `first` to `last` in steps of `step`. Unless `bounded`, those ends are an estimate.
  struct Progression {
    std::int64_t first = 0, last = 0, step = 0;
    bool bounded = true;
    Certainty certainty = Certainty::certain;

    void repeat(std::int64_t stride, std::int64_t times) {
      (stride < 0 ? first : last) += stride * (times - 1);
      step = std::gcd(step, stride);
    }
    void repeat_freely(std::int64_t stride, std::int64_t object_bytes) {
      repeat(stride, object_bytes + 1);
      repeat(-stride, object_bytes + 1);
      certainty = Certainty::likely;
    }
  };

  /// Built only for a kernel that walks over its arguments with a pointer.
  struct Loops {
    explicit Loops(Function& kernel)
        : library(kernel.getParent()->getTargetTriple()),
          library_info(library),
          assumptions(kernel),
          dominators(kernel),
          loops(dominators),
          evolution(kernel, library_info, assumptions, dominators, loops) {}

    TargetLibraryInfoImpl library;
    TargetLibraryInfo library_info;
    AssumptionCache assumptions;
    DominatorTree dominators;
    LoopInfo loops;
    ScalarEvolution evolution;
  };

  std::int64_t size_of(const Value& object) const {
    if (isa<Argument>(object)) {
      return static_cast<std::int64_t>(kernel_.getParamDereferenceableBytes(0));
    }
    const auto* variable = dyn_cast<AllocaInst>(&object);
    const auto size =
        variable != nullptr ? variable->getAllocationSize(kernel_.getDataLayout()) : std::nullopt;
    return size && *size <= max_variable_bytes ? static_cast<std::int64_t>(*size) : 0;
  }

  /// Follows `address` back over its steps, and adds them to `offsets`.
  const Value* strip_steps(const Value& address, std::int64_t size, Progression& offsets) const {
    APInt constant(64, 0);
    SmallMapVector<Value*, APInt, 4> scales;
    const Value* base = &address;
    for (const GEPOperator* step = nullptr; (step = dyn_cast<GEPOperator>(base)) != nullptr;) {
      step->collectOffset(kernel_.getDataLayout(), 64, scales, constant);
      base = step->getPointerOperand();
    }
    offsets.first += constant.getSExtValue();
    offsets.last += constant.getSExtValue();
    for (const auto& [index, scale] : scales) {
      const auto array = arrays_.find(scale.getZExtValue());
      if (array == arrays_.end()) {
        offsets.repeat_freely(scale.getSExtValue(), size);
        continue;
      }
      offsets.repeat(scale.getSExtValue(), static_cast<std::int64_t>(*array->second.rbegin()));
      // In `fields[k + 1]`, the constant part of the index has been folded into the offset.
      offsets.bounded = false;
      offsets.certainty = array->second.size() == 1 ? offsets.certainty : Certainty::likely;
    }
    return base;
  }

  /// If `pointer` advances evenly in a loop, adds those steps to `offsets` and returns where it starts.
  const Value* strip_induction(const PHINode& pointer, std::int64_t size, Progression& offsets) {
    if (!loops_) {
      loops_.emplace(kernel_);
    }
    ScalarEvolution& evolution = loops_->evolution;
    const auto* walk = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(const_cast<PHINode*>(&pointer)));
    const auto* step = walk != nullptr ? dyn_cast<SCEVConstant>(walk->getStepRecurrence(evolution)) : nullptr;
    const BasicBlock* entry = step != nullptr ? walk->getLoop()->getLoopPredecessor() : nullptr;
    if (entry == nullptr || walk->getLoop()->getHeader() != pointer.getParent()) {
      return nullptr;
    }
    const std::int64_t stride = step->getAPInt().getSExtValue();
    const std::int64_t trips = evolution.getSmallConstantMaxTripCount(walk->getLoop());
    if (trips == 0 || trips > size) {
      offsets.repeat(stride, size + 1);
    } else {
      // A loop that tests first passes through its header once more than through its body.
      const bool tests_first = !walk->getLoop()->isLoopExiting(walk->getLoop()->getLoopLatch());
      offsets.repeat(stride, tests_first ? trips - 1 : trips);
      offsets.bounded &= !tests_first;
    }
    offsets.certainty = Certainty::likely;
    return pointer.getIncomingValueForBlock(entry);
  }

  void add_starts(const Value& address, const Value& object, std::int64_t size, Progression offsets,
                  int depth, Words& starts) {
    constexpr int max_depth = 5;
    const Value* base = strip_steps(address, size, offsets);
    const auto* join = dyn_cast<PHINode>(base);
    if (base != &object && join == nullptr && !isa<SelectInst>(base)) {
      return;
    }
    if (base != &object && depth < max_depth) {
      if (const Value* start = join != nullptr ? strip_induction(*join, size, offsets) : nullptr) {
        return add_starts(*start, object, size, offsets, depth + 1, starts);
      }
      for (const Value* choice : drop_begin(cast<User>(base)->operand_values(), join != nullptr ? 0 : 1)) {
        add_starts(*choice, object, size, offsets, depth + 1, starts);
      }
      return;
    }
    if (base != &object) {
      offsets.repeat_freely(word_bytes, size);
    }
    const std::int64_t step = offsets.step == 0 ? size : offsets.step;
    for (std::int64_t offset = ((offsets.first % step) + step) % step; offset < size; offset += step) {
      if (offset >= offsets.first && offset <= offsets.last) {
        raise(starts, offset, offsets.certainty);
      } else if (!offsets.bounded) {
        raise(starts, offset, Certainty::possible);
      }
    }
  }

  Function& kernel_;
  const ArrayLengths& arrays_;
  std::optional<Loops> loops_;
};

std::int64_t length_of(const MemTransferInst& copy) {
  const auto* length = dyn_cast<ConstantInt>(copy.getLength());
  return length != nullptr ? length->getSExtValue() : 0;
}

/// The value that an instruction puts in memory, if any.
const Value* stored_by(const Instruction& instruction) {
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
    return store->getValueOperand();
  }
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)
             ? instruction.getOperand(instruction.getNumOperands() - 1)
             : nullptr;
}

const Value& destination_of(const Instruction& write) {
  return *write.getOperand(isa<StoreInst>(write) ? 1 : 0);
}

/// Traces some values back to the words of the arguments that they come from.
class Trace {
 public:
  Trace(const Function& kernel, Locator& locator) : kernel_(kernel), locator_(locator) {}

  void add_value(const Value& value, Certainty certainty) { reach({&value, in_register}, certainty); }

  /// Adds what is in memory at `address`.
  void add_memory(const Value& address, std::int64_t bytes, Certainty certainty) {
    for (const Value* object : objects_of(address)) {
      if (!isa<Argument>(object) && !is_variable(*object)) {
        indirect_ |= !isa<Constant>(object);
        continue;
      }
      for (const auto& [offset, located] : locator_.words(address, bytes, *object)) {
        reach({object, offset}, std::min(certainty, located));
      }
    }
  }

  const Words& finish() {
    while (!pending_.empty()) {
      const Node node = pending_.pop_back_val();
      const Certainty certainty = reached_[node];
      if (node.second == in_register) {
        follow_value(*node.first, certainty);
      } else if (isa<Argument>(node.first)) {
        raise(sources_, node.second, certainty);
      } else {
        follow_variable(*node.first, node.second, std::min(certainty, Certainty::likely));
      }
    }
    return sources_;
  }

  /// Whether a value may have been loaded from an array.
  bool indirect() const { return indirect_; }

 private:
  /// A value, or a word of an object.
  using Node = std::pair<const Value*, std::int64_t>;
  static constexpr std::int64_t in_register = -1;

  void reach(Node node, Certainty certainty) {
    const auto [entry, is_new] = reached_.try_emplace(node, certainty);
    if (is_new || entry->second < certainty) {
      entry->second = certainty;
      pending_.push_back(node);
    }
  }

  std::int64_t bytes_of(const Value& value) const {
    return static_cast<std::int64_t>(kernel_.getDataLayout().getTypeStoreSize(value.getType()));
  }

  void follow_value(const Value& value, Certainty certainty) {
    const auto* instruction = dyn_cast<Instruction>(&value);
    // No address passes through a product, a signed offset, a comparison or floating-point arithmetic.
    if (instruction == nullptr || isa<SExtInst, CmpInst, FPToSIInst, FPToUIInst, AllocaInst>(value) ||
        instruction->getOpcode() == Instruction::Mul || instruction->isIntDivRem()) {
      return;
    }
    if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(value)) {
      return add_memory(*instruction->getOperand(0), bytes_of(value), certainty);
    }
    if (kept_callee(*instruction) != nullptr) {
      indirect_ = true;
      return;
    }
    if (isa<GetElementPtrInst, CallInst>(value)) {
      const Value& first = *instruction->getOperand(0);
      return add_value(first,
                       first.getType()->isPointerTy() ? certainty : std::min(certainty, Certainty::likely));
    }
    auto operands = to_vector(drop_begin(instruction->operand_values(), isa<SelectInst>(value) ? 1 : 0));
    if (isa<BinaryOperator>(value) && any_of(operands, IsaPred<PtrToIntInst>)) {
      erase_if(operands, [](const Value* operand) { return !isa<PtrToIntInst>(operand); });
    } else if (!isa<PHINode, SelectInst, FreezeInst, IntToPtrInst, PtrToIntInst>(value) &&
               !(isa<BinaryOperator>(value) && isa<Constant>(operands[1]))) {
      certainty = std::min(certainty, Certainty::likely);
    }
    for (const Value* operand : operands) {
      add_value(*operand, certainty);
    }
  }

  struct Write {
    const Instruction* instruction;
    Words words;
  };

  const std::vector<Write>& writes_to(const Value& variable) {
    const auto [entry, is_new] = writes_.try_emplace(&variable);
    if (!is_new) {
      return entry->second;
    }
    for (const Instruction& instruction : instructions(kernel_)) {
      const auto* copy = dyn_cast<MemTransferInst>(&instruction);
      const Value* stored = stored_by(instruction);
      if (kept_callee(instruction) != nullptr && instruction.mayWriteToMemory()) {
        indirect_ |= any_of(cast<CallInst>(instruction).args(), [&](const Value* argument) {
          return argument->getType()->isPointerTy() && is_contained(objects_of(*argument), &variable);
        });
      }
      if ((copy != nullptr || stored != nullptr) &&
          is_contained(objects_of(destination_of(instruction)), &variable)) {
        const std::int64_t bytes = copy != nullptr ? length_of(*copy) : bytes_of(*stored);
        entry->second.push_back({&instruction, locator_.words(destination_of(instruction), bytes, variable)});
      }
    }
    return entry->second;
  }

  void follow_variable(const Value& variable, std::int64_t offset, Certainty certainty) {
    for (const auto& [write, words] : writes_to(variable)) {
      const auto word = words.find(offset);
      if (word == words.end()) {
        continue;
      }
      const Certainty joint = std::min(certainty, word->second);
      if (const auto* copy = dyn_cast<MemTransferInst>(write)) {
        follow_copy(*copy, words.size() > 1 ? std::optional(offset) : std::nullopt, joint);
      } else {
        add_value(*stored_by(*write), joint);
      }
    }
  }

  /// A copy between fixed places takes each word from one word; any other, from all that it reads.
  void follow_copy(const MemTransferInst& copy, std::optional<std::int64_t> offset, Certainty certainty) {
    std::int64_t to = 0;
    std::int64_t from = 0;
    const Value* destination = GetPointerBaseWithConstantOffset(copy.getDest(), to, kernel_.getDataLayout());
    const Value* source = GetPointerBaseWithConstantOffset(copy.getSource(), from, kernel_.getDataLayout());
    if (offset && isa<AllocaInst>(destination) && isa<Argument>(source)) {
      reach({source, *offset - to + from}, certainty);
    } else {
      add_memory(*copy.getSource(), length_of(copy), certainty);
    }
  }

  const Function& kernel_;
  Locator& locator_;
  DenseMap<Node, Certainty> reached_;
  SmallVector<Node> pending_;
  std::map<const Value*, std::vector<Write>> writes_;
  Words sources_;
  bool indirect_ = false;
};

/// The three ways in which a kernel can use a pointer.
struct Traces {
  Trace reads, writes;
  /// Copied into an array, where later kernels may find it.
  Trace stores;

  void add_call(const CallInst& call) {
    for (const auto [number, argument] : enumerate(call.args())) {
      if (!argument->getType()->isPointerTy()) continue;
      if (!call.onlyWritesMemory(number)) reads.add_value(*argument, Certainty::certain);
      if (!call.onlyReadsMemory(number)) writes.add_value(*argument, Certainty::certain);
    }
  }

  void add(const Instruction& instruction) {
    if (kept_callee(instruction) != nullptr) return add_call(cast<CallInst>(instruction));
    const auto* copy = dyn_cast<MemTransferInst>(&instruction);
    const Value* stored = stored_by(instruction);
    if (isa<LoadInst>(instruction) || copy != nullptr) {
      reads.add_value(*instruction.getOperand(copy != nullptr ? 1 : 0), Certainty::certain);
    }
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
      reads.add_value(destination_of(instruction), Certainty::certain);
    }
    if (stored == nullptr && !isa<MemIntrinsic>(instruction)) {
      return;
    }
    writes.add_value(destination_of(instruction), Certainty::certain);
    if (all_of(objects_of(destination_of(instruction)), [](const Value* to) { return is_variable(*to); })) {
      return;
    }
    if (copy != nullptr) {
      stores.add_memory(*copy->getSource(), length_of(*copy), Certainty::likely);
    } else if (stored != nullptr && stored->getType()->isPointerTy()) {
      stores.add_value(*stored, Certainty::certain);
    } else if (stored != nullptr && !stored->getType()->isFPOrFPVectorTy() &&
               instruction.getDataLayout().getTypeStoreSize(stored->getType()) >= word_bytes) {
      stores.add_value(*stored, Certainty::likely);
    }
  }
};

}  // namespace

ArrayLengths indexed_arrays(const Function& kernel) {
  ArrayLengths arrays;
  for (const Instruction& instruction : instructions(kernel)) {
    const auto* step = dyn_cast<GetElementPtrInst>(&instruction);
    const auto* array = step != nullptr ? dyn_cast<ArrayType>(step->getSourceElementType()) : nullptr;
    if (array != nullptr && step->getNumIndices() == 2 && !isa<Constant>(step->getOperand(2))) {
      arrays[kernel.getDataLayout().getTypeAllocSize(array->getElementType())].insert(
          array->getNumElements());
    }
  }
  return arrays;
}

PointerSlots find_pointer_slots(Function& kernel, const ArrayLengths& arrays) {
  Locator locator(kernel, arrays);
  Traces traces{{kernel, locator}, {kernel, locator}, {kernel, locator}};
  for (const Instruction& instruction : instructions(kernel)) {
    traces.add(instruction);
  }

  const auto argument_bytes = static_cast<std::int64_t>(kernel.getParamDereferenceableBytes(0));
  std::map<std::int64_t, std::uint32_t> uses;
  const auto collect = [&](Trace& trace, std::uint32_t if_possible, std::uint32_t if_likely) {
    for (const auto& [offset, certainty] : trace.finish()) {
      uses[offset] |= if_possible | (certainty >= Certainty::likely ? if_likely : 0) |
                      (certainty == Certainty::certain ? bit(SlotUse::pointer) : 0);
    }
  };
  collect(traces.reads, bit(SlotUse::may_read), bit(SlotUse::reads));
  collect(traces.writes, bit(SlotUse::may_write), bit(SlotUse::writes));
  collect(traces.stores, bit(SlotUse::stored), 0);

  PointerSlots result;
  const auto add_indirect = [&](const Trace& trace, detail::Feature feature, SlotUse use) {
    result.features |= trace.indirect() ? bit(feature) : 0;
    // What was loaded may also be a pointer to the arguments, or one that this kernel has just stored.
    for (std::int64_t offset = 0; trace.indirect() && offset < argument_bytes; offset += word_bytes) {
      uses[offset] |= bit(use);
    }
  };
  add_indirect(traces.reads, detail::Feature::indirect_reads, SlotUse::may_read);
  add_indirect(traces.writes, detail::Feature::indirect_writes, SlotUse::may_write);
  for (const auto& [offset, use] : uses) {
    if (offset >= 0 && offset + word_bytes <= argument_bytes) {
      result.slots.push_back({.offset = static_cast<std::uint32_t>(offset), .uses = use});
    }
  }
  return result;
}

}  // namespace kiln::compiler
