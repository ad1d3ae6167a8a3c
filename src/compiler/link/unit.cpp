#include "compiler/link/unit.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/MemoryBuffer.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Comes before a unit's index and its bitcode.
struct Frame {
  std::uint64_t version = detail::descriptor_magic + detail::abi_version;
  std::uint64_t index_bytes = 0;
  std::uint64_t bitcode_bytes = 0;
};

}  // namespace

std::string Unit::symbol_of(const GlobalValue& global) const {
  return global.hasLocalLinkage() ? (global.getName() + kiln_infix + id).str() : global.getName().str();
}

StringRef unit_section(const Triple& triple) {
  if (triple.isGPU()) return "";
  // Apple's linker leaves out this segment. An ELF section says so by a flag.
  if (triple.isOSBinFormatMachO()) return "__LLVM,__kiln_units";
  return triple.isOSBinFormatELF() ? ".kiln_units" : "";
}

std::string encode(Unit unit, StringRef bitcode) {
  SmallVector<std::uint8_t, 0> compressed;
  if (compression::zstd::isAvailable()) {
    compression::zstd::compress(arrayRefFromStringRef(bitcode), compressed,
                                compression::zstd::BestSpeedCompression);
    unit.whole_bytes = bitcode.size();
    bitcode = toStringRef(compressed);
  }
  const std::string index = pack(unit);
  return (pack(Frame{.index_bytes = index.size(), .bitcode_bytes = bitcode.size()}) + index).append(bitcode);
}

std::vector<StoredUnit> decode(StringRef section) {
  std::vector<StoredUnit> units;
  while (section.size() >= sizeof(Frame)) {
    const auto frame = unpack<Frame>(section);
    section = section.drop_front(sizeof(Frame));
    if (frame.version != Frame().version || frame.index_bytes + frame.bitcode_bytes > section.size()) break;
    units.push_back({unpack<Unit>(section), section.substr(frame.index_bytes, frame.bitcode_bytes)});
    section = section.drop_front(frame.index_bytes + frame.bitcode_bytes);
  }
  return units;
}

Expected<std::unique_ptr<Module>> load(const StoredUnit& stored, LLVMContext& context) {
  StringRef bitcode = stored.stored_bitcode;
  SmallVector<std::uint8_t, 0> whole;
  if (stored.unit.whole_bytes != 0) {
    if (Error error = compression::decompress(compression::Format::Zstd, arrayRefFromStringRef(bitcode),
                                              whole, stored.unit.whole_bytes)) {
      return error;
    }
    bitcode = toStringRef(whole);
  }
  return getOwningLazyBitcodeModule(MemoryBuffer::getMemBufferCopy(bitcode), context);
}

}  // namespace kiln::compiler
