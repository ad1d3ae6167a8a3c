#include "compiler/plugin/embed.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/clone.hpp"
#include "compiler/targets/host_code.hpp"
#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Builds private constants that the linker keeps or drops together with one descriptor.
class Records {
 public:
  Records(Module& host, Comdat* comdat) : host_(host), comdat_(comdat), builder_(host.getContext()) {}

  Constant* u32(std::uint64_t value) { return builder_.getInt32(value); }
  Constant* u64(std::uint64_t value) { return builder_.getInt64(value); }
  Constant* null() { return Constant::getNullValue(builder_.getPtrTy()); }
  static Constant* record(ArrayRef<Constant*> fields) { return ConstantStruct::getAnon(fields); }

  /// Outside the comdat, because the optimizer merges equal strings across comdats.
  Constant* string(StringRef text) { return builder_.CreateGlobalString(text, "kiln.text", 0, &host_); }

  GlobalVariable* place(Constant* value) {
    auto* global =
        new GlobalVariable(host_, value->getType(), true, GlobalValue::PrivateLinkage, value, "kiln.record");
    global->setAlignment(Align(8));
    global->setComdat(comdat_);
    return global;
  }

  Constant* bytes(StringRef code) { return place(ConstantDataArray::getString(builder_.getContext(), code)); }

  /// An array of records that hold no pointer.
  template <class Range>
  Constant* plain(const Range& elements) {
    const std::size_t size = elements.size() * sizeof(elements.front());
    return size != 0 ? bytes({reinterpret_cast<const char*>(elements.data()), size}) : null();
  }

  Constant* descriptor(const KernelFacts& facts, Constant* compiled) {
    GlobalVariable* global =
        place(record({u64(detail::descriptor_magic), u32(detail::abi_version), u32(~0U), u32(facts.options),
                      u32(facts.argument_bytes), u32(facts.argument_alignment), u32(facts.group_size[0]),
                      u32(facts.group_size[1]), u32(facts.group_size[2]), u64(facts.whole_groups ? 1 : 0),
                      null(), compiled, null()}));
    global->setConstant(false);
    return global;
  }

  Constant* array(ArrayRef<Constant*> elements) {
    if (elements.empty()) {
      return null();
    }
    return place(ConstantArray::get(ArrayType::get(elements.front()->getType(), elements.size()), elements));
  }

  Constant* offsets(ArrayRef<std::uint32_t> values) {
    if (values.empty()) {
      return null();
    }
    GlobalVariable* global = place(ConstantDataArray::get(builder_.getContext(), values));
    global->setComdat(nullptr);
    return global;
  }

  /// The addresses of the program's symbols.
  Constant* addresses(ArrayRef<std::string> names) {
    return array(map_to_vector(names, [&](const std::string& name) -> Constant* {
      GlobalValue* known = host_.getNamedValue(name);
      return known != nullptr ? known : host_.getOrInsertGlobal(name, builder_.getInt8Ty());
    }));
  }

 private:
  Module& host_;
  Comdat* comdat_;
  IRBuilder<> builder_;
};

Constant* host_data_record(Records& records, const HostData& data) {
  const auto& [bytes, alignment, addresses, all_copied, in_place] = data.block;
  if (data.symbols.empty() && data.initializers.empty() && data.pieces.empty() && data.accesses.empty() &&
      bytes <= detail::max_passed_bytes && !data.finds_arrays)
    return records.null();
  SmallVector<Constant*> pieces;
  for (const auto& [pointer, copy, distance, length, traits] : data.pieces) {
    pieces.push_back(Records::record({records.u32(pointer), records.u32(copy),
                                      records.u32(static_cast<std::uint32_t>(distance)), records.u32(length),
                                      records.u32(traits)}));
  }
  SmallVector<Constant*> accesses;
  for (const auto& [place, pointer, writes, first_guard, guard_count] : data.accesses) {
    accesses.push_back(Records::record({records.u64(place), records.u32(pointer), records.u32(writes),
                                        records.u32(first_guard), records.u32(guard_count)}));
  }
  SmallVector<Constant*> guards;
  for (const auto& [low, span, offset, width, piece, low_address] : data.guards) {
    guards.push_back(Records::record({records.u64(low), records.u64(span), records.u32(offset),
                                      records.u32(width), records.u32(piece), records.u32(low_address)}));
  }
  return records.place(Records::record({
      records.addresses(data.symbols),
      records.addresses(data.initializers),
      records.array(pieces),
      records.array(accesses),
      records.array(guards),
      records.u32(data.symbols.size()),
      records.u32(data.initializers.size()),
      records.u32(pieces.size()),
      records.u32(accesses.size()),
      Records::record({records.u32(bytes), records.u32(alignment), records.u32(addresses),
                       records.u32(all_copied), records.u32(in_place)}),
      records.u32(data.finds_arrays ? 1 : 0),
  }));
}

Constant* derivatives_record(Records& records, Derivatives& derivatives,
                             function_ref<Constant*(CompiledKernel)> embed) {
  if (derivatives.kernels.empty()) return records.null();
  SmallVector<Constant*> fields(detail::derived_count, records.null());
  for (auto& [which, facts, compiled] : derivatives.kernels)
    fields[static_cast<std::size_t>(which)] = records.descriptor(facts, embed(std::move(compiled)));
  for (const std::string& refusal :
       {derivatives.no_tangent, derivatives.no_adjoint, derivatives.no_aliased_adjoint})
    fields.push_back(refusal.empty() ? records.null() : records.string(refusal));
  fields.append({records.plain(derivatives.operands), records.plain(derivatives.monomials),
                 records.plain(derivatives.conditions), records.plain(derivatives.families),
                 records.plain(ArrayRef(derivatives.facts)), records.u32(derivatives.operands.size()),
                 records.u32(derivatives.conditions.size()), records.u32(derivatives.families.size())});
  return records.place(Records::record(fields));
}

}  // namespace

GlobalVariable& Embedder::embed(Module& host, Comdat* comdat, CompiledKernel kernel) {
  Records records(host, comdat);
  SmallVector<Constant*> images;
  for (auto& [target, dense, image] : kernel.images) {
    const bool refused = !image.refusal.empty();
    const bool is_function = !refused && lowering_for(target).runs_on_host;
    Constant* code = records.null();
    if (!refused) {
      code = is_function ? declare_host_code(host, comdat, kernel.symbol, image) : records.bytes(image.code);
    }
    images.push_back(Records::record({records.u32(bit(target)), records.u32(dense ? 1 : 0),
                                      records.string(image.architecture), code,
                                      records.u64(is_function ? 0 : image.code.size()),
                                      refused ? records.string(image.refusal) : records.null(),
                                      records.u32(image.local_bytes), records.u32(image.item_bytes)}));
  }
  SmallVector<Constant*> pointer_slots;
  for (const auto& [offset, uses] : kernel.pointer_slots) {
    pointer_slots.push_back(Records::record({records.u32(offset), records.u32(uses)}));
  }
  SmallVector<Constant*> texts;
  for (const auto& [id, text] : kernel.texts) {
    texts.push_back(Records::record({records.u64(id), records.string(text)}));
  }
  return *records.place(Records::record({
      records.u64(kernel.hash),
      records.string(kernel.symbol),
      records.string(kernel.location),
      records.array(images),
      records.array(pointer_slots),
      records.offsets(kernel.stride_slots),
      records.array(texts),
      records.u32(images.size()),
      records.u32(kernel.pointer_slots.size()),
      records.u32(kernel.stride_slots.size()),
      records.u32(texts.size()),
      records.u32(kernel.features),
      host_data_record(records, kernel.host_data),
      derivatives_record(records, kernel.derivatives,
                         [&](CompiledKernel derived) { return &embed(host, comdat, std::move(derived)); }),
  }));
}

Constant* Embedder::declare_host_code(Module& host, const Comdat* comdat, const std::string& symbol,
                                      LoweredImage& image) {
  const std::string name = image.architecture.empty() ? symbol : symbol + "." + image.architecture;
  Function* placeholder =
      Function::Create(FunctionType::get(Type::getVoidTy(host.getContext()), false),
                       GlobalValue::ExternalLinkage, name + "." + Twine(host_code_.size()), host);
  host_code_.push_back({.placeholder = placeholder->getName().str(),
                        .comdat = comdat != nullptr ? comdat->getName().str() : "",
                        .assembly = std::move(image.code),
                        .module = std::move(image.host_module)});
  return placeholder;
}

bool Embedder::link_host_code(Module& host) {
  const bool has_code = !host_code_.empty();
  for (const HostCode& code : host_code_) {
    Function* placeholder = host.getFunction(code.placeholder);
    if (placeholder == nullptr || placeholder->use_empty()) {
      continue;
    }
    Function& function = code.module ? Cloner(host).clone(external_definition(*code.module))
                                     : define_from_assembly(host, code.assembly);
    if (!code.comdat.empty()) {
      function.setComdat(host.getOrInsertComdat(code.comdat));
    }
    function.takeName(placeholder);
    placeholder->replaceAllUsesWith(&function);
    placeholder->eraseFromParent();
  }
  host_code_.clear();
  return has_code;
}

}  // namespace kiln::compiler
