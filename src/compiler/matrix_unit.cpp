#include "compiler/matrix_unit.hpp"

#include <bit>

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/optimize.hpp"
#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using detail::MatrixQuery;

/// A tile that takes more could not stay in registers anyway.
constexpr std::uint64_t most_unrolled_instructions = 200'000;

/// An item that is a whole subgroup has long rows, which are better left to a vectorizer.
constexpr unsigned most_trips_alone = 3;

struct Unrolling {
  const LoopInfo& loops;
  ScalarEvolution& evolution;
  unsigned most_trips;
  SmallPtrSet<const Loop*, 32> wanted{};

  /// Marks the wanted loops in a nest, from the inside out while they are small enough. Returns the nest's
  /// size once they are unrolled.
  std::uint64_t mark(Loop& loop) {
    std::uint64_t size = 0;
    for (const BasicBlock* block : loop.blocks())
      size += loops.getLoopFor(block) == &loop ? block->size() : 0;
    for (Loop* inner : loop) size += mark(*inner);
    const unsigned trips = wanted.contains(&loop) ? evolution.getSmallConstantTripCount(&loop) : 0;
    if (trips == 0) return size;
    // Below -O2, clang has marked every loop as not to be unrolled.
    loop.setLoopID(nullptr);
    const bool unrolls = trips <= most_trips && size * trips <= most_unrolled_instructions;
    addStringMetadataToLoop(&loop, unrolls ? "llvm.loop.unroll.count" : slots_tag.data(), trips);
    return unrolls ? size * trips : size;
  }
};

/// A loop that has already gone has left a constant for its counter, and so is not taken for the one round
/// it.
void unroll_marked_loops(Function& kernel, unsigned most_trips) {
  Module& module = *kernel.getParent();
  Optimizer optimizer(module);
  // What is the same in each iteration is better not copied.
  optimizer.run(module, "function(loop-mssa(licm,loop-rotate))");
  const LoopInfo& loops = optimizer.analyze<LoopAnalysis>(kernel);
  Unrolling unrolling{loops, optimizer.analyze<ScalarEvolutionAnalysis>(kernel), most_trips};
  for (const CallInst* marker : calls_to(module, Primitive::unroll)) {
    const auto* counter = dyn_cast<PHINode>(marker->getArgOperand(0));
    if (counter != nullptr && loops.isLoopHeader(counter->getParent()))
      unrolling.wanted.insert(loops.getLoopFor(counter->getParent()));
  }
  erase_calls(module, Primitive::unroll);
  for (Loop* loop : loops) unrolling.mark(*loop);
  FunctionPassManager passes;
  passes.addPass(createFunctionToLoopPassAdaptor(LoopFullUnrollPass(2, /*OnlyWhenForced=*/true)));
  optimizer.run(kernel, passes);
}

void erase_all_but(Module& module, const MatrixUnit& unit) {
  const auto erase_unless = [&](bool is_kept, std::initializer_list<Primitive> primitives) {
    for (const Primitive primitive : primitives) {
      if (!is_kept) erase_calls(module, primitive);
    }
  };
  erase_unless(unit.row_lanes != 0, {Primitive::matrix_step});
  erase_unless(unit.loads_blocks, {Primitive::matrix_load});
  erase_unless(any_of(unit.instructions, [](const auto& each) { return each.joins_subgroups; }),
               {Primitive::matrix_start, Primitive::matrix_wait});
  erase_unless(unit.has_routine, {Primitive::matrix_routine});
  erase_unless(unit.copies_ahead, {Primitive::copy_start, Primitive::copy_commit, Primitive::copy_wait});
  erase_calls(module, Primitive::unroll);
}

}  // namespace

unsigned constant_argument(const CallInst& call, unsigned number) {
  return cast<ConstantInt>(call.getArgOperand(number))->getZExtValue();
}

bool uses_tiles(Module& module) {
  constexpr std::array signs = {Primitive::matrix_unit, Primitive::copy_start, Primitive::copy_commit,
                                Primitive::unroll};
  return any_of(signs, [&](Primitive sign) { return !calls_to(module, sign).empty(); });
}

bool multiplies(Module& module, MatrixType type) {
  return any_of(calls_to(module, Primitive::matrix_unit), [&](const CallInst* call) {
    return static_cast<MatrixQuery>(constant_argument(*call, 0)) == MatrixQuery::depth &&
           static_cast<MatrixType>(constant_argument(*call, 1)) == type;
  });
}

void adopt_matrix_unit(Module& module, MatrixUnit unit, unsigned lanes) {
  if (!uses_tiles(module)) return;
  // The plain form has longer runs, so a kernel that has no work for the unit is better off without it.
  const bool has_work = any_of(enumerate(unit.instructions), [&](const auto& each) {
    return each.value().depth != 0 && multiplies(module, static_cast<MatrixType>(each.index()));
  });
  if (!has_work) unit = {.copies_ahead = unit.copies_ahead, .has_routine = unit.has_routine};
  replace_calls(module, Primitive::matrix_unit, [&](IRBuilder<>& builder, CallInst& call) {
    return builder.getInt32(unit.answer(static_cast<MatrixQuery>(constant_argument(call, 0)),
                                        static_cast<MatrixType>(constant_argument(call, 1))));
  });
  fold_calls(module, Primitive::subgroup_width, lanes);
  run_passes(module, "function(sccp,simplifycfg)");
  clean_up(module);
  if (const auto markers = calls_to(module, Primitive::unroll); !markers.empty()) {
    unroll_marked_loops(*markers.front()->getFunction(), lanes > 1 ? ~0U : most_trips_alone);
    run_passes(module, "function(instsimplify,simplifycfg)");
    clean_up(module);
  }
  erase_all_but(module, unit);
}

void decline_matrix_units(Module& module) {
  fold_calls(module, Primitive::matrix_unit, 0);
  erase_all_but(module, {});
}

Type* sum_type_of(MatrixType type, LLVMContext& context) {
  if (type == MatrixType::int8 || type == MatrixType::uint8) return Type::getInt32Ty(context);
  return type == MatrixType::float64 ? Type::getDoubleTy(context) : Type::getFloatTy(context);
}

MatrixStep::MatrixStep(IRBuilder<>& builder, CallInst& call, const MatrixUnit& unit)
    : builder_(builder),
      call_(call),
      type_(static_cast<MatrixType>(constant_argument(call, 0))),
      run_(unit.run),
      sum_count_(unit.run * (unit.block_rows >> std::popcount(unit.row_lanes))) {}

Type* MatrixStep::sum_type() const { return sum_type_of(type_, call_.getContext()); }

Value* MatrixStep::load(unsigned argument, Type* piece, unsigned number) const {
  return builder_.CreateAlignedLoad(
      piece, builder_.CreateConstInBoundsGEP1_32(piece, call_.getArgOperand(argument), number), Align(4));
}

Value* MatrixStep::address_of_sum(unsigned number) const {
  const unsigned slot = number / run_ * constant_argument(call_, 2) + number % run_;
  return builder_.CreateConstInBoundsGEP1_32(sum_type(), call_.getArgOperand(1), slot);
}

SmallVector<Value*> MatrixStep::sums() const {
  SmallVector<Value*> values;
  for (unsigned n = 0; n < sum_count_; ++n)
    values.push_back(builder_.CreateLoad(sum_type(), address_of_sum(n)));
  return values;
}

void MatrixStep::set_sums(ArrayRef<Value*> sums) const {
  for (const auto [number, sum] : enumerate(sums)) builder_.CreateStore(sum, address_of_sum(number));
}

}  // namespace kiln::compiler
