// Finds the numbers and the memory that carry derivatives, and the places where one would be lost.
#pragma once

#include <string>

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include "compiler/derivative/memory.hpp"

namespace kiln::compiler::derivative {

/// An instruction through which no derivative can pass. It is an error only if one of `sources` has a shadow.
struct Obstacle {
  Sources sources = 0;
  std::string cause;
};

/// The code between `Mark::scope_begin` and its end.
struct Scope {
  llvm::CallInst* begin;
  llvm::SmallSetVector<llvm::BasicBlock*, 16> blocks;
};

class Activity {
 public:
  /// In a kernel, derivatives come from its operands and go to them. In a scope, they come from its seeds.
  Activity(llvm::Function& function, Memory& memory, const Scope* scope = nullptr);

  /// The operands that the value depends on: smoothly if it is real, and otherwise by its bits.
  Sources sources_of(const llvm::Value& value) const { return sources_.lookup(&value); }
  /// Whether it is a real number whose derivative matters.
  bool is_active(const llvm::Value& value) const;
  /// Whether an access to that address must keep a shadow up to date.
  bool has_shadow(llvm::Value* address) const;
  /// The sources of what is stored there.
  Sources stored_in(const Region& region) const {
    return stored_.lookup(&region) | bits_.lookup(&region) | integers_.lookup(&region);
  }

  const Obstacle* obstacle_at(const llvm::Instruction& instruction) const;
  /// Those of all obstacles.
  Sources obstructed() const;

  /// Whether it is an atomic addition or subtraction of a real number.
  static bool accumulates(const llvm::Instruction& instruction);

 private:
  /// What a read of those regions depends on.
  Sources held_in(const Regions& regions, const llvm::Instruction& read) const;
  Sources sources_from_operands(llvm::Instruction& instruction, bool only_bits) const;
  bool propagate(llvm::Instruction& instruction);
  bool propagate_write(llvm::Instruction& write);
  void find_useful();
  void find_obstacle(llvm::Instruction& instruction);
  void find_obstacle_in_write(llvm::Instruction& write);
  void obstruct(llvm::Instruction& instruction, Sources sources, const llvm::Twine& cause);
  bool is_own(const llvm::Value& value, Mark mark) const;
  bool matters(const Region& region) const;

  Memory& memory_;
  const Scope* scope_;
  llvm::SmallVector<llvm::Instruction*, 0> instructions_;
  llvm::DenseMap<const llvm::Value*, Sources> sources_;
  /// Of what is stored in each region: real numbers, bits that may be read as such, and integers.
  llvm::DenseMap<const Region*, Sources> stored_, bits_, integers_;
  llvm::DenseSet<const llvm::Value*> useful_;
  llvm::DenseSet<const Region*> useful_variables_;
  llvm::MapVector<const llvm::Instruction*, Obstacle> obstacles_;
};

/// The value that a store or an atomic operation writes or combines; null for other instructions.
llvm::Value* written_by(llvm::Instruction& write);

/// Whether it is a store, an atomic operation, a `memset` or a copy.
bool is_write(const llvm::Instruction& instruction);

}  // namespace kiln::compiler::derivative
