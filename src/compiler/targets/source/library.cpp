#include "compiler/targets/source/library.hpp"

#include <llvm/ADT/StringExtras.h>

namespace kiln::compiler::source {

using namespace llvm;

namespace {

/// Removes the next library name, and all before it, from `text`.
StringRef take_name(StringRef& text) {
  text = text.substr(text.find("kiln_"));
  const StringRef name = text.take_while([](char c) { return isAlnum(c) || c == '_'; });
  text = text.drop_front(name.size());
  return name;
}

}  // namespace

void Library::add(StringRef text, Substitutions substitutions) {
  std::string filled = text.trim().str();
  for (const auto& [placeholder, value] : substitutions) filled = join(split(filled, placeholder), value);
  for (const StringRef definition : split(filled, "\n\n")) {
    StringRef rest = definition;
    definitions_[take_name(rest)] = definition;
  }
}

void Library::add_math(StringRef names, bool on_double, StringRef prefix) {
  for (const StringRef name : split(names, ' ')) {
    const std::string defined = ("kiln_" + name + (on_double ? "" : "f")).str();
    std::string meaning = (" " + prefix + name).str();
    // The emitter's integers are all unsigned.
    if (name == "ilogb") meaning = "(x) ((uint)ilogb(x))";
    if (name == "ldexp") meaning = "(x, n) ldexp(x, (int)(n))";
    definitions_[defined] = "#define " + defined + meaning;
  }
}

std::string Library::definitions_for(StringRef code) const {
  StringSet<> seen;
  std::string text;
  collect(code, seen, text);
  return text;
}

void Library::collect(StringRef code, StringSet<>& seen, std::string& text) const {
  for (StringRef name = take_name(code); !name.empty(); name = take_name(code)) {
    const auto found = definitions_.find(name);
    if (found == definitions_.end() || !seen.insert(name).second) continue;
    collect(found->second, seen, text);
    text += found->second + (StringRef(found->second).contains('\n') ? "\n\n" : "\n");
  }
}

}  // namespace kiln::compiler::source
