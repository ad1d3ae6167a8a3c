#include "compiler/passes/indirect_calls.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/optional_code.hpp"
#include "compiler/passes/tables.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

void describe(const Type& type, raw_ostream& out) {
  if (!type.isAggregateType() && !type.isFunctionTy()) return type.print(out);
  out << '{';
  if (type.isArrayTy()) out << type.getArrayNumElements() << " x ";
  interleaveComma(type.subtypes(), out, [&](const Type* part) { describe(*part, out); });
  out << '}';
}

/// Rebuilds an aggregate in another file's type for it.
Value* convert(IRBuilder<>& builder, Value* value, Type* type) {
  if (value->getType() == type) return value;
  Value* result = PoisonValue::get(type);
  const unsigned count = type->isArrayTy() ? type->getArrayNumElements() : type->getStructNumElements();
  for (unsigned part = 0; part < count; ++part) {
    Value* converted = convert(builder, builder.CreateExtractValue(value, part),
                               ExtractValueInst::getIndexedType(type, part));
    result = builder.CreateInsertValue(result, converted, part);
  }
  return result;
}

/// The functions that one call may reach. Each gets a number, and the choice among them is made anew among
/// the numbers, so that no function needs an address.
class KnownTargets {
 public:
  explicit KnownTargets(CallInst& call) : call_(call), signature_(signature_of(*call.getFunctionType())) {}

  bool is_complete() const {
    SetVector<Value*> values;
    values.insert(call_.getCalledOperand());
    for (std::size_t next = 0; next < values.size(); ++next) {
      Value* value = values[next];
      if (isa<PHINode, SelectInst>(value)) {
        values.insert_range(drop_begin(cast<User>(value)->operand_values(), isa<SelectInst>(value) ? 1 : 0));
      } else if (!isa<Function, ConstantPointerNull, UndefValue>(value) && table_of(*value) == nullptr) {
        return false;
      }
    }
    return true;
  }

  void resolve() {
    Value* callee = call_.getCalledOperand();
    branch_on(call_, *number_of(*callee), branches_, "called a null function pointer");
    RecursivelyDeleteTriviallyDeadInstructions(callee);
  }

 private:
  ConstantInt* constant(std::int64_t number) const {
    return ConstantInt::getSigned(Type::getInt64Ty(call_.getContext()), number);
  }

  void add(Value* value, std::int64_t number, bool is_optional) {
    auto* target = dyn_cast_or_null<Function>(value);
    if (target != nullptr && signature_of(*target->getFunctionType()) == signature_) {
      add_branch(branches_, *target, *constant(number)).is_optional &= is_optional;
    }
  }

  Value* number_of(Value& value) {
    if (Value* known = numbers_.lookup(&value)) return known;
    Value* number = nullptr;
    if (auto* join = dyn_cast<PHINode>(&value)) {
      PHINode* numbers = PHINode::Create(constant(0)->getType(), 2, "", join->getIterator());
      number = numbers_[&value] = numbers;
      for (const auto [incoming, block] : zip(join->incoming_values(), join->blocks())) {
        numbers->addIncoming(number_of(*incoming), block);
      }
    } else if (auto* choice = dyn_cast<SelectInst>(&value)) {
      Value* if_true = number_of(*choice->getTrueValue());
      Value* if_false = number_of(*choice->getFalseValue());
      number = IRBuilder<>(choice).CreateSelect(choice->getCondition(), if_true, if_false);
    } else if (GlobalVariable* table = table_of(value)) {
      number = number_of_entry(cast<LoadInst>(value), *table);
    } else {
      add(&value, next_number_, /*is_optional=*/false);
      number = constant(next_number_++);
    }
    return numbers_[&value] = number;
  }

  /// The numbers of a table's entries are their offsets, plus a number for the table.
  Value* number_of_entry(LoadInst& load, GlobalVariable& table) {
    const TableRead read = analyze_read(load);
    // The alternatives of a variant are the kernel's own code. A program's table may serve the host as well.
    const bool is_optional = !table.getName().starts_with("_ZNSt");
    for (const auto& [offset, entry] : read.entries) add(entry, next_number_ + offset, is_optional);
    Value* number = IRBuilder<>(&load).CreateAdd(read.offset, constant(next_number_));
    next_number_ += static_cast<std::int64_t>(load.getDataLayout().getTypeAllocSize(table.getValueType()));
    return number;
  }

  CallInst& call_;
  std::string signature_;
  SmallVector<Branch> branches_;
  DenseMap<Value*, Value*> numbers_;
  std::int64_t next_number_ = 0;
};

}  // namespace

std::string signature_of(const FunctionType& type) {
  std::string text = type.isVarArg() ? "..." : "";
  raw_string_ostream out(text);
  describe(type, out);
  return text;
}

bool is_address(const Use& use) {
  const auto* call = dyn_cast<CallBase>(use.getUser());
  return call == nullptr || !call->isCallee(&use);
}

Value* call_directly(IRBuilder<>& builder, CallBase& call, Function& target) {
  SmallVector<Value*> arguments(call.args());
  for (auto [argument, type] : zip(arguments, target.getFunctionType()->params())) {
    argument = convert(builder, argument, type);
  }
  CallInst* direct = builder.CreateCall(&target, arguments);
  direct->setAttributes(target.getAttributes().removeFnAttributes(call.getContext()));
  direct->setCallingConv(target.getCallingConv());
  return convert(builder, direct, call.getType());
}

Branch& add_branch(SmallVectorImpl<Branch>& branches, Function& target, Constant& key) {
  Branch* found = find_if(branches, [&](const Branch& branch) { return branch.target == &target; });
  Branch& branch = found != branches.end() ? *found : branches.emplace_back();
  branch.target = &target;
  if (!is_contained(branch.keys, &key)) branch.keys.push_back(&key);
  return branch;
}

void branch_on(CallInst& call, Value& key, ArrayRef<Branch> branches, StringRef otherwise) {
  BasicBlock* start = call.getParent();
  BasicBlock* after = start->splitBasicBlock(&call);
  start->getTerminator()->eraseFromParent();
  const auto new_block = [&] { return BasicBlock::Create(call.getContext(), "", after->getParent(), after); };
  PHINode* result = call.use_empty() ? nullptr : PHINode::Create(call.getType(), 2, "", after->begin());

  IRBuilder<> tests(&call);
  tests.SetInsertPoint(start);
  SwitchInst* table = nullptr;
  if (key.getType()->isIntegerTy()) {
    table = tests.CreateSwitch(&key, new_block());
    tests.SetInsertPoint(table->getDefaultDest());
  }
  for (const Branch& branch : branches) {
    IRBuilder<> builder(&call);
    builder.SetInsertPoint(new_block());
    for (Constant* value : branch.keys) {
      if (table != nullptr) {
        table->addCase(cast<ConstantInt>(value), builder.GetInsertBlock());
      } else {
        BasicBlock* next = new_block();
        tests.CreateCondBr(tests.CreateICmpEQ(&key, value), builder.GetInsertBlock(), next);
        tests.SetInsertPoint(next);
      }
    }
    Value* stretch = branch.is_optional ? begin_optional_code(builder, *branch.target) : nullptr;
    Value* value = call_directly(builder, call, *branch.target);
    if (stretch != nullptr) end_optional_code(builder, *stretch);
    builder.CreateBr(after);
    if (result != nullptr) result->addIncoming(value, builder.GetInsertBlock());
  }
  end_with_failure(tests, otherwise);
  replace(call, result);
  if (result != nullptr && branches.empty()) replace(*result, PoisonValue::get(result->getType()));
}

void end_with_failure(IRBuilder<>& builder, StringRef message) {
  Function& fail = declare(*builder.GetInsertBlock()->getModule(), Primitive::fail);
  builder.CreateCall(&fail, {builder.CreateGlobalString(message), Constant::getNullValue(builder.getPtrTy()),
                             builder.getInt32(0)});
  builder.CreateUnreachable();
}

bool resolve_known_calls(Function& function) {
  bool changed = false;
  SmallVector<CallInst*> calls = instructions_of<CallInst>(function);
  erase_if(calls,
           [](CallInst* call) { return !call->isIndirectCall() || call->getFunctionType()->isVarArg(); });
  for (CallInst* call : calls) {
    if (KnownTargets targets(*call); targets.is_complete()) {
      targets.resolve();
      changed = true;
    }
  }
  return changed;
}

}  // namespace kiln::compiler
