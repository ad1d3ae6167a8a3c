#include "compiler/plugin/descriptor.hpp"

#include <llvm/IR/Constants.h>

#include "compiler/derivative/marks.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

// The fields of `detail::KernelDescriptor`, which has no padding.
enum Field : std::uint8_t {
  magic,
  version,
  targets,
  options,
  argument_bytes,
  argument_alignment,
  group_x,
  group_y,
  group_z,
  whole_groups,
  entry,
  compiled,
  state,
  field_count,
};

std::uint64_t number(const ConstantStruct& record, Field field) {
  const auto* value = dyn_cast<ConstantInt>(record.getOperand(field));
  return value != nullptr ? value->getLimitedValue() : 0;
}

ConstantStruct* descriptor_record(GlobalVariable& global) {
  auto* record = global.hasInitializer() ? dyn_cast<ConstantStruct>(global.getInitializer()) : nullptr;
  const bool matches = record != nullptr && record->getNumOperands() > version &&
                       number(*record, magic) == detail::descriptor_magic;
  return matches ? record : nullptr;
}

}  // namespace

std::vector<Descriptor> find_descriptors(Module& host) {
  std::vector<Descriptor> descriptors;
  for (GlobalVariable& global : host.globals()) {
    const ConstantStruct* record = descriptor_record(global);
    if (record == nullptr) {
      continue;
    }
    if (number(*record, version) != detail::abi_version || record->getNumOperands() != field_count) {
      host.getContext().emitError(
          "kiln: the headers and the compiler plugin come from different versions of Kiln");
      return {};
    }
    auto* function = dyn_cast<Function>(record->getOperand(entry));
    if (function == nullptr) {
      continue;  // already compiled
    }
    const auto word = [&](Field field) { return static_cast<std::uint32_t>(number(*record, field)); };
    const KernelFacts facts = {.symbol = "",
                               .argument_bytes = word(argument_bytes),
                               .argument_alignment = word(argument_alignment),
                               .group_size = {word(group_x), word(group_y), word(group_z)},
                               .whole_groups = word(whole_groups) != 0,
                               .options = word(options)};
    descriptors.push_back({&global,
                           {.entry = function,
                            .targets = word(targets),
                            .facts = facts,
                            .wants_derivatives = derivative::wants_gradients(host)}});
  }
  return descriptors;
}

bool is_descriptor(GlobalVariable& global) { return descriptor_record(global) != nullptr; }

void complete(const Descriptor& descriptor, GlobalVariable& compiled_kernel) {
  auto* record = cast<ConstantStruct>(descriptor.global->getInitializer());
  SmallVector<Constant*> fields;
  for (const Use& field : record->operands()) {
    fields.push_back(cast<Constant>(field));
  }
  fields[entry] = Constant::getNullValue(fields[entry]->getType());
  fields[compiled] = &compiled_kernel;
  descriptor.global->setInitializer(ConstantStruct::get(record->getType(), fields));

  // The `check` image inherits the entry's debug information, which two functions may not share.
  descriptor.source.entry->removeDeadConstantUsers();
  if (descriptor.source.entry->use_empty()) {
    descriptor.source.entry->eraseFromParent();
  }
}

}  // namespace kiln::compiler
