#include "compiler/link/program.hpp"

namespace kiln::compiler {

using namespace llvm;

Program::Program(const LinkCommand& command, ArrayRef<InputFile> files, LLVMContext& context)
    : context_(context) {
  wanted_.insert("main");
  wanted_.insert_range(command.undefined);
  for (const std::string& name : command.wrapped) {
    wraps_[name] = "__wrap_" + name;
    wraps_["__real_" + name] = name;
  }
  for (const InputFile& file : files) {
    const std::size_t first = objects_.size();
    for (const MemoryBufferRef bytes : file.objects()) {
      objects_.push_back(
          {.bytes = bytes, .symbols = symbols_in(bytes, names_), .is_shared = file.is_shared(), .parts = {}});
      if (!file.is_searched()) take(objects_.back());
    }
    search(first);
  }
  // Most linkers also go back to earlier archives, and the others do within a group.
  search(0);
}

void Program::take(Object& object) {
  object.is_taken = true;
  for (const LinkSymbol& symbol : object.symbols) {
    if (symbol.kind == LinkSymbol::undefined) {
      wanted_.insert(symbol_for(symbol.name));
      continue;
    }
    Definers& definers = definers_[symbol.name];
    const int rank = object.is_shared ? 0 : symbol.kind;
    definers.objects.insert(rank > definers.rank ? definers.objects.begin() : definers.objects.end(),
                            &object);
    definers.rank = std::max(definers.rank, rank);
  }
  if (object.is_shared) return;
  for (StoredUnit& stored : units_in(object.bytes, context_)) {
    for (const std::string& name : stored.unit.needs) wanted_.insert(symbol_for(name));
    parts_.push_back({std::move(stored), nullptr});
    object.parts.push_back(&parts_.back());
  }
}

void Program::search(std::size_t first) {
  const auto is_lacking = [&](const LinkSymbol& symbol) {
    return symbol.kind != LinkSymbol::undefined && wanted_.contains(symbol.name) && !defines(symbol.name);
  };
  for (bool has_taken = true; std::exchange(has_taken, false);) {
    for (Object& object : drop_begin(objects_, first)) {
      if (object.is_taken || none_of(object.symbols, is_lacking)) continue;
      take(object);
      has_taken = true;
    }
  }
}

Module& Program::module_of(Part& part) {
  if (part.module) return *part.module;
  if (Error error = load(part, context_).moveInto(part.module)) {
    context_.emitError("kiln: an object is damaged; compile it again: " + toString(std::move(error)));
    part.module = std::make_unique<Module>("", context_);
  }
  for (GlobalValue& global : part.module->global_values()) {
    // The name of a type's information goes into the message of a `throw`.
    if (global.hasInternalLinkage() && !global.getName().starts_with("_ZTI")) {
      global.setName(part.unit.symbol_of(global));
    }
  }
  for (const StringRef name : part.unit.variants) {
    if (GlobalValue* global = part.module->getNamedValue(name.split(kiln_infix).first)) global->setName(name);
  }
  owners_[part.module.get()] = &part;
  return *part.module;
}

std::string Program::symbol_for(StringRef name) const {
  const auto wrap = wraps_.find(name);
  return wrap != wraps_.end() ? wrap->second : name.str();
}

GlobalObject* Program::definition_of(StringRef symbol) {
  const auto found = definers_.find(symbol);
  if (found == definers_.end()) return nullptr;
  for (const Object* object : found->second.objects) {
    GlobalValue* best = nullptr;
    for (Part* part : object->parts) {
      GlobalValue* global = module_of(*part).getNamedValue(symbol);
      if (global == nullptr || global->isDeclarationForLinker()) continue;
      if (best == nullptr || (best->isWeakForLinker() && !global->isWeakForLinker())) best = global;
    }
    // Any copy of an inline definition is as good as the chosen one.
    if (best != nullptr && (object == found->second.objects.front() || best->hasLinkOnceODRLinkage() ||
                            best->hasWeakODRLinkage())) {
      return isa<GlobalIFunc>(best) ? nullptr : best->getAliaseeObject();
    }
  }
  return nullptr;
}

std::vector<GlobalObject*> Program::offered(const std::string& key, Module& nearest) {
  std::vector<GlobalObject*> found;
  StringSet<> seen;
  for (Part& part : parts_) {
    const auto offers = part.unit.offers.find(key);
    if (offers == part.unit.offers.end()) continue;
    for (const std::string& symbol : offers->second) {
      if (!seen.insert(symbol).second) continue;
      GlobalValue* global = nearest.getNamedValue(symbol);
      if (global == nullptr || global->isDeclarationForLinker())
        global = module_of(part).getNamedValue(symbol);
      if (global != nullptr) found.push_back(global->getAliaseeObject());
    }
  }
  return found;
}

}  // namespace kiln::compiler
