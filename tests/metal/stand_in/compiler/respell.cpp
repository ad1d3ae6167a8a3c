// Rewrites MSL's attributes, vector constructors, local variables and pragmas in terms that clang has.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/stages.hpp"

namespace stand_in {
namespace {

using llvm::StringRef;

bool is_word_character(char character) { return llvm::isAlnum(character) || character == '_'; }

/// Words and single marks, without comments and quoted text. Empty ones pad the end, for looking ahead.
std::vector<StringRef> tokenize(StringRef text) {
  std::vector<StringRef> tokens;
  const auto skip_past = [&](StringRef end, std::size_t from) {
    text = text.substr(text.find(end, from)).substr(end.size());
  };
  while (!(text = text.ltrim()).empty()) {
    if (text.starts_with("//")) {
      skip_past("\n", 2);
    } else if (text.starts_with("/*")) {
      skip_past("*/", 2);
    } else if (text.starts_with('"')) {
      skip_past("\"", 1);
    } else {
      tokens.push_back(is_word_character(text[0]) ? text.take_while(is_word_character) : text.take_front());
      text = text.drop_front(tokens.back().size());
    }
  }
  tokens.resize(tokens.size() + 8, text);
  return tokens;
}

bool is_vector_type(StringRef word) {
  if (word.size() < 4 || word.back() < '2' || word.back() > '4') return false;
  return llvm::is_contained<std::initializer_list<StringRef>>(
      {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float"},
      word.drop_back());
}

bool is_standard_attribute(StringRef word) {
  return word == "clang" || word == "gnu" || word == "maybe_unused" || word == "fallthrough" ||
         word == "noreturn";
}

class Respeller {
 public:
  explicit Respeller(StringRef source) : copied_(source.begin()), tokens_(tokenize(source)) {}

  std::string run() {
    for (; !tokens_[at_].empty(); ++at_) step();
    return out_.append(copied_, tokens_.back().end());
  }

 private:
  void step() {
    const StringRef token = tokens_[at_];
    if (token == ";" || token == "{" || token == "}") in_alias_ = false;
    if (token == "typedef" || token == "using") in_alias_ = true;

    if (follows({"[", "["}) && !is_standard_attribute(tokens_[at_ + 2])) {
      respell_attribute();
    } else if (follows({"coherent", "(", "device", ")", "device"}) ||
               follows({"device", "coherent", "(", "device", ")"})) {
      replace(5, "__attribute__((address_space(__coherent_since_MSL_3_2 1)))");
    } else if (token == "define" && follows({token, tokens_[at_ + 1], "coherent", "(", "device", ")"})) {
      coherent_macro_ = tokens_[at_ + 1];
      replace(6, "define " + coherent_macro_.str() + " __coherent_since_MSL_3_2");
    } else if (follows({coherent_macro_, "device"})) {
      replace(2, "__attribute__((address_space(" + token.str() + " 1)))");
    } else if (follows({"pragma", "METAL", "fp", "contract"})) {
      replace(2, "pragma clang");
    } else if (token == "threadgroup" && !in_alias_ && declares_variable()) {
      replace(1, "static threadgroup");
    } else if (tokens_[at_ + 1] == "(" && is_vector_type(token)) {
      replace(1, "__construct<" + token.str() + ">");
    }
  }

  bool follows(std::initializer_list<StringRef> expected) const {
    return std::equal(expected.begin(), expected.end(), &tokens_[at_]);
  }

  void replace(std::size_t count, const std::string& text) {
    out_.append(copied_, tokens_[at_].begin()).append(text);
    at_ += count - 1;
    copied_ = tokens_[at_].end();
  }

  void respell_attribute() {
    std::string attribute;
    std::size_t count = 2;
    for (; tokens_[at_ + count] != "]" && !tokens_[at_ + count].empty(); ++count)
      attribute += tokens_[at_ + count];
    replace(count + 2, "__attribute__((annotate(\"" + attribute + "\")))");
  }

  /// Whether what follows is a variable, rather than a pointer, a reference or a type in a cast.
  bool declares_variable() const {
    int depth = 0;
    for (std::size_t i = at_ + 1; !tokens_[i].empty() && depth >= 0; ++i) {
      const char mark = tokens_[i][0];
      depth += (mark == '(' || mark == '<') - (mark == ')' || mark == '>');
      if (depth == 0 && StringRef("*&[;=,").contains(mark)) return mark != '*' && mark != '&';
    }
    return false;
  }

  const char* copied_;
  std::vector<StringRef> tokens_;
  std::size_t at_ = 0;
  bool in_alias_ = false;
  /// A macro that may stand for `coherent(device)`.
  StringRef coherent_macro_;
  std::string out_;
};

}  // namespace

std::string respell(const std::string& source) { return Respeller(source).run(); }

}  // namespace stand_in
