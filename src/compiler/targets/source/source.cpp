// The lowerings that emit source text for a driver to compile. kiln/detail/abi/source.hpp says how it is
// called.
#include "kiln/detail/abi/source.hpp"

#include "compiler/clone.hpp"
#include "compiler/legalize/legalize.hpp"
#include "compiler/legalize/passes.hpp"
#include "compiler/passes/features.hpp"
#include "compiler/targets/lowerings.hpp"
#include "compiler/targets/source/metal_tiles.hpp"
#include "compiler/targets/source/printer.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using namespace source;
namespace source_abi = detail::source_abi;

LoweredImage emit(const Kernel& kernel, const Dialect& dialect, std::string_view architecture) {
  Error error = legalize(*kernel.module, dialect.profile);
  Expected<LoweredImage> printed = error ? std::move(error) : print_kernel(kernel, dialect);
  LoweredImage image;
  if (printed) {
    image = std::move(*printed);
    image.item_bytes = private_bytes(*kernel.module);
  } else {
    image.refusal = toString(printed.takeError());
  }
  image.architecture = architecture;
  return image;
}

/// Runs `lower` on the kernel, and then puts back its module as it was.
void on_copy(Kernel& kernel, function_ref<void()> lower) {
  std::unique_ptr<Module> copy = isolate(kernel.entry(), kernel.symbol);
  lower();
  kernel.module = std::move(copy);
}

Expected<std::vector<LoweredImage>> lower_for_metal(Kernel kernel, const Options& options) {
  lower_metal_tiles(*kernel.module);
  prepare_to_legalize(kernel, source_abi::metal_subgroup_width);
  if (!options.soft_double && computes_with_double(kernel.entry())) {
    return createStringError("the kernel " + kernel.symbol +
                             " computes with double, which Metal does in software and --kiln-no-soft-double "
                             "forbids; use float");
  }
  std::vector<LoweredImage> images;
  images.push_back(emit(kernel, metal_dialect(), source_abi::msl_3_0));
  return images;
}

/// Gives further images to a kernel that computes with `double` or has subgroups, for devices with and
/// without.
Expected<std::vector<LoweredImage>> lower_for_opencl(Kernel kernel, const Options& options) {
  std::vector<LoweredImage> images;
  const auto add = [&](std::string_view architecture, bool soft_double) {
    images.push_back(emit(kernel, opencl_dialect(kernel, soft_double), architecture));
  };
  if ((find_features(kernel.entry()) & bit(detail::Feature::subgroups)) != 0) {
    on_copy(kernel, [&] {
      prepare_to_legalize(kernel, source_abi::ptx_subgroup_width);
      add(source_abi::opencl_ptx, /*soft_double=*/false);
    });
  }
  prepare_to_legalize(kernel, 1);
  if (computes_with_double(kernel.entry())) {
    on_copy(kernel, [&] { add(source_abi::opencl_fp64, /*soft_double=*/false); });
    if (!options.soft_double) return images;
  }
  add(source_abi::opencl, /*soft_double=*/true);
  return images;
}

}  // namespace

const Lowering metal_lowering = {.extension = "metal", .lower = lower_for_metal};
const Lowering opencl_lowering = {.extension = "cl", .lower = lower_for_opencl};

}  // namespace kiln::compiler
