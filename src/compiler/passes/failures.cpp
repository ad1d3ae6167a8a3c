#include "compiler/passes/failures.hpp"

#include <array>
#include <cstddef>
#include <map>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/exceptions.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using detail::Failure;

bool is_literal(const Value& value, int depth) {
  constexpr int max_depth = 8;
  StringRef text;
  if (isa<Constant>(value)) {
    return getConstantStringInfo(&value, text);
  }
  if (depth == max_depth || !isa<SelectInst, PHINode>(value)) {
    return false;
  }
  return all_of(drop_begin(cast<User>(value).operand_values(), isa<SelectInst>(value) ? 1 : 0),
                [&](const Value* choice) { return is_literal(*choice, depth + 1); });
}

/// What a failure reports: its text id, whether it has an index, the index, and the extent.
using Cause = std::array<Value*, 4>;

/// The block that all failures of one function branch to, so that each adds only that branch.
struct FailureExit {
  explicit FailureExit(Function& function)
      : block(BasicBlock::Create(function.getContext(), "failed", &function)) {
    IRBuilder<> builder(block);
    for (const auto [part, bits] : zip(cause, std::array{64, 32, 64, 64})) {
      part = builder.CreatePHI(builder.getIntNTy(bits), 0);
    }
  }

  void add(BasicBlock* from, const Cause& given) const {
    for (const auto [part, value] : zip(cause, given)) cast<PHINode>(part)->addIncoming(value, from);
  }

  BasicBlock* block;
  Cause cause;
};

/// Replaces a function that has stayed one by one that returns a `Cause`, which is zero if all went well, and
/// then its own result.
Function& return_failures(Function& function, const FailureExit& exit) {
  auto parts = map_to_vector(exit.cause, [](const Value* part) { return part->getType(); });
  if (!function.getReturnType()->isVoidTy()) parts.push_back(function.getReturnType());
  StructType* type = StructType::get(function.getContext(), parts);
  Function& wider = *Function::Create(FunctionType::get(type, function.getFunctionType()->params(), false),
                                      function.getLinkage(), "", function.getParent());
  wider.takeName(&function);
  wider.setAttributes(
      function.getAttributes().removeAttributesAtIndex(function.getContext(), AttributeList::ReturnIndex));
  wider.splice(wider.begin(), &function);
  for (const auto [before, after] : zip(function.args(), wider.args())) {
    before.replaceAllUsesWith(&after);
    after.removeAttr(Attribute::StructRet);
    after.removeAttr(Attribute::Returned);
  }
  Constant* nothing = Constant::getNullValue(type);
  for (ReturnInst* end : instructions_of<ReturnInst>(wider)) {
    IRBuilder<> builder(end);
    Value* own = end->getReturnValue();
    replace(*end,
            builder.CreateRet(own ? builder.CreateInsertValue(nothing, own, exit.cause.size()) : nothing));
  }
  IRBuilder<> builder(exit.block);
  Value* failure = nothing;
  for (const auto [number, part] : enumerate(exit.cause))
    failure = builder.CreateInsertValue(failure, part, number);
  builder.CreateRet(failure);
  return wider;
}

/// Calls `wider`, which `return_failures` made of the callee, and goes to `exit` if that has failed.
void pass_on_failure(CallInst& call, Function& wider, const FailureExit& exit) {
  IRBuilder<> builder(&call);
  Value* result = builder.CreateCall(&wider, SmallVector<Value*>(call.args()));
  cast<CallInst>(result)->setAttributes(wider.getAttributes().removeFnAttributes(call.getContext()));
  Cause cause;
  for (const auto [number, part] : enumerate(cause)) part = builder.CreateExtractValue(result, number);
  Value* failed = builder.CreateIsNotNull(cause.front());
  Value* own = call.getType()->isVoidTy() ? nullptr : builder.CreateExtractValue(result, cause.size());
  BasicBlock* block = call.getParent();
  BasicBlock* rest = block->splitBasicBlock(&call);
  ReplaceInstWithInst(block->getTerminator(), BranchInst::Create(exit.block, rest, failed));
  exit.add(block, cause);
  replace(call, own);
}

class FailureExpander {
 public:
  FailureExpander(Function& kernel, Texts& texts)
      : kernel_(kernel), module_(*kernel.getParent()), texts_(texts), builder_(kernel.getContext()) {}

  void expand_index_checks() {
    for (CallInst* check : calls_to(module_, Primitive::check_index)) {
      builder_.SetInsertPoint(check);
      Value* outside = builder_.CreateICmpUGE(check->getArgOperand(0), check->getArgOperand(1));
      builder_.SetInsertPoint(
          SplitBlockAndInsertIfThen(outside, check, /*Unreachable=*/true,
                                    MDBuilder(kernel_.getContext()).createUnlikelyBranchWeights()));
      builder_
          .CreateCall(&declare(module_, Primitive::fail_index),
                      {check->getArgOperand(0), check->getArgOperand(1)})
          ->setDebugLoc(check->getDebugLoc());
    }
  }

  void expand_failures() {
    SmallVector<CallInst*> failures = calls_to(module_, Primitive::fail);
    failures.append(calls_to(module_, Primitive::fail_index));
    fold_calls(module_, Primitive::may_fail, failures.empty() ? 0 : 1);
    if (failures.empty()) {
      return;
    }
    std::map<Function*, FailureExit> exits;
    const auto exit_of = [&](Instruction& inside) -> const FailureExit& {
      return exits.try_emplace(inside.getFunction(), *inside.getFunction()).first->second;
    };
    const SmallVector<Function*> functions = callees_first(kernel_);
    for (CallInst* failure : failures) branch_to(exit_of(*failure), *failure);
    for (Function* function : drop_end(functions)) {
      const auto exit = exits.extract(function);
      if (exit.empty()) continue;
      Function& wider = return_failures(*function, exit.mapped());
      for (User* user : to_vector(function->users())) {
        auto& call = *cast<CallInst>(user);
        pass_on_failure(call, wider, exit_of(call));
      }
      function->eraseFromParent();
      removeUnreachableBlocks(wider);
    }
    write_report(exit_of(kernel_.getEntryBlock().front()));
    removeUnreachableBlocks(kernel_);
  }

  void name_failures() {
    for (const Primitive primitive : {Primitive::check_index, Primitive::fail_index, Primitive::fail}) {
      replace_calls(module_, primitive, [&](IRBuilder<>& builder, CallInst& call) {
        SmallVector<Value*> arguments;
        if (primitive != Primitive::fail) {
          append_range(arguments, call.args());
        }
        arguments.push_back(text_of(call, primitive != Primitive::fail));
        return call_runtime(builder, call.getCalledFunction()->getName().str() + "_at", call.getType(),
                            arguments);
      });
    }
  }

  void name_texts() {
    replace_calls(module_, Primitive::text,
                  [&](IRBuilder<>&, CallInst& call) { return id_of(call.getArgOperand(0)); });
  }

 private:
  Value* id_of(Value* literal, const Twine& prefix = "") {
    if (auto* select = dyn_cast<SelectInst>(literal)) {
      Value* if_true = id_of(select->getTrueValue(), prefix);
      Value* if_false = id_of(select->getFalseValue(), prefix);
      return SelectInst::Create(select->getCondition(), if_true, if_false, "", select->getIterator());
    }
    if (auto* phi = dyn_cast<PHINode>(literal)) {
      PHINode* ids =
          PHINode::Create(builder_.getInt64Ty(), phi->getNumIncomingValues(), "", phi->getIterator());
      for (BasicBlock* block : phi->blocks()) {
        const int known = ids->getBasicBlockIndex(block);
        ids->addIncoming(
            known >= 0 ? ids->getIncomingValue(known) : id_of(phi->getIncomingValueForBlock(block), prefix),
            block);
      }
      return ids;
    }
    StringRef text;
    getConstantStringInfo(literal, text);
    return id_of((prefix + text).str());
  }

  Value* id_of(const std::string& text) {
    const std::uint64_t id = detail::text_id(text.data(), text.size());
    texts_[id] = text;
    return builder_.getInt64(id);
  }

  /// "file:line: ", from the user's innermost frame or else from the call's own arguments.
  static std::string place_of(const CallInst& failure) {
    if (const DILocation* frame = user_frame(failure.getDebugLoc().get())) {
      return describe(*frame) + ": ";
    }
    StringRef file;
    const auto* line = failure.arg_size() == 3 ? dyn_cast<ConstantInt>(failure.getArgOperand(2)) : nullptr;
    if (line != nullptr && getConstantStringInfo(failure.getArgOperand(1), file) && !is_library_file(file)) {
      return (file + ":" + Twine(line->getZExtValue()) + ": ").str();
    }
    return "";
  }

  Value* text_of(CallInst& failure, bool has_index) {
    const std::string place = place_of(failure);
    if (failure.hasFnAttr(cause_attribute)) {
      return id_of(place + failure.getFnAttr(cause_attribute).getValueAsString().str());
    }
    if (has_index) {
      return id_of(place + "index out of bounds");
    }
    Value* message = failure.getArgOperand(0);
    return compiler::is_literal(*message) ? id_of(message, place) : id_of(place + "a requirement failed");
  }

  /// Keeps the position in private memory, which becomes registers and so costs nothing until a failure.
  unsigned track_position() {
    builder_.SetInsertPointPastAllocas(&kernel_);
    position_ = builder_.CreateAlloca(ArrayType::get(builder_.getInt64Ty(), max_rank));
    builder_.CreateMemSet(position_, builder_.getInt8(0), sizeof(Failure::position), Align(8));
    unsigned rank = 0;
    replace_calls(module_, Primitive::set_position, [&](IRBuilder<>& builder, CallInst& call) {
      if (const auto* axis = dyn_cast<ConstantInt>(call.getArgOperand(0));
          axis && axis->getZExtValue() < max_rank) {
        rank = std::max<unsigned>(rank, axis->getZExtValue() + 1);
        builder.CreateStore(call.getArgOperand(1), position_along(builder, axis->getZExtValue()));
      }
      return nullptr;
    });
    return rank;
  }

  Value* position_along(IRBuilder<>& builder, std::uint64_t axis) const {
    return builder.CreateConstInBoundsGEP1_64(builder.getInt64Ty(), position_, axis);
  }

  /// Sets the word that the item has named, if any, at the builder's place.
  void raise_flag() {
    if (calls_to(module_, Primitive::flag_failure).empty()) {
      return;
    }
    IRBuilder<> start(kernel_.getContext());
    start.SetInsertPointPastAllocas(&kernel_);
    PointerType* pointer = start.getPtrTy();
    Value* named = start.CreateAlloca(pointer);
    start.CreateStore(ConstantPointerNull::get(pointer), named);
    replace_calls(module_, Primitive::flag_failure, [&](IRBuilder<>& builder, CallInst& call) {
      builder.CreateStore(call.getArgOperand(0), named);
      return nullptr;
    });
    Value* word = builder_.CreateLoad(pointer, named);
    builder_.SetInsertPoint(SplitBlockAndInsertIfThen(builder_.CreateIsNotNull(word),
                                                      builder_.GetInsertPoint(), /*Unreachable=*/false));
    builder_.CreateAlignedStore(builder_.getInt32(1), word, Align(4))
        ->setAtomic(AtomicOrdering::Monotonic, kernel_.getContext().getOrInsertSyncScopeID("device"));
  }

  void write_report(const FailureExit& exit) {
    const unsigned rank = track_position();
    LLVMContext& context = kernel_.getContext();
    BasicBlock* write = BasicBlock::Create(context, "first_failure", &kernel_);
    BasicBlock* stop = BasicBlock::Create(context, "stop", &kernel_);

    builder_.SetInsertPoint(exit.block);
    builder_.SetCurrentDebugLocation({});
    const auto [text, has_index, index, extent] = exit.cause;
    Value* status = builder_.CreateCall(&declare(module_, Primitive::status));
    const auto field = [&](std::size_t offset) {
      return builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), status,
                                                 offsetof(detail::Status, failure) + offset);
    };
    Value* claim = builder_.CreateAtomicCmpXchg(
        field(offsetof(Failure, claimed)), builder_.getInt32(0), builder_.getInt32(1), Align(4),
        AtomicOrdering::Monotonic, AtomicOrdering::Monotonic, context.getOrInsertSyncScopeID("device"));
    builder_.CreateCondBr(builder_.CreateExtractValue(claim, 1), write, stop);

    builder_.SetInsertPoint(write);
    const auto store = [&](Value* value, std::size_t offset) { builder_.CreateStore(value, field(offset)); };
    store(builder_.CreateCall(&declare(module_, Primitive::label)), offsetof(Failure, label));
    store(text, offsetof(Failure, text));
    store(has_index, offsetof(Failure, has_index));
    store(builder_.getInt32(rank), offsetof(Failure, rank));
    store(index, offsetof(Failure, index));
    store(extent, offsetof(Failure, extent));
    for (unsigned axis = 0; axis < rank; ++axis) {
      store(builder_.CreateLoad(builder_.getInt64Ty(), position_along(builder_, axis)),
            offsetof(Failure, position) + (axis * sizeof(Index)));
    }
    builder_.CreateBr(stop);

    builder_.SetInsertPoint(stop);
    CallInst* end = builder_.CreateCall(&declare(module_, Primitive::stop));
    builder_.CreateUnreachable();
    builder_.SetInsertPoint(end);
    raise_flag();
  }

  void branch_to(const FailureExit& exit, CallInst& failure) {
    const bool has_index = primitive_called(failure) == Primitive::fail_index;
    BasicBlock* block = failure.getParent();
    exit.add(block, {text_of(failure, has_index), builder_.getInt32(has_index ? 1 : 0),
                     has_index ? failure.getArgOperand(0) : builder_.getInt64(0),
                     has_index ? failure.getArgOperand(1) : builder_.getInt64(0)});
    block->splitBasicBlock(&failure);
    block->getTerminator()->setSuccessor(0, exit.block);
  }

  Function& kernel_;
  Module& module_;
  Texts& texts_;
  IRBuilder<> builder_;
  AllocaInst* position_ = nullptr;
};

}  // namespace

bool is_literal(const Value& value) { return is_literal(value, 0); }

void expand_failures(Function& kernel, bool bounds_checks, Texts& texts) {
  Module& module = *kernel.getParent();
  FailureExpander expander(kernel, texts);
  if (bounds_checks) {
    expander.expand_index_checks();
  }
  erase_calls(module, Primitive::check_index);
  expander.expand_failures();
  erase_calls(module, Primitive::set_position);
  erase_calls(module, Primitive::flag_failure);
  expander.name_texts();
  // The checks that have gone were all that some functions did besides computing their results.
  if (calls_what_may_stay(kernel)) run_passes(module, "function(adce),deadargelim,cgscc(function-attrs)");
}

void name_failures(Function& kernel, Texts& texts) {
  FailureExpander expander(kernel, texts);
  fold_calls(*kernel.getParent(), Primitive::may_fail, 1);
  erase_calls(*kernel.getParent(), Primitive::flag_failure);
  expander.name_failures();
  expander.name_texts();
}

}  // namespace kiln::compiler
