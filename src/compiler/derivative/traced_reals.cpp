// The second half of reals.hpp. Values are followed in words of 32 bits, which is what a shuffle moves.
#include <map>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/derivative/emitter.hpp"
#include "compiler/derivative/reals.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using namespace PatternMatch;

constexpr unsigned word_bits = 32;

/// One word of a value, counted from the lowest. With no value it is zero.
using Word = std::pair<Value*, unsigned>;
using Words = SmallVector<Word, 2>;

/// 0 if the type is not made of whole words.
unsigned words_in(const Type* type) {
  const unsigned bits = type->getPrimitiveSizeInBits();
  return bits % word_bits == 0 ? bits / word_bits : 0;
}

Words words_of(Value* value, unsigned first, unsigned count) {
  Words words;
  for (unsigned k = 0; k < count; ++k) words.emplace_back(value, first + k);
  return words;
}

Word resolve(Word word, int depth = 0);

/// The word of an operand that it is a mere copy of.
std::optional<Word> source_of(Word word, int depth) {
  const auto [value, index] = word;
  Value* a = nullptr;
  Value* b = nullptr;
  std::uint64_t n = 0;
  const APInt* mask = nullptr;
  const auto from = [&](Value* operand, std::int64_t at) -> std::optional<Word> {
    if (words_in(operand->getType()) == 0) return std::nullopt;
    return at >= 0 && at < words_in(operand->getType()) ? Word{operand, at} : Word{};
  };
  if (match(value, m_BitCast(m_Value(a))) || match(value, m_Freeze(m_Value(a)))) return from(a, index);
  const unsigned each = words_in(value->getType()->getScalarType());
  if (each == 0) return std::nullopt;
  if (match(value, m_ExtractElt(m_Value(a), m_ConstantInt(n)))) return from(a, n * each + index);
  if (match(value, m_InsertElt(m_Value(a), m_Value(b), m_ConstantInt(n))))
    return index / each == n ? from(b, index % each) : from(a, index);
  if (!value->getType()->isIntegerTy()) return std::nullopt;
  if (match(value, m_Trunc(m_Value(a))) || match(value, m_ZExt(m_Value(a)))) return from(a, index);
  if (match(value, m_Shift(m_Value(a), m_ConstantInt(n))) && n % word_bits == 0) {
    const unsigned opcode = cast<Operator>(value)->getOpcode();
    const auto by = static_cast<std::int64_t>(n / word_bits);
    if (opcode == Instruction::AShr && index + by >= each) return std::nullopt;
    return from(a, opcode == Instruction::Shl ? index - by : index + by);
  }
  if (each == 2 && match(value, m_FShl(m_Value(a), m_Value(b), m_SpecificInt(word_bits))))
    return index == 1 ? from(a, 0) : from(b, 1);
  if (match(value, m_And(m_Value(a), m_APInt(mask)))) {
    const APInt own = mask->extractBits(word_bits, index * word_bits);
    if (own.isZero()) return Word{};
    if (own.isAllOnes()) return from(a, index);
    if (own.isMaxSignedValue() && index + 1 == each && match(a, m_BitCast(m_FAbs(m_Value()))))
      return from(a, index);
  }
  if (match(value, m_Or(m_Value(a), m_Value(b))) || match(value, m_Xor(m_Value(a), m_Value(b)))) {
    // Hashes are long chains of such operations, which need not be searched to their ends.
    constexpr int max_depth = 4;
    if (depth == max_depth) return std::nullopt;
    if (resolve({b, index}, depth + 1).first == nullptr) return from(a, index);
    if (resolve({a, index}, depth + 1).first == nullptr) return from(b, index);
  }
  return std::nullopt;
}

Word resolve(Word word, int depth) {
  while (word.first != nullptr) {
    const auto* constant = dyn_cast<ConstantInt>(word.first);
    if (isa<UndefValue>(word.first) ||
        (constant != nullptr &&
         constant->getValue().extractBits(word_bits, word.second * word_bits).isZero()))
      word = {};
    const std::optional<Word> source = word.first != nullptr ? source_of(word, depth) : std::nullopt;
    if (!source) break;
    word = *source;
  }
  return word;
}

bool is_shuffle(const Value* value) { return primitive_called(*value) == Primitive::subgroup_shuffle; }

/// The type of the number that begins at a word, as far as the code shows one.
Type* real_at(Word word, SmallPtrSetImpl<Value*>& seen) {
  const auto [value, index] = resolve(word);
  if (value == nullptr || !seen.insert(value).second) return nullptr;
  Type* scalar = value->getType()->getScalarType();
  if (is_real(scalar)) return index % words_in(scalar) == 0 ? scalar : nullptr;
  if (is_shuffle(value)) return real_at({cast<User>(value)->getOperand(0), 0}, seen);
  if (!isa<PHINode, SelectInst>(value)) return nullptr;
  for (Value* choice : drop_begin(cast<User>(value)->operand_values(), isa<SelectInst>(value) ? 1 : 0)) {
    if (Type* type = real_at({choice, index}, seen)) return type;
  }
  return nullptr;
}

class Tracer {
 public:
  /// The number whose bits are `words`, for a use at `place`.
  Value* real_from(Words words, Type* type, Instruction& place) {
    for (Word& word : words) word = resolve(word);
    if (const auto known = known_.find(words); known != known_.end()) return known->second;
    Value* whole = words.front().first;
    if (whole != nullptr && words == words_of(whole, words.front().second, words.size())) {
      if (Value* real = part_of(words, type, place)) return real;
    }
    // A change of sign leaves the low word of a double as it was.
    Value* number = nullptr;
    if (const auto [high, index] = words.back();
        index == 1 && high != nullptr && high->getType() == type &&
        match(high, m_CombineOr(m_FNeg(m_Value(number)), m_FAbs(m_Value(number)))) &&
        resolve({number, 0}) == words.front())
      return high;
    if (Value* real = in_step(words, type)) return real;
    Emitter emit(place);
    return emit.CreateBitCast(joined(emit, words), type);
  }

  static Value* joined(Emitter& emit, ArrayRef<Word> words) {
    IntegerType* type = emit.getIntNTy(words.size() * word_bits);
    Value* sum = Constant::getNullValue(type);
    for (const auto [number, word] : enumerate(words)) {
      if (word.first == nullptr) continue;
      Value* bits =
          emit.CreateBitCast(word.first, emit.getIntNTy(words_in(word.first->getType()) * word_bits));
      if (bits->getType() == type && words == ArrayRef(words_of(word.first, 0, words.size()))) return bits;
      bits = emit.CreateTrunc(emit.CreateLShr(bits, word.second * word_bits), emit.getInt32Ty());
      sum = emit.CreateOr(emit.CreateShl(emit.CreateZExt(bits, type), number * word_bits), sum);
    }
    return sum;
  }

 private:
  /// For consecutive words of one value.
  Value* part_of(const Words& words, Type* type, Instruction& place) {
    const auto [whole, first] = words.front();
    if (whole->getType() == type) return whole;
    if (whole->getType()->getScalarType() == type && first % words.size() == 0)
      return Emitter(place).CreateExtractElement(whole, first / words.size());
    if (auto* load = dyn_cast<LoadInst>(whole);
        load && load->isSimple() && !load->getType()->isFPOrFPVectorTy()) {
      Emitter emit(*load);
      const std::uint64_t offset = first * word_bits / 8;
      Value* address = emit.CreateInBoundsPtrAdd(load->getPointerOperand(), emit.getInt64(offset));
      return known_[words] = emit.CreateAlignedLoad(type, address, commonAlignment(load->getAlign(), offset));
    }
    // Vector code changes signs by their bits.
    Value* bits = nullptr;
    const APInt* mask = nullptr;
    const bool flips = match(whole, m_Xor(m_Value(bits), m_APInt(mask)));
    if (!whole->getType()->isIntegerTy() || !(flips || match(whole, m_And(m_Value(bits), m_APInt(mask)))))
      return nullptr;
    const APInt own = mask->extractBits(words.size() * word_bits, first * word_bits);
    if (flips ? !own.isSignMask() : !own.isMaxSignedValue()) return nullptr;
    Value* number = real_from(words_of(bits, first, words.size()), type, place);
    Emitter emit(place);
    return flips ? emit.CreateFNeg(number) : emit.CreateUnaryIntrinsic(Intrinsic::fabs, number);
  }

  /// For words that all come from phis, from selects or from shuffles that choose alike.
  Value* in_step(const Words& words, Type* type) {
    auto* last = dyn_cast_or_null<Instruction>(words.front().first);
    if (last == nullptr || !(isa<PHINode, SelectInst>(last) || is_shuffle(last))) return nullptr;
    const unsigned chooser = isa<SelectInst>(last) ? 0 : 1;
    if (isa<SelectInst>(last) && last->getOperand(0)->getType()->isVectorTy()) return nullptr;
    for (const Word& word : words) {
      auto* each = dyn_cast_or_null<Instruction>(word.first);
      if (each == nullptr || each->getParent() != last->getParent() ||
          each->getOpcode() != last->getOpcode() || is_shuffle(each) != is_shuffle(last) ||
          (!isa<PHINode>(each) && each->getOperand(chooser) != last->getOperand(chooser)))
        return nullptr;
      if (last->comesBefore(each)) last = each;
    }
    const auto operand = [&](auto pick, Instruction& place) {
      Words picked = words;
      for (Word& word : picked) word.first = pick(*cast<Instruction>(word.first));
      return real_from(picked, type, place);
    };
    const auto numbered = [&](unsigned number) {
      return operand([&](Instruction& each) { return each.getOperand(number); }, *last);
    };
    if (auto* phi = dyn_cast<PHINode>(last)) {
      PHINode* made = PHINode::Create(type, phi->getNumIncomingValues(), "", phi->getIterator());
      known_[words] = made;
      for (BasicBlock* from : phi->blocks()) {
        const auto incoming = [&](Instruction& each) {
          return cast<PHINode>(each).getIncomingValueForBlock(from);
        };
        const int earlier = made->getBasicBlockIndex(from);
        made->addIncoming(
            earlier >= 0 ? made->getIncomingValue(earlier) : operand(incoming, *from->getTerminator()), from);
      }
      return made;
    }
    Value* first = numbered(isa<SelectInst>(last) ? 1 : 0);
    Value* second = isa<SelectInst>(last) ? numbered(2) : last->getOperand(1);
    Emitter emit(*last);
    return known_[words] = isa<SelectInst>(last) ? emit.CreateSelect(last->getOperand(0), first, second)
                                                 : emit.mark(Mark::shuffle, type, {first, second});
  }

  std::map<Words, Value*> known_;
};

/// Returns whether the store holds numbers, and has been replaced by a store of each.
bool split_store(StoreInst& store, Tracer& tracer) {
  Value* value = store.getValueOperand();
  const unsigned count = words_in(value->getType());
  SmallVector<Type*> types;
  for (unsigned index = 0; index < count; ++index) {
    SmallPtrSet<Value*, 8> seen;
    Type* type = real_at({value, index}, seen);
    types.push_back(type != nullptr && index + words_in(type) <= count ? type : nullptr);
  }
  if (none_of(types, [](Type* type) { return type != nullptr; })) return false;
  Emitter emit(store);
  for (unsigned index = 0; index < count;) {
    Value* part = types[index] != nullptr
                      ? tracer.real_from(words_of(value, index, words_in(types[index])), types[index], store)
                      : Tracer::joined(emit, resolve({value, index}));
    const std::uint64_t offset = index * word_bits / 8;
    emit.CreateAlignedStore(part, emit.CreateInBoundsPtrAdd(store.getPointerOperand(), emit.getInt64(offset)),
                            commonAlignment(store.getAlign(), offset));
    index += words_in(part->getType());
  }
  return true;
}

/// A member of a struct that is built in registers, as a complex number is for a call; null if it is not.
Value* member_of(Value* whole, ArrayRef<unsigned> indices, Type* type) {
  if (Value* known = FindInsertedValue(whole, indices)) return known;
  auto* phi = dyn_cast<PHINode>(whole);
  if (phi == nullptr ||
      any_of(phi->incoming_values(), [&](Value* each) { return !FindInsertedValue(each, indices); }))
    return nullptr;
  PHINode* made = PHINode::Create(type, phi->getNumIncomingValues(), "", phi->getIterator());
  for (const auto [each, from] : zip(phi->incoming_values(), phi->blocks()))
    made->addIncoming(FindInsertedValue(each, indices), from);
  return made;
}

}  // namespace

void trace_reals(Function& function) {
  for (ExtractValueInst* part : instructions_of<ExtractValueInst>(function)) {
    if (Value* member = member_of(part->getAggregateOperand(), part->getIndices(), part->getType()))
      replace(*part, member);
  }
  Tracer tracer;
  SmallVector<std::pair<Instruction*, Value*>> found;
  SmallVector<StoreInst*> split;
  for (Instruction* each : instructions_of(function)) {
    auto* store = dyn_cast<StoreInst>(each);
    if (isa<BitCastInst, ExtractElementInst>(each) && is_real(each->getType())) {
      Type* type = each->getType();
      if (source_of({each, 0}, 0))
        found.emplace_back(each, tracer.real_from(words_of(each, 0, words_in(type)), type, *each));
    } else if (store != nullptr && store->isSimple() && store->getValueOperand()->getType()->isIntegerTy() &&
               split_store(*store, tracer)) {
      split.push_back(store);
    }
  }
  for (const auto& [old, traced] : found) old->replaceAllUsesWith(traced);
  for (StoreInst* store : split) store->eraseFromParent();
}

}  // namespace kiln::compiler::derivative
