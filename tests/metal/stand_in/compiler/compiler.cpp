// Generates machine code with as little work as will do, caches it, and links it in memory.
#include "compiler/compiler.hpp"

#include <dlfcn.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/FileSystem.h>

#include <map>
#include <mutex>

#include "compiler/stages.hpp"
#include "runtime/support.hpp"

namespace stand_in {
namespace {

using kiln::runtime::concat;
using Object = std::unique_ptr<llvm::MemoryBuffer>;

/// Finds the simulated GPU's functions and the C library's, and notes where constant data goes.
class Linker final : public llvm::SectionMemoryManager {
 public:
  Linker() : SectionMemoryManager(nullptr, /*ReserveAlloc=*/true) {}

  std::span<const std::byte> constants;

 private:
  std::uint64_t getSymbolAddress(const std::string& name) override {
    void* volatile address = dlsym(RTLD_DEFAULT, name.c_str());
    return reinterpret_cast<std::uint64_t>(address);
  }

  // LLVM 22 does not count the table through which calls find those functions. Mapped apart, it can lie out
  // of the code's reach.
  void reserveAllocationSpace(std::uintptr_t code, llvm::Align code_alignment, std::uintptr_t constant,
                              llvm::Align constant_alignment, std::uintptr_t writable,
                              llvm::Align writable_alignment) override {
    constexpr std::uintptr_t table = 4096;
    SectionMemoryManager::reserveAllocationSpace(code, code_alignment, constant, constant_alignment,
                                                 writable + table, writable_alignment);
  }

  std::uint8_t* allocateDataSection(std::uintptr_t bytes, unsigned alignment, unsigned id,
                                    llvm::StringRef name, bool read_only) override {
    std::uint8_t* data = SectionMemoryManager::allocateDataSection(bytes, alignment, id, name, read_only);
    if (read_only) {
      const auto* end = reinterpret_cast<const std::byte*>(data + bytes);
      constants = {constants.empty() ? end - bytes : constants.data(), end};
    }
    return data;
  }

  // No exception passes through a kernel.
  void registerEHFrames(std::uint8_t* /*data*/, std::uint64_t /*address*/, std::size_t /*bytes*/) override {}
};

class LoadedProgram final : public Program {
 public:
  /// Returns what went wrong, if anything.
  std::string load(llvm::MemoryBufferRef object) {
    auto file = llvm::object::ObjectFile::createObjectFile(object);
    if (!file) return toString(file.takeError());
    loader_.loadObject(**file);
    loader_.finalizeWithMemoryManagerLocking();
    return loader_.getErrorString().str();
  }

  const Kernel* find(const std::string& name) override {
    const std::scoped_lock lock(mutex_);
    const auto* signature =
        static_cast<const Signature*>(loader_.getSymbolLocalAddress(signature_prefix + name));
    if (signature == nullptr) return nullptr;
    const auto entry =
        reinterpret_cast<void (*)(const Argument*)>(loader_.getSymbolLocalAddress(entry_prefix + name));
    return &kernels_.try_emplace(name, Kernel{*signature, entry, linker_.constants}).first->second;
  }

 private:
  Linker linker_;
  llvm::RuntimeDyld loader_{linker_, linker_};
  std::mutex mutex_;
  std::map<std::string, Kernel> kernels_;
};

std::string file_stamp(const llvm::Twine& path) {
  llvm::sys::fs::file_status status;
  static_cast<void>(llvm::sys::fs::status(path, status));
  return concat(status.getLastModificationTime().time_since_epoch().count(), " ");
}

class Compiler {
 public:
  Compiler() {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeNativeAsmParser();
    // AVX-512 would only slow code generation down.
    const char* processor =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? "x86-64-v3" : "x86-64";
    machine_ = LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), "x86_64-linux-gnu", processor, "",
                                       LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelSmall);
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&compile), &library);
    identity_ = concat(processor, file_stamp(library.dli_fname));
    std::error_code error;
    for (llvm::sys::fs::directory_iterator header(STAND_IN_INCLUDE_DIR, error), end; header != end;
         header.increment(error)) {
      identity_ += file_stamp(header->path());
    }
  }

  Program* get(const std::string& source, const Options& options, std::string& log) {
    const std::string text =
        concat(identity_, options.version, options.fast_math, options.fast_functions, source);
    const std::string key = llvm::toHex(llvm::BLAKE3::hash<16>(llvm::arrayRefFromStringRef(text)));
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<LoadedProgram>& program = programs_[key];
    if (program) return program.get();
    const Object object = cached(key, [&] { return build(source, options, log); });
    if (!object) return nullptr;
    program = std::make_unique<LoadedProgram>();
    log = program->load(*object);
    if (!log.empty()) program.reset();
    return program.get();
  }

 private:
  static Object cached(const std::string& key, llvm::function_ref<Object()> make) {
    const std::string_view folder = kiln::runtime::setting("METAL_STAND_IN_CACHE");
    if (folder.empty()) return make();
    const std::string path = concat(folder, "/", key, ".o");
    if (auto found = llvm::MemoryBuffer::getFile(path)) return std::move(*found);
    Object object = make();
    if (object && !llvm::sys::fs::create_directories(folder)) {
      consumeError(llvm::writeToOutput(path, [&](llvm::raw_ostream& file) {
        file << object->getBuffer();
        return llvm::Error::success();
      }));
    }
    return object;
  }

  Object build(const std::string& source, const Options& options, std::string& log) const {
    llvm::LLVMContext context;
    std::vector<KernelDeclaration> kernels;
    const std::unique_ptr<llvm::Module> module = parse(source, options, context, kernels, log);
    if (!module) return nullptr;
    if (llvm::GlobalVariable* annotations = module->getGlobalVariable("llvm.global.annotations")) {
      annotations->eraseFromParent();
    }
    // Nothing more is run, so the program does what its text says, and every access is made.
    llvm::cantFail(llvm::unwrap(LLVMRunPasses(
        wrap(module.get()), "always-inline,function(sroa<preserve-cfg>),globaldce", machine_, passes_)));
    instrument(*module, kernels);
    char* problem = nullptr;
    LLVMMemoryBufferRef object = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine_, wrap(module.get()), LLVMObjectFile, &problem,
                                            &object) != 0) {
      llvm::report_fatal_error(problem);
    }
    return Object(llvm::unwrap(object));
  }

  LLVMTargetMachineRef machine_;
  LLVMPassBuilderOptionsRef passes_ = LLVMCreatePassBuilderOptions();
  /// Changes whenever the stand-in does.
  std::string identity_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<LoadedProgram>> programs_;
};

}  // namespace

Program* compile(const std::string& source, const Options& options, std::string& log) {
  return kiln::runtime::immortal<Compiler>().get(source, options, log);
}

}  // namespace stand_in
