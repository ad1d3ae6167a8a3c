// Reads an integer, or an address, as a polynomial in the iteration's indices and the integers among the
// arguments. A launch can then work out which elements the iterations touch.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "compiler/derivative/memory.hpp"

namespace kiln::compiler::derivative {

/// The factors of a monomial, but for its coefficient.
struct Factors {
  static constexpr int no_axis = -1;

  int axis = no_axis;
  /// As in `detail::Monomial`, and in order.
  std::vector<std::uint32_t> words;
  /// Values that are no polynomials, by the order in which they were met.
  std::vector<unsigned> unknowns;

  auto operator<=>(const Factors&) const = default;
};

struct Polynomial {
  std::map<Factors, std::int64_t> terms;

  static Polynomial constant(std::int64_t number);
  auto operator<=>(const Polynomial&) const = default;
  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator*(std::int64_t factor) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other * -1; }

  bool is_known() const;
  bool has_index() const;
  std::optional<std::int64_t> as_constant() const;
  std::int64_t coefficient(const Factors& factors) const;
  /// What it gains for each step along an axis; with `no_axis`, what it is where all indices are 0.
  Polynomial part(int axis) const;

  /// Requires that it is known.
  llvm::Value* emit(Emitter& emit, llvm::ArrayRef<llvm::Value*> position) const;
};

/// An address in an operand.
struct Address {
  const Region* operand;
  Polynomial bytes;
};

class Evaluator {
 public:
  /// Equal to the value in all the bits that it has.
  Polynomial of(llvm::Value* integer);
  /// Equal to it as a signed or an unsigned number, where `ranges` hold; none if that cannot be known.
  std::optional<Polynomial> exactly(llvm::Value* integer, bool is_signed);
  std::optional<Address> address_of(llvm::Value* pointer, Memory& memory);

  /// Has choices on that condition read as one of their sides.
  void suppose(llvm::Value* condition, std::optional<bool> holds);
  /// The condition of a choice that was met since the last call, and that nothing was supposed of.
  llvm::Value* take_open_condition() { return std::exchange(open_, nullptr); }
  /// Call it when the code changes.
  void forget() { known_.clear(); }

  /// The polynomials that must not be negative for the results to hold.
  std::set<Polynomial> ranges;
  /// Whether those say more than that indices fit in 32 bits.
  bool has_tight_range = false;

 private:
  std::optional<Polynomial> evaluate(llvm::Value* integer);
  std::optional<Polynomial> within(const Polynomial& value, unsigned bits, bool is_signed);
  llvm::Value* side_of(llvm::Instruction& choice);

  std::map<llvm::Value*, Polynomial> known_;
  llvm::DenseMap<llvm::Value*, unsigned> unknowns_;
  llvm::DenseMap<llvm::Value*, bool> supposed_;
  llvm::Value* open_ = nullptr;
};

}  // namespace kiln::compiler::derivative
