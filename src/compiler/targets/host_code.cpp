#include "compiler/targets/host_code.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/TimeProfiler.h>

#include "compiler/clone.hpp"
#include "compiler/optimize.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral function_name = "kiln_image_function";

/// The directives about the file and the function as a whole, which the host's code generator gives itself.
bool is_framing(StringRef line) {
  const StringRef directive = getToken(line).first;
  return line.contains(function_name) ||
         is_contained({".file", ".build_version", ".macosx_version_min", ".subsections_via_symbols",
                       ".intel_syntax", ".cfi_startproc", ".cfi_endproc"},
                      directive);
}

bool is_part_of_name(char letter) { return isAlnum(letter) || letter == '_' || letter == '.'; }

/// Appends a line in the syntax of inline assembly, where `$` is special, and `${:uid}` is a number that
/// differs for each statement in the file.
void append_line(std::string& text, StringRef line, const StringSet<>& labels) {
  const bool is_string = line.ltrim().starts_with(".asci");
  while (!line.empty()) {
    const StringRef token =
        is_part_of_name(line.front()) ? line.take_while(is_part_of_name) : line.take_front();
    text += token == "$" ? "$$" : token;
    if (token.size() > 1 && !is_string && labels.contains(token)) text += "_${:uid}";
    line = line.drop_front(token.size());
  }
  text += '\n';
}

/// The listing has constants, then the function, and then more constants, each in sections of their own.
std::string as_inline_assembly(StringRef listing, const Triple& triple) {
  StringSet<> labels;
  for (StringRef line : split(listing, '\n')) {
    if (line.consume_back(":")) labels.insert(line);
  }
  const std::string push =
      triple.isOSBinFormatMachO() ? ".pushsection __TEXT,__text\n" : ".pushsection .text\n";
  std::string text = push;
  for (const StringRef line : split(listing, '\n')) {
    if (line.ends_with((function_name + ":").str())) {
      // Back to the enclosing function's section, whose name is not known, and once more at the end.
      text += ".popsection\n" + push + ".previous\n";
    } else if (!line.empty() && !is_framing(line)) {
      append_line(text, line, labels);
    }
  }
  return text + ".popsection";
}

}  // namespace

bool can_assemble(const Module& module) {
  const Triple& triple = module.getTargetTriple();
  return (triple.getArch() == Triple::x86_64 || triple.getArch() == Triple::aarch64) &&
         (triple.isOSBinFormatELF() || triple.isOSBinFormatMachO()) &&
         count_if(module, [](const Function& function) { return !function.isDeclaration(); }) == 1 &&
         none_of(module, [](const Function& function) { return function.getSubprogram() != nullptr; });
}

std::string host_assembly(Module& module) {
  Function& function = external_definition(module);
  const TimeTraceScope trace("KilnMachineCode", function.getName());
  function.setName(function_name);
  function.setUWTableKind(UWTableKind::Default);
  // A table would lie outside the function's section, and point into it after the linker has dropped it.
  function.addFnAttr("no-jump-tables", "true");
  for (auto [number, constant] : enumerate(module.globals())) {
    if (constant.isDeclaration()) continue;
    constant.setName("constant." + Twine(number));
    constant.setLinkage(GlobalValue::PrivateLinkage);
  }
  const Triple& triple = module.getTargetTriple();
  const CodeGenOptLevel level = function.hasOptNone() ? CodeGenOptLevel::None : CodeGenOptLevel::Default;
  // With the function's own processor, the machine has no second description of it to set up.
  TargetMachine& machine =
      *target_machine(triple.str(), function.getFnAttribute("target-cpu").getValueAsString(),
                      function.getFnAttribute("target-features").getValueAsString(), level);
  return as_inline_assembly(generate_code(module, machine, CodeGenFileType::AssemblyFile), triple);
}

Function& define_from_assembly(Module& host, StringRef assembly) {
  FunctionType* type = FunctionType::get(Type::getVoidTy(host.getContext()), false);
  Function& function = *Function::Create(type, GlobalValue::InternalLinkage, "", host);
  function.addFnAttr(Attribute::Naked);
  function.addFnAttr(Attribute::NoInline);
  function.addFnAttr(Attribute::OptimizeNone);
  function.setUWTableKind(UWTableKind::Default);
  function.setAlignment(Align(16));
  IRBuilder<> builder(BasicBlock::Create(host.getContext(), "", &function));
  builder.CreateCall(InlineAsm::get(type, assembly, "", /*hasSideEffects=*/true));
  builder.CreateUnreachable();
  return function;
}

}  // namespace kiln::compiler
