// Lowers a kernel to one code object for each AMD chip that the options name.
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/clone.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/link_math.hpp"
#include "compiler/passes/local_memory.hpp"
#include "compiler/targets/amdgcn/chips.hpp"
#include "compiler/targets/amdgcn/link.hpp"
#include "compiler/targets/amdgcn/matrices.hpp"
#include "compiler/targets/amdgcn/primitives.hpp"
#include "compiler/targets/amdgcn/reload.hpp"
#include "compiler/targets/gpu/retarget.hpp"
#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using namespace llvm::AMDGPUAS;
using amdgcn::Chip;

// The oldest version that every supported chip's driver loads.
constexpr unsigned code_object_version = 500;

void place_allocas(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* generic = dyn_cast<AllocaInst>(&instruction);
    if (generic == nullptr || generic->getAddressSpace() == PRIVATE_ADDRESS) continue;
    auto* placed = new AllocaInst(generic->getAllocatedType(), PRIVATE_ADDRESS, generic->getArraySize(),
                                  generic->getAlign(), "", generic->getIterator());
    for (User* user : generic->users()) {
      if (auto* marker = dyn_cast<LifetimeIntrinsic>(user)) {
        marker->setCalledFunction(Intrinsic::getOrInsertDeclaration(
            function.getParent(), marker->getIntrinsicID(), placed->getType()));
      }
    }
    for (Use& use : make_early_inc_range(generic->uses())) {
      if (isa<LifetimeIntrinsic>(use.getUser())) use.set(placed);
    }
    generic->replaceAllUsesWith(
        new AddrSpaceCastInst(placed, generic->getType(), "", generic->getIterator()));
    generic->eraseFromParent();
  }
}

void place_constants(Module& module) {
  for (GlobalVariable& generic : make_early_inc_range(module.globals())) {
    if (generic.getAddressSpace() != FLAT_ADDRESS || !generic.hasInitializer()) continue;
    auto* placed = new GlobalVariable(module, generic.getValueType(), true, GlobalValue::PrivateLinkage,
                                      generic.getInitializer(), "constant", &generic,
                                      GlobalValue::NotThreadLocal, CONSTANT_ADDRESS);
    placed->setAlignment(generic.getAlign());
    generic.replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(placed, generic.getType()));
    generic.eraseFromParent();
  }
}

void make_entry_point(Function& entry, const Kernel& kernel) {
  LLVMContext& context = entry.getContext();
  entry.setCallingConv(CallingConv::AMDGPU_KERNEL);
  entry.setVisibility(GlobalValue::ProtectedVisibility);
  const auto pass_by_value = [&](unsigned parameter, std::uint64_t bytes, std::uint64_t alignment) {
    AttrBuilder attributes(context);
    attributes.addByRefAttr(ArrayType::get(Type::getInt8Ty(context), bytes)).addAlignmentAttr(alignment);
    entry.addParamAttrs(parameter, attributes);
  };
  pass_by_value(0, kernel.argument_bytes, kernel.argument_alignment);
  pass_by_value(1, sizeof(detail::LaunchState), alignof(detail::LaunchState));
  const auto [x, y, z] = kernel.group_size;
  entry.addFnAttr("amdgpu-flat-work-group-size",
                  "1," + std::to_string(x != 0 ? x * y * z : detail::max_group_items));
  entry.addFnAttr("uniform-work-group-size", "true");
  entry.getParent()->addModuleFlag(Module::Error, "amdhsa_code_object_version", code_object_version);
}

/// While it lives, the code generator's first error goes to `error` instead of failing the build.
class ErrorCatcher {
 public:
  ErrorCatcher(LLVMContext& context, std::string& error)
      : context_(context), host_(context.getDiagnosticHandler()) {
    context.setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
    context.setDiagnosticHandlerCallBack(record, &error);
  }
  ErrorCatcher(const ErrorCatcher&) = delete;
  ErrorCatcher& operator=(const ErrorCatcher&) = delete;
  ~ErrorCatcher() { context_.setDiagnosticHandler(std::move(host_)); }

 private:
  static void record(const DiagnosticInfo* diagnostic, void* destination) {
    auto& error = *static_cast<std::string*>(destination);
    if (diagnostic->getSeverity() != DS_Error || !error.empty()) return;
    raw_string_ostream stream(error);
    DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  }

  LLVMContext& context_;
  std::unique_ptr<DiagnosticHandler> host_;
};

/// The metadata is in MessagePack, where a small count is the byte after its key.
bool spills_scalars(StringRef object) {
  return !object.contains(StringLiteral::withInnerNUL(".sgpr_spill_count\0"));
}

/// Reading arguments again costs a little time, so it is only for a kernel that then has registers enough.
std::string generate_object(Function& entry, TargetMachine& machine) {
  const std::unique_ptr<Module> copy = CloneModule(*entry.getParent());
  std::string object = generate_code(*copy, machine, CodeGenFileType::ObjectFile);
  if (!spills_scalars(object)) return object;
  amdgcn::reload_arguments(entry);
  std::string frugal = generate_code(*entry.getParent(), machine, CodeGenFileType::ObjectFile);
  return spills_scalars(frugal) ? object : frugal;
}

/// Leaves a relocatable object, or a refusal, in the image.
LoweredImage compile(Kernel& kernel, const Chip& chip, const Options& options) {
  Module& module = *kernel.module;
  LoweredImage image;
  image.architecture = chip.name;

  amdgcn::lower_tiles(module, chip);
  amdgcn::select_atomics(kernel.entry(), options.hip_device_atomics);
  amdgcn::select_ldexp(module);
  amdgcn::lower_primitives(kernel, chip.lanes);
  // The branches for other subgroup widths go, and their local memory with them.
  run_passes(module, "function(instsimplify,simplifycfg),globaldce");
  image.local_bytes = local_memory_bytes(module);
  if (image.local_bytes > chip.local_bytes) {
    image.refusal = "its Local arrays take " + std::to_string(image.local_bytes) +
                    " bytes of local memory, and the limit is " + std::to_string(chip.local_bytes);
    return image;
  }

  retarget(module, *chip.machine);
  place_local_memory(module, LOCAL_ADDRESS);
  Function& entry = add_launch_state(kernel, CONSTANT_ADDRESS, GLOBAL_ADDRESS, amdgcn::hardware_group_id);
  make_entry_point(entry, kernel);
  link_math(kernel, amdgcn::estimate);
  place_constants(module);
  for (Function& function : module) place_allocas(function);
  optimize_for_gpu(entry, *chip.machine);

  const ErrorCatcher catcher(module.getContext(), image.refusal);
  std::string object = generate_object(entry, *chip.machine);
  if (image.refusal.empty()) image.code = std::move(object);
  return image;
}

Expected<std::vector<LoweredImage>> lower_for_hip(Kernel kernel, const Options& options) {
  Expected<std::vector<Chip>> chips = amdgcn::find_chips(options.hip_chips);
  if (!chips) return chips.takeError();
  const std::unique_ptr<Module> portable = std::move(kernel.module);
  std::vector<LoweredImage> images;
  for (const Chip& chip : *chips) {
    kernel.module = isolate(*portable->getFunction(kernel.symbol), kernel.symbol);
    images.push_back(compile(kernel, chip, options));
  }
  return images;
}

}  // namespace

const Lowering hip_lowering = {
    .extension = "hsaco", .lower = lower_for_hip, .link = amdgcn::link_code_object};

}  // namespace kiln::compiler
