#include "compiler/derivative/polynomial.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/slots.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using namespace PatternMatch;

constexpr std::size_t most_terms = 32;

// Coefficients wrap round as the integers of the code do.
std::int64_t times(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

void add_term(Polynomial& sum, const Factors& factors, std::int64_t coefficient) {
  std::int64_t& own = sum.terms[factors];
  own = static_cast<std::int64_t>(static_cast<std::uint64_t>(own) + static_cast<std::uint64_t>(coefficient));
  if (own == 0) sum.terms.erase(factors);
}

std::optional<Polynomial> product(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [first, x] : a.terms) {
    for (const auto& [second, y] : b.terms) {
      Factors both = first;
      append_range(both.words, second.words);
      append_range(both.unknowns, second.unknowns);
      sort(both.words);
      sort(both.unknowns);
      both.axis = std::max(first.axis, second.axis);
      if (std::min(first.axis, second.axis) != Factors::no_axis ||
          both.words.size() > std::size(detail::Monomial().words))
        return std::nullopt;
      add_term(result, both, times(x, y));
    }
  }
  return result;
}

}  // namespace

Polynomial Polynomial::constant(std::int64_t number) {
  Polynomial result;
  add_term(result, {}, number);
  return result;
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  for (const auto& [factors, coefficient] : other.terms) add_term(sum, factors, coefficient);
  return sum;
}

Polynomial Polynomial::operator*(std::int64_t factor) const {
  Polynomial result;
  for (const auto& [factors, coefficient] : terms) add_term(result, factors, times(coefficient, factor));
  return result;
}

bool Polynomial::is_known() const {
  return all_of(terms, [](const auto& term) { return term.first.unknowns.empty(); });
}

bool Polynomial::has_index() const {
  return any_of(terms, [](const auto& term) { return term.first.axis != Factors::no_axis; });
}

std::optional<std::int64_t> Polynomial::as_constant() const {
  return *this == constant(coefficient({})) ? std::optional(coefficient({})) : std::nullopt;
}

std::int64_t Polynomial::coefficient(const Factors& factors) const {
  const auto found = terms.find(factors);
  return found != terms.end() ? found->second : 0;
}

Polynomial Polynomial::part(int axis) const {
  Polynomial result;
  for (const auto& [factors, coefficient] : terms) {
    if (factors.axis == axis)
      add_term(result, {Factors::no_axis, factors.words, factors.unknowns}, coefficient);
  }
  return result;
}

Value* Polynomial::emit(Emitter& emit, ArrayRef<Value*> position) const {
  Value* sum = emit.getInt64(0);
  for (const auto& [factors, coefficient] : terms) {
    Value* term = ConstantInt::getSigned(emit.getInt64Ty(), coefficient);
    for (const std::uint32_t word : factors.words) {
      Value* number = emit.argument(emit.getIntNTy(word % 2 != 0 ? 32 : 64), word / 2);
      term = emit.CreateNSWMul(emit.CreateSExt(number, term->getType()), term);
    }
    if (factors.axis != Factors::no_axis) term = emit.CreateNSWMul(position[factors.axis], term);
    sum = emit.CreateNSWAdd(sum, term);
  }
  return sum;
}

void Evaluator::suppose(Value* condition, std::optional<bool> holds) {
  supposed_.erase(condition);
  if (holds) supposed_[condition] = *holds;
  forget();
}

Value* Evaluator::side_of(Instruction& choice) {
  std::array<Value*, 3> parts{};
  if (auto* phi = dyn_cast<PHINode>(&choice)) {
    BasicBlock* yes = nullptr;
    BasicBlock* no = nullptr;
    const BranchInst* branch = GetIfCondition(phi->getParent(), yes, no);
    if (branch == nullptr || branch->getParent() == phi->getParent()) return nullptr;
    parts = {branch->getCondition(), phi->getIncomingValueForBlock(yes), phi->getIncomingValueForBlock(no)};
  } else {
    copy(choice.operand_values(), parts.begin());
  }
  if (const auto* known = dyn_cast<ConstantInt>(parts[0])) return parts[known->isOne() ? 1 : 2];
  if (const auto found = supposed_.find(parts[0]); found != supposed_.end())
    return parts[found->second ? 1 : 2];
  if (open_ == nullptr) open_ = parts[0];
  return nullptr;
}

Polynomial Evaluator::of(Value* integer) {
  if (const auto found = known_.find(integer); found != known_.end()) return found->second;
  std::optional<Polynomial> result = evaluate(integer);
  if (!result || result->terms.size() > most_terms) {
    const unsigned number = unknowns_.try_emplace(integer, unknowns_.size()).first->second;
    result = Polynomial{{{Factors{.words = {}, .unknowns = {number}}, 1}}};
  }
  return known_[integer] = *result;
}

std::optional<Polynomial> Evaluator::within(const Polynomial& value, unsigned bits, bool is_signed) {
  if (!value.is_known()) return std::nullopt;
  const unsigned magnitude = is_signed ? bits - 1 : bits;
  if (magnitude < 63) ranges.insert(Polynomial::constant((std::int64_t{1} << magnitude) - 1) - value);
  if (!is_signed) ranges.insert(value);
  if (is_signed && magnitude < 63) ranges.insert(value + Polynomial::constant(std::int64_t{1} << magnitude));
  has_tight_range |= bits < 32;
  return value;
}

std::optional<Polynomial> Evaluator::exactly(Value* integer, bool is_signed) {
  const unsigned bits = integer->getType()->getIntegerBitWidth();
  if (const auto* number = dyn_cast<ConstantInt>(integer); number != nullptr && bits < 64)
    return Polynomial::constant(is_signed ? number->getSExtValue()
                                          : static_cast<std::int64_t>(number->getZExtValue()));
  return bits <= 64 ? within(of(integer), bits, is_signed) : std::nullopt;
}

std::optional<Polynomial> Evaluator::evaluate(Value* integer) {
  const unsigned bits = integer->getType()->isIntegerTy() ? integer->getType()->getIntegerBitWidth() : 0;
  if (bits == 0 || bits > 64) return std::nullopt;
  if (const auto* number = dyn_cast<ConstantInt>(integer))
    return Polynomial::constant(number->getSExtValue());
  if (const auto found = supposed_.find(integer); found != supposed_.end())
    return Polynomial::constant(found->second ? 1 : 0);
  if (bits == 1 && open_ == nullptr) open_ = integer;
  if (bits == 1) return std::nullopt;
  if (mark_of(*integer) == Mark::position) {
    const auto axis = static_cast<int>(cast<ConstantInt>(cast<User>(integer)->getOperand(0))->getZExtValue());
    return Polynomial{{{Factors{axis, {}, {}}, 1}}};
  }
  if (const std::optional<std::uint32_t> slot = slot_of(*integer); slot && bits >= 32 && bits % 32 == 0)
    return Polynomial{{{Factors{.words = {2 * *slot + (bits == 32 ? 1 : 0)}, .unknowns = {}}, 1}}};
  Value* a = nullptr;
  Value* b = nullptr;
  std::uint64_t n = 0;
  if (isa<SelectInst, PHINode>(integer)) {
    a = side_of(*cast<Instruction>(integer));
    return a != nullptr ? std::optional(of(a)) : std::nullopt;
  }
  if (match(integer, m_AddLike(m_Value(a), m_Value(b)))) return of(a) + of(b);
  if (match(integer, m_Sub(m_Value(a), m_Value(b)))) return of(a) - of(b);
  if (match(integer, m_Not(m_Value(a)))) return Polynomial::constant(-1) - of(a);
  if (match(integer, m_Mul(m_Value(a), m_Value(b)))) return product(of(a), of(b));
  if (match(integer, m_Shl(m_Value(a), m_ConstantInt(n))) && n < 63) return of(a) * (std::int64_t{1} << n);
  if (match(integer, m_Trunc(m_Value(a))) || match(integer, m_Freeze(m_Value(a)))) return of(a);
  if (match(integer, m_ZExtOrSExt(m_Value(a))) && a->getType()->isIntegerTy(1)) {
    const std::optional<std::int64_t> truth = of(a).as_constant();
    return truth ? std::optional(Polynomial::constant((*truth & 1) * (isa<SExtInst>(integer) ? -1 : 1)))
                 : std::nullopt;
  }
  if (match(integer, m_ZExtOrSExt(m_Value(a)))) return exactly(a, isa<SExtInst>(integer));
  // These two are what becomes of a cast to 32 bits and back.
  if (match(integer, m_And(m_Value(a), m_SpecificInt(UINT32_MAX)))) return within(of(a), 32, false);
  if (match(integer, m_AShr(m_Value(a), m_ConstantInt(n))) && n <= 32 && bits == 64) {
    Polynomial quotient = of(a);
    for (auto& [factors, coefficient] : quotient.terms) {
      if (coefficient % (std::int64_t{1} << n) != 0) return std::nullopt;
      coefficient >>= n;
    }
    return within(quotient, bits - n, true);
  }
  return std::nullopt;
}

std::optional<Address> Evaluator::address_of(Value* pointer, Memory& memory) {
  Polynomial bytes;
  while (pointer != nullptr && isa<GetElementPtrInst, SelectInst, PHINode>(pointer)) {
    if (!isa<GetElementPtrInst>(pointer)) {
      pointer = side_of(*cast<Instruction>(pointer));
      continue;
    }
    auto& step = *cast<GetElementPtrInst>(pointer);
    APInt constant(64, 0);
    SmallMapVector<Value*, APInt, 4> scales;
    if (!step.collectOffset(step.getDataLayout(), 64, scales, constant)) return std::nullopt;
    bytes = bytes + Polynomial::constant(constant.getSExtValue());
    for (const auto& [index, scale] : scales) {
      if (!index->getType()->isIntegerTy(64)) return std::nullopt;
      bytes = bytes + of(index) * scale.getSExtValue();
    }
    pointer = step.getPointerOperand();
  }
  const Region* operand = pointer != nullptr && slot_of(*pointer) ? memory.operand_of(pointer) : nullptr;
  return operand != nullptr ? std::optional(Address{operand, bytes}) : std::nullopt;
}

}  // namespace kiln::compiler::derivative
