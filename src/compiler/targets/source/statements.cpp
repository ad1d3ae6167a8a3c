// Decides which values get a variable and where each is declared, and writes the structured statements.
#include "compiler/targets/source/statements.hpp"

#include <deque>

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/primitives.hpp"
#include "compiler/targets/source/structure.hpp"

namespace kiln::compiler::source {
namespace {

using namespace llvm;
using Kind = Statement::Kind;

constexpr unsigned max_expression_size = 6;

/// A statement, and the statements around it.
struct Position {
  const Statement* statement;
  const Position* parent;
  const Statements* scope;
  unsigned depth;
};

/// The earliest statement, in the innermost scope, that is or holds one of the two.
const Position* common_start(const Position* a, const Position* b) {
  while (a->scope != b->scope) {
    const Position*& deeper = a->depth > b->depth ? a : b;
    deeper = deeper->parent;
  }
  return a->statement < b->statement ? a : b;
}

bool is_assigned_by(const Statement& statement, const Instruction& instruction) {
  const auto* phi = dyn_cast<PHINode>(&instruction);
  if (phi == nullptr) return statement.kind == Kind::code && statement.block == instruction.getParent();
  return statement.kind == Kind::edge && statement.target == phi->getParent() &&
         !isa<UndefValue>(phi->getIncomingValueForBlock(statement.block));
}

class StatementPrinter {
 public:
  StatementPrinter(Function& function, const Dialect& dialect, Expressions& expressions)
      : dialect_(dialect), expressions_(expressions), structure_(structure(function)) {
    survey(structure_.statements, nullptr);
    for (const auto& [variable, start] : starts_) {
      const auto* instruction = dyn_cast<Instruction>(variable);
      if (instruction != nullptr && is_assigned_by(*start->statement, *instruction)) {
        declared_at_definition_.insert(variable);
      } else {
        declared_before_[start->statement].push_back(variable);
      }
    }
  }

  std::string print() {
    std::string text = print(structure_.statements, "  ");
    if (ends_.empty()) return text;
    text += "  " + return_statement();
    for (const unsigned end : ends_) text += "end" + utostr(end) + ":\n  kiln_join();\n  return;\n";
    return text;
  }

 private:
  void survey(const Statements& scope, const Position* parent) {
    for (const Statement& statement : scope) {
      const Position* here =
          &positions_.emplace_back(&statement, parent, &scope, parent != nullptr ? parent->depth + 1 : 0);
      if (statement.kind == Kind::code) survey(*statement.block, here);
      if (structure_.flagged.contains(statement.target)) mention(*statement.target, here);
      if (statement.kind == Kind::edge) {
        for (const PHINode& phi : statement.target->phis()) {
          mention(phi, here);
          mention_operand(*phi.getIncomingValueForBlock(statement.block), here);
        }
      }
      if (statement.kind == Kind::leave_function) mention_operands(*statement.block->getTerminator(), here);
      survey(statement.body, here);
      survey(statement.otherwise, here);
    }
  }

  void survey(const BasicBlock& block, const Position* here) {
    for (const Instruction& instruction : make_range(block.getFirstNonPHIIt(), block.end())) {
      mention_operands(instruction, here);
      if (instruction.use_empty() || isa<AllocaInst>(instruction) || folds_into_user(instruction)) continue;
      mention(instruction, here);
    }
  }

  bool folds_into_user(const Instruction& instruction) {
    if (isa<InsertElementInst>(instruction)) return true;
    if (!instruction.hasOneUse() || instruction.mayReadOrWriteMemory()) return false;
    const Instruction* user = instruction.user_back();
    // A remainder and some comparisons write their operands twice.
    if (user->getParent() != instruction.getParent() || isa<PHINode>(user) ||
        user->getOpcode() == Instruction::SRem)
      return false;
    unsigned size = 1;
    for (const Value* operand : instruction.operands()) size += folded_sizes_.lookup(operand);
    if (size <= max_expression_size) folded_sizes_[&instruction] = size;
    return size <= max_expression_size;
  }

  void mention_operands(const Instruction& user, const Position* here) {
    for (const Value* operand : user.operands()) mention_operand(*operand, here);
  }

  void mention_operand(const Value& operand, const Position* here) {
    if (isa<InsertElementInst>(operand)) mention_operands(cast<Instruction>(operand), here);
    if (starts_.contains(&operand)) mention(operand, here);
  }

  /// A block stands for its flag.
  void mention(const Value& variable, const Position* here) {
    const auto [found, is_new] = starts_.try_emplace(&variable, here);
    found->second = common_start(found->second, here);
    if (is_new) expressions_.name(variable, prefix_for(variable) + utostr(starts_.size()));
  }

  static const char* prefix_for(const Value& variable) {
    if (isa<BasicBlock>(variable)) return "reached";
    return variable.getType()->isPointerTy() ? "p" : "v";
  }

  std::string print(const Statements& scope, const std::string& indent) {
    std::string text;
    for (const Statement& statement : scope) {
      // The zero keeps a compiler from thinking that a value is carried round the enclosing loop.
      for (const Value* variable : declared_before_.lookup(&statement)) {
        const std::string type = isa<BasicBlock>(variable) ? "bool" : expressions_.type(*variable->getType());
        text += indent + type + " " + expressions_.value(*variable) + " = 0;\n";
      }
      text += print(statement, indent);
    }
    return text;
  }

  std::string print_nested(const Statements& scope, const std::string& outer_indent) {
    const std::string indent = outer_indent + "  ";
    const unsigned earlier_barriers = barriers_;
    const std::string text = print(scope, indent);
    return barriers_ == earlier_barriers ? text : text + indent + "kiln_join();\n";
  }

  /// The returns that follow one barrier meet at a label.
  std::string return_statement() {
    if (barriers_ == 0) return "return;\n";
    ends_.insert(barriers_);
    return "goto end" + utostr(barriers_) + ";\n";
  }

  std::string print(const Statement& statement, const std::string& indent) {
    const auto braced = [&](const std::string& head) {
      return indent + head + " {\n" + print_nested(statement.body, indent) + indent + "}\n";
    };
    switch (statement.kind) {
      case Kind::code:
        return print_code(*statement.block, indent);
      case Kind::edge:
        return print_edge(*statement.block, *statement.target, indent);
      case Kind::branch:
        return print_branch(statement, indent);
      case Kind::guard:
        return braced("if (" + expressions_.value(*statement.target) + ")");
      case Kind::loop:
        return braced(dialect_.loop.str());
      case Kind::leave_loop:
        return indent + "break;\n";
      case Kind::leave_function:
        return print_return(*statement.block->getTerminator(), indent);
    }
    return {};
  }

  std::string assignment_to(const Instruction& variable) {
    const bool declares = declared_at_definition_.erase(&variable);
    return (declares ? expressions_.type(*variable.getType()) + " " : "") + expressions_.value(variable) +
           " = ";
  }

  std::string print_code(const BasicBlock& block, const std::string& indent) {
    std::string text;
    for (const Instruction& instruction :
         make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator())) {
      const bool has_variable = starts_.contains(&instruction);
      if (!has_variable && !instruction.mayHaveSideEffects()) continue;
      if (dialect_.marks_joins && primitive_called(instruction) == Primitive::barrier) ++barriers_;
      text += indent + (has_variable ? assignment_to(instruction) : "") + expressions_.compute(instruction) +
              ";\n";
    }
    return text;
  }

  // Phis take their values all at once, so one that another reads is saved first.
  std::string print_edge(const BasicBlock& from, const BasicBlock& to, const std::string& indent) {
    std::string saves;
    std::string copies;
    for (const PHINode& phi : to.phis()) {
      const Value& incoming = *phi.getIncomingValueForBlock(&from);
      if (phi.getType()->isAggregateType() || phi.getType()->isVectorTy()) expressions_.reject(phi);
      if (&incoming == &phi || isa<UndefValue>(incoming)) continue;
      std::string value = expressions_.value(incoming);
      if (const auto* other = dyn_cast<PHINode>(&incoming); other != nullptr && other->getParent() == &to) {
        const std::string saved = "next_" + expressions_.value(phi);
        saves += indent + expressions_.type(*phi.getType()) + " " + saved + " = " +
                 std::exchange(value, saved) + ";\n";
      }
      copies += indent + assignment_to(phi) + value + ";\n";
    }
    return saves + copies +
           (structure_.flagged.contains(&to) ? indent + expressions_.value(to) + " = true;\n" : "");
  }

  std::string print_branch(const Statement& branch, const std::string& indent) {
    const Value& condition = *cast<BranchInst>(branch.block->getTerminator())->getCondition();
    const std::string body = print_nested(branch.body, indent);
    const std::string otherwise = print_nested(branch.otherwise, indent);
    if (body.empty())
      return indent + "if (" + expressions_.negation(condition) + ") {\n" + otherwise + indent + "}\n";
    return indent + "if (" + expressions_.value(condition) + ") {\n" + body +
           (otherwise.empty() ? "" : indent + "} else {\n" + otherwise) + indent + "}\n";
  }

  std::string print_return(const Instruction& end, const std::string& indent) {
    if (!isa<ReturnInst, UnreachableInst>(end)) expressions_.reject(end);
    if (end.getFunction()->getReturnType()->isVoidTy())
      return indent == "  " ? "" : indent + return_statement();
    return indent + "return " + (isa<ReturnInst>(end) ? expressions_.value(*end.getOperand(0)) : "0") + ";\n";
  }

  const Dialect& dialect_;
  Expressions& expressions_;
  Structure structure_;
  std::deque<Position> positions_;
  /// For each variable, the statement by which it must have been declared.
  MapVector<const Value*, const Position*> starts_;
  DenseMap<const Value*, unsigned> folded_sizes_;
  DenseMap<const Statement*, SmallVector<const Value*>> declared_before_;
  SmallPtrSet<const Value*, 32> declared_at_definition_;
  /// How many barriers have been written, if the dialect marks joins, and the counts that have a label.
  unsigned barriers_ = 0;
  SetVector<unsigned> ends_;
};

}  // namespace

std::string print_statements(Function& function, const Dialect& dialect, Expressions& expressions) {
  return StatementPrinter(function, dialect, expressions).print();
}

}  // namespace kiln::compiler::source
