#include "compiler/targets/source/metal_tiles.hpp"

#include "compiler/legalize/passes.hpp"
#include "compiler/matrix_unit.hpp"
#include "compiler/optimize.hpp"
#include "compiler/primitives.hpp"
#include "kiln/detail/abi/source.hpp"

namespace kiln::compiler::source {
namespace {

using namespace llvm;

/// Factors of 16 bits are widened, which is exact.
Value* term(IRBuilder<>& builder, const MatrixStep& step, bool is_left, unsigned number) {
  const bool is_short = step.type() == MatrixType::float16 || step.type() == MatrixType::bfloat16;
  const auto load = [&](Type* type, unsigned n) {
    return is_left ? step.left(type, n) : step.right(type, n);
  };
  if (!is_short) return load(builder.getFloatTy(), number);
  Value* bits = builder.CreateLShr(load(builder.getInt32Ty(), 0), std::uint64_t{16} * number);
  if (step.type() == MatrixType::bfloat16)
    return builder.CreateBitCast(builder.CreateShl(bits, 16), builder.getFloatTy());
  return builder.CreateFPExt(
      builder.CreateBitCast(builder.CreateTrunc(bits, builder.getInt16Ty()), builder.getHalfTy()),
      builder.getFloatTy());
}

}  // namespace

void lower_metal_tiles(Module& module) {
  if (!uses_tiles(module)) return;
  MatrixUnit unit{.row_lanes = 0b10110, .run = 2, .block_rows = 8};
  for (const MatrixType type :
       {MatrixType::float16, MatrixType::bfloat16, MatrixType::float32, MatrixType::tf32})
    unit[type] = {.depth = 8, .right_form = detail::RightForm::as_sums};
  adopt_matrix_unit(module, unit, detail::source_abi::metal_subgroup_width);
  replace_calls(module, Primitive::matrix_step, [&](IRBuilder<>& builder, CallInst& call) {
    const MatrixStep step(builder, call, unit);
    SmallVector<Value*> arguments;
    for (const unsigned n : seq(4U)) arguments.push_back(term(builder, step, n < 2, n % 2));
    append_range(arguments, step.sums());
    CallInst* pair =
        call_library(builder, "kiln_simdgroup_step", builder.getInt64Ty(), arguments, Effects::any);
    pair->getCalledFunction()->setOnlyAccessesInaccessibleMemory();
    pair->getCalledFunction()->setConvergent();
    const auto sum = [&](Value* bits) {
      return builder.CreateBitCast(builder.CreateTrunc(bits, builder.getInt32Ty()), builder.getFloatTy());
    };
    step.set_sums({sum(pair), sum(builder.CreateLShr(pair, 32))});
    return nullptr;
  });
  clean_up(module);
}

}  // namespace kiln::compiler::source
