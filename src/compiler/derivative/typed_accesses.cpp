// The first half of reals.hpp.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/derivative/memory.hpp"
#include "compiler/derivative/reals.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

constexpr StringLiteral integers_name = "kiln.integers";
/// A longer copy becomes a loop.
constexpr std::uint64_t most_split_bytes = 512;

/// An address as an offset into an array of some type.
struct Pointee {
  Type* type = nullptr;
  std::int64_t offset = 0;
};

/// What some variables hold whose own types say nothing: the parts that SROA has cut out of structs.
using Contents = DenseMap<const Value*, Pointee>;

Pointee pointee_of(Value* address, const DataLayout& layout, const Contents& contents) {
  std::int64_t offset = 0;
  for (;;) {
    if (const Pointee known = contents.lookup(address); known.type != nullptr)
      return {known.type, known.offset + offset};
    if (auto* variable = dyn_cast<AllocaInst>(address)) return {variable->getAllocatedType(), offset};
    auto* step = dyn_cast<GEPOperator>(address);
    if (step == nullptr) {
      if (!is_contained({Primitive::scoped, Primitive::read_only, Primitive::no_alias},
                        primitive_called(*address)))
        return {};
      address = cast<CallInst>(address)->getArgOperand(0);
      continue;
    }
    Type* source = step->getSourceElementType();
    if (!source->isIntegerTy(8)) {
      SmallVector<Value*> indices(step->indices());
      indices.front() = Constant::getNullValue(indices.front()->getType());
      if (!all_of(indices, IsaPred<ConstantInt>)) return {step->getResultElementType(), offset};
      return {source, offset + layout.getIndexedOffsetInType(source, indices)};
    }
    APInt bytes(64, 0);
    if (!step->accumulateConstantOffset(layout, bytes)) return {};
    offset += bytes.getSExtValue();
    address = step->getPointerOperand();
  }
}

struct Field {
  std::uint64_t offset;
  Type* type;
  /// Whether it is surely no floating-point number.
  bool is_integer;
};

/// The scalar that holds byte `offset`, with its offset counted back from there. Padding counts as bytes.
Field field_at(Type* type, std::uint64_t offset, const DataLayout& layout) {
  Type* byte = Type::getInt8Ty(type->getContext());
  for (;;) {
    if (auto* record = dyn_cast<StructType>(type)) {
      if (record->hasName() && record->getName().starts_with("union.")) return {0, byte, false};
      if (record->getNumElements() == 0) return {0, byte, true};
      const StructLayout& members = *layout.getStructLayout(record);
      const unsigned member = members.getElementContainingOffset(offset);
      offset -= members.getElementOffset(member);
      type = record->getElementType(member);
      if (offset >= layout.getTypeAllocSize(type)) return {0, byte, true};
    } else if (isa<ArrayType, FixedVectorType>(type)) {
      // Anything may be built in an array of bytes. A short one is padding.
      if (type->getContainedType(0) == byte) return {0, byte, layout.getTypeAllocSize(type) < 8};
      type = type->getContainedType(0);
      offset %= std::max<std::uint64_t>(layout.getTypeAllocSize(type), 1);
    } else {
      // 16 bits may be a `half`.
      return {offset, type, type->isPointerTy() || (type->isIntegerTy() && !type->isIntegerTy(16))};
    }
  }
}

/// Covers so many bytes from an address; nothing if its type is not known.
SmallVector<Field> fields_of(const Pointee& pointee, std::uint64_t bytes, const DataLayout& layout) {
  SmallVector<Field> fields;
  if (pointee.type == nullptr || !pointee.type->isSized() || layout.getTypeAllocSize(pointee.type) == 0)
    return fields;
  const auto size = static_cast<std::int64_t>(layout.getTypeAllocSize(pointee.type));
  for (std::uint64_t at = 0; at < bytes;) {
    Field field = field_at(pointee.type, mod(pointee.offset + static_cast<std::int64_t>(at), size), layout);
    if (field.offset != 0 || layout.getTypeStoreSize(field.type) > bytes - at)
      field.type = Type::getInt8Ty(field.type->getContext());
    field.offset = at;
    at += layout.getTypeStoreSize(field.type);
    fields.push_back(field);
  }
  return fields;
}

bool has_real(ArrayRef<Field> fields) {
  return any_of(fields, [](const Field& field) { return is_real(field.type); });
}

void note(Instruction& access, bool is_integer) {
  if (is_integer) access.setMetadata(integers_name, MDNode::get(access.getContext(), {}));
}

/// An array of plain integers in global memory may be one of floating-point numbers, seen through a cast.
bool holds_integers(Value* address, const Pointee& pointee, ArrayRef<Field> fields) {
  if (fields.empty() || !all_of(fields, std::mem_fn(&Field::is_integer))) return false;
  const Value* object = getUnderlyingObject(address, 0);
  if (isa<AllocaInst>(object)) return pointee.type->isAggregateType() || !isa<AllocaInst>(address);
  return pointee.type->isStructTy() || isa<GlobalVariable>(object) ||
         primitive_called(*object) == Primitive::dynamic_local;
}

/// A variable that a struct's numbers are copied to, or from, holds those numbers.
Contents find_contents(ArrayRef<Instruction*> accesses) {
  Contents contents;
  for (bool changed = true; std::exchange(changed, false);) {
    for (Instruction* each : accesses) {
      const auto* length = isa<MemTransferInst>(each) ? dyn_cast<ConstantInt>(each->getOperand(2)) : nullptr;
      if (length == nullptr || length->getZExtValue() > most_split_bytes) continue;
      const DataLayout& layout = each->getDataLayout();
      const auto has_reals = [&](const Pointee& pointee) {
        return has_real(fields_of(pointee, length->getZExtValue(), layout));
      };
      for (const unsigned side : {0, 1}) {
        std::int64_t offset = 0;
        const Value* variable = GetPointerBaseWithConstantOffset(each->getOperand(side), offset, layout);
        const Pointee other = pointee_of(each->getOperand(1 - side), layout, contents);
        if (isa<AllocaInst>(variable) && !cast<AllocaInst>(variable)->getAllocatedType()->isStructTy() &&
            !has_reals(pointee_of(each->getOperand(side), layout, contents)) && has_reals(other))
          changed |= contents.try_emplace(variable, Pointee{other.type, other.offset - offset}).second;
      }
    }
  }
  return contents;
}

class Splitter {
 public:
  Splitter(Instruction& access, const Contents& contents)
      : access_(access), contents_(contents), layout_(access.getDataLayout()), emit_(access) {}

  void split_word() {
    Type* given = access_.getAccessType();
    Value* address = address_of(access_);
    if (!given->isIntOrIntVectorTy()) return;
    Type* type = emit_.getIntNTy(given->getPrimitiveSizeInBits());
    const Pointee pointee = pointee_of(address, layout_, contents_);
    const SmallVector<Field> fields = fields_of(pointee, layout_.getTypeStoreSize(type), layout_);
    note(access_, holds_integers(address, pointee, fields));
    if (!has_real(fields) || access_.isAtomic() || access_.isVolatile()) return;
    const Align alignment = getLoadStoreAlignment(&access_);
    Value* whole = isa<StoreInst>(access_) ? emit_.CreateBitCast(access_.getOperand(0), type)
                                           : Constant::getNullValue(type);
    for (const Field& field : fields) {
      Type* bits = emit_.getIntNTy(layout_.getTypeStoreSizeInBits(field.type));
      if (isa<StoreInst>(access_)) {
        Value* part = emit_.CreateTrunc(emit_.CreateLShr(whole, 8 * field.offset), bits);
        store(emit_.CreateBitOrPointerCast(part, field.type), address, alignment, field);
      } else {
        Value* part = emit_.CreateBitOrPointerCast(load(address, alignment, field), bits);
        whole = emit_.CreateOr(emit_.CreateShl(emit_.CreateZExt(part, type), 8 * field.offset), whole);
      }
    }
    replace(access_, emit_.CreateBitCast(whole, given));
  }

  void split_block() {
    auto& block = cast<MemIntrinsic>(access_);
    auto* copy = dyn_cast<MemTransferInst>(&block);
    const auto* length = dyn_cast<ConstantInt>(block.getLength());
    const bool is_short = length != nullptr && length->getZExtValue() <= most_split_bytes;
    if (copy == nullptr && !(is_short && isa<Constant>(block.getOperand(1)) &&
                             cast<Constant>(block.getOperand(1))->isNullValue()))
      return;
    for (const unsigned side : {0, 1}) {
      if (side == 1 && copy == nullptr) return;
      const Pointee pointee = pointee_of(block.getOperand(side), layout_, contents_);
      if (pointee.type == nullptr || !pointee.type->isSized()) continue;
      const std::uint64_t bytes = is_short ? length->getZExtValue() : layout_.getTypeAllocSize(pointee.type);
      const SmallVector<Field> fields = fields_of(pointee, bytes, layout_);
      note(block, holds_integers(block.getOperand(side), pointee, fields));
      if (!has_real(fields)) continue;
      if (is_short) {
        move(fields, block.getRawDest(), copy != nullptr ? copy->getRawSource() : nullptr, Align(64));
      } else if (all_of(fields, [&](const Field& field) { return field.type == fields.front().type; })) {
        copy_in_loop(*copy, fields.front(), layout_.getTypeStoreSize(fields.front().type));
      } else if (bytes <= most_split_bytes && length != nullptr && length->getZExtValue() % bytes == 0) {
        copy_in_loop(*copy, fields, bytes);
      } else {
        continue;
      }
      block.eraseFromParent();
      return;
    }
  }

 private:
  Value* load(Value* address, Align alignment, const Field& field) {
    LoadInst* made =
        emit_.CreateAlignedLoad(field.type, at(address, field), commonAlignment(alignment, field.offset));
    note(*made, field.is_integer);
    return made;
  }

  void store(Value* value, Value* address, Align alignment, const Field& field) {
    note(*emit_.CreateAlignedStore(value, at(address, field), commonAlignment(alignment, field.offset)),
         field.is_integer);
  }

  Value* at(Value* address, const Field& field) {
    return field.offset == 0 ? address : emit_.CreateInBoundsPtrAdd(address, emit_.getInt64(field.offset));
  }

  /// With no source, it writes zeros. All loads come first, since the two may overlap.
  void move(ArrayRef<Field> fields, Value* to, Value* from, Align most) {
    auto& block = cast<MemIntrinsic>(access_);
    SmallVector<Value*> values;
    for (const Field& field : fields) {
      values.push_back(from != nullptr
                           ? load(from, std::min(most, block.getParamAlign(1).valueOrOne()), field)
                           : Constant::getNullValue(field.type));
    }
    for (const auto [field, value] : zip(fields, values))
      store(value, to, std::min(most, block.getDestAlign().valueOrOne()), field);
  }

  void copy_in_loop(MemTransferInst& copy, ArrayRef<Field> fields, std::uint64_t bytes) {
    Value* to = copy.getRawDest();
    Value* from = copy.getRawSource();
    const Value* first = getUnderlyingObject(to, 0);
    const Value* second = getUnderlyingObject(from, 0);
    const bool are_apart = !isa<MemMoveInst>(copy) ||
                           (first != second && (isIdentifiedObject(first) || isIdentifiedObject(second)));
    Value* backward = are_apart ? emit_.getFalse() : emit_.CreateICmpUGT(to, from);
    Value* count =
        emit_.CreateUDiv(emit_.CreateZExt(copy.getLength(), emit_.getInt64Ty()), emit_.getInt64(bytes));
    emit_.count_to(count, [&](Value* k) {
      Value* number = emit_.CreateSelect(backward, emit_.CreateSub(emit_.plus(count, -1), k), k);
      Value* offset = emit_.CreateNSWMul(number, emit_.getInt64(bytes));
      move(fields, emit_.CreateInBoundsPtrAdd(to, offset), emit_.CreateInBoundsPtrAdd(from, offset),
           commonAlignment(Align(64), bytes));
    });
  }

  Instruction& access_;
  const Contents& contents_;
  const DataLayout& layout_;
  Emitter emit_;
};

}  // namespace

void type_accesses(Function& function, function_ref<bool(const Instruction&)> wanted) {
  SmallVector<Instruction*> accesses = instructions_of(function);
  erase_if(accesses,
           [&](Instruction* each) { return address_of(*each) == nullptr || (wanted && !wanted(*each)); });
  const Contents contents = find_contents(accesses);
  for (Instruction* access : accesses) {
    if (isa<MemIntrinsic>(access)) {
      Splitter(*access, contents).split_block();
    } else {
      Splitter(*access, contents).split_word();
    }
  }
}

bool is_to_integers(const Instruction& access) {
  if (access.hasMetadata(integers_name)) return true;
  // Passes make accesses without the note, but a variable keeps its type.
  const Value* address = getLoadStorePointerOperand(&access);
  const DataLayout& layout = access.getDataLayout();
  std::int64_t offset = 0;
  const auto* variable = address != nullptr
                             ? dyn_cast<AllocaInst>(GetPointerBaseWithConstantOffset(address, offset, layout))
                             : nullptr;
  return variable != nullptr && access.getAccessType()->isIntegerTy() &&
         variable->getAllocatedType()->isStructTy() &&
         all_of(fields_of({variable->getAllocatedType(), offset},
                          layout.getTypeStoreSize(access.getAccessType()), layout),
                std::mem_fn(&Field::is_integer));
}

}  // namespace kiln::compiler::derivative
