// Compile options, libraries, functions and pipelines.
#include <algorithm>

#include "api/classes.hpp"

namespace stand_in {
namespace {

constexpr std::int64_t unsupported = 1;
constexpr std::int64_t internal_error = 2;
constexpr std::int64_t compile_failure = 3;
constexpr std::int64_t compile_warning = 4;

struct Language {
  UInteger code;
  int version;
  int first_macos;
};

constexpr Language languages[] = {
    {0x30000, 300, 13}, {0x30001, 310, 14}, {0x30002, 320, 15}, {0x40000, 400, 26}, {0x40001, 410, 27}};

/// As in Metal, math is fast unless asked otherwise.
struct CompileOptions final : Object {
  static constexpr char class_name[] = "MTLCompileOptions";

  UInteger language = languages[0].code;
  bool fast_math = true;
  bool fast_functions = true;
};

struct Library final : Object {
  static constexpr char class_name[] = "MTLLibrary";
  explicit Library(Program& program) : program(program) {}

  Program& program;
};

struct Function final : Object {
  static constexpr char class_name[] = "MTLFunction";
  explicit Function(const Kernel& kernel) : kernel(kernel) {}

  const Kernel& kernel;
};

Ref<Library> make_library(const std::string& source, const CompileOptions& options, id* error) {
  const auto* language = std::ranges::find(languages, options.language, &Language::code);
  if (language == std::end(languages) || language->first_macos > macos_version()) {
    return report(error, unsupported, "this version of macOS does not have that language version");
  }
  std::string log;
  Program* program = compile(source, {language->version, options.fast_math, options.fast_functions}, log);
  if (program == nullptr) return report(error, compile_failure, log);
  // Metal's warnings come as an error beside a good result.
  report(error, compile_warning, "Compilation succeeded with warnings");
  return std::make_shared<Library>(*program);
}

Ref<Pipeline> make_pipeline(const Kernel& kernel, id* error) {
  if (kernel.signature.local_bytes > local_limit) {
    return report(error, internal_error, "the kernel's threadgroup memory exceeds the limit of 32768 bytes");
  }
  if (kernel.signature.max_threads > 1024)
    return report(error, internal_error, "a group has at most 1024 threads");
  return std::make_shared<Pipeline>(kernel);
}

}  // namespace

void define_pipelines(Definition& device) {
  Definition options(CompileOptions::class_name);
  options.allow_alloc<CompileOptions>();
  options.method("setLanguageVersion:", [](CompileOptions& self, UInteger code) { self.language = code; });
  options.method("setFastMathEnabled:",
                 [](CompileOptions& self, bool fast) { self.fast_math = self.fast_functions = fast; });
  options.method("setMathMode:", [](CompileOptions& self, UInteger mode) { self.fast_math = mode == 2; }, 15);
  options.method(
      "setMathFloatingPointFunctions:",
      [](CompileOptions& self, UInteger kind) { self.fast_functions = kind == 0; }, 15);

  device.method("newLibraryWithSource:options:error:",
                [](Device&, String& source, CompileOptions& chosen, id* error) {
                  return make_library(source.text, chosen, error);
                });
  device.method("newComputePipelineStateWithFunction:error:",
                [](Device&, Function& function, id* error) { return make_pipeline(function.kernel, error); });

  const Definition function(Function::class_name);
  Definition(Library::class_name).method("newFunctionWithName:", [](Library& self, String& name) {
    const Kernel* kernel = self.program.find(name.text);
    return kernel != nullptr ? std::make_shared<Function>(*kernel) : nullptr;
  });

  Definition pipeline(Pipeline::class_name);
  pipeline.method("maxTotalThreadsPerThreadgroup", [](Pipeline& self) { return self.max_threads(); });
  pipeline.method("threadExecutionWidth", [](Pipeline&) { return UInteger{simd_width}; });
  pipeline.method("staticThreadgroupMemoryLength",
                  [](Pipeline& self) { return UInteger{self.kernel.signature.local_bytes}; });
}

}  // namespace stand_in
