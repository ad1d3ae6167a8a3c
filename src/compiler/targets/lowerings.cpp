#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler {
namespace {

struct Row {
  Target target;
  llvm::StringLiteral name;
  const Lowering* lowering;
};

constexpr Row table[] = {
#define KILN_DETAIL_TARGET(name, value, choice) {Target::name, #name, &name##_lowering},
#include "kiln/detail/abi/targets.def"
#undef KILN_DETAIL_TARGET
};

const Row& row_of(Target target) {
  return *llvm::find_if(table, [&](const Row& row) { return row.target == target; });
}

}  // namespace

const Lowering& lowering_for(Target target) { return *row_of(target).lowering; }

llvm::StringRef name_of(Target target) { return row_of(target).name; }

llvm::SmallVector<Target> targets_in(std::uint32_t sum) {
  llvm::SmallVector<Target> targets;
  for (const Row& row : table) {
    if ((sum & bit(row.target)) != 0) targets.push_back(row.target);
  }
  return targets;
}

}  // namespace kiln::compiler
