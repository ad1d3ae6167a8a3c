// Writes the types, values and single instructions of a legalized function as C expressions.
//
// Integers are held unsigned, zero-extended to the next size that the language has.
#pragma once

#include <string>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include "compiler/targets/source/dialect.hpp"

namespace kiln::compiler::source {

class Expressions {
 public:
  explicit Expressions(const Dialect& dialect) : dialect_(dialect) {}

  /// From now on `value` is written as `name`. An instruction with no name is written out where it is used.
  void name(const llvm::Value& value, std::string name) { names_[&value] = std::move(name); }
  bool is_named(const llvm::Value& value) const { return names_.contains(&value); }
  void make_coherent() { coherent_ = true; }

  std::string type(const llvm::Type& type);
  std::string value(const llvm::Value& value);
  /// As `value`, in parentheses where an operator needs them.
  std::string operand(const llvm::Value& value);
  /// What `instruction` computes or does, whether or not it has a name.
  std::string compute(const llvm::Instruction& instruction);
  std::string negation(const llvm::Value& condition);

  /// The typedefs that the accesses so far need.
  std::string memory_types() const;
  /// The first instruction that the dialect cannot say, if any.
  const llvm::Instruction* unsupported() const { return unsupported_; }
  void reject(const llvm::Instruction& instruction);

 private:
  std::string literal(const llvm::Constant& constant);
  std::string float_literal(const llvm::ConstantFP& constant);
  std::string reinterpret(const llvm::Type& to, const std::string& text);
  std::string signed_operand(const llvm::Value& value);
  std::string wrap(const llvm::Type& integer, const std::string& text);
  std::string arithmetic(const llvm::BinaryOperator& operation);
  std::string signed_arithmetic(const llvm::BinaryOperator& operation);
  std::string comparison(llvm::CmpInst::Predicate predicate, const llvm::CmpInst& test);
  std::string choice(const llvm::SelectInst& select);
  std::string conversion(const llvm::CastInst& cast);
  std::string place(const llvm::Instruction& access);
  std::string stored(const llvm::Value& value);
  std::string call(const llvm::CallInst& call);

  const Dialect& dialect_;
  llvm::DenseMap<const llvm::Value*, std::string> names_;
  std::vector<std::string> memory_types_;
  bool coherent_ = false;
  const llvm::Instruction* unsupported_ = nullptr;
};

}  // namespace kiln::compiler::source
