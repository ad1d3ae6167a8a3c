// Drives Apple's compiler, and reads the limits of what it made.
#include "runtime/backends/metal/pipeline.hpp"

#include "kiln/detail/abi/source.hpp"
#include "runtime/backends/kept_source.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::metal {
namespace {

namespace source_abi = detail::source_abi;

Object compile_options(const Gpu& gpu) {
  constexpr std::int64_t math_mode_safe = 0;
  constexpr std::int64_t functions_precise = 1;
  Object options = Object::create("MTLCompileOptions");
  send<"setLanguageVersion:">(*options, gpu.language.code);
  if (gpu.has_math_modes) {
    send<"setMathMode:">(*options, math_mode_safe);
    send<"setMathFloatingPointFunctions:">(*options, functions_precise);
  } else {
    send<"setFastMathEnabled:">(*options, false);
  }
  return options;
}

}  // namespace

Object make_pipeline(const Gpu& gpu, std::string_view source, const char* symbol) {
  const Pool pool;
  const std::string text(source);
  const auto require = [&](bool succeeded, std::string_view step, auto log) {
    if (!succeeded) {
      fail("Apple's compiler failed to ", step, " as MSL ", gpu.language.name, "; ",
           keep_source(text, ".metal"), ":\n", log());
    }
  };
  // Warnings set the error too, so only a nil result means failure.
  Id error = nullptr;
  const auto logged = [&] { return describe_error(error); };
  const Id string = make_string(text.c_str());
  const Id name = make_string(symbol);
  require(string != nullptr && name != nullptr, "read the kernel", [] { return "the text is not UTF-8"; });
  const Object library(
      send<"newLibraryWithSource:options:error:", Id>(*gpu.device, string, *compile_options(gpu), &error));
  require(*library != nullptr, "compile the kernel", logged);
  const Object function(send<"newFunctionWithName:", Id>(*library, name));
  require(*function != nullptr, "find the kernel", [&] { return concat("there is no function ", symbol); });
  error = nullptr;
  Object pipeline(send<"newComputePipelineStateWithFunction:error:", Id>(*gpu.device, *function, &error));
  require(*pipeline != nullptr, "generate code for the kernel", logged);
  return pipeline;
}

Kernel::Kernel(const Gpu& gpu, const Image& image, const CompiledKernel& compiled, std::size_t local_limit)
    : symbol(compiled.symbol) {
  const std::string_view source(static_cast<const char*>(image.code), image.code_bytes);
  takes_dynamic_local = source_abi::takes_dynamic_local(source);
  pipeline = make_pipeline(gpu, source, compiled.symbol);

  const Pool pool;
  const auto width = send<"threadExecutionWidth", UInteger>(*pipeline);
  if ((compiled.features & bit(Feature::subgroups)) != 0 && width != source_abi::metal_subgroup_width) {
    fail("Metal chose subgroups of ", width, " lanes, and the kernel was compiled for ",
         source_abi::metal_subgroup_width);
  }
  info.max_group_items = static_cast<int>(send<"maxTotalThreadsPerThreadgroup", UInteger>(*pipeline));
  info.local_bytes = round_up(send<"staticThreadgroupMemoryLength", UInteger>(*pipeline), dynamic_local_unit);
  if (takes_dynamic_local && info.local_bytes >= local_limit) {
    fail("the kernel declares ", Bytes{info.local_bytes},
         " of local memory, which leaves none to size at launch; the limit is ", Bytes{local_limit});
  }
  // Several groups share a core: 1,024 items or so keep one busy.
  info.groups_per_compute_unit = 4;
}

}  // namespace kiln::runtime::metal
