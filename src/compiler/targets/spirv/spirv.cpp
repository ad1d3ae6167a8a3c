// SPIR-V for OpenCL drivers, through LLVM's back end. kiln/detail/abi/spirv.hpp says how it is called.
#include <array>

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/clone.hpp"
#include "compiler/legalize/legalize.hpp"
#include "compiler/legalize/passes.hpp"
#include "compiler/passes/features.hpp"
#include "compiler/primitives.hpp"
#include "compiler/targets/lowerings.hpp"
#include "compiler/targets/spirv/builtins.hpp"
#include "compiler/targets/spirv/generate.hpp"
#include "compiler/targets/spirv/module.hpp"
#include "compiler/targets/spirv/soft_float.hpp"
#include "kiln/detail/abi/spirv.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
namespace spirv_abi = detail::spirv_abi;

bool lanes_cooperate(Module& module) {
  constexpr std::array primitives = {Primitive::subgroup_barrier, Primitive::subgroup_shuffle,
                                     Primitive::subgroup_ballot};
  return any_of(primitives, [&](Primitive primitive) { return !calls_to(module, primitive).empty(); });
}

bool has_several_dimensions(const Kernel& kernel) {
  const auto [x, y, z] = kernel.group_size;
  return y * z != 1 && any_of(calls_to(*kernel.module, Primitive::local_id),
                              [](const CallInst* call) { return dimension_of(*call) != 0; });
}

/// Works out each item's place in its group from its place in one row of items.
void flatten_groups(const Kernel& kernel) {
  const auto size = [&](IRBuilder<>& builder, unsigned dimension) -> Value* {
    if (kernel.whole_groups && kernel.group_size[0] != 0)
      return builder.getInt32(kernel.group_size[dimension]);
    Value* shape = call_library(builder, spirv::group_shape_name, builder.getInt32Ty(), {});
    Value* field = builder.CreateLShr(shape, std::uint64_t{dimension} * spirv_abi::shape_bits);
    return builder.CreateAdd(builder.CreateAnd(field, (1U << spirv_abi::shape_bits) - 1),
                             builder.getInt32(1));
  };
  replace_calls(*kernel.module, Primitive::local_size,
                [&](IRBuilder<>& builder, CallInst& call) { return size(builder, dimension_of(call)); });
  replace_calls(*kernel.module, Primitive::local_id, [&](IRBuilder<>& builder, CallInst& call) {
    const unsigned dimension = dimension_of(call);
    Value* id = builder.CreateCall(call.getCalledFunction(), builder.getInt32(0));
    for (unsigned faster = 0; faster < dimension; ++faster)
      id = builder.CreateUDiv(id, size(builder, faster));
    return dimension == 2 ? id : builder.CreateURem(id, size(builder, dimension));
  });
}

/// Lets a driver choose a fence in place of each subgroup barrier. The choice is folded when it loads the
/// code.
void offer_fences(Module& module) {
  for (CallInst* barrier : calls_to(module, Primitive::subgroup_barrier)) {
    IRBuilder<> builder(barrier);
    Value* chosen = call_library(builder, "kiln_only_fences_lanes", builder.getInt32Ty(), {});
    Instruction* if_chosen = nullptr;
    Instruction* otherwise = nullptr;
    SplitBlockAndInsertIfThenElse(builder.CreateIsNotNull(chosen), barrier->getIterator(), &if_chosen,
                                  &otherwise);
    barrier->moveBefore(otherwise->getIterator());
    // Without a subgroup operation whose result is used, the lanes of a short subgroup would run one by one.
    builder.SetInsertPoint(if_chosen);
    Value* lanes = builder.CreateCall(&declare(module, Primitive::subgroup_ballot), builder.getTrue());
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(builder.CreateIsNotNull(lanes), if_chosen, /*Unreachable=*/false));
    builder.CreateFence(AtomicOrdering::AcquireRelease,
                        module.getContext().getOrInsertSyncScopeID("subgroup"));
  }
}

Error build(const Kernel& kernel, const spirv::Options& options, LoweredImage& image) {
  const Profile profile = spirv::profile(kernel.module->getContext(), options.soft_double);
  if (Error error = legalize(*kernel.module, profile)) return error;
  spirv::link_soft_float(*kernel.module);
  Expected<spirv::Translation> translation = spirv::translate(kernel, options);
  if (!translation) return translation.takeError();
  image.item_bytes = private_bytes(*kernel.module);
  image.local_bytes = translation->local_bytes;
  return spirv::generate(*translation->module).moveInto(image.code);
}

LoweredImage emit(const Kernel& kernel, int width, const spirv::Options& options) {
  LoweredImage image;
  image.architecture =
      find_if(spirv_abi::architectures, [&](const spirv_abi::Architecture& architecture) {
        return architecture.width == width && architecture.native_double != options.soft_double;
      })->name;
  if (Error error = build(kernel, options, image)) image.refusal = toString(std::move(error));
  return image;
}

/// `width` is as in `spirv_abi::Architecture`.
void add_images(Kernel& kernel, int width, bool allows_soft_double, std::vector<LoweredImage>& images) {
  spirv::Options options{.subgroups = width > 1 && lanes_cooperate(*kernel.module)};
  options.flat_groups = options.subgroups && has_several_dimensions(kernel);
  if (options.flat_groups) flatten_groups(kernel);
  prepare_to_legalize(kernel, std::max(width, 1));
  offer_fences(*kernel.module);

  if (computes_with_double(kernel.entry())) {
    std::unique_ptr<Module> copy = isolate(kernel.entry(), kernel.symbol);
    images.push_back(emit(kernel, width, options));
    // The devices without subgroups are processors, which all have double.
    if (width == 1 || !allows_soft_double) return;
    kernel.module = std::move(copy);
  }
  options.soft_double = true;
  images.push_back(emit(kernel, width, options));
}

/// Gives further images to a kernel that computes with `double` or has subgroups, for devices with and
/// without.
Expected<std::vector<LoweredImage>> lower_for_spirv(Kernel kernel, const Options& options) {
  std::vector<LoweredImage> images;
  if ((find_features(kernel.entry()) & bit(detail::Feature::subgroups)) == 0) {
    add_images(kernel, 0, options.soft_double, images);
    return images;
  }
  std::unique_ptr<Module> copy = isolate(kernel.entry(), kernel.symbol);
  add_images(kernel, spirv_abi::subgroup_width, options.soft_double, images);
  kernel.module = std::move(copy);
  add_images(kernel, 1, options.soft_double, images);
  return images;
}

}  // namespace

const Lowering spirv_lowering = {.extension = "spv", .lower = lower_for_spirv};

}  // namespace kiln::compiler
