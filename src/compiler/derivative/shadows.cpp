#include "compiler/derivative/shadows.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/exceptions.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using detail::DerivativeLayout;
using detail::DerivativeState;
using detail::ShadowRange;

/// On a `Mark::clear`: it clears nothing, but fails if it is enabled and the address has no shadow.
constexpr StringLiteral unless_shadowed = "kiln-unless-shadowed";

Value* any_active(Emitter& emit, Sources sources, const DerivativeLayout* layout) {
  return layout != nullptr ? emit.has_any(layout->state + offsetof(DerivativeState, active), sources)
                           : emit.getTrue();
}

Value* dynamic_local_bytes(Emitter& emit, const DerivativeLayout& layout) {
  return emit.argument(emit.getInt64Ty(), layout.state + offsetof(DerivativeState, local_bytes));
}

void zero_words(Emitter& emit, Value* start, Value* bytes, Align alignment) {
  const std::uint64_t unit = std::min<std::uint64_t>(alignment.value(), 4);
  Value* first = emit.local_index();
  Value* items = emit.local_count();
  Value* count = emit.CreateTrunc(emit.CreateUDiv(bytes, emit.getInt64(unit)), first->getType());
  AllocaInst* next = emit.variable(first);
  emit.repeat_while([&] { return emit.CreateICmpSLT(emit.get(next), count); },
                    [&] {
                      Value* now = emit.get(next);
                      Type* word = emit.getIntNTy(8 * unit);
                      emit.CreateStore(Constant::getNullValue(word),
                                       emit.CreateInBoundsGEP(word, start, now));
                      emit.set(next, emit.CreateNSWAdd(now, items));
                    });
}

/// The largest power of two that both the size and the place of a local variable are multiples of.
Align granule_of(const GlobalVariable& variable) {
  return commonAlignment(variable.getAlign().valueOrOne(), variable.getValueType()->getArrayNumElements());
}

class Lowerer {
 public:
  /// `layout` is null if only private variables have shadows.
  Lowerer(Function& function, Memory& memory, const DerivativeLayout* layout)
      : function_(function),
        memory_(memory),
        layout_(layout),
        pointer_type_(PointerType::getUnqual(function.getContext())),
        offsets_(
            function, Type::getInt64Ty(function.getContext()),
            [](Emitter& emit, Value&) { return emit.getInt64(0); }, Companions::add_bytes),
        shadows_(
            function, pointer_type_, [this](Emitter& emit, Value& root) { return shadow_of(emit, root); },
            [](Emitter& emit, GEPOperator& step, Value* before) {
              return emit.CreateGEP(step.getSourceElementType(), before, SmallVector<Value*>(step.indices()),
                                    "", step.getNoWrapFlags());
            }),
        exists_(function, Type::getInt1Ty(function.getContext()),
                [this](Emitter& emit, Value& root) { return exists(emit, root); }) {}

  void lower(ArrayRef<CallInst*> marks, Instruction* start) {
    clear_entry(function_);
    // All companions are made before any block is split.
    SmallVector<std::tuple<Regions, Value*, Value*>, 0> places;
    for (CallInst* mark : marks) {
      Value* address = mark->getArgOperand(0);
      Value* shadow = shadows_.of(address);
      places.emplace_back(memory_.regions_of(address), shadow, exists_.of(address));
    }
    for (const auto& [mark, place] : zip(marks, places))
      lower(*mark, std::get<0>(place), std::get<1>(place), std::get<2>(place));
    clear_variables(start != nullptr ? *start : *function_.getEntryBlock().getTerminator());
  }

  bool all_exist = false;
  Sources ownable = 0;

 private:
  /// Where a shadow may be.
  struct Place {
    Regions regions;
    Value *shadow, *exists;
  };

  /// Null for a root that has no shadow, or whose shadow must be looked up.
  Value* shadow_of(Emitter& emit, Value& root) {
    if (auto* variable = dyn_cast<AllocaInst>(&root); variable != nullptr && variable->isStaticAlloca()) {
      auto* shadow = cast<AllocaInst>(variable->clone());
      shadow->insertBefore(variable->getIterator());
      return private_.emplace_back(shadow);
    }
    Value* none = Constant::getNullValue(pointer_type_);
    if (layout_ == nullptr) return none;
    if (auto* global = dyn_cast<GlobalVariable>(&root); global != nullptr && is_local_memory(*global)) {
      auto* shadow = new GlobalVariable(emit.module(), global->getValueType(), false,
                                        GlobalValue::ExternalLinkage, nullptr, local_memory_name);
      shadow->setAlignment(global->getAlign());
      return local_.emplace_back(shadow);
    }
    if (primitive_called(root) == Primitive::dynamic_local) {
      has_dynamic_local_ = true;
      return emit.CreateInBoundsPtrAdd(&root, dynamic_local_bytes(emit, *layout_));
    }
    auto* load = dyn_cast<LoadInst>(&root);
    if (load == nullptr || !is_in_arguments(load->getPointerOperand())) return none;
    Value* offset = emit.plus(offsets_.of(load->getPointerOperand()), layout_->mirror);
    return emit.CreateAlignedLoad(pointer_type_, emit.CreateInBoundsPtrAdd(function_.getArg(0), offset),
                                  std::min(load->getAlign(), Align(sizeof(void*))));
  }

  Value* exists(Emitter& emit, Value& root) {
    Value* shadow = shadows_.of(&root);
    if (all_exist || !isa<LoadInst>(shadow)) return emit.getInt1(!isa<ConstantPointerNull>(shadow));
    emit.move_to(Emitter::after(*cast<LoadInst>(shadow)));
    return emit.CreateIsNotNull(shadow);
  }

  /// Searches the launch's table of shadows; null if the address is in none.
  Value* look_up(Emitter& emit, Value* address) const {
    Type* word = emit.getInt64Ty();
    Value* table = emit.argument(pointer_type_, layout_->state + offsetof(DerivativeState, ranges));
    Value* number = emit.CreatePtrToInt(address, word);
    AllocaInst* found = emit.variable(Constant::getNullValue(pointer_type_));
    const auto search = [&](Value* k) {
      Value* range = emit.CreateGEP(ArrayType::get(emit.getInt8Ty(), sizeof(ShadowRange)), table, k);
      const auto field = [&](Type* type, std::size_t offset) {
        return emit.CreateAlignedLoad(type, emit.CreatePtrAdd(range, emit.getInt64(offset)), Align(8));
      };
      Value* past = emit.CreateSub(number, field(word, offsetof(ShadowRange, begin)));
      emit.when(emit.CreateICmpULT(past, field(word, offsetof(ShadowRange, bytes))), [&] {
        emit.set(found, emit.CreatePtrAdd(field(pointer_type_, offsetof(ShadowRange, shadow)), past));
      });
    };
    emit.count_to(emit.argument(word, layout_->state + offsetof(DerivativeState, range_count)), search,
                  false);
    return emit.get(found);
  }

  void lower(CallInst& mark, const Regions& regions, Value* shadow, Value* exists) {
    Emitter emit(mark);
    if (layout_ != nullptr && Memory::any_is(regions, Region::Kind::indirect)) {
      Value* found = look_up(emit, mark.getArgOperand(0));
      shadow = emit.CreateSelect(exists, shadow, found);
      exists = emit.CreateOr(exists, emit.CreateIsNotNull(found));
    }
    // Each has a branch of its own, since on some targets no pointer can lead to two kinds of memory.
    SmallVector<Place, 1> places = {{regions, shadow, exists}};
    for (const Region* region : regions) {
      if (region->is_variable() && Memory::any_is(regions, Region::Kind::indirect))
        places.push_back(place_in(emit, *region, mark.getArgOperand(0), exists));
    }
    Value* enabled = mark.getArgOperand(mark.arg_size() - 1);
    if (mark.hasFnAttr(unless_shadowed)) {
      for (const Place& place : places) enabled = emit.CreateAnd(enabled, emit.CreateNot(place.exists));
      emit.refuse(enabled,
                  "a number that has a derivative is stored through a pointer from memory, to where no "
                  "derivative is kept; pass that array as an argument");
      return replace(mark, nullptr);
    }
    AllocaInst* result =
        mark_of(mark) == Mark::get ? emit.variable(ConstantFP::getZero(mark.getType())) : nullptr;
    for (const Place& place : places) {
      emit.when(enabled == emit.getTrue() ? place.exists : emit.CreateAnd(place.exists, enabled), [&] {
        if (result != nullptr) return emit.set(result, emit.CreateLoad(mark.getType(), place.shadow));
        write(emit, *mark_of(mark), place.regions, place.shadow, mark.getArgOperand(1));
      });
    }
    replace(mark, result != nullptr ? emit.get(result) : nullptr);
  }

  /// For an address from memory, which may lead to the variable unless it `is_elsewhere`.
  Place place_in(Emitter& emit, const Region& region, Value* address, Value* is_elsewhere) {
    Value* start = region.variable;
    Value* bytes = nullptr;
    if (const auto* variable = dyn_cast<AllocaInst>(start)) {
      bytes =
          emit.getInt64(variable->getAllocationSize(function_.getDataLayout()).value_or(TypeSize::getZero()));
    } else if (const auto* global = dyn_cast<GlobalVariable>(start)) {
      bytes = emit.getInt64(global->getValueType()->getArrayNumElements());
    } else {
      start = emit.call(Primitive::dynamic_local);
      bytes = dynamic_local_bytes(emit, *layout_);
    }
    Value* past = emit.CreatePtrDiff(emit.getInt8Ty(), address, start);
    Value* is_inside = emit.CreateAnd(emit.CreateICmpULT(past, bytes), emit.CreateNot(is_elsewhere));
    return {{&region}, emit.CreatePtrAdd(shadows_.of(start), past), is_inside};
  }

  void write(Emitter& emit, Mark mark, const Regions& regions, Value* shadow, Value* operand) const {
    if (mark == Mark::clear) {
      emit.CreateMemSet(shadow, emit.getInt8(0), operand, Align(1));
      return;
    }
    if (mark == Mark::set) {
      emit.CreateStore(operand, shadow);
      return;
    }
    const auto add_plainly = [&] {
      emit.CreateStore(emit.CreateFAdd(emit.CreateLoad(operand->getType(), shadow), operand), shadow);
    };
    const auto add_atomically = [&] {
      const StringRef scope = Memory::all_are(regions, Region::Kind::local_variable) ? "group" : "device";
      // Much of an adjoint is often zero, and the test costs far less than the addition.
      emit.when(emit.CreateFCmpUNE(operand, ConstantFP::getZero(operand->getType())), [&] {
        emit.CreateAtomicRMW(AtomicRMWInst::FAdd, shadow, operand, {}, AtomicOrdering::Monotonic,
                             emit.getContext().getOrInsertSyncScopeID(scope));
      });
    };
    Value* is_owned = emit.getInt1(Memory::all_are(regions, Region::Kind::private_variable));
    if (regions.size() == 1 && (regions.front()->bit & ownable) != 0)
      is_owned = emit.has_any(layout_->state + offsetof(DerivativeState, owned), regions.front()->bit);
    emit.when(is_owned, add_plainly, add_atomically);
  }

  void clear_variables(Instruction& start) {
    Emitter emit(start);
    for (AllocaInst* shadow : private_) {
      emit.CreateMemSet(shadow, emit.getInt8(0), *shadow->getAllocationSize(function_.getDataLayout()),
                        shadow->getAlign());
    }
    if (has_dynamic_local_) {
      Value* bytes = dynamic_local_bytes(emit, *layout_);
      zero_words(emit, emit.CreateInBoundsPtrAdd(emit.call(Primitive::dynamic_local), bytes), bytes,
                 Align(4));
    }
    if (has_dynamic_local_ || !local_.empty()) clear_local(emit, local_, *layout_);
  }

  Function& function_;
  Memory& memory_;
  const DerivativeLayout* layout_;
  PointerType* pointer_type_;
  Companions offsets_, shadows_, exists_;
  SmallVector<AllocaInst*> private_;
  SmallVector<Value*> local_;
  bool has_dynamic_local_ = false;
};

SmallVector<CallInst*> shadow_marks(Function& function) {
  SmallVector<CallInst*> marks = instructions_of<CallInst>(function);
  erase_if(marks, [](const CallInst* call) { return !is_shadow_mark(*call); });
  return marks;
}

void lower_shuffle(CallInst& shuffle) {
  Emitter emit(shuffle);
  const unsigned bits = shuffle.getType()->getPrimitiveSizeInBits();
  Value* own = emit.CreateBitCast(shuffle.getArgOperand(0), emit.getIntNTy(bits));
  Value* all = Constant::getNullValue(own->getType());
  for (unsigned shift = 0; shift < bits; shift += 32) {
    Value* word = emit.CreateTrunc(emit.CreateLShr(own, shift), emit.getInt32Ty());
    word = emit.call(Primitive::subgroup_shuffle, {word, shuffle.getArgOperand(1)});
    all = emit.CreateOr(emit.CreateShl(emit.CreateZExt(word, own->getType()), shift), all);
  }
  replace(shuffle, emit.CreateBitCast(all, shuffle.getType()));
}

}  // namespace

void refuse_at(Emitter& emit, const Obstacle& obstacle, const DerivativeLayout* layout) {
  emit.refuse(any_active(emit, obstacle.sources, layout), obstacle.cause);
}

void require_shadow(Emitter& emit, Memory& memory, const Activity& activity, Instruction& write,
                    const DerivativeLayout* layout, Value* address) {
  if (layout == nullptr || !Memory::any_is(memory.regions_of(address_of(write)), Region::Kind::indirect))
    return;
  Value* matters = any_active(emit, activity.sources_of(*written_by(write)), layout);
  emit.mark(Mark::clear, emit.getVoidTy(), {address, emit.getInt64(0), matters})
      ->addFnAttr(Attribute::get(emit.getContext(), unless_shadowed));
}

Value* bytes_written(Emitter& emit, Instruction& write) {
  if (auto* block = dyn_cast<MemIntrinsic>(&write)) return block->getLength();
  return emit.getInt64(write.getDataLayout().getTypeStoreSize(write.getAccessType()));
}

void take_adjoints_first(Function& kernel) {
  for (BasicBlock& block : kernel) {
    SmallSetVector<Instruction*, 32> waiting;
    for (Instruction& each : block) {
      const auto waits = [&](Value* operand) {
        return mark_of(*operand) == Mark::get || waiting.contains(dyn_cast<Instruction>(operand));
      };
      const bool follows = !isa<PHINode>(each) && any_of(each.operand_values(), waits);
      if (follows && is_real(each.getType()) && !each.mayReadOrWriteMemory()) {
        waiting.insert(&each);
      } else if (follows || each.isTerminator()) {
        for (Instruction* late : waiting.takeVector()) late->moveBefore(each.getIterator());
      }
    }
  }
}

void lower_private_shadows(Function& function, ArrayRef<detail::OperandFacts> operands, Instruction* start) {
  Memory memory = start != nullptr ? Memory(function) : Memory(function, operands);
  SmallVector<CallInst*> marks = shadow_marks(function);
  erase_if(marks, [&](CallInst* mark) {
    return start == nullptr &&
           !Memory::all_are(memory.regions_of(mark->getArgOperand(0)), Region::Kind::private_variable);
  });
  if (!marks.empty()) Lowerer(function, memory, nullptr).lower(marks, start);
}

void lower_shadows(Function& kernel, ArrayRef<detail::OperandFacts> operands, const DerivativeLayout& layout,
                   bool all_exist) {
  Memory memory(kernel, operands);
  Lowerer lowerer(kernel, memory, &layout);
  lowerer.all_exist = all_exist;
  for (const auto [number, operand] : enumerate(operands.take_front(detail::distinct_sources))) {
    if (operand.owning_strides != 0) lowerer.ownable |= detail::source_bit(number);
  }
  lowerer.lower(shadow_marks(kernel), nullptr);
}

void clear_local(Emitter& emit, ArrayRef<Value*> variables, const DerivativeLayout& layout) {
  for (Value* variable : variables) {
    if (auto* global = dyn_cast<GlobalVariable>(variable)) {
      zero_words(emit, global, emit.getInt64(global->getValueType()->getArrayNumElements()),
                 granule_of(*global));
    } else {
      zero_words(emit, emit.call(Primitive::dynamic_local), dynamic_local_bytes(emit, layout), Align(4));
    }
  }
  emit.call(Primitive::barrier);
}

void lower_remaining_marks(Function& function) {
  for (CallInst* shuffle : marks_in(function, Mark::shuffle)) lower_shuffle(*shuffle);
  for (CallInst* leave : marks_in(function, Mark::leave)) {
    Emitter(*leave).finish(ReturnInst::Create(function.getContext()));
    leave->eraseFromParent();
  }
  for (CallInst* refusal : marks_in(function, Mark::refuse)) {
    Emitter emit(*SplitBlockAndInsertIfThen(refusal->getArgOperand(0), refusal, /*Unreachable=*/true,
                                            MDBuilder(function.getContext()).createUnlikelyBranchWeights()));
    create_failure(emit, refusal->getFnAttr(cause_attribute).getValueAsString())
        ->setDebugLoc(refusal->getDebugLoc());
    refusal->eraseFromParent();
  }
}

}  // namespace kiln::compiler::derivative
