#include "compiler/targets/spirv/builtins.hpp"

#include <cstdint>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Module.h>

#include "compiler/legalize/address_spaces.hpp"
#include "compiler/legalize/profile.hpp"
#include "compiler/targets/spirv/soft_float.hpp"
#include "kiln/detail/abi/spirv.hpp"

namespace kiln::compiler::spirv {
namespace {

using namespace llvm;

// The numbers are those of the SPIR-V specification.
enum class Scope : std::uint8_t { device = 1, group = 2, subgroup = 3 };
enum class Order : std::uint8_t {
  relaxed = 0,
  acquire = 2,
  release = 4,
  acquire_release = 8,
  sequential = 16
};
constexpr unsigned local_and_global_memory = 0x300;

/// The exact functions of the OpenCL.std instruction set. The others come from Kiln's own library.
constexpr StringLiteral standard_math =
    "ceil copysign fabs floor fma fmax fmin ilogb ldexp rint round sqrt trunc";

Value* constant(IRBuilderBase& builder, Scope scope) {
  return builder.getInt32(static_cast<unsigned>(scope));
}

Value* constant(IRBuilderBase& builder, Order order) {
  return builder.getInt32(order == Order::relaxed ? 0
                                                  : static_cast<unsigned>(order) | local_and_global_memory);
}

std::string mangled(const Type& type, const Type* pointee) {
  if (type.isPointerTy()) return "PU3AS" + utostr(type.getPointerAddressSpace()) + mangled(*pointee, nullptr);
  if (type.isFloatingPointTy()) return type.isFloatTy() ? "f" : "d";
  if (type.isIntegerTy(1)) return "b";
  return type.isIntegerTy(64) ? "m" : "j";
}

/// The back end knows an instruction by a C++ name, and reads from it what a pointer points to.
Value* emit(IRBuilderBase& builder, const Twine& instruction, Type* result, ArrayRef<Value*> operands) {
  const std::string plain = instruction.str();
  std::string name = "_Z" + utostr(plain.size()) + plain;
  const Type* pointee = result->isVoidTy() ? operands.back()->getType() : result;
  for (const Value* operand : operands) name += mangled(*operand->getType(), pointee);
  auto* type =
      FunctionType::get(result, map_to_vector(operands, [](Value* x) { return x->getType(); }), false);
  FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, type);
  cast<Function>(callee.getCallee())->setCallingConv(CallingConv::SPIR_FUNC);
  CallInst* call = builder.CreateCall(callee, operands);
  call->setCallingConv(CallingConv::SPIR_FUNC);
  return call;
}

Value* position(IRBuilderBase& builder, StringRef name, const LibraryCall& call) {
  const StringRef query = StringSwitch<StringRef>(name)
                              .Case("local_id", "get_local_id")
                              .Case("local_size", "get_local_size")
                              .Case("hardware_group_id", "get_group_id")
                              .Default("");
  if (query.empty()) return nullptr;
  return builder.CreateTrunc(emit(builder, query, builder.getInt64Ty(), call.arguments), call.result);
}

Value* cooperation(IRBuilderBase& builder, StringRef name, const LibraryCall& call) {
  Value* subgroup = constant(builder, Scope::subgroup);
  if (name == "barrier" || name == "subgroup_barrier") {
    Value* scope = name == "barrier" ? constant(builder, Scope::group) : subgroup;
    return emit(builder, "__spirv_ControlBarrier", call.result,
                {scope, scope, constant(builder, Order::sequential)});
  }
  if (name == "subgroup_shuffle") {
    Value* lane = builder.CreateAnd(call.arguments[1], detail::spirv_abi::subgroup_width - 1);
    return emit(builder, "__spirv_GroupNonUniformShuffle", call.result, {subgroup, call.arguments[0], lane});
  }
  if (name == "subgroup_ballot") {
    Value* words = emit(builder, "__spirv_GroupNonUniformBallot",
                        FixedVectorType::get(builder.getInt32Ty(), 4), {subgroup, call.arguments[0]});
    return builder.CreateZExt(builder.CreateExtractElement(words, builder.getInt32(0)), call.result);
  }
  if (name == "only_fences_lanes") {
    return specialization_constant(builder, detail::spirv_abi::fences_for_subgroup_barriers);
  }
  // Lanes run in lockstep, so a shuffle does not wait for one that has left.
  return name == "leave_subgroup" ? builder.getFalse() : nullptr;
}

Value* fence(IRBuilderBase& builder, StringRef name, const LibraryCall& call) {
  const auto [kind, reach] = name.split('_');
  const Order order = StringSwitch<Order>(kind)
                          .Case("acquire", Order::acquire)
                          .Case("release", Order::release)
                          .Case("fence", Order::sequential)
                          .Default(Order::relaxed);
  if (order == Order::relaxed) return nullptr;
  return emit(builder, "__spirv_MemoryBarrier", call.result,
              {constant(builder, reach == "group" ? Scope::group : Scope::device), constant(builder, order)});
}

StringRef atomic_operation(StringRef name) {
  // The space and the width end the name.
  return StringSwitch<StringRef>(name.rsplit('_').first.rsplit('_').first)
      .Case("load", "Load")
      .Case("store", "Store")
      .Case("compare_exchange", "CompareExchange")
      .Case("xchg", "Exchange")
      .Case("add", "IAdd")
      .Case("sub", "ISub")
      .Case("and", "And")
      .Case("or", "Or")
      .Case("xor", "Xor")
      .Case("min", "SMin")
      .Case("max", "SMax")
      .Case("umin", "UMin")
      .Case("umax", "UMax")
      .Case("fadd", "FAddEXT")
      .Default("");
}

Value* atomic(IRBuilderBase& builder, StringRef name, const LibraryCall& call) {
  if (!name.consume_front("atomic_")) return nullptr;
  const StringRef operation = atomic_operation(name);
  if (operation.empty()) return nullptr;
  Value* address = call.arguments.front();
  const Scope scope = space_of(*address) == AddressSpace::local ? Scope::group : Scope::device;
  SmallVector<Value*> operands = {address, constant(builder, scope), constant(builder, Order::relaxed)};
  // A compare-and-swap has an order for failure too, and takes the new value before the expected one.
  if (operation == "CompareExchange") operands.push_back(constant(builder, Order::relaxed));
  append_range(operands, reverse(call.arguments.drop_front()));
  return emit(builder, "__spirv_Atomic" + operation, call.result, operands);
}

Value* math(IRBuilderBase& builder, StringRef name, const LibraryCall& call) {
  if (name == "multiply_high") return emit(builder, "__spirv_ocl_u_mul_hi", call.result, call.arguments);
  if (name == "popcount" || name == "clz")
    return emit(builder, "__spirv_ocl_" + name, call.result, call.arguments);
  if (call.arguments.empty() || !call.arguments.front()->getType()->isFloatingPointTy()) return nullptr;
  const bool on_float = call.arguments.front()->getType()->isFloatTy();
  if (on_float) name.consume_back("f");
  const bool quick = name.consume_front("fast_");
  return emit(builder, (quick ? "__spirv_ocl_native_" : "__spirv_ocl_") + name, call.result, call.arguments);
}

}  // namespace

Profile profile(LLVMContext& context, bool soft_double) {
  const auto provides = [&context, soft_double](StringRef name) {
    if (name.starts_with(soft_double_prefix)) return has_soft_float(context, name);
    if (!name.consume_front("kiln_")) return false;
    if (name.consume_front("atomic_")) {
      return !atomic_operation(name).empty() && (!name.starts_with("fadd") || name.contains("_global_"));
    }
    const auto is_standard = [](StringRef function) {
      return is_contained(split(standard_math, ' '), function);
    };
    return is_standard(name) ? !soft_double : name.consume_back("f") && is_standard(name);
  };
  return {.name = "SPIR-V", .provides = provides, .soft_double = soft_double};
}

Value* specialization_constant(IRBuilderBase& builder, std::uint32_t id) {
  return emit(builder, "__spirv_SpecConstant", builder.getInt32Ty(),
              {builder.getInt32(id), builder.getInt32(0)});
}

Value* call_builtin(IRBuilderBase& builder, const LibraryCall& call) {
  StringRef name = call.name;
  name.consume_front("kiln_");
  for (const auto family : {position, cooperation, fence, atomic, math}) {
    if (Value* result = family(builder, name, call)) return result;
  }
  return nullptr;
}

}  // namespace kiln::compiler::spirv
