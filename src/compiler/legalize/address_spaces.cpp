// Address-space inference: a data flow over sets of spaces, then a rewrite in place.
//
// A pointer that leaves sight, into memory or an integer, is tagged with its space on the way. One that comes
// back may be global or of any space that has left sight, so kernels that hide none pay nothing.
#include "compiler/legalize/address_spaces.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

using SpaceSet = unsigned;

constexpr SpaceSet set_of(AddressSpace space) { return 1U << static_cast<unsigned>(space); }
constexpr SpaceSet global_set = set_of(AddressSpace::global);

// Global addresses have 0x00 or 0xff in the top byte; those of other spaces have 0.
constexpr unsigned tag_shift = 56;
constexpr std::uint64_t tag_of(AddressSpace space) { return 0xa0 + static_cast<unsigned>(space); }

PointerType* pointer_to(AddressSpace space, LLVMContext& context) {
  return PointerType::get(context, static_cast<unsigned>(space));
}

/// Whether a pointer might be rebuilt from this integer. Distances and alignment tests are harmless.
bool hides_pointer(const PtrToIntInst& integer) {
  using namespace PatternMatch;
  return !all_of(integer.users(), [](const User* user) {
    return isa<ICmpInst>(user) || match(user, m_Sub(m_PtrToInt(m_Value()), m_PtrToInt(m_Value()))) ||
           match(user, m_And(m_Value(), m_SpecificInt_ICMP(ICmpInst::ICMP_ULT, APInt(64, 4096))));
  });
}

/// The spaces that each pointer of a function may point into.
class Inference {
 public:
  explicit Inference(Function& function) {
    for (bool changed = true; changed;) {
      changed = false;
      for (const Instruction& instruction : instructions(function)) {
        changed |= widen(hidden_, hidden_by(instruction));
        if (!instruction.getType()->isPointerTy()) continue;
        const SpaceSet spaces = transfer(instruction);
        changed |= widen(spaces_[&instruction], spaces);
      }
    }
  }

  // Null counts as global, because 0 is a valid local address on some devices.
  SpaceSet spaces(const Value* pointer) const {
    if (isa<GlobalVariable>(pointer)) return set_of(space_of(*pointer));
    if (isa<UndefValue>(pointer)) return 0;
    return isa<Instruction>(pointer) ? spaces_.lookup(pointer) : global_set;
  }

  /// The space of a pointer's type.
  AddressSpace typed_space(const Value* pointer) const {
    const SpaceSet set = spaces(pointer);
    return has_single_bit(set) ? static_cast<AddressSpace>(countr_zero(set)) : AddressSpace::global;
  }

 private:
  static bool widen(SpaceSet& set, SpaceSet more) {
    const SpaceSet before = std::exchange(set, set | more);
    return before != set;
  }

  SpaceSet hidden_by(const Instruction& instruction) const {
    const auto* integer = dyn_cast<PtrToIntInst>(&instruction);
    const bool hides = isa<StoreInst>(instruction) || (integer != nullptr && hides_pointer(*integer));
    return hides && instruction.getOperand(0)->getType()->isPointerTy() ? spaces(instruction.getOperand(0))
                                                                        : 0;
  }

  SpaceSet recovered_from(const Value* origin) const {
    const auto* load = dyn_cast<LoadInst>(origin);
    const bool is_argument =
        load != nullptr && (spaces(load->getPointerOperand()) & ~set_of(AddressSpace::arguments)) == 0;
    return is_argument ? global_set : global_set | hidden_;
  }

  SpaceSet transfer(const Instruction& pointer) const {
    if (isa<AllocaInst>(pointer)) return set_of(AddressSpace::item);
    if (isa<IntToPtrInst>(pointer)) return recovered_from(pointer.getOperand(0));
    if (!isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst, AddrSpaceCastInst>(pointer)) {
      return recovered_from(&pointer);
    }
    SpaceSet set = 0;
    for (const Value* operand : pointer.operands()) {
      if (operand->getType()->isPointerTy()) set |= spaces(operand);
    }
    return set;
  }

  DenseMap<const Value*, SpaceSet> spaces_;
  SpaceSet hidden_ = 0;
};

/// Adds or removes the tag.
Value* convert(IRBuilder<>& builder, Value* pointer, AddressSpace to) {
  PointerType* type = pointer_to(to, builder.getContext());
  if (isa<UndefValue>(pointer)) return PoisonValue::get(type);
  if (isa<ConstantPointerNull>(pointer)) return ConstantPointerNull::get(type);
  if (pointer->getType() == type) return pointer;
  Value* address = builder.Insert(new PtrToIntInst(pointer, builder.getInt64Ty()));
  address = to == AddressSpace::global ? builder.CreateOr(address, tag_of(space_of(*pointer)) << tag_shift)
                                       : builder.CreateAnd(address, (1ULL << tag_shift) - 1);
  return builder.CreateIntToPtr(address, type);
}

void convert(Use& use, AddressSpace to) {
  IRBuilder<> builder(insertion_point(use));
  use.set(convert(builder, use, to));
}

/// Repeats an access for each space other than global that its address may be in.
void dispatch(Use& address, SpaceSet spaces) {
  auto* access = cast<Instruction>(address.getUser());
  if (!isa<LoadInst>(access)) spaces &= ~(set_of(AddressSpace::constant) | set_of(AddressSpace::arguments));
  for (spaces &= ~global_set; spaces != 0; spaces &= spaces - 1) {
    const auto space = static_cast<AddressSpace>(countr_zero(spaces));
    IRBuilder<> builder(access);
    Value* tag = builder.CreateLShr(builder.CreatePtrToInt(address, builder.getInt64Ty()), tag_shift);
    Instruction* here = nullptr;
    Instruction* elsewhere = nullptr;
    SplitBlockAndInsertIfThenElse(builder.CreateICmpEQ(tag, builder.getInt64(tag_of(space))),
                                  access->getIterator(), &here, &elsewhere);
    Instruction* copy = access->clone();
    copy->insertBefore(here->getIterator());
    convert(copy->getOperandUse(address.getOperandNo()), space);
    if (!access->use_empty()) {
      PHINode* result = PHINode::Create(access->getType(), 2, "", access->getIterator());
      access->replaceAllUsesWith(result);
      result->addIncoming(copy, here->getParent());
      result->addIncoming(access, elsewhere->getParent());
    }
    access->moveBefore(elsewhere->getIterator());
  }
}

Use* address_of(Instruction& instruction) {
  if (isa<StoreInst>(instruction)) return &instruction.getOperandUse(1);
  return isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction) ? &instruction.getOperandUse(0)
                                                                      : nullptr;
}

/// The space that the pointer operands of `user`, other than an address, must have.
AddressSpace space_of_operands(const Instruction& user) {
  if (user.getType()->isPointerTy()) return space_of(user);
  const bool compares_alike = isa<ICmpInst>(user) && isa<Instruction, GlobalVariable>(user.getOperand(1)) &&
                              user.getOperand(0)->getType() == user.getOperand(1)->getType();
  return compares_alike ? space_of(*user.getOperand(0)) : AddressSpace::global;
}

void retype(Function& function) {
  const Inference inference(function);
  const SmallVector<Instruction*> all = instructions_of(function);
  SmallVector<std::pair<Use*, SpaceSet>> mixed_addresses;
  for (Instruction* instruction : all) {
    if (!instruction->getType()->isPointerTy()) continue;
    instruction->mutateType(pointer_to(inference.typed_space(instruction), function.getContext()));
  }
  for (Instruction* instruction : all) {
    if (isa<CallInst>(instruction)) continue;
    Use* address = address_of(*instruction);
    if (address != nullptr) {
      const SpaceSet spaces = inference.spaces(*address);
      if (popcount(spaces) > 1) mixed_addresses.emplace_back(address, spaces);
      convert(*address, inference.typed_space(*address));
    }
    const AddressSpace space = space_of_operands(*instruction);
    for (Use& operand : instruction->operands()) {
      if (&operand != address && operand->getType()->isPointerTy()) convert(operand, space);
    }
  }
  for (const auto& [address, spaces] : mixed_addresses) dispatch(*address, spaces);
  for (auto* cast : instructions_of<AddrSpaceCastInst>(function)) replace(*cast, cast->getOperand(0));
}

}  // namespace

void infer_address_spaces(Module& module,
                          function_ref<AddressSpace(const GlobalVariable&)> space_of_variable) {
  for (Function& function : module) expand_constant_expressions(function);
  for (GlobalVariable& variable : module.globals()) {
    variable.removeDeadConstantUsers();
    variable.mutateType(pointer_to(space_of_variable(variable), module.getContext()));
  }
  for (Function& function : module) retype(function);
}

}  // namespace kiln::compiler
