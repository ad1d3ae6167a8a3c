#include "compiler/passes/tables.hpp"

#include <numeric>

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>

namespace kiln::compiler {

using namespace llvm;

GlobalVariable* table_of(Value& value) {
  auto* load = dyn_cast<LoadInst>(&value);
  Value* address = load != nullptr ? load->getPointerOperand() : nullptr;
  while (auto* step = dyn_cast_or_null<GEPOperator>(address)) address = step->getPointerOperand();
  auto* table = dyn_cast_or_null<GlobalVariable>(address);
  return table != nullptr && table->isConstant() && table->hasInitializer() ? table : nullptr;
}

TableRead analyze_read(LoadInst& load) {
  GlobalVariable& table = *table_of(load);
  const DataLayout& layout = load.getDataLayout();
  IRBuilder<> builder(&load);
  TableRead read{.offset = builder.getInt64(0), .entries = {}};
  APInt start(64, 0);
  SmallMapVector<Value*, APInt, 4> scales;
  for (Value* address = load.getPointerOperand(); address != &table;) {
    auto* step = cast<GEPOperator>(address);
    step->collectOffset(layout, 64, scales, start);
    read.offset = builder.CreateAdd(emitGEPOffset(&builder, layout, step), read.offset);
    address = step->getPointerOperand();
  }
  const auto bytes = static_cast<std::int64_t>(layout.getTypeAllocSize(table.getValueType()));
  std::int64_t stride = 0;
  for (const auto& scale : scales) stride = std::gcd(stride, scale.second.getSExtValue());
  if (stride == 0) stride = std::max<std::int64_t>(bytes, 1);
  for (std::int64_t offset = ((start.getSExtValue() % stride) + stride) % stride; offset < bytes;
       offset += stride) {
    read.entries.emplace_back(
        offset, ConstantFoldLoadFromConst(table.getInitializer(), load.getType(), APInt(64, offset), layout));
  }
  return read;
}

}  // namespace kiln::compiler
