// Divides the memory that a function reaches into regions, and finds those that an address may be in.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "compiler/derivative/emitter.hpp"
#include "kiln/detail/abi/derivatives.hpp"

namespace kiln::compiler::derivative {

using detail::Sources;

struct Region {
  enum class Kind : std::uint8_t {
    /// What a pointer among the arguments leads to.
    operand,
    /// What all other pointers lead to.
    indirect,
    private_variable,
    local_variable,
  };

  Kind kind;
  /// Its `source_bit`; 0 for a variable.
  Sources bit = 0;
  /// An operand's place in the list of them.
  unsigned number = 0;
  /// An alloca, a `Local`, or the primitive that gives the local memory which is sized at launch.
  llvm::Value* variable = nullptr;

  bool is_variable() const { return variable != nullptr; }
};

/// Constants, the arguments and the queue's status are in none.
using Regions = llvm::SmallVector<const Region*, 2>;

/// The pointers among a kernel's arguments, in the order of their offsets, with no traits but `certain`.
std::vector<detail::OperandFacts> find_operands(llvm::Function& kernel,
                                                llvm::ArrayRef<detail::PointerSlot> slots);

class Memory {
 public:
  /// For any function, of which only the private variables are told apart.
  explicit Memory(llvm::Function& function) : function_(function) {}
  Memory(llvm::Function& kernel, llvm::ArrayRef<detail::OperandFacts> operands);

  Regions regions_of(llvm::Value* address);
  /// The one operand that the address is in, or null.
  const Region* operand_of(llvm::Value* address);

  static bool any_is(const Regions& regions, Region::Kind kind);
  static bool all_are(const Regions& regions, Region::Kind kind);

 private:
  void add_root(llvm::Value& root, Regions& regions);
  void add_indirect(llvm::Value& root, Regions& regions);
  const Region& variable(llvm::Value& variable, Region::Kind kind);

  llvm::Function& function_;
  bool is_kernel_ = false;
  std::vector<std::uint32_t> offsets_;
  std::deque<Region> operands_;
  Region indirect_{Region::Kind::indirect, detail::indirect_source};
  std::map<llvm::Value*, Region> variables_;
  /// The variables whose addresses are kept in memory.
  std::optional<Regions> escaping_;
};

/// Whether the address is surely among the kernel's arguments.
bool is_in_arguments(llvm::Value* address);

/// The address that a load, a store or an atomic operation uses, or that a `memset` or a copy writes to.
llvm::Value* address_of(llvm::Instruction& access);

/// Leaves only the allocas in the entry block.
void clear_entry(llvm::Function& function);

/// Gives each pointer a companion, which follows it through its steps, choices and loops. Requires
/// `clear_entry`.
class Companions {
 public:
  /// For a pointer that is made from no other.
  using Root = std::function<llvm::Value*(Emitter&, llvm::Value& root)>;
  /// From the companion of the step's own pointer.
  using Step = std::function<llvm::Value*(Emitter&, llvm::GEPOperator& step, llvm::Value* before)>;

  /// With no `step`, steps leave the companion as it is.
  Companions(llvm::Function& function, llvm::Type* type, Root root, Step step = {})
      : function_(function), type_(type), root_(std::move(root)), step_(std::move(step)) {}

  llvm::Value* of(llvm::Value* pointer);

  /// Adds the step's bytes to a companion that is an integer.
  static llvm::Value* add_bytes(Emitter& emit, llvm::GEPOperator& step, llvm::Value* before);

 private:
  llvm::Function& function_;
  llvm::Type* type_;
  Root root_;
  Step step_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> known_;
};

}  // namespace kiln::compiler::derivative
