#include "compiler/targets/ptx/machine_code.hpp"

#include <set>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

#include "compiler/targets/gpu/tool.hpp"
#include "kiln/detail/abi/ptx.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

std::string ask_for_architectures(StringRef program) {
  const std::string answer =
      expectedToOptional(output_of({program, "--query-gpu=compute_cap", "--format=csv,noheader"}))
          .value_or("");
  std::set<std::string> names;
  for (const StringRef line : split(answer, '\n')) {
    const auto [major, minor] = line.trim().split('.');
    const std::string digits = (major + minor).str();
    if (!minor.empty() && all_of(digits, isDigit)) names.insert("sm_" + digits);
  }
  return join(names, ",");
}

}  // namespace

unsigned number_of(StringRef architecture) {
  unsigned number = 0;
  return architecture.consume_front("sm_") && !architecture.consumeInteger(10, number) ? number : 0;
}

std::string find_ptx_assembler() {
  if (auto on_path = sys::findProgramByName("ptxas")) return *on_path;
  auto in_toolkit = sys::findProgramByName("ptxas", {"/usr/local/cuda/bin", "/opt/cuda/bin"});
  return in_toolkit ? *in_toolkit : "";
}

std::string local_cuda_architectures(function_ref<Cache()> cache) {
  const auto program = sys::findProgramByName("nvidia-smi");
  if (!program) return "";
  // Waking an idle GPU can take a second, so the answer is kept until the machine starts again.
  const auto boot = MemoryBuffer::getFileAsStream("/proc/sys/kernel/random/boot_id");
  Cache answers = boot ? cache() : Cache();
  const Digest key = digest_of_bytes(*program + (boot ? (*boot)->getBuffer().str() : ""));
  if (const std::optional<std::string> known = answers.find(key)) return *known;
  const std::string found = ask_for_architectures(*program);
  // A job that has no GPU may share its machine with one that has.
  if (!found.empty()) answers.store(key, found);
  return found;
}

std::string identify_ptx_assembler(const std::string& path) {
  sys::fs::file_status file;
  if (!sys::fs::can_execute(path) || sys::fs::status(path, file)) return "";
  return path + "\n" + utostr(file.getSize()) + " " +
         itostr(file.getLastModificationTime().time_since_epoch().count());
}

std::vector<LoweredImage> assemble(ArrayRef<LoweredImage> sources, const Options& options) {
  std::vector<LoweredImage> images;
  if (options.cuda_assembler.empty()) return images;
  const StringRef assembler = StringRef(options.cuda_assembler).rsplit('\n').first;
  for (const StringRef chip : split(options.cuda_machine_code, ',')) {
    // A suffix ties PTX to one chip, and must be repeated to the assembler.
    const auto is_tied = [](const LoweredImage& ptx) { return ptx.architecture.ends_with('a'); };
    const auto suits = [&](const LoweredImage& ptx) {
      return is_tied(ptx) ? number_of(ptx.architecture) == number_of(chip)
                          : number_of(ptx.architecture) <= number_of(chip);
    };
    const auto best = find_if(reverse(sources), suits);
    if (best == sources.rend()) continue;
    const LoweredImage& ptx = *best;
    const StringRef architecture = is_tied(ptx) ? StringRef(ptx.architecture) : chip;
    if (auto code = expectedToOptional(pass_through({assembler, "-arch", architecture}, ptx.code))) {
      LoweredImage& image = images.emplace_back();
      image.architecture = (architecture + detail::ptx_abi::machine_code_suffix).str();
      image.code = std::move(*code);
      image.local_bytes = ptx.local_bytes;
    }
  }
  return images;
}

}  // namespace kiln::compiler
