#include "compiler/link/finish.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/Threading.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "compiler/link/dispatch.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/plugin/dump.hpp"
#include "compiler/plugin/embed.hpp"
#include "compiler/plugin/settings.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral debug_units_name = "llvm.dbg.cu";

/// `--kiln-fast-math` and `--kiln-strict-math` belong to a file's code, whichever kernel calls it.
void apply_math_modes(const Gatherer& gatherer, const Module& own, MutableArrayRef<KernelSource> kernels) {
  constexpr std::uint32_t fast = bit(KernelOption::fast_math);
  bool has_others = false;
  for (Function& function : gatherer.module()) {
    if (function.isDeclaration() || &gatherer.source_of(function) == &own) continue;
    const std::uint32_t mode = gatherer.program().part_of(gatherer.source_of(function)).unit.math_mode;
    if (mode != 0) apply_math_mode(function, mode);
    has_others |= mode != fast;
  }
  if (!has_others || (kernels.front().facts.options & fast) == 0) return;
  for (Function& function : gatherer.module()) {
    if (!function.isDeclaration() && &gatherer.source_of(function) == &own) apply_math_mode(function, fast);
  }
  for (KernelSource& kernel : kernels) kernel.facts.options &= ~fast;
}

class Finisher {
 public:
  Finisher(Program& program, LLVMContext& context)
      : program_(program), object_("kiln-link", context), cache_(open_cache(context)) {
    object_.setTargetTriple(Triple(sys::getDefaultTargetTriple()));
  }

  std::string finish() && {
    SmallVector<Program::Part*> parts(make_pointer_range(program_.parts()));
    erase_if(parts, [](const Program::Part* part) { return part->unit.kernels.empty(); });
    fill_cache(parts);
    for (Program::Part* part : parts) finish_part(*part);
    cache_.prune();
    if (object_.getContext().getDiagHandlerPtr()->HasErrors) return "";
    embedder_.link_host_code(object_);
    restore_vtables(object_);
    refer_to_sources();
    list_debug_units();
    return machine_code();
  }

 private:
  /// A build compiles its files side by side, and the link should be no slower. Threads cannot share LLVM's
  /// context, so processes do the work, silently, and leave their results in the cache.
  void fill_cache(ArrayRef<Program::Part*> parts) {
    const std::size_t workers =
        std::min<std::size_t>(parts.size(), hardware_concurrency().compute_thread_count());
    if (workers < 2 || !cache_.has_folder()) return;
    SmallVector<pid_t> children;
    for (std::size_t worker = 0; worker < workers; ++worker) {
      if (children.emplace_back(fork()) != 0) continue;
      dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
      for (std::size_t next = worker; next < parts.size(); next += workers) finish_part(*parts[next]);
      cache_.prune();
      _exit(0);
    }
    for (const pid_t child : children) {
      if (child > 0) waitpid(child, nullptr, 0);
    }
  }

  void finish_part(Program::Part& part) {
    Module& source = program_.module_of(part);
    std::vector<Descriptor> descriptors;
    std::vector<std::string> symbols;
    for (const Descriptor& descriptor : find_descriptors(source)) {
      const auto found = part.unit.kernels.find(descriptor.global->getName().str());
      if (found == part.unit.kernels.end()) continue;
      const std::string& symbol = found->second;
      if (program_.defines(symbol) || object_.getNamedValue(symbol) != nullptr) continue;
      descriptors.push_back(descriptor);
      symbols.push_back(symbol);
    }
    if (descriptors.empty()) return;
    adopt_settings(source, *descriptors.front().source.entry);

    const std::unique_ptr<Module> gathered = module_like(source);
    std::vector<std::optional<CompiledKernel>> kernels =
        compile_kernels(gather(descriptors, *gathered), part.unit.options, cache_);
    for (const auto [descriptor, symbol, kernel] : zip(descriptors, symbols, kernels)) {
      if (!kernel) continue;
      if (!part.unit.dump_folder.empty()) dump(part.unit.dump_folder, descriptor, *kernel);
      GlobalVariable& record = embedder_.embed(object_, nullptr, std::move(*kernel));
      record.setName(symbol);
      record.setLinkage(GlobalValue::ExternalLinkage);
      record.setVisibility(GlobalValue::HiddenVisibility);
    }
    note_functions_without_bodies(*gathered);
  }

  std::vector<KernelSource> gather(ArrayRef<Descriptor> descriptors, Module& gathered) {
    Module& source = *descriptors.front().global->getParent();
    gathered.setSourceFileName(source.getSourceFileName());
    for (DICompileUnit* unit : source.debug_compile_units()) {
      gathered.getOrInsertNamedMetadata(debug_units_name)->addOperand(unit);
    }
    Gatherer gatherer(program_, gathered);
    std::vector<KernelSource> kernels;
    for (const Descriptor& descriptor : descriptors) {
      KernelSource& kernel = kernels.emplace_back(descriptor.source);
      kernel.entry = &gatherer.gather(*kernel.entry);
      kernel.is_linked = true;
      // In place of the descriptor, whose use of the entry the `check` target counts.
      new GlobalVariable(gathered, kernel.entry->getType(), true, GlobalValue::PrivateLinkage, kernel.entry);
    }
    dispatch_indirect_calls(gatherer,
                            map_to_vector(kernels, [](const KernelSource& each) { return each.entry; }));
    apply_math_modes(gatherer, source, kernels);
    sources_.insert_range(gatherer.sources());
    return kernels;
  }

  /// Gives the object the target, the debug format and the sanitizers of the files that it serves.
  void adopt_settings(const Module& source, const Function& entry) {
    object_.setTargetTriple(source.getTargetTriple());
    object_.setDataLayout(source.getDataLayout());
    for (const StringRef name : {"Dwarf Version", "Debug Info Version"}) {
      if (Metadata* value = source.getModuleFlag(name)) object_.setModuleFlag(Module::Warning, name, value);
    }
    for (const auto& [attribute, passes] : {std::pair{Attribute::SanitizeAddress, "asan"},
                                            {Attribute::SanitizeThread, "tsan-module,function(tsan)"},
                                            {Attribute::SanitizeMemory, "msan"},
                                            {Attribute::SanitizeHWAddress, "hwasan"}}) {
      if (entry.hasFnAttribute(attribute)) sanitizer_passes_ = passes;
    }
  }

  /// A file may take the address of a function that nothing defines, in code that the host's optimizer drops.
  void note_functions_without_bodies(const Module& gathered) {
    for (const Function& function : gathered) {
      GlobalValue* address = object_.getNamedValue(function.getName());
      if (address != nullptr && function.isDeclaration() && !program_.defines(function.getName())) {
        address->setLinkage(GlobalValue::ExternalWeakLinkage);
      }
    }
  }

  void refer_to_sources() {
    if (sources_.empty()) return;
    LLVMContext& context = object_.getContext();
    SmallVector<Constant*> anchors;
    for (const Module* source : sources_) {
      GlobalVariable* anchor =
          object_.getOrInsertGlobal(program_.part_of(*source).unit.anchor(), Type::getInt8Ty(context));
      anchor->setVisibility(GlobalValue::HiddenVisibility);
      anchors.push_back(anchor);
    }
    Constant* list =
        ConstantArray::get(ArrayType::get(PointerType::getUnqual(context), anchors.size()), anchors);
    appendToUsed(object_, new GlobalVariable(object_, list->getType(), true, GlobalValue::InternalLinkage,
                                             list, "kiln.sources"));
  }

  /// For the code of `check`. What else a file's debug information holds is in the file's own object.
  void list_debug_units() {
    DebugInfoFinder finder;
    finder.processModule(object_);
    for (DICompileUnit* unit : finder.compile_units()) {
      unit->replaceGlobalVariables(nullptr);
      unit->replaceEnumTypes(nullptr);
      unit->replaceRetainedTypes(nullptr);
      unit->replaceImportedEntities(nullptr);
      unit->replaceMacros(nullptr);
      object_.getOrInsertNamedMetadata(debug_units_name)->addOperand(unit);
    }
  }

  std::string machine_code() {
    std::string error;
    const llvm::Target* target = TargetRegistry::lookupTarget(object_.getTargetTriple(), error);
    if (target == nullptr) {
      object_.getContext().emitError("kiln: " + error);
      return "";
    }
    TargetOptions options;
    options.FunctionSections = options.DataSections = options.UseInitArray = 1;
    // Kernels come as assembly, which on a Mac may use all that its oldest processor has.
    const Triple& triple = object_.getTargetTriple();
    const StringRef processor = triple.isMacOSX() && triple.isAArch64() ? "apple-m1" : "";
    const std::unique_ptr<TargetMachine> machine(
        target->createTargetMachine(triple, processor, "", options, Reloc::PIC_));
    object_.setDataLayout(machine->createDataLayout());
    object_.setPICLevel(PICLevel::BigPIC);
    if (!sanitizer_passes_.empty()) run_passes(object_, sanitizer_passes_, machine.get());
    return generate_code(object_, *machine, CodeGenFileType::ObjectFile);
  }

  Program& program_;
  Module object_;
  Cache cache_;
  Embedder embedder_;
  SetVector<const Module*> sources_;
  StringRef sanitizer_passes_;
};

}  // namespace

std::string finish_kernels(Program& program, LLVMContext& context) {
  return Finisher(program, context).finish();
}

}  // namespace kiln::compiler
