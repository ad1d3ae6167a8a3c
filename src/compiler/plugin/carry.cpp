#include "compiler/plugin/carry.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/indirect_calls.hpp"
#include "compiler/passes/static_locals.hpp"
#include "compiler/passes/vtables.hpp"
#include "compiler/plugin/settings.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Whether the program's own code can get hold of the function's address through this use.
bool takes_address(const Use& use) {
  User* user = use.getUser();
  if (const auto* call = dyn_cast<CallBase>(user)) {
    return !call->isCallee(&use) && !call->getCalledOperand()->getName().starts_with("__cxa_");
  }
  if (auto* table = dyn_cast<GlobalVariable>(user)) {
    return !is_vtable(*table) && !is_descriptor(*table) && !table->getName().starts_with("llvm.");
  }
  if (isa<GlobalValue>(user)) return isa<GlobalAlias>(user) && any_of(user->uses(), takes_address);
  return !isa<Constant>(user) || any_of(user->uses(), takes_address);
}

/// Such a variable is a constant in all but name, as the host's optimizer will find too.
bool is_never_written(const GlobalVariable& variable) {
  GlobalStatus status;
  return variable.hasLocalLinkage() && !variable.isConstant() && !variable.isThreadLocal() &&
         !GlobalStatus::analyzeGlobal(&variable, status) && status.StoredType == GlobalStatus::NotStored;
}

std::string bitcode_of(const Module& host) {
  SmallVector<char, 0> bitcode;
  BitcodeWriter writer(bitcode);
  writer.writeModule(host);
  writer.writeStrtab();
  return {bitcode.begin(), bitcode.end()};
}

std::string short_name(const Digest& digest) { return utohexstr(digest.front(), true, 16); }

}  // namespace

Carrier::Carrier(Module& host) : host_(host) {
  const StringRef section = unit_section(host.getTargetTriple());
  // IR that the plugin has seen may be compiled again.
  const auto is_unit = [&](const GlobalVariable& variable) { return variable.getSection() == section; };
  if (section.empty() || any_of(host.globals(), is_unit)) return;
  const TimeTraceScope trace("KilnCarry");
  const SmallVector<GlobalVariable*> constants(
      make_pointer_range(make_filter_range(host.globals(), is_never_written)));
  for (GlobalVariable* variable : constants) variable->setConstant(true);
  bitcode_ = bitcode_of(host);
  for (GlobalVariable* variable : constants) {
    // A debugger may still write to it.
    variable->setConstant(false);
    never_written_.insert(variable->getName());
  }
}

void Carrier::add_unit(ArrayRef<Unfinished> unfinished) {
  if (bitcode_.empty()) return;
  unit_.math_mode = math_mode();
  if (!unfinished.empty()) {
    unit_.options = options_for(host_);
    SmallString<128> folder(dump_folder());
    if (!folder.empty() && !sys::fs::make_absolute(folder)) unit_.dump_folder = folder.str();
  }
  unit_.id = short_name(digest_of(digest_of_bytes(bitcode_), unit_.options, unit_.math_mode));
  for (Function& function : host_) export_if_initializer(function);
  // What served only finished kernels is of no more use.
  if (any_of(host_.globals(), is_descriptor)) {
    const SmallVector<GlobalValue*> descriptors(
        map_range(unfinished, [](const Unfinished& each) { return each.descriptor.global; }));
    appendToCompilerUsed(host_, descriptors);
    run_passes(host_, "globaldce");
    if (!descriptors.empty())
      removeFromUsedLists(host_, [&](Constant* used) { return is_contained(descriptors, used); });
  }
  for (GlobalObject& global : host_.global_objects()) {
    if (global.hasLinkOnceLinkage() && global.getName().contains(kiln_infix)) {
      unit_.variants.push_back(global.getName().str());
    }
    if (!unfinished.empty() && global.isDeclarationForLinker() && !global.hasExternalWeakLinkage()) {
      unit_.needs.push_back(global.getName().str());
    }
  }
  for (GlobalVariable& variable : host_.globals()) add_variable(variable);
  for (Function& function : host_) add_function(function);
  for (const Unfinished& kernel : unfinished) add_kernel(kernel);
  add_anchor();
  appendToCompilerUsed(host_, kept_);
  embedBufferInModule(host_, MemoryBufferRef(encode(unit_, bitcode_), ""),
                      unit_section(host_.getTargetTriple()));
}

void Carrier::add_variable(GlobalVariable& variable) {
  if (variable.isDeclarationForLinker() || is_descriptor(variable)) return;
  if (is_vtable(variable)) {
    SetVector<StringRef> keys;
    for (const VtableType& type : types_of(variable)) {
      const auto* name = dyn_cast<MDString>(type.id);
      keys.insert(name != nullptr ? name->getString() : unit_.id);
    }
    if (any_of(parts_of(variable), std::mem_fn(&VtablePart::has_virtual_bases)))
      keys.insert(virtual_bases_key);
    for (const StringRef key : keys) unit_.offers[key.str()].push_back(unit_.symbol_of(variable));
    expose(variable);
  } else if (!variable.isConstant() && !variable.isThreadLocal() &&
             !never_written_.contains(variable.getName())) {
    expose(variable);
  }
}

void Carrier::add_function(Function& function) {
  if (function.isIntrinsic() || function.getName().starts_with(initializer_prefix) || function.isVarArg() ||
      none_of(function.uses(), takes_address))
    return;
  unit_.offers[signature_of(*function.getFunctionType())].push_back(unit_.symbol_of(function));
  expose(function);
}

void Carrier::export_if_initializer(Function& function) {
  StringRef guard = function.getName();
  if (!guard.consume_front(initializer_prefix)) return;
  function.setName(initializer_prefix + unit_.symbol_of(*host_.getNamedValue(guard)));
  function.setLinkage(GlobalValue::WeakAnyLinkage);
  function.setVisibility(GlobalValue::HiddenVisibility);
}

void Carrier::expose(GlobalObject& global) {
  if (global.hasLinkOnceLinkage()) {
    kept_.push_back(&global);
  } else if (global.hasInternalLinkage() && global.hasName()) {
    GlobalAlias::create(GlobalValue::WeakAnyLinkage, unit_.symbol_of(global), &global)
        ->setVisibility(GlobalValue::HiddenVisibility);
  }
}

void Carrier::add_kernel(const Unfinished& kernel) {
  // Files that share a descriptor share its images.
  const std::string descriptor = unit_.symbol_of(*kernel.descriptor.global);
  std::string& symbol = unit_.kernels[descriptor];
  symbol = (unfinished_prefix + kernel.symbol + "." + short_name(digest_of(descriptor))).str();
  auto* compiled = new GlobalVariable(host_, Type::getInt8Ty(host_.getContext()), true,
                                      GlobalValue::ExternalLinkage, nullptr, symbol);
  compiled->setVisibility(GlobalValue::HiddenVisibility);
  complete(kernel.descriptor, *compiled);
}

void Carrier::add_anchor() {
  Type* byte = Type::getInt8Ty(host_.getContext());
  auto* anchor = new GlobalVariable(host_, byte, true, GlobalValue::WeakAnyLinkage,
                                    Constant::getNullValue(byte), unit_.anchor());
  anchor->setVisibility(GlobalValue::HiddenVisibility);
  GlobalValue::SanitizerMetadata unwatched;
  unwatched.NoAddress = unwatched.NoHWAddress = 1;
  anchor->setSanitizerMetadata(unwatched);
}

}  // namespace kiln::compiler
