#include "compiler/link/dispatch.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/flatten.hpp"
#include "compiler/passes/indirect_calls.hpp"
#include "compiler/passes/vtables.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral unknown_class =
    "met an object of a class that was not foreseen when the kernel was linked; a class must be compiled by "
    "Kiln, into the same program or shared library";
constexpr StringLiteral unknown_function =
    "called a pointer that is null, or to a function that was not foreseen when the kernel was linked; its "
    "address must be taken in a file that Kiln compiles, into the same program or shared library";

/// Metadata that numbers the calls through pointers.
constexpr StringLiteral site_kind = "kiln.site";

Constant* word_at(GlobalVariable& vtable, std::int64_t offset) {
  return ConstantFoldLoadFromConst(vtable.getInitializer(), PointerType::getUnqual(vtable.getContext()),
                                   APInt(64, offset), vtable.getDataLayout());
}

CallInst& as_plain_call(CallBase& call) {
  auto* invoke = dyn_cast<InvokeInst>(&call);
  return invoke != nullptr ? *changeToCall(invoke) : cast<CallInst>(call);
}

/// The one call whose target is `value`, if that is its only use.
CallBase* caller_of(Value& value) {
  auto* call = value.hasOneUse() ? dyn_cast<CallBase>(value.user_back()) : nullptr;
  return call != nullptr && call->getCalledOperand() == &value && !call->getFunctionType()->isVarArg()
             ? call
             : nullptr;
}

class Dispatcher {
 public:
  explicit Dispatcher(Gatherer& gatherer) : gatherer_(gatherer), module_(gatherer.module()) {}

  void dispatch(ArrayRef<Function*> entries) {
    do {
      // The list grows on the way.
      for (Function& function : module_) {
        if (!function.isDeclaration() && visited_.insert(&function).second) visit(function);
      }
      drop_type_tests(module_);
      gatherer_.reconcile();
    } while (dispatch_open_sites(entries));
  }

 private:
  /// A call through a pointer. That may be to a virtual member, and then it is one of `virtual_members`.
  struct Site {
    WeakVH call;
    SmallVector<Branch, 0> virtual_members;
  };

  void visit(Function& function) {
    DenseMap<const Value*, SmallVector<Branch, 0>> virtual_members;
    SmallVector<CallInst*> tests = instructions_of<CallInst>(function);
    erase_if(tests, [](const CallInst* call) { return !is_type_test(*call); });
    for (CallInst* test : tests) {
      // The front end loads the function's address right after the test.
      const auto rest = make_range(test->getIterator(), test->getParent()->end());
      const auto load = find_if(rest, IsaPred<LoadInst>);
      if (load == rest.end()) continue;
      if (CallBase* call = caller_of(*load)) {
        dispatch_virtual_call(*call, *test);
      } else if (auto* join = load->hasOneUse() ? dyn_cast<PHINode>(load->user_back()) : nullptr) {
        if (CallBase* member_call = caller_of(*join)) {
          virtual_members[member_call] = number_virtual_members(cast<LoadInst>(*load), *test, *member_call);
        }
      }
    }
    for (LoadInst* load : instructions_of<LoadInst>(function)) {
      if (const std::optional<BaseOffset> read = as_base_offset(*load)) choose_base_offset(*load, *read);
    }
    for (CallBase* call : instructions_of<CallBase>(function)) {
      if (!call->isIndirectCall() || call->getFunctionType()->isVarArg()) continue;
      LLVMContext& context = call->getContext();
      call->setMetadata(site_kind, MDNode::get(context, ConstantAsMetadata::get(ConstantInt::get(
                                                            Type::getInt64Ty(context), sites_.size()))));
      sites_.push_back({call, virtual_members.lookup(call)});
    }
  }

  /// Each place in the program's vtables that passes the test.
  std::vector<std::pair<GlobalVariable*, std::int64_t>> places_passing(const CallInst& test) {
    const Metadata* id = cast<MetadataAsValue>(test.getArgOperand(1))->getMetadata();
    Module& source = gatherer_.source_of(*test.getFunction());
    const auto* name = dyn_cast<MDString>(id);
    Program& program = gatherer_.program();
    const std::vector<GlobalObject*> vtables =
        program.offered(name != nullptr ? name->getString().str() : program.part_of(source).unit.id, source);
    std::vector<std::pair<GlobalVariable*, std::int64_t>> places;
    for (GlobalObject* vtable : vtables) {
      for (const VtableType& type : types_of(*cast<GlobalVariable>(vtable))) {
        if (type.id == id) places.emplace_back(cast<GlobalVariable>(vtable), type.offset);
      }
    }
    return places;
  }

  /// The copy of what a vtable has at this place, unless that is pure or does not suit the call.
  Function* gather_member(GlobalVariable& vtable, std::int64_t offset, const CallBase& call) {
    auto* word = dyn_cast_or_null<GlobalValue>(word_at(vtable, offset));
    auto* function = word != nullptr ? dyn_cast<Function>(word->getAliaseeObject()) : nullptr;
    if (function == nullptr || function->getName().starts_with("__cxa_")) return nullptr;
    return gather_if_suited(*function, call);
  }

  Function* gather_if_suited(Function& function, const CallBase& call) {
    Function& copy = gatherer_.gather(function);
    return signature_of(*copy.getFunctionType()) == signature_of(*call.getFunctionType()) ? &copy : nullptr;
  }

  void dispatch_virtual_call(CallBase& call, const CallInst& test) {
    auto& load = *cast<LoadInst>(call.getCalledOperand());
    Value* vtable = test.getArgOperand(0);
    APInt slot(64, 0);
    if (auto* step = dyn_cast<GEPOperator>(load.getPointerOperand()); step != nullptr && step != vtable) {
      step->accumulateConstantOffset(module_.getDataLayout(), slot);
    }
    SmallVector<Branch> branches;
    for (const auto& [table, point] : places_passing(test)) {
      if (Function* target = gather_member(*table, point + slot.getSExtValue(), call)) {
        add_branch(branches, *target, gatherer_.address_point(*table, point));
      }
    }
    branch_on(as_plain_call(call), *vtable, branches, unknown_class);
    load.eraseFromParent();
  }

  /// For a call through a pointer to a member. In place of a virtual function's address, the `load` gives a
  /// small number, which no address equals.
  SmallVector<Branch, 0> number_virtual_members(LoadInst& load, const CallInst& test, const CallBase& call) {
    auto& step = *cast<GetElementPtrInst>(load.getPointerOperand());
    IRBuilder<> builder(&load);
    SmallVector<Branch, 0> branches;
    Value* result = Constant::getNullValue(load.getType());
    for (const auto& [number, place] : enumerate(places_passing(test))) {
      const auto [table, offset] = place;
      Function* target = gather_member(*table, offset, call);
      if (target == nullptr) continue;
      std::int64_t point = 0;
      for (const VtablePart& part : parts_of(*table)) {
        if (part.address_point <= offset) point = part.address_point;
      }
      Constant* key = ConstantExpr::getIntToPtr(builder.getInt64(number + 1), load.getType());
      add_branch(branches, *target, *key);
      Value* is_class =
          builder.CreateICmpEQ(step.getPointerOperand(), &gatherer_.address_point(*table, point));
      Value* slot = builder.CreateSExt(step.getOperand(1), builder.getInt64Ty());
      result = builder.CreateSelect(
          builder.CreateAnd(is_class, builder.CreateICmpEQ(slot, builder.getInt64(offset - point))), key,
          result);
    }
    replace(load, result);
    return branches;
  }

  void choose_base_offset(LoadInst& load, const BaseOffset& read) {
    // Only `dynamic_cast<void*>` reads this close to the address point, and that is refused.
    if (!VtablePart{read.offset, 0}.has_virtual_bases()) return;
    IRBuilder<> builder(&load);
    Value* result = builder.getInt64(0);
    Value* is_known = builder.getFalse();
    for (GlobalObject* offered :
         gatherer_.program().offered(virtual_bases_key.str(), gatherer_.source_of(*load.getFunction()))) {
      auto& vtable = *cast<GlobalVariable>(offered);
      for (const VtablePart& part : parts_of(vtable)) {
        if (part.address_point + read.offset < part.begin) continue;
        Value* is_this =
            builder.CreateICmpEQ(read.vtable, &gatherer_.address_point(vtable, part.address_point));
        Value* offset =
            builder.CreatePtrToInt(word_at(vtable, part.address_point + read.offset), load.getType());
        result = builder.CreateSelect(is_this, offset, result);
        is_known = builder.CreateOr(is_known, is_this);
      }
    }
    Instruction* end = SplitBlockAndInsertIfThen(builder.CreateNot(is_known), &load, /*Unreachable=*/true);
    builder.SetInsertPoint(end->getParent());
    end->eraseFromParent();
    end_with_failure(builder, unknown_class);
    replace(load, result);
  }

  /// Most calls through pointers have a known target once they are inlined, and only a trial tells which.
  /// Returns whether any had none.
  bool dispatch_open_sites(ArrayRef<Function*> entries) {
    if (all_of(sites_, [](const Site& site) { return site.call == nullptr; })) return false;
    const Extracted trial = prepare_to_flatten(entries);
    flatten(*trial.module, trial.entries);
    bool changed = false;
    SetVector<Function*> reached(trial.entries.begin(), trial.entries.end());
    for (std::size_t next = 0; next < reached.size(); ++next) {
      for (const CallInst* call : instructions_of<CallInst>(*reached[next])) {
        if (Function* callee = call->getCalledFunction()) {
          reached.insert(callee);
        } else if (const MDNode* number = call->getMetadata(site_kind)) {
          changed |=
              dispatch_site(sites_[mdconst::extract<ConstantInt>(number->getOperand(0))->getZExtValue()]);
        }
      }
    }
    return changed;
  }

  bool dispatch_site(Site& site) {
    auto* call = cast_or_null<CallBase>(site.call);
    if (call == nullptr) return false;
    SmallVector<Branch> branches(std::move(site.virtual_members));
    for (GlobalObject* offered : gatherer_.program().offered(signature_of(*call->getFunctionType()),
                                                             gatherer_.source_of(*call->getFunction()))) {
      if (Function* target = gather_if_suited(*cast<Function>(offered), *call)) {
        add_branch(branches, *target, *target);
      }
    }
    Value* pointer = call->getCalledOperand();
    branch_on(as_plain_call(*call), *pointer, branches, unknown_function);
    return true;
  }

  Gatherer& gatherer_;
  Module& module_;
  SmallPtrSet<const Function*, 32> visited_;
  std::vector<Site> sites_;
};

}  // namespace

void dispatch_indirect_calls(Gatherer& gatherer, ArrayRef<Function*> entries) {
  Dispatcher(gatherer).dispatch(entries);
}

}  // namespace kiln::compiler
