// The vectorizer compares a vector of 64-bit indices with the last, which for 16 lanes takes six
// instructions.
#include "compiler/targets/cpu/masks.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/rewrite.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;
using namespace PatternMatch;

bool numbers_lanes(const Constant& vector, unsigned lanes) {
  return all_of(seq(lanes),
                [&](unsigned lane) { return match(vector.getAggregateElement(lane), m_SpecificInt(lane)); });
}

}  // namespace

void make_masks_from_bits(Function& function) {
  SmallVector<WeakTrackingVH> unused;
  for (ICmpInst* test : instructions_of<ICmpInst>(function)) {
    const auto* type = dyn_cast<FixedVectorType>(test->getOperand(0)->getType());
    Value* indices = nullptr;
    Constant* steps = nullptr;
    if (type == nullptr || !type->getElementType()->isIntegerTy(64) || type->getNumElements() < 8 ||
        type->getNumElements() > 64 || test->getPredicate() != CmpInst::ICMP_ULE ||
        !match(test->getOperand(0), m_DisjointOr(m_Value(indices), m_Constant(steps)))) {
      continue;
    }
    const unsigned lanes = type->getNumElements();
    Value* first = getSplatValue(indices);
    Value* last = getSplatValue(test->getOperand(1));
    if (first == nullptr || last == nullptr || !numbers_lanes(*steps, lanes)) continue;

    IRBuilder<> builder(test);
    Value* later = builder.CreateBinaryIntrinsic(Intrinsic::umin, builder.CreateSub(last, first),
                                                 builder.getInt64(lanes - 1));
    Value* bits = builder.CreateSub(builder.CreateShl(builder.getInt64(2), later), builder.getInt64(1));
    bits = builder.CreateSelect(builder.CreateICmpULE(first, last), bits, builder.getInt64(0));
    unused.push_back(test->getOperand(0));
    replace(*test,
            builder.CreateBitCast(builder.CreateTrunc(bits, builder.getIntNTy(lanes)), test->getType()));
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
}

}  // namespace kiln::compiler::cpu
