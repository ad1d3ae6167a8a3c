#include "compiler/targets/spirv/module.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/legalize/address_spaces.hpp"
#include "compiler/legalize/legalize.hpp"
#include "compiler/targets/spirv/body.hpp"
#include "kiln/detail/abi/source.hpp"
#include "kiln/detail/abi/spirv.hpp"

namespace kiln::compiler::spirv {
namespace {

using namespace llvm;
namespace source_abi = detail::source_abi;

MDNode* integers(LLVMContext& context, ArrayRef<std::uint32_t> values) {
  return MDNode::get(context, map_to_vector(values, [&](std::uint32_t value) -> Metadata* {
                       return ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), value));
                     }));
}

Constant* words_of(GlobalVariable& table, ArrayType* type) {
  SmallVector<std::uint32_t> words;
  for (std::uint64_t i = 0; i < type->getNumElements(); ++i) {
    const auto* word = dyn_cast_or_null<ConstantInt>(ConstantFoldLoadFromConst(
        table.getInitializer(), type->getElementType(), APInt(64, 4 * i), table.getDataLayout()));
    words.push_back(word != nullptr ? word->getZExtValue() : 0);
  }
  return ConstantDataArray::get(table.getContext(), words);
}

class ModuleTranslator {
 public:
  ModuleTranslator(const Kernel& kernel, const Options& options)
      : kernel_(kernel),
        options_(options),
        context_(kernel.module->getContext()),
        by_value_(source_abi::passes_by_value(kernel.argument_bytes)),
        module_(std::make_unique<Module>("kiln", context_)),
        mapping_{.soft_double = options.soft_double,
                 .argument_space = by_value_ ? AddressSpace::item : AddressSpace::global} {}

  Expected<Translation> run() && {
    Module& original = *kernel_.module;
    convertUsersOfConstantsToInstructions(SmallVector<Constant*>(make_pointer_range(original.globals())));
    for (Function& function : original) {
      if (function.hasLocalLinkage() && !function.use_empty()) declare_helper(function);
    }
    Function& entry = declare_entry();
    for (GlobalVariable& variable : original.globals()) {
      if (!variable.use_empty()) define(variable, entry);
    }
    for (Function& function : original) {
      auto* copy = cast_or_null<Function>(mapping_.values.lookup(&function));
      if (Error error = copy != nullptr ? translate_body(function, *copy, mapping_) : Error::success())
        return error;
    }
    module_->getOrInsertNamedMetadata("opencl.ocl.version")->addOperand(integers(context_, {2, 0}));
    if (kernel_.has(KernelOption::fast_math)) module_->getOrInsertNamedMetadata("opencl.enable.FP_CONTRACT");
    return Translation{std::move(module_),
                       static_cast<std::uint32_t>(std::min<std::uint64_t>(local_bytes_, UINT32_MAX))};
  }

 private:
  PointerType* pointer_to(AddressSpace space) const {
    return PointerType::get(context_, static_cast<unsigned>(space));
  }

  void declare_helper(Function& function) {
    const auto types = map_to_vector(function.getFunctionType()->subtypes(),
                                     [&](Type* type) { return mapping_.translate(type); });
    // Its callers are then refused.
    if (is_contained(types, nullptr)) return;
    Function* copy = Function::Create(FunctionType::get(types.front(), ArrayRef(types).drop_front(), false),
                                      GlobalValue::InternalLinkage, "helper", *module_);
    copy->setCallingConv(CallingConv::SPIR_FUNC);
    if (function.hasFnAttribute(Attribute::NoInline)) copy->addFnAttr(Attribute::NoInline);
    mapping_.values[&function] = copy;
    for (auto [parameter, copied] : zip(function.args(), copy->args())) mapping_.values[&parameter] = &copied;
  }

  Function& declare_entry() {
    const GlobalVariable* dynamic_local = kernel_.module->getNamedGlobal(dynamic_local_name);
    SmallVector<Type*> parameters = {pointer_to(mapping_.argument_space)};
    if (options_.flat_groups || (dynamic_local != nullptr && !dynamic_local->use_empty())) {
      parameters.push_back(pointer_to(AddressSpace::local));
    }
    if (options_.flat_groups) parameters.push_back(Type::getInt32Ty(context_));
    Function& entry = *Function::Create(FunctionType::get(Type::getVoidTy(context_), parameters, false),
                                        GlobalValue::ExternalLinkage, kernel_.symbol, *module_);
    entry.setCallingConv(CallingConv::SPIR_KERNEL);
    if (by_value_) {
      Type* words =
          ArrayType::get(Type::getInt64Ty(context_), source_abi::block_bytes(kernel_.argument_bytes) / 8);
      entry.addParamAttrs(0, AttrBuilder(context_).addByValAttr(StructType::get(words)).addAlignmentAttr(8));
    }
    if (parameters.size() > 1)
      entry.addParamAttr(1, Attribute::getWithAlignment(context_, Align(detail::dynamic_local_alignment)));
    if (options_.flat_groups) mapping_.group_shape = entry.getArg(2);
    require_sizes(entry);
    mapping_.values[&kernel_.entry()] = &entry;
    return entry;
  }

  void require_sizes(Function& entry) const {
    if (options_.subgroups) {
      entry.setMetadata("intel_reqd_sub_group_size", integers(context_, detail::spirv_abi::subgroup_width));
    }
    if (const auto [x, y, z] = kernel_.group_size; x != 0 && kernel_.whole_groups) {
      entry.setMetadata("reqd_work_group_size", options_.flat_groups ? integers(context_, {x * y * z, 1, 1})
                                                                     : integers(context_, {x, y, z}));
    }
  }

  void define(GlobalVariable& variable, Function& entry) {
    Value*& copy = mapping_.values[&variable];
    if (variable.getName() == arguments_name || variable.getName() == dynamic_local_name) {
      copy = entry.getArg(variable.getName() == arguments_name ? 0 : 1);
      return;
    }
    const bool is_table = variable.hasInitializer();
    const DataLayout& layout = variable.getDataLayout();
    const std::uint64_t bytes = layout.getTypeAllocSize(variable.getValueType());
    const Align alignment = std::max(variable.getPointerAlignment(layout), Align(4));
    ArrayType* type = storage_type(context_, bytes);
    auto* storage = new GlobalVariable(*module_, type, is_table, GlobalValue::InternalLinkage,
                                       is_table ? words_of(variable, type) : UndefValue::get(type),
                                       is_table ? "table" : "shared", nullptr, GlobalValue::NotThreadLocal,
                                       variable.getAddressSpace());
    storage->setAlignment(alignment);
    if (!is_table) local_bytes_ = alignTo(local_bytes_, alignment) + alignTo(bytes, 4);
    copy = storage;
  }

  const Kernel& kernel_;
  const Options& options_;
  LLVMContext& context_;
  bool by_value_;
  std::unique_ptr<Module> module_;
  Mapping mapping_;
  std::uint64_t local_bytes_ = 0;
};

}  // namespace

Expected<Translation> translate(const Kernel& kernel, const Options& options) {
  return ModuleTranslator(kernel, options).run();
}

}  // namespace kiln::compiler::spirv
