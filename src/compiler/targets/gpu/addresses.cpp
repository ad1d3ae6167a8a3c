#include "compiler/targets/gpu/addresses.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

namespace kiln::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// The numbers of its factors, in order; none for the constant term.
using Product = std::vector<unsigned>;
/// The coefficient of each product. It wraps at 2^64, as addresses do, so equal sums are equal addresses.
using Sum = std::map<Product, std::uint64_t>;

constexpr std::size_t max_terms = 32;
constexpr int max_depth = 24;

void add(Sum& sum, const Sum& other, std::uint64_t factor) {
  for (const auto& [product, coefficient] : other) {
    if ((sum[product] += coefficient * factor) == 0) sum.erase(product);
  }
}

Sum multiply(const Sum& left, const Sum& right) {
  Sum result;
  for (const auto& [first, a] : left) {
    for (const auto& [second, b] : right) {
      Product both;
      std::ranges::merge(first, second, std::back_inserter(both));
      add(result, {{both, a}}, b);
    }
  }
  return result;
}

/// Multiplies out the arithmetic of addresses. What it cannot see into, a base pointer too, is a factor.
class Expander {
 public:
  Sum expand(Value& value, int depth = 0) {
    if (const auto* constant = dyn_cast<ConstantInt>(&value)) {
      return constant->isZero() ? Sum{} : Sum{{{}, constant->getZExtValue()}};
    }
    if (const auto known = sums_.find(&value); known != sums_.end()) return known->second;
    std::optional<Sum> sum = depth < max_depth ? look_into(value, depth + 1) : std::nullopt;
    if (!sum || sum->size() > max_terms) {
      sum = Sum{{{static_cast<unsigned>(factors_.size())}, 1}};
      factors_.push_back(&value);
    }
    return sums_[&value] = *sum;
  }

  /// Whether it is made of the kernel's arguments alone, and so is computed once for all items.
  bool is_common(const Product& product) const {
    return all_of(product, [&](unsigned factor) {
      const auto* load = dyn_cast<LoadInst>(factors_[factor]);
      return load != nullptr && load->getType()->isIntegerTy() &&
             isa<Argument>(getUnderlyingObject(load->getPointerOperand(), 0));
    });
  }

  Value* emit(const Sum& sum, IRBuilder<>& builder) const {
    Value* total = nullptr;
    for (const auto& [product, coefficient] : sum) {
      Value* term = builder.getInt64(coefficient);
      for (const unsigned factor : product) term = builder.CreateMul(factors_[factor], term);
      total = total == nullptr ? term : builder.CreateAdd(total, term);
    }
    return total;
  }

 private:
  std::optional<Sum> look_into(Value& value, int depth) {
    if (auto* step = dyn_cast<GetElementPtrInst>(&value)) return look_into(*step, depth);
    Value *a = nullptr, *b = nullptr;
    std::uint64_t bits = 0;
    Sum sum;
    if (match(&value, m_AddLike(m_Value(a), m_Value(b))) || match(&value, m_Sub(m_Value(a), m_Value(b)))) {
      sum = expand(*a, depth);
      add(sum, expand(*b, depth), isa<SubOperator>(value) ? -1 : 1);
    } else if (match(&value, m_Mul(m_Value(a), m_Value(b)))) {
      sum = expand(*a, depth);
      sum = multiply(sum, expand(*b, depth));
    } else if (match(&value, m_Shl(m_Value(a), m_ConstantInt(bits))) && bits < 64) {
      add(sum, expand(*a, depth), std::uint64_t{1} << bits);
    } else {
      return std::nullopt;
    }
    return sum;
  }

  std::optional<Sum> look_into(GetElementPtrInst& step, int depth) {
    const DataLayout& layout = step.getDataLayout();
    SmallMapVector<Value*, APInt, 4> indices;
    APInt offset(64, 0);
    if (!step.getType()->isPointerTy() || layout.getIndexTypeSizeInBits(step.getType()) != 64 ||
        !step.collectOffset(layout, 64, indices, offset)) {
      return std::nullopt;
    }
    Sum sum = expand(*step.getPointerOperand(), depth);
    add(sum, {{{}, 1}}, offset.getZExtValue());
    for (const auto& [index, scale] : indices) {
      if (!index->getType()->isIntegerTy(64)) return std::nullopt;
      add(sum, expand(*index, depth), scale.getZExtValue());
    }
    return sum;
  }

  std::vector<Value*> factors_;
  DenseMap<Value*, Sum> sums_;
};

/// An address, and its distance from the others of its kind.
struct Row {
  Sum strides;
  std::uint64_t bytes = 0;
  Value* address = nullptr;
};

class BlockRewriter {
 public:
  explicit BlockRewriter(Expander& expander) : expander_(expander) {}

  /// The same address, computed from an earlier one if that is cheaper.
  Value* rewrite(Instruction& access, Value& address) {
    Row row{{}, 0, &address};
    Sum own;
    for (const auto& [product, coefficient] : expander_.expand(address)) {
      if (product.empty()) {
        row.bytes = coefficient;
      } else {
        (expander_.is_common(product) ? row.strides : own)[product] = coefficient;
      }
    }
    if (none_of(own, [](const auto& term) { return term.first.size() > 1; })) return &address;
    std::vector<Row>& rows = rows_[own];
    IRBuilder<> builder(&access);
    if (!rows.empty()) {
      const Row& nearest = *min_element(rows, [&](const Row& a, const Row& b) {
        return cost_of(distance(a, row)) < cost_of(distance(b, row));
      });
      const Sum strides = distance(nearest, row);
      if (strides.empty())
        return builder.CreatePtrAdd(nearest.address, builder.getInt64(row.bytes - nearest.bytes));
      Value*& step = steps_[strides];
      if (step == nullptr) step = expander_.emit(strides, builder);
      const std::uint64_t bytes = std::exchange(row.bytes, nearest.bytes);
      row.address = builder.CreatePtrAdd(nearest.address, step);
      return builder.CreatePtrAdd(rows.emplace_back(row).address, builder.getInt64(bytes - row.bytes));
    }
    return rows.emplace_back(row).address;
  }

 private:
  static Sum distance(const Row& from, const Row& to) {
    Sum strides = to.strides;
    add(strides, from.strides, -1);
    return strides;
  }

  /// Short steps are the likeliest to be taken again.
  std::uint64_t cost_of(const Sum& strides) const {
    if (strides.empty()) return 0;
    if (steps_.contains(strides)) return 1;
    std::uint64_t cost = 1;
    for (const auto& [product, coefficient] : strides)
      cost += 1024 + std::min({coefficient, -coefficient, std::uint64_t{1023}});
    return cost;
  }

  Expander& expander_;
  /// By the part of the address that differs between items.
  std::map<Sum, std::vector<Row>> rows_;
  std::map<Sum, Value*> steps_;
};

}  // namespace

void share_addresses(Function& entry, Optimizer& optimizer) {
  const LoopInfo& loops = optimizer.analyze<LoopAnalysis>(entry);
  Expander expander;
  SmallVector<WeakTrackingVH> replaced;
  for (BasicBlock& block : entry) {
    if (loops.getLoopFor(&block) != nullptr) continue;
    BlockRewriter rewriter(expander);
    for (Instruction& access : block) {
      auto* address = dyn_cast_or_null<GetElementPtrInst>(getLoadStorePointerOperand(&access));
      if (address == nullptr) continue;
      access.setOperand(isa<LoadInst>(access) ? 0 : 1, rewriter.rewrite(access, *address));
      replaced.emplace_back(address);
    }
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}

}  // namespace kiln::compiler
