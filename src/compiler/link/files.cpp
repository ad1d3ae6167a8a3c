#include "compiler/link/files.hpp"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Object/IRObjectFile.h>

namespace kiln::compiler {
namespace {

using namespace llvm;
using object::ObjectFile;

bool is_bitcode(MemoryBufferRef object) { return identify_magic(object.getBuffer()) == file_magic::bitcode; }

std::unique_ptr<ObjectFile> open_native(MemoryBufferRef object) {
  return expectedToOptional(ObjectFile::createObjectFile(object)).value_or(nullptr);
}

std::vector<StoredUnit> units_in_native(MemoryBufferRef object) {
  const std::unique_ptr<ObjectFile> file = open_native(object);
  if (!file) return {};
  const StringRef wanted = unit_section(Triple(file->isMachO() ? "--macos" : "--linux"));
  std::vector<StoredUnit> units;
  for (const object::SectionRef& section : file->sections()) {
    // Mach-O names the segment first.
    if (expectedToOptional(section.getName()) == wanted.substr(wanted.find(',') + 1)) {
      append_range(units, decode(expectedToOptional(section.getContents()).value_or("")));
    }
  }
  return units;
}

}  // namespace

InputFile::InputFile(const LinkCommand::Input& input) : whole_(input.whole) {
  // Reading a pipe or a device would take its contents from the linker.
  if (!sys::fs::is_regular_file(input.path)) return;
  auto opened = MemoryBuffer::getFile(input.path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!opened) return;
  bytes_ = std::move(*opened);
  const file_magic magic = identify_magic(bytes_->getBuffer());
  is_shared_ =
      magic == file_magic::elf_shared_object || magic == file_magic::macho_dynamically_linked_shared_lib;
  if (is_shared_ || magic == file_magic::elf_relocatable || magic == file_magic::macho_object ||
      magic == file_magic::bitcode) {
    objects_.push_back(*bytes_);
  } else if (magic == file_magic::archive) {
    archive_ = expectedToOptional(object::Archive::create(*bytes_)).value_or(nullptr);
    if (!archive_) return;
    Error error = Error::success();
    for (const object::Archive::Child& member : archive_->children(error)) {
      if (const auto bytes = expectedToOptional(member.getMemoryBufferRef())) objects_.push_back(*bytes);
    }
    consumeError(std::move(error));
  }
}

std::vector<LinkSymbol> symbols_in(MemoryBufferRef object, StringSaver& names) {
  std::vector<LinkSymbol> symbols;
  const auto add = [&](StringRef name, bool is_undefined, bool is_weak) {
    if (!is_undefined) {
      symbols.push_back({name, is_weak ? LinkSymbol::weak : LinkSymbol::strong});
    } else if (!is_weak) {
      symbols.push_back({name, LinkSymbol::undefined});
    }
  };
  if (is_bitcode(object)) {
    if (const auto table = expectedToOptional(object::readIRSymtab(object))) {
      for (const irsymtab::Symbol& symbol : table->TheReader.symbols()) {
        if (symbol.isGlobal()) add(names.save(symbol.getIRName()), symbol.isUndefined(), symbol.isWeak());
      }
    }
  } else if (const std::unique_ptr<ObjectFile> file = open_native(object)) {
    const auto add_native = [&](const object::SymbolRef& symbol) {
      using Flag = object::SymbolRef::Flags;
      const std::uint32_t flags = expectedToOptional(symbol.getFlags()).value_or(0);
      if ((flags & Flag::SF_Global) == 0) return;
      StringRef name = expectedToOptional(symbol.getName()).value_or("");
      if (file->isMachO()) name.consume_front("_");
      add(name, (flags & Flag::SF_Undefined) != 0, (flags & (Flag::SF_Weak | Flag::SF_Common)) != 0);
    };
    const auto* elf = dyn_cast<object::ELFObjectFileBase>(file.get());
    if (elf != nullptr && !elf->isRelocatableObject()) {
      for_each(elf->getDynamicSymbolIterators(), add_native);
    } else {
      for_each(file->symbols(), add_native);
    }
  }
  return symbols;
}

std::vector<StoredUnit> units_in(MemoryBufferRef object, LLVMContext& context) {
  if (!is_bitcode(object)) return units_in_native(object);
  std::vector<StoredUnit> units;
  // ThinLTO may have split the file in two modules.
  for (BitcodeModule& part :
       expectedToOptional(getBitcodeModuleList(object)).value_or(std::vector<BitcodeModule>())) {
    const auto module =
        expectedToOptional(part.getLazyModule(context, /*ShouldLazyLoadMetadata=*/true, false));
    if (!module) continue;
    for (const GlobalVariable& variable : (*module)->globals()) {
      if (variable.hasInitializer() && variable.getSection() == unit_section((*module)->getTargetTriple())) {
        // The context owns the constant.
        append_range(units, decode(cast<ConstantDataArray>(variable.getInitializer())->getRawDataValues()));
      }
    }
  }
  return units;
}

bool has_unfinished_kernels(MemoryBufferRef object) {
  // Bitcode keeps the names of its symbols as plain text.
  if (is_bitcode(object)) return object.getBuffer().contains(unfinished_prefix);
  return any_of(units_in_native(object), [](const StoredUnit& each) { return !each.unit.kernels.empty(); });
}

}  // namespace kiln::compiler
