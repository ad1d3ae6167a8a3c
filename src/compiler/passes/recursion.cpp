#include "compiler/passes/recursion.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/exceptions.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// A GPU sets a stack aside for every item that it can hold, some hundred thousands.
constexpr std::uint64_t gpu_stack_bytes = 8 * 1024;
constexpr std::uint64_t host_stack_bytes = 256 * 1024;
/// A frame ends with the number of the state in which its function goes on after a call.
constexpr std::uint64_t state_bytes = 4;

/// Until `size_stacks`, so that no pass takes a deep frame to be out of bounds.
Type* unsized_stack(LLVMContext& context) {
  return ArrayType::get(Type::getInt8Ty(context), detail::max_stack_bytes);
}

/// How many other recursions are nested in that of a stack. Two of one height never run at once.
std::uint64_t height_of(const CallInst& stack_bytes) {
  return cast<ConstantInt>(stack_bytes.getArgOperand(1))->getZExtValue();
}

bool cooperates(const Function* function) {
  return any_of(instructions(*function), [](const Instruction& instruction) {
    const std::optional<Primitive> primitive = primitive_called(instruction);
    return primitive && primitive != Primitive::fence && cast<CallInst>(instruction).isConvergent();
  });
}

/// Whether the memory at `address` is only read, or copied for a call.
bool is_only_read(const Value& address) {
  return all_of(address.uses(), [](const Use& use) {
    const User* user = use.getUser();
    if (isa<GetElementPtrInst>(user)) return is_only_read(*user);
    if (isa<MemTransferInst>(user)) return use.getOperandNo() == 1;
    const auto* call = dyn_cast<CallInst>(user);
    return isa<LoadInst>(user) ||
           (call != nullptr && call->isArgOperand(&use) && call->isByValArgument(use.getOperandNo()));
  });
}

/// The caller's parameter that a call passes on unchanged, if any. A struct goes by way of a temporary copy.
const Argument* passed_parameter(const CallInst& call, unsigned number) {
  const Value* passed = call.getArgOperand(number);
  if (call.isByValArgument(number) && isa<AllocaInst>(passed)) {
    SmallVector<const User*> writes(passed->users());
    erase_if(writes, [&](const User* user) { return user == &call || isa<LifetimeIntrinsic>(user); });
    const auto* copy = writes.size() == 1 ? dyn_cast<MemCpyInst>(writes.front()) : nullptr;
    const auto* length = copy != nullptr ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
    const std::uint64_t bytes = call.getDataLayout().getTypeAllocSize(call.getParamByValType(number));
    if (length != nullptr && length->equalsInt(bytes)) passed = copy->getSource();
  }
  const auto* parameter = dyn_cast<Argument>(passed);
  if (parameter == nullptr || parameter->hasByValAttr() != call.isByValArgument(number)) return nullptr;
  return parameter;
}

/// For each parameter that has one value at every depth, the parameter of the first function that gave it.
/// Those stay out of the frames, so that later passes still see which array or object they stand for.
DenseMap<const Argument*, const Argument*> find_invariants(ArrayRef<Function*> cycle) {
  // No entry stands for "not yet reached", and null for "varies".
  DenseMap<const Argument*, const Argument*> sources;
  bool changed = false;
  const auto meet = [&](const Argument& parameter, const Argument* source) {
    if (parameter.hasByValAttr() && !is_only_read(parameter)) source = nullptr;
    const auto [known, is_new] = sources.try_emplace(&parameter, source);
    changed |= is_new || (known->second != source && std::exchange(known->second, nullptr) != nullptr);
  };
  for (const Argument& parameter : cycle.front()->args()) meet(parameter, &parameter);
  while (std::exchange(changed, false)) {
    for (Function* caller : cycle) {
      for (const CallInst* call : instructions_of<CallInst>(*caller)) {
        if (!is_contained(cycle, call->getCalledFunction())) continue;
        for (const Argument& parameter : call->getCalledFunction()->args()) {
          const Argument* passed = passed_parameter(*call, parameter.getArgNo());
          if (passed == nullptr || sources.contains(passed)) meet(parameter, sources.lookup(passed));
        }
      }
    }
  }
  return sources;
}

/// Builds a loop round a switch. Its states are the start of each function, and the place after each call.
class Machine {
 public:
  explicit Machine(ArrayRef<Function*> cycle)
      : first_(*cycle.front()),
        loop_(*Function::Create(first_.getFunctionType(), GlobalValue::InternalLinkage, first_.getName(),
                                first_.getParent())),
        builder_(BasicBlock::Create(first_.getContext(), "", &loop_)),
        invariants_(find_invariants(cycle)) {
    loop_.setAttributes(first_.getAttributes());
    stack_ = variable(unsized_stack(loop_.getContext()));
    frame_ = variable(builder_.getInt32Ty());
    state_ = variable(builder_.getInt32Ty());
    for (Function* function : cycle) members_.push_back(declare_member(*function));
  }

  Function& build() && {
    build_dispatch();
    for (Member& member : members_) add_body(member);
    for (Member& member : members_) cut_at_calls(member);
    const DominatorTree dominators(loop_);
    for (Member& member : members_) keep_across_calls(member, dominators);
    for (Member& member : members_) lay_out_frame(member);
    for (Member& member : members_) push_and_pop(member);
    return loop_;
  }

 private:
  struct Call {
    /// Its block ends with a jump to the callee, and `rest` goes on afterwards.
    BasicBlock* block;
    BasicBlock* rest;
    ConstantInt* state;
    DebugLoc location;
  };

  struct Member {
    Function* function;
    /// Where a caller leaves each argument that varies, and where it finds the result.
    SmallVector<AllocaInst*> parameters;
    AllocaInst* result = nullptr;
    BasicBlock* start = nullptr;
    SmallVector<BasicBlock*> blocks;
    SmallVector<AllocaInst*> variables;
    SmallVector<Call> calls;
    std::uint64_t frame_bytes = 0;
  };

  AllocaInst* variable(Type* type) {
    return IRBuilder<>(&loop_.getEntryBlock(), loop_.getEntryBlock().begin()).CreateAlloca(type);
  }
  BasicBlock* new_block(StringRef name) { return BasicBlock::Create(loop_.getContext(), name, &loop_); }
  Value* load(AllocaInst* from) { return builder_.CreateLoad(from->getAllocatedType(), from); }

  /// The address of a byte of the running function's frame.
  Value* in_frame(std::int64_t offset) {
    Value* from_start = builder_.CreateAdd(load(frame_), builder_.getInt32(offset));
    return builder_.CreatePtrAdd(stack_, builder_.CreateZExt(from_start, builder_.getInt64Ty()));
  }

  ConstantInt* add_state(BasicBlock* block) {
    ConstantInt* state = builder_.getInt32(dispatch_->getNumCases());
    dispatch_->addCase(state, block);
    return state;
  }

  Member declare_member(Function& function) {
    Member member{};
    member.function = &function;
    for (const Argument& parameter : function.args()) {
      member.parameters.push_back(invariants_.lookup(&parameter) ? nullptr : variable(parameter.getType()));
    }
    if (!function.getReturnType()->isVoidTy()) member.result = variable(function.getReturnType());
    member.start = new_block("start");
    return member;
  }

  void pass_arguments(const Member& callee, ArrayRef<Value*> arguments) {
    for (const auto [argument, parameter] : zip(arguments, callee.parameters)) {
      if (parameter != nullptr) builder_.CreateStore(argument, parameter);
    }
    builder_.CreateStore(builder_.getInt32(&callee - members_.data()), state_);
    builder_.CreateBr(dispatch_block_);
  }

  void build_dispatch() {
    dispatch_block_ = new_block("dispatch");
    builder_.CreateStore(builder_.getInt32(0), frame_);
    pass_arguments(members_.front(), SmallVector<Value*>(make_pointer_range(loop_.args())));
    builder_.SetInsertPoint(dispatch_block_);
    dispatch_ = builder_.CreateSwitch(load(state_), members_.front().start);
    for (const Member& member : members_) add_state(member.start);

    leave_ = new_block("leave");
    BasicBlock* back = new_block("back");
    BasicBlock* done = new_block("done");
    builder_.SetInsertPoint(leave_);
    builder_.CreateCondBr(builder_.CreateIsNull(load(frame_)), done, back);
    builder_.SetInsertPoint(back);
    builder_.CreateStore(builder_.CreateLoad(builder_.getInt32Ty(), in_frame(-std::int64_t{state_bytes})),
                         state_);
    builder_.CreateBr(dispatch_block_);
    builder_.SetInsertPoint(done);
    AllocaInst* result = members_.front().result;
    builder_.CreateRet(result != nullptr ? load(result) : nullptr);
  }

  void add_body(Member& member) {
    // A copy, since a struct that never changes needs no copy at each depth either.
    ValueToValueMapTy map;
    Function* body = CloneFunction(member.function, map);
    builder_.SetInsertPoint(member.start);
    SmallVector<Value*> arguments;
    for (const auto [parameter, from] : zip(member.function->args(), member.parameters)) {
      arguments.push_back(from != nullptr ? load(from) : loop_.getArg(invariants_[&parameter]->getArgNo()));
      if (from == nullptr) body->removeParamAttr(parameter.getArgNo(), Attribute::ByVal);
    }
    CallInst* call = builder_.CreateCall(body, arguments);
    if (member.result != nullptr) builder_.CreateStore(call, member.result);
    builder_.CreateBr(leave_);
    InlineFunctionInfo inlined;
    InlineFunction(*call, inlined, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
    body->eraseFromParent();
    for (AllocaInst* variable : inlined.StaticAllocas) {
      // An inner recursion has ended before this one goes deeper, so its stack is no part of a frame.
      const auto inner = find_if(variable->users(), [](const User* user) {
        return primitive_called(*user) == Primitive::stack_bytes;
      });
      if (inner == variable->user_end()) {
        member.variables.push_back(variable);
      } else {
        height_ = std::max(height_, height_of(*cast<CallInst>(*inner)) + 1);
      }
    }

    df_iterator_default_set<BasicBlock*> seen;
    seen.insert(leave_);
    for (BasicBlock* block : depth_first_ext(member.start, seen)) member.blocks.push_back(block);
    for (BasicBlock* block : member.blocks) {
      for (Instruction& instruction : make_early_inc_range(*block)) {
        instruction.dropDbgRecords();
        if (isa<LifetimeIntrinsic>(instruction)) instruction.eraseFromParent();
      }
    }
  }

  void cut_at_calls(Member& member) {
    for (std::size_t next = 0; next < member.blocks.size(); ++next) {
      BasicBlock* block = member.blocks[next];
      for (Instruction& instruction : *block) {
        auto* call = dyn_cast<CallInst>(&instruction);
        const Function* called = call != nullptr ? call->getCalledFunction() : nullptr;
        const auto* callee = find_if(members_, [&](const Member& each) { return each.function == called; });
        if (callee == members_.end()) continue;
        BasicBlock* rest = block->splitBasicBlock(call, "rest");
        block->getTerminator()->eraseFromParent();
        builder_.SetInsertPoint(block);
        pass_arguments(*callee, SmallVector<Value*>(call->args()));
        member.blocks.push_back(rest);
        member.calls.push_back({block, rest, add_state(rest), call->getDebugLoc()});
        builder_.SetInsertPoint(call);
        replace(*call, callee->result != nullptr ? load(callee->result) : nullptr);
        break;
      }
    }
  }

  /// The code after a call is now reached from the switch. So a value is needed across a call just if it no
  /// longer dominates a use.
  static void keep_across_calls(Member& member, const DominatorTree& dominators) {
    SmallVector<Instruction*> pending;
    for (BasicBlock* block : member.blocks) append_range(pending, make_pointer_range(*block));
    while (!pending.empty()) {
      Instruction* value = pending.pop_back_val();
      SmallVector<Use*> lost(make_pointer_range(value->uses()));
      erase_if(lost, [&](const Use* use) { return dominators.dominates(value, *use); });
      if (lost.empty()) continue;
      if (!isa<GetElementPtrInst>(value)) {
        member.variables.push_back(DemoteRegToStack(*value));
        continue;
      }
      // An address is worked out again, since one in a frame would no longer show which array it is in.
      for (Use* use : lost) {
        if (dominators.dominates(cast<Instruction>(use->get()), *use)) continue;
        Instruction* again = value->clone();
        again->insertBefore(insertion_point(*use)->getIterator());
        set_use(*use, again);
      }
      for (Value* operand : value->operands()) {
        if (auto* instruction = dyn_cast<Instruction>(operand)) pending.push_back(instruction);
      }
    }
  }

  /// A phi that names one block twice needs the same value for both.
  static void set_use(Use& use, Value* value) {
    if (auto* phi = dyn_cast<PHINode>(use.getUser())) {
      phi->setIncomingValueForBlock(phi->getIncomingBlock(use), value);
    } else {
      use.set(value);
    }
  }

  void lay_out_frame(Member& member) {
    for (AllocaInst* variable : member.variables) {
      // The temporary copy of a struct that is no longer passed.
      if (variable->hasOneUse() && isa<MemCpyInst>(variable->user_back()) &&
          variable->use_begin()->getOperandNo() == 0) {
        cast<Instruction>(variable->user_back())->eraseFromParent();
      }
      if (!variable->use_empty()) {
        const std::uint64_t offset = alignTo(member.frame_bytes, variable->getAlign());
        member.frame_bytes = offset + *variable->getAllocationSize(loop_.getDataLayout());
        stack_->setAlignment(std::max(stack_->getAlign(), variable->getAlign()));
        while (!variable->use_empty()) {
          Use& use = *variable->use_begin();
          builder_.SetInsertPoint(insertion_point(use));
          set_use(use, in_frame(static_cast<std::int64_t>(offset)));
        }
      }
      variable->eraseFromParent();
    }
  }

  void push_and_pop(const Member& member) {
    stack_->setAlignment(std::max(stack_->getAlign(), Align(state_bytes)));
    const std::uint64_t bytes = alignTo(member.frame_bytes + state_bytes, stack_->getAlign());
    for (const Call& call : member.calls) {
      builder_.SetInsertPoint(call.block->getTerminator());
      builder_.CreateStore(call.state, in_frame(static_cast<std::int64_t>(bytes - state_bytes)));
      builder_.CreateStore(builder_.CreateAdd(load(frame_), builder_.getInt32(bytes)), frame_);
      builder_.SetInsertPoint(&call.rest->front());
      builder_.CreateStore(builder_.CreateSub(load(frame_), builder_.getInt32(bytes)), frame_);
    }
    builder_.SetInsertPoint(&member.start->front());
    Value* end = builder_.CreateAdd(builder_.CreateZExt(load(frame_), builder_.getInt64Ty()),
                                    builder_.getInt64(bytes));
    Value* limit = builder_.CreateCall(&declare(*loop_.getParent(), Primitive::stack_bytes),
                                       {stack_, builder_.getInt64(height_)});
    builder_.SetInsertPoint(SplitBlockAndInsertIfThen(builder_.CreateICmpUGT(end, limit),
                                                      builder_.GetInsertPoint(), /*Unreachable=*/true));
    if (!member.calls.empty()) builder_.SetCurrentDebugLocation(member.calls.front().location);
    create_failure(
        builder_,
        "stack overflow: the recursion is too deep; kiln::stack_bytes gives a kernel a larger stack");
  }

  Function& first_;
  Function& loop_;
  IRBuilder<> builder_;
  DenseMap<const Argument*, const Argument*> invariants_;
  SmallVector<Member, 1> members_;
  AllocaInst* stack_ = nullptr;
  std::uint64_t height_ = 0;
  /// Where the running function's frame starts in the stack.
  AllocaInst* frame_ = nullptr;
  AllocaInst* state_ = nullptr;
  BasicBlock* dispatch_block_ = nullptr;
  SwitchInst* dispatch_ = nullptr;
  /// Where each function returns to.
  BasicBlock* leave_ = nullptr;
};

}  // namespace

Function* remove_recursion(ArrayRef<Function*> cycle) {
  const auto is_hopeless = [](Function* function) {
    return function->isVarArg() || cooperates(function) ||
           any_of(instructions(*function), IsaPred<IndirectBrInst>);
  };
  return any_of(cycle, is_hopeless) ? nullptr : &Machine(cycle).build();
}

void size_stacks(Module& module, std::uint32_t options, bool on_host) {
  const std::uint64_t asked = detail::stack_bytes_in(options);
  const std::uint64_t usual = on_host ? host_stack_bytes : gpu_stack_bytes;
  const std::uint64_t bytes = asked == 0 ? usual : std::max(asked, on_host ? usual : 0);
  for (Function& function : module) {
    for (AllocaInst* stack : instructions_of<AllocaInst>(function)) {
      if (stack->getAllocatedType() != unsized_stack(module.getContext())) continue;
      for (User* user : to_vector(stack->users())) {
        if (auto* marker = dyn_cast<LifetimeIntrinsic>(user)) marker->eraseFromParent();
      }
      // Its recursion was in a branch that can never run.
      if (stack->use_empty()) stack->eraseFromParent();
    }
  }
  DenseMap<std::uint64_t, AllocaInst*> shared;
  replace_calls(module, Primitive::stack_bytes, [&](IRBuilder<>& builder, CallInst& call) {
    auto& own = *cast<AllocaInst>(call.getArgOperand(0));
    AllocaInst& stack = *shared.try_emplace(height_of(call), &own).first->second;
    stack.setAllocatedType(ArrayType::get(builder.getInt8Ty(), bytes));
    stack.setAlignment(std::max(stack.getAlign(), own.getAlign()));
    if (&stack != &own) {
      stack.moveBefore(stack.getFunction()->getEntryBlock().begin());
      replace(own, &stack);
    }
    return builder.getInt64(bytes);
  });
}

}  // namespace kiln::compiler
