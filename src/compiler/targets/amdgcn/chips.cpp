#include "compiler/targets/amdgcn/chips.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/TargetParser/TargetParser.h>

#include "compiler/optimize.hpp"

namespace kiln::compiler::amdgcn {
namespace {

using namespace llvm;

constexpr unsigned oldest_generation = 9;
constexpr unsigned first_narrow_generation = 10;

std::uint32_t local_limit(const TargetMachine& machine) {
  const MCSubtargetInfo& chip = *machine.getMCSubtargetInfo();
  for (const SubtargetFeatureKV& feature : chip.getEnabledProcessorFeatures()) {
    StringRef name = feature.Key;
    std::uint32_t bytes = 0;
    if (name.consume_front("addressablelocalmemorysize") && to_integer(name, bytes)) return bytes;
  }
  return 64 * 1024;
}

Expected<Chip> find_chip(StringRef name) {
  // A driver reports the exact chip, so a family's name, such as gfx11-generic, would never be chosen.
  const unsigned generation = AMDGPU::getIsaVersion(name).Major;
  if (!name.starts_with("gfx") || name.contains('-') || generation < oldest_generation) {
    return createStringError(
        "'" + name +
        "' is not an AMD chip from gfx900 on; give names such as gfx90a or gfx1100, with "
        "no features after them");
  }
  const bool is_narrow = generation >= first_narrow_generation;
  TargetMachine* machine =
      target_machine("amdgcn-amd-amdhsa", name, is_narrow ? "+wavefrontsize32" : "+wavefrontsize64");
  if (machine == nullptr) return createStringError("this clang was built without LLVM's AMDGPU back end");
  return Chip{name.str(), machine, is_narrow ? 32U : 64U, local_limit(*machine)};
}

}  // namespace

Expected<std::vector<Chip>> find_chips(StringRef list) {
  std::vector<Chip> chips;
  SmallVector<StringRef> names;
  list.split(names, ',');
  for (const StringRef name : names) {
    if (any_of(chips, [&](const Chip& chip) { return chip.name == name; })) continue;
    Expected<Chip> chip = find_chip(name);
    if (!chip) return chip.takeError();
    chips.push_back(std::move(*chip));
  }
  return chips;
}

}  // namespace kiln::compiler::amdgcn
