// The layouts and the descriptors are those of the chapters on `mma` and `wgmma` in NVIDIA's "PTX ISA".
#include "compiler/targets/ptx/matrices.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/matrix_unit.hpp"
#include "compiler/optimize.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/targets/ptx/roundings.hpp"
#include "compiler/uniformity.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using namespace llvm::NVPTXAS;

constexpr unsigned warp_lanes = 32;
constexpr unsigned ampere = 80, hopper = 90;
constexpr StringLiteral joining_architecture = "sm_90a";
constexpr StringLiteral wait_for_all = "wgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned 0;";

struct Factors {
  MatrixType type;
  unsigned depth;
  StringLiteral name, sum_name;
};

constexpr std::array<Factors, 6> all_factors = {{
    {MatrixType::float16, 16, "f16", "f32"},
    {MatrixType::bfloat16, 16, "bf16", "f32"},
    {MatrixType::tf32, 8, "tf32", "f32"},
    {MatrixType::float64, 8, "f64", "f64"},
    {MatrixType::int8, 32, "s8", "s32"},
    {MatrixType::uint8, 32, "u8", "s32"},
}};

const Factors& factors_of(MatrixType type) {
  return *find_if(all_factors, [&](const Factors& each) { return each.type == type; });
}

/// An item that fails leaves, and `wgmma` is an illegal instruction once a whole warp of its four has left.
bool may_lose_items_before_joining(Function& kernel) {
  Module& module = *kernel.getParent();
  if (calls_to(module, Primitive::stop).empty()) return false;
  fold_calls(module, Primitive::subgroup_width, warp_lanes);
  run_passes(module, "function(instsimplify,simplifycfg,mergereturn)");
  SmallPtrSet<BasicBlock*, 32> before;
  for (CallInst* start : calls_to(module, Primitive::matrix_start))
    before.insert_range(inverse_depth_first(start->getParent()));
  const Uniformity uniformity(kernel);
  return any_of(before, [&](BasicBlock* block) {
    return uniformity.varies(*block->getTerminator()) &&
           any_of(successors(block), [&](const BasicBlock* next) { return !uniformity.can_return(*next); });
  });
}

MatrixUnit unit_of(unsigned number, bool may_join) {
  if (number < ampere) return {};
  MatrixUnit unit{
      .row_lanes = 0b11100, .run = 2, .block_rows = 16, .loads_blocks = true, .copies_ahead = true};
  for (const Factors& each : all_factors) {
    unit[each.type] = {.depth = each.depth, .joins_subgroups = may_join && each.type != MatrixType::float64};
  }
  return unit;
}

/// Builds a statement of inline assembly that updates some sums.
class Assembly {
 public:
  explicit Assembly(ArrayRef<Value*> sums = {}) : sums_(sums) {}

  static std::string list(unsigned first, unsigned count) {
    SmallVector<std::string> names;
    for (unsigned n = first; n < first + count; ++n) names.push_back("$" + utostr(n));
    return "{" + join(names, ", ") + "}";
  }

  /// The text that stands for the sums, and for further operands.
  std::string sums() const { return list(0, sums_.size()); }
  std::string operand(Value* value) { return StringRef(operands(value)).trim("{}").str(); }
  std::string operands(ArrayRef<Value*> values) {
    const unsigned first = 2 * sums_.size() + operands_.size();
    append_range(operands_, values);
    return list(first, values.size());
  }

  /// Returns the new sums. One that is not `ordered` touches no memory, and may move.
  SmallVector<Value*> emit(IRBuilderBase& builder, const Twine& text, bool ordered) const {
    SmallVector<std::string> constraints;
    for (const Value* sum : sums_) constraints.push_back("=" + register_class(*sum));
    for (unsigned tied = 0; tied < sums_.size(); ++tied) constraints.push_back(utostr(tied));
    for (const Value* each : operands_) constraints.push_back(register_class(*each));
    if (ordered) constraints.emplace_back("~{memory}");
    SmallVector<Value*> arguments(sums_);
    append_range(arguments, operands_);
    const auto types_of = [](ArrayRef<Value*> values) {
      return map_to_vector(values, [](const Value* each) { return each->getType(); });
    };
    Type* result =
        sums_.empty() ? builder.getVoidTy() : StructType::get(builder.getContext(), types_of(sums_));
    auto* type = FunctionType::get(result, types_of(arguments), false);
    CallInst* call =
        builder.CreateCall(InlineAsm::get(type, text.str(), join(constraints, ","), ordered), arguments);
    call->setConvergent();
    call->setDoesNotThrow();
    if (!ordered) call->setDoesNotAccessMemory();
    SmallVector<Value*> results;
    for (unsigned n = 0; n < sums_.size(); ++n) results.push_back(builder.CreateExtractValue(call, n));
    return results;
  }

 private:
  static std::string register_class(const Value& value) {
    if (value.getType()->isIntegerTy()) return "r";
    return value.getType()->isFloatTy() ? "f" : "d";
  }

  SmallVector<Value*> sums_, operands_;
};

SmallVector<Value*> emit_mma(IRBuilderBase& builder, const Factors& factors, StringRef shape,
                             ArrayRef<Value*> sums, ArrayRef<Value*> left, ArrayRef<Value*> right) {
  Assembly assembly(sums);
  const std::string a = assembly.operands(left), b = assembly.operands(right);
  return assembly.emit(builder,
                       "mma.sync.aligned." + shape + ".row.col." + factors.sum_name + "." + factors.name +
                           "." + factors.name + "." + factors.sum_name + " " + assembly.sums() + ", " + a +
                           ", " + b + ", " + assembly.sums() + ";",
                       /*ordered=*/false);
}

/// A lane has two registers of terms for each of its two rows. The instructions want the rows to alternate.
constexpr std::array<unsigned, 4> left_order = {0, 2, 1, 3};

void lower_step(IRBuilder<>& builder, const MatrixStep& step, unsigned number) {
  const Factors& factors = factors_of(step.type());
  const bool is_double = step.type() == MatrixType::float64;
  Type* word = is_double ? builder.getDoubleTy() : builder.getInt32Ty();
  const auto left = map_to_vector(left_order, [&](unsigned n) { return step.left(word, n); });
  const std::array<Value*, 2> right = {step.right(word, 0), step.right(word, 1)};
  SmallVector<Value*> sums = step.sums();
  if (!is_double || number >= hopper)
    return step.set_sums(emit_mma(builder, factors, "m16n8k" + utostr(factors.depth), sums, left, right));
  for (const unsigned n : seq(4U)) {
    Value** const row = &sums[2 * (n % 2)];
    copy(emit_mma(builder, factors, "m8n8k4", {row, 2}, left[n], right[n / 2]), row);
  }
  step.set_sums(sums);
}

Value* in_space(IRBuilderBase& builder, Value* address, unsigned space) {
  return builder.CreateAddrSpaceCast(address, builder.getPtrTy(space));
}

void lower_load(IRBuilder<>& builder, CallInst& call) {
  const Intrinsic::ID id = constant_argument(call, 2) != 0
                               ? Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16
                               : Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_b16;
  Value* line = in_space(builder, call.getArgOperand(1), ADDRESS_SPACE_SHARED);
  Value* words = builder.CreateIntrinsic(id, {line->getType()}, {line});
  for (const unsigned n : seq(4U)) {
    builder.CreateStore(builder.CreateExtractValue(words, n),
                        builder.CreateConstInBoundsGEP1_32(builder.getInt32Ty(), call.getArgOperand(0), n));
  }
}

/// Text that sets the register `name` to a factor's address and two strides, in units of 16 bytes, and to how
/// the chunks of a line are permuted. Left to LLVM, this would be done in 64 bits for each instruction.
std::string describe(IRBuilderBase& builder, Assembly& assembly, StringRef name, Value* address,
                     std::uint32_t form) {
  const std::uint32_t line = detail::line_bytes_in(form);
  const std::uint32_t leading = detail::is_across_terms(form) ? detail::panel_bytes_in(form) / 16 : 1;
  const std::uint32_t swizzle = line == 128 ? 1 : line == 64 ? 2 : 3;
  std::int64_t offset = 0;
  Value* base = GetPointerBaseWithConstantOffset(address, offset, builder.GetInsertBlock()->getDataLayout());
  Value* start = builder.CreatePtrToInt(in_space(builder, base, ADDRESS_SPACE_SHARED), builder.getInt32Ty());
  return formatv("shr.u32 low, {0}, 4; add.s32 low, low, {1}; mov.b64 {2}, {{low, {3}};\n\t",
                 assembly.operand(start), offset / 16 + (leading << 16), name, 8 * line / 16 | swizzle << 30);
}

/// Passes the sums at `addresses` through the statement that `text` writes.
void update_sums(IRBuilderBase& builder, Type* type, ArrayRef<Value*> addresses,
                 function_ref<std::string(Assembly&)> text) {
  Assembly assembly(
      map_to_vector(addresses, [&](Value* each) -> Value* { return builder.CreateLoad(type, each); }));
  const std::string statement = text(assembly);
  for (const auto [sum, address] : zip(assembly.emit(builder, statement, /*ordered=*/true), addresses))
    builder.CreateStore(sum, address);
}

/// Calls of `kiln_matrix_start` that become one statement. Between two statements LLVM could move a register
/// that an instruction is still using, and the assembler would then have them wait for each other.
class Batch {
 public:
  /// Takes a left factor from private memory at once, since the next call may reuse that.
  void add(CallInst& call) {
    IRBuilder<> builder(&call);
    Start& start = starts_.emplace_back(Start{&call});
    for (unsigned n = 0; constant_argument(call, 4) == 0 && n < left_order.size(); ++n) {
      Type* word = builder.getInt32Ty();
      start.held.push_back(builder.CreateLoad(
          word, builder.CreateConstInBoundsGEP1_32(word, call.getArgOperand(3), left_order[n])));
    }
  }

  /// Replaces the calls so far.
  void emit(bool commits) {
    if (starts_.empty()) return;
    IRBuilder<> builder(starts_.back().call);
    const Factors& factors = factors_of(static_cast<MatrixType>(constant_argument(*starts_.back().call, 0)));
    const unsigned count = constant_argument(*starts_.back().call, 2) / 2;
    Type* sum = sum_type_of(factors.type, builder.getContext());
    SmallSetVector<Value*, 4> rows;
    for (const Start& start : starts_) rows.insert(start.call->getArgOperand(1));
    SmallVector<Value*> addresses;
    for (Value* row : rows) {
      // The instruction lists the two rows of one block after another.
      for (const unsigned n : seq(count))
        addresses.push_back(
            builder.CreateConstInBoundsGEP1_32(sum, row, n / 2 % 2 * count / 2 + n / 4 * 2 + n % 2));
    }
    update_sums(builder, sum, addresses, [&](Assembly& assembly) {
      std::string text = "{ .reg .b32 low; .reg .b64 left, right;\n\twgmma.fence.sync.aligned;\n\t";
      for (const Start& start : starts_) {
        const unsigned row = find(rows, start.call->getArgOperand(1)) - rows.begin();
        text += instruction(builder, assembly, factors, start, Assembly::list(row * count, count));
      }
      return text + (commits ? "wgmma.commit_group.sync.aligned; }" : "}");
    });
    for (const Start& start : starts_) start.call->eraseFromParent();
    starts_.clear();
  }

 private:
  struct Start {
    CallInst* call;
    SmallVector<Value*, 4> held{};
  };

  static std::string instruction(IRBuilderBase& builder, Assembly& assembly, const Factors& factors,
                                 const Start& start, StringRef sums) {
    const CallInst& call = *start.call;
    const unsigned left_form = constant_argument(call, 4), right_form = constant_argument(call, 6);
    std::string text = describe(builder, assembly, "right", call.getArgOperand(5), right_form);
    if (left_form != 0) text += describe(builder, assembly, "left", call.getArgOperand(3), left_form);
    text += formatv("wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{3} {4}, {5}, right, 1",
                    constant_argument(call, 2), factors.depth, factors.sum_name, factors.name, sums,
                    left_form == 0 ? assembly.operands(start.held) : "left");
    // Neither factor is negated.
    if (factors.sum_name == "f32") text += ", 1, 1";
    if (factors.type == MatrixType::float16 || factors.type == MatrixType::bfloat16) {
      if (left_form != 0) text += detail::is_across_terms(left_form) ? ", 1" : ", 0";
      text += detail::is_across_terms(right_form) ? ", 1" : ", 0";
    }
    return text + ";\n\t";
  }

  SmallVector<Start> starts_;
};

void lower_starts(BasicBlock& block) {
  Batch batch;
  for (Instruction& instruction : make_early_inc_range(block)) {
    if (primitive_called(instruction) != Primitive::matrix_start) continue;
    auto& call = cast<CallInst>(instruction);
    batch.add(call);
    if (call.getArgOperand(7) != ConstantInt::getFalse(call.getContext())) batch.emit(/*commits=*/true);
  }
  batch.emit(/*commits=*/false);
}

void lower_wait(IRBuilder<>& builder, CallInst& call) {
  Type* sum = sum_type_of(static_cast<MatrixType>(constant_argument(call, 0)), call.getContext());
  const auto addresses = map_to_vector(seq(constant_argument(call, 2)), [&](unsigned n) {
    return builder.CreateConstInBoundsGEP1_32(sum, call.getArgOperand(1), n);
  });
  update_sums(builder, sum, addresses, [&](Assembly&) {
    return "wgmma.wait_group.sync.aligned " + utostr(constant_argument(call, 3)) + ";";
  });
}

/// Sums that have stayed in private memory are stored right after the instruction, so that must have ended.
void finish_stored_products(Function& kernel) {
  const auto is_stored = [](const User* sum) { return any_of(sum->users(), IsaPred<StoreInst>); };
  for (CallInst* call : instructions_of<CallInst>(kernel)) {
    const auto* assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
    if (assembly == nullptr || !assembly->getAsmString().contains("mma_async") ||
        none_of(call->users(), is_stored))
      continue;
    const std::string text = (assembly->getAsmString() + "\n\t" + wait_for_all).str();
    call->setCalledOperand(
        InlineAsm::get(call->getFunctionType(), text, assembly->getConstraintString(), true));
  }
}

/// `wgmma` reads local memory by another route than stores take, and takes the permutation of a line from its
/// address.
void prepare_local_memory(Module& module) {
  for (CallInst* barrier : calls_to(module, Primitive::barrier)) {
    IRBuilder<> builder(barrier);
    Assembly().emit(builder, "fence.proxy.async.shared::cta;", /*ordered=*/true);
  }
  constexpr std::uint64_t least_pattern = 256, largest_pattern = 1024;
  for (GlobalVariable& local : make_filter_range(module.globals(), is_local_memory)) {
    const std::uint64_t bytes = local.getValueType()->getArrayNumElements();
    if (bytes % least_pattern == 0)
      local.setAlignment(
          std::max(local.getAlign().valueOrOne(), commonAlignment(Align(largest_pattern), bytes)));
  }
}

bool points_only_to(const Value* address, function_ref<bool(const Value*)> is_wanted) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(address, objects, nullptr, 0);
  return all_of(objects, is_wanted);
}

/// A copy that no pipeline takes into a batch has ended by the next barrier.
void await_loose_copies(Module& module) {
  SetVector<Instruction*> reached(from_range, calls_to(module, Primitive::copy_start));
  SmallVector<Instruction*> barriers;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    Instruction* at = reached[next];
    const std::optional<Primitive> primitive = primitive_called(*at);
    if (primitive == Primitive::barrier || primitive == Primitive::subgroup_barrier) {
      barriers.push_back(at);
    } else if (at->isTerminator()) {
      for (BasicBlock* block : successors(at)) reached.insert(&block->front());
    } else if (primitive != Primitive::copy_commit) {
      reached.insert(at->getNextNode());
    }
  }
  for (Instruction* barrier : barriers)
    IRBuilder<>(barrier).CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_all, {});
}

/// A copy that is not seen to go from an array to local memory stays an ordinary one.
void lower_copies(Function& kernel) {
  Module& module = *kernel.getParent();
  const auto is_local = [](const Value* object) {
    const auto* global = dyn_cast<GlobalVariable>(object);
    return global != nullptr ? is_local_memory(*global)
                             : primitive_called(*object) == Primitive::dynamic_local;
  };
  const auto is_array = [](const Value* object) {
    const auto* load = dyn_cast<LoadInst>(object);
    return load != nullptr && isa<Argument, LoadInst>(getUnderlyingObject(load->getPointerOperand(), 0));
  };
  replace_calls(module, Primitive::copy_start, [&](IRBuilder<>& builder, CallInst& call) {
    Value* to = call.getArgOperand(0);
    Value* from = call.getArgOperand(1);
    Value* present = call.getArgOperand(3);
    const unsigned bytes = constant_argument(call, 2);
    const bool is_whole = present == call.getArgOperand(2);
    if (!points_only_to(to, is_local) || !points_only_to(from, is_array)) {
      if (!is_whole) builder.CreateMemSet(to, builder.getInt8(0), bytes, Align(bytes));
      return builder.CreateMemCpy(to, Align(bytes), from, Align(bytes), present);
    }
    using namespace Intrinsic;
    constexpr std::array<ID, 3> whole = {nvvm_cp_async_ca_shared_global_4, nvvm_cp_async_ca_shared_global_8,
                                         nvvm_cp_async_cg_shared_global_16};
    constexpr std::array<ID, 3> partial = {nvvm_cp_async_ca_shared_global_4_s,
                                           nvvm_cp_async_ca_shared_global_8_s,
                                           nvvm_cp_async_cg_shared_global_16_s};
    const std::array arguments = {in_space(builder, to, ADDRESS_SPACE_SHARED),
                                  in_space(builder, from, ADDRESS_SPACE_GLOBAL), present};
    return builder.CreateIntrinsic((is_whole ? whole : partial)[bytes / 8],
                                   ArrayRef(arguments).drop_back(is_whole ? 1 : 0));
  });
  replace_calls(module, Primitive::copy_commit, [](IRBuilder<>& builder, CallInst&) {
    return builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_commit_group, {});
  });
  replace_calls(module, Primitive::copy_wait, [](IRBuilder<>& builder, CallInst& call) {
    return builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_group, {call.getArgOperand(0)});
  });
}

void lower_each(Module& module, Primitive primitive, function_ref<void(IRBuilder<>&, CallInst&)> lower) {
  replace_calls(module, primitive, [&](IRBuilder<>& builder, CallInst& call) {
    lower(builder, call);
    return nullptr;
  });
}

}  // namespace

SmallVector<StringRef> architectures_for_tiles(Module& module) {
  const auto is_multiplied = [&](const Factors& each) { return multiplies(module, each.type); };
  const auto is_joined = [](const CallInst* call) {
    return static_cast<MatrixType>(constant_argument(*call, 0)) != MatrixType::float32;
  };
  SmallVector<StringRef> architectures;
  if (any_of(all_factors, is_multiplied) || !calls_to(module, Primitive::copy_start).empty())
    architectures.push_back("sm_80");
  if (multiplies(module, MatrixType::float64) || any_of(calls_to(module, Primitive::matrix_start), is_joined))
    architectures.push_back(joining_architecture);
  return architectures;
}

void lower_tiles(const Kernel& kernel, StringRef architecture, unsigned number) {
  Module& module = *kernel.module;
  if (!uses_tiles(module)) return;
  const MatrixUnit unit =
      unit_of(number, architecture == joining_architecture && !may_lose_items_before_joining(kernel.entry()));
  adopt_matrix_unit(module, unit, warp_lanes);
  if (number < ampere) return;
  await_loose_copies(module);
  if (!calls_to(module, Primitive::matrix_start).empty()) prepare_local_memory(module);
  lower_each(module, Primitive::matrix_step, [&](IRBuilder<>& builder, CallInst& call) {
    lower_step(builder, {builder, call, unit}, number);
  });
  lower_each(module, Primitive::matrix_load, lower_load);
  for (BasicBlock& block : kernel.entry()) lower_starts(block);
  lower_each(module, Primitive::matrix_wait, lower_wait);
  lower_copies(kernel.entry());
  clean_up(module);
  pair_roundings(kernel.entry());
  finish_stored_products(kernel.entry());
}

}  // namespace kiln::compiler
