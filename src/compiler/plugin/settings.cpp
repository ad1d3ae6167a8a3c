#include "compiler/plugin/settings.hpp"

#include <cstdlib>

#include <llvm/Support/CachePruning.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/Path.h>

#include "compiler/diagnostics.hpp"
#include "compiler/targets/ptx/machine_code.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

cl::opt<std::string> cuda_architectures("kiln-cuda-arch",
                                        cl::desc("The NVIDIA GPUs to compile for, with commas between"),
                                        cl::init(Options().cuda_architectures));
cl::opt<std::string> hip_chips("kiln-hip-arch", cl::desc("The AMD chips to compile for, with commas between"),
                               cl::init(Options().hip_chips));
cl::opt<bool> hip_device_atomics(
    "kiln-hip-device-atomics", cl::desc("Promise that atomics below system scope touch only device memory"));
cl::opt<bool> no_soft_double("kiln-no-soft-double", cl::desc("Never do double in software"));
// Kernels learn this from a macro. A file without any needs it for the functions that it gives to others.
cl::opt<std::uint32_t> math("kiln-math-mode", cl::desc("The file's option for fast or strict math"));
cl::opt<bool> gradients("kiln-gradients", cl::desc("Also compile derivatives of the kernels"));
cl::opt<std::string> dump("kiln-dump", cl::desc("Write each kernel's IR and target code to this folder"));

bool is_sanitized(const Function& function) {
  return any_of(std::array{Attribute::SanitizeAddress, Attribute::SanitizeThread, Attribute::SanitizeMemory,
                           Attribute::SanitizeHWAddress},
                [&](Attribute::AttrKind sanitizer) { return function.hasFnAttribute(sanitizer); });
}

/// An option of LLVM's own may change what its passes do, and its value cannot be read to go into a key.
bool has_llvm_options() {
  return any_of(cl::getRegisteredOptions(), [](const auto& entry) {
    return entry.second->getNumOccurrences() > 0 && !entry.second->ArgStr.starts_with("kiln-");
  });
}

std::string cache_folder() {
  if (const char* chosen = std::getenv("KILN_CACHE_DIR")) return chosen;
  SmallString<128> folder;
  return sys::path::cache_directory(folder) ? (folder + "/kiln").str() : "";
}

/// The listed GPUs, or else this machine's, and the assembler. Both are empty if either is missing.
std::pair<std::string, std::string> choose_machine_code(LLVMContext& context) {
  const char* chosen = std::getenv("KILN_PTXAS");
  const std::string path = chosen != nullptr ? chosen : find_ptx_assembler();
  if (path.empty()) return {};
  const std::string assembler = identify_ptx_assembler(path);
  if (assembler.empty()) {
    context.emitError("kiln: KILN_PTXAS is '" + path +
                      "'; give the path of ptxas, or nothing to do without it");
    return {};
  }
  const std::string architectures = cuda_architectures.getNumOccurrences() > 0
                                        ? cuda_architectures.getValue()
                                        : local_cuda_architectures([&] { return open_cache(context); });
  return {architectures, architectures.empty() ? "" : assembler};
}

}  // namespace

Options options_for(const Module& host) {
  const auto [machine_code, assembler] = choose_machine_code(host.getContext());
  return {.cuda_architectures = cuda_architectures,
          .cuda_machine_code = machine_code,
          .cuda_assembler = assembler,
          .hip_chips = hip_chips,
          .hip_device_atomics = hip_device_atomics,
          .soft_double = !no_soft_double,
          .host_ir = any_of(host, is_sanitized),
          .listings = !dump.empty()};
}

std::uint32_t math_mode() { return math; }

bool asks_for_gradients() { return gradients; }

std::string dump_folder() { return dump; }

Cache open_cache(LLVMContext& context) {
  const char* chosen = std::getenv("KILN_CACHE_SIZE");
  const std::string size = chosen != nullptr && *chosen != 0 ? chosen : "1g";
  const std::optional<CachePruningPolicy> policy =
      expectedToOptional(parseCachePruningPolicy("cache_size_bytes=" + size));
  if (!policy) {
    context.emitError("kiln: KILN_CACHE_SIZE is '" + size +
                      "'; give a number of bytes, or one such as 500m or 2g");
    return {};
  }
  if (policy->MaxSizeBytes == 0 || has_llvm_options() || wants_remarks(context)) return {};
  return {cache_folder(), policy->MaxSizeBytes};
}

}  // namespace kiln::compiler
