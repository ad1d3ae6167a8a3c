// The rows that time a whole process: starting one, and compiling one.
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <kiln/kiln.hpp>

#include "harness/data.hpp"
#include "harness/process.hpp"

namespace bench {
namespace {

constexpr const char* one_kernel_program = R"(#include <kiln/kiln.hpp>
int main() {
  const kiln::Array<int> x = kiln::zeros<int>({1});
  kiln::parallel_for(1, [](kiln::Index i, auto x) { x(i) = 7; }, x);
  return kiln::to_host(x)[0] == 7 ? 0 : 1;
})";

class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "kiln-bench-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const char* name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

const Row import_row("latency/import", Size::small,
                     [](Trial& trial) { measure_process(trial, {program_path(), "--child=open"}); });

const Row first_kernel_row("latency/ttfp", Size::small,
                           [](Trial& trial) { measure_process(trial, {program_path(), "--child=launch"}); });

const Row compile_row("latency/precompile", Size::small, [](Trial& trial) {
  const std::string compiler = program_beside("kiln-c++");
  if (!succeeds({"sh", "-c", R"("$0" --version >/dev/null 2>&1)", compiler})) {
    return trial.skip("kiln-c++ or its clang is not on this machine");
  }
  const ScratchFolder folder;
  std::ofstream(folder / "program.cpp") << one_kernel_program;
  const std::vector<std::string> command{compiler, folder / "program.cpp", "-o", folder / "program"};
  trial.measure(
      [&] { succeeds(command); },
      [&] { expect(succeeds({"env", "KILN_DEVICE=cpu", folder / "program"}), "the program failed"); });
});

}  // namespace
}  // namespace bench
