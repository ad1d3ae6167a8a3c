// Where each item stores to a slot of its own, the group has to fit in the array.
#include "compiler/targets/cpu/guess.hpp"

#include <bit>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/primitives.hpp"
#include "compiler/targets/cpu/strides.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

constexpr std::int64_t narrowest = 8;

/// The least of some sizes, rounded down to drop padding and halos; 0 if there are none.
class Bound {
 public:
  void add(std::int64_t size) { least_ = least_ == 0 ? size : std::min(least_, size); }
  std::uint64_t value() const { return std::bit_floor(static_cast<std::uint64_t>(least_)); }

 private:
  std::int64_t least_ = 0;
};

bool depends_only_on_ids(const Value* value, int depth = 8) {
  if (isa<Constant>(value) || primitive_called(*value) == Primitive::local_id) return true;
  return depth > 0 && isa<BinaryOperator, CastInst, GetElementPtrInst>(value) &&
         all_of(cast<User>(value)->operand_values(),
                [&](const Value* each) { return depends_only_on_ids(each, depth - 1); });
}

}  // namespace

GroupSize guess_group_size(Function& function) {
  const Uniformity uniformity(function);
  Strides along_x(uniformity, 0);
  Strides along_y(uniformity, 1);
  Bound elements;
  Bound columns;
  Bound rows;
  SmallPtrSet<const Value*, 4> tiles;
  bool fills_several_rows = false;
  for (Instruction& instruction : instructions(function)) {
    const auto* store = dyn_cast<StoreInst>(&instruction);
    if (store == nullptr) continue;
    const Value& address = *store->getPointerOperand();
    const auto* array = dyn_cast<GlobalVariable>(getUnderlyingObject(&address));
    const std::int64_t x = along_x.of(address).value_or(0);
    if (array == nullptr || !is_local_memory(*array) || x <= 0) continue;
    const std::int64_t bytes = function.getDataLayout().getTypeAllocSize(array->getValueType());
    if (bytes / x >= narrowest) elements.add(bytes / x);
    if (const std::int64_t y = along_y.of(address).value_or(0); y > x) {
      columns.add(y / x);
      rows.add(bytes / y);
      fills_several_rows |= !tiles.insert(array).second || !depends_only_on_ids(&address);
    }
  }

  const unsigned rank = dimensions_read(function);
  const std::uint64_t width = (tiles.empty() ? elements : columns).value();
  // An array that suits the largest group may be meant for any.
  if (width < narrowest || width >= detail::max_group_items) return {};
  GroupSize size = {static_cast<std::uint32_t>(width), 0, 0};
  if (rank == 2 && !fills_several_rows && width * rows.value() <= detail::max_group_items)
    size[1] = rows.value();
  std::fill(size.begin() + rank, size.end(), 1);
  return size;
}

}  // namespace kiln::compiler::cpu
