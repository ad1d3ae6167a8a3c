// Reduces memory operations to plain, aligned accesses at a pointer plus a number of bytes.
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/legalize/address_spaces.hpp"
#include "compiler/legalize/passes.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr std::uint64_t widest_scalar = 8;
constexpr std::uint64_t max_unrolled_pieces = 8;

/// The size of the largest aligned piece that starts `offset` bytes into an access.
std::uint64_t piece_at(std::uint64_t offset, std::uint64_t bytes, Align alignment) {
  return std::min({commonAlignment(alignment, offset).value(), bit_floor(bytes - offset), widest_scalar});
}

Align alignment_of(const MemIntrinsic& operation) {
  const Align destination = operation.getDestAlign().valueOrOne();
  const auto* transfer = dyn_cast<MemTransferInst>(&operation);
  return transfer == nullptr ? destination : std::min(destination, transfer->getSourceAlign().valueOrOne());
}

Value* read_piece(IRBuilder<>& builder, MemIntrinsic& operation, Value* offset, std::uint64_t bytes,
                  Align alignment) {
  IntegerType* type = builder.getIntNTy(bytes * 8);
  if (auto* transfer = dyn_cast<MemTransferInst>(&operation)) {
    return builder.CreateAlignedLoad(type, builder.CreatePtrAdd(transfer->getRawSource(), offset), alignment);
  }
  return builder.CreateMul(builder.CreateZExt(cast<MemSetInst>(operation).getValue(), type),
                           builder.getInt(APInt::getSplat(bytes * 8, APInt(8, 1))));
}

// All loads come first, which also suits memmove.
void unroll(MemIntrinsic& operation, std::uint64_t bytes) {
  IRBuilder<> builder(&operation);
  const Align alignment = alignment_of(operation);
  SmallVector<std::pair<std::uint64_t, Value*>> pieces;
  for (std::uint64_t offset = 0, size = 0; offset < bytes; offset += size) {
    size = piece_at(offset, bytes, alignment);
    pieces.emplace_back(offset, read_piece(builder, operation, builder.getInt64(offset), size,
                                           commonAlignment(alignment, offset)));
  }
  for (const auto& [offset, piece] : pieces) {
    builder.CreateAlignedStore(piece, builder.CreatePtrAdd(operation.getRawDest(), builder.getInt64(offset)),
                               commonAlignment(alignment, offset));
  }
}

void loop_over(MemIntrinsic& operation) {
  IRBuilder<> builder(&operation);
  const unsigned zeros =
      computeKnownBits(operation.getLength(), operation.getDataLayout()).countMinTrailingZeros();
  const Align unit = std::min(alignment_of(operation), Align(1U << std::min(zeros, 3U)));
  Value* count =
      builder.CreateLShr(builder.CreateZExt(operation.getLength(), builder.getInt64Ty()), Log2(unit));
  Instruction* nonempty =
      SplitBlockAndInsertIfThen(builder.CreateIsNotNull(count), operation.getIterator(), false);
  auto [body, index] = SplitBlockAndInsertSimpleForLoop(count, nonempty->getIterator());
  builder.SetInsertPoint(body);
  if (auto* move = dyn_cast<MemMoveInst>(&operation)) {
    index = builder.CreateSelect(builder.CreateICmpUGT(move->getRawDest(), move->getRawSource()),
                                 builder.CreateAdd(count, builder.CreateNot(index)), index);
  }
  Value* offset = builder.CreateShl(index, Log2(unit));
  Value* piece = read_piece(builder, operation, offset, unit.value(), unit);
  builder.CreateAlignedStore(piece, builder.CreatePtrAdd(operation.getRawDest(), offset), unit);
}

bool is_plain(Type& type, Align alignment) {
  const std::uint64_t bits = type.getPrimitiveSizeInBits();
  return bits >= 8 && has_single_bit(bits) && bits / 8 <= std::min(alignment.value(), widest_scalar);
}

void split(LoadInst& load) {
  IRBuilder<> builder(&load);
  Type* type = load.getType();
  const std::uint64_t bytes = load.getDataLayout().getTypeStoreSize(type);
  Value* whole = nullptr;
  for (std::uint64_t offset = 0, size = 0; offset < bytes; offset += size) {
    size = piece_at(offset, bytes, load.getAlign());
    Value* address = builder.CreatePtrAdd(load.getPointerOperand(), builder.getInt64(offset));
    Value* piece = builder.CreateAlignedLoad(builder.getIntNTy(size * 8), address,
                                             commonAlignment(load.getAlign(), offset), load.isVolatile());
    piece = builder.CreateZExt(piece, builder.getIntNTy(bytes * 8));
    whole = whole == nullptr ? piece : builder.CreateOr(whole, builder.CreateShl(piece, offset * 8));
  }
  replace(load, type->isIntegerTy() ? builder.CreateTrunc(whole, type)
                                    : builder.CreateBitOrPointerCast(whole, type));
}

void split(StoreInst& store) {
  IRBuilder<> builder(&store);
  Value* whole = store.getValueOperand();
  const std::uint64_t bytes = store.getDataLayout().getTypeStoreSize(whole->getType());
  IntegerType* integer = builder.getIntNTy(bytes * 8);
  whole = whole->getType()->isIntegerTy() ? builder.CreateZExt(whole, integer)
                                          : builder.CreateBitOrPointerCast(whole, integer);
  for (std::uint64_t offset = 0, size = 0; offset < bytes; offset += size) {
    size = piece_at(offset, bytes, store.getAlign());
    builder.CreateAlignedStore(
        builder.CreateTrunc(builder.CreateLShr(whole, offset * 8), builder.getIntNTy(size * 8)),
        builder.CreatePtrAdd(store.getPointerOperand(), builder.getInt64(offset)),
        commonAlignment(store.getAlign(), offset), store.isVolatile());
  }
  store.eraseFromParent();
}

/// The vector of words that an access of `type` must use instead, if any.
Type* words_for(Type* type) {
  const auto* vector = dyn_cast<FixedVectorType>(type);
  if (vector == nullptr || vector->getNumElements() <= 4) return nullptr;
  return FixedVectorType::get(Type::getInt32Ty(type->getContext()), type->getPrimitiveSizeInBits() / 32);
}

/// The base of `address` plus `bytes`. It is inserted by hand, because the builder would fold it to a
/// constant.
Value* add_bytes(IRBuilder<>& builder, GetElementPtrInst& address, Value* bytes) {
  return builder.Insert(GetElementPtrInst::Create(builder.getInt8Ty(), address.getPointerOperand(), bytes,
                                                  address.getNoWrapFlags()));
}

// Apple's compiler has lost one-byte accesses through two chained offsets. And C lets no pointer stray
// outside an array, which a compiler that sees the array may exploit.
void merge_offsets(Instruction& access) {
  const bool is_byte = getLoadStoreType(&access)->isIntegerTy(8);
  const unsigned operand = isa<StoreInst>(access) ? 1 : 0;
  IRBuilder<> builder(&access);
  while (auto* outer = dyn_cast<GetElementPtrInst>(access.getOperand(operand))) {
    auto* inner = dyn_cast<GetElementPtrInst>(outer->getPointerOperand());
    if (inner == nullptr || (!is_byte && (inner->isInBounds() || space_of(*inner) == AddressSpace::global)))
      return;
    Value* offset = builder.CreateAdd(inner->getOperand(1), outer->getOperand(1));
    access.setOperand(operand, add_bytes(builder, *inner, offset));
  }
}

/// A constant offset costs nothing in an access, and reads better there than in a variable.
void repeat_constant_offset(Instruction& access) {
  Use& address = access.getOperandUse(isa<StoreInst>(access) ? 1 : 0);
  if (auto* step = dyn_cast<GetElementPtrInst>(address); step != nullptr && step->hasAllConstantIndices()) {
    IRBuilder<> builder(&access);
    address.set(builder.Insert(step->clone()));
  }
}

}  // namespace

void copy_pointer_tables(Function& kernel) {
  IRBuilder<> builder(&kernel.getEntryBlock().front());
  SmallVector<std::pair<GlobalVariable*, Value*>> copies;
  for (GlobalVariable& table : kernel.getParent()->globals()) {
    if (!table.hasInitializer() || !table.getInitializer()->needsRelocation()) continue;
    AllocaInst* copy = builder.CreateAlloca(table.getValueType());
    copy->setAlignment(std::max(copy->getAlign(), table.getAlign().valueOrOne()));
    copies.emplace_back(&table, copy);
  }
  for (const auto& [table, copy] : copies) {
    builder.CreateStore(table->getInitializer(), copy);
    table->setInitializer(nullptr);
  }
  for (const auto& [table, copy] : copies) {
    convertUsersOfConstantsToInstructions(table);
    table->replaceAllUsesWith(copy);
  }
}

void expand_memory_intrinsics(Function& function) {
  for (MemIntrinsic* operation : instructions_of<MemIntrinsic>(function)) {
    const auto* length = dyn_cast<ConstantInt>(operation->getLength());
    const std::uint64_t piece = std::min(alignment_of(*operation).value(), widest_scalar);
    if (length != nullptr && length->getZExtValue() <= piece * max_unrolled_pieces) {
      unroll(*operation, length->getZExtValue());
    } else {
      loop_over(*operation);
    }
    operation->eraseFromParent();
  }
}

void split_accesses(Function& function) {
  for (LoadInst* load : instructions_of<LoadInst>(function)) {
    // The argument block is aligned only as its words are.
    if (space_of(*load->getPointerOperand()) == AddressSpace::arguments) {
      load->setAlignment(std::min(load->getAlign(), Align(widest_scalar)));
    }
    if (!is_plain(*load->getType(), load->getAlign())) split(*load);
  }
  for (StoreInst* store : instructions_of<StoreInst>(function)) {
    if (!is_plain(*store->getValueOperand()->getType(), store->getAlign())) split(*store);
  }
}

void limit_vector_accesses(Function& function) {
  for (LoadInst* load : instructions_of<LoadInst>(function)) {
    if (Type* words = words_for(load->getType())) {
      IRBuilder<> builder(load);
      Value* loaded = builder.CreateAlignedLoad(words, load->getPointerOperand(), load->getAlign());
      replace(*load, builder.CreateBitCast(loaded, load->getType()));
    }
  }
  for (StoreInst* store : instructions_of<StoreInst>(function)) {
    if (Type* words = words_for(store->getValueOperand()->getType())) {
      store->setOperand(0, new BitCastInst(store->getValueOperand(), words, "", store->getIterator()));
    }
  }
  expand_vector_operations(function);
}

void flatten_addresses(Function& function) {
  expand_constant_expressions(function);
  for (GetElementPtrInst* address : instructions_of<GetElementPtrInst>(function)) {
    IRBuilder<> builder(address);
    Value* offset = emitGEPOffset(&builder, function.getDataLayout(), address, /*NoAssumptions=*/true);
    replace(*address, add_bytes(builder, *address, offset));
  }
  for (Instruction* access : instructions_of(function)) {
    if (!isa<LoadInst, StoreInst>(access)) continue;
    merge_offsets(*access);
    repeat_constant_offset(*access);
  }
}

}  // namespace kiln::compiler
