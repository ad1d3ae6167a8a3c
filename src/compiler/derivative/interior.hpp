// Sorts the accesses of an iteration into families, which decides how each load's adjoint reaches its shadow.
#pragma once

#include "compiler/derivative/polynomial.hpp"
#include "compiler/derivative/subject.hpp"

namespace kiln::compiler::derivative {

/// From an iteration to the one whose element of a family it touches.
using Shift = std::array<std::int32_t, max_rank>;

struct Family {
  unsigned operand;
  Polynomial address;
  llvm::Type* type;
  /// A sum of `detail::FamilyTrait` values.
  std::uint32_t traits = 0;

  bool is(detail::FamilyTrait trait) const { return (traits & bit(trait)) != 0; }
};

/// One of the addresses that an access may choose.
struct Choice {
  unsigned family;
  Shift shift;
};

struct Interior {
  /// That of one iteration. Each access in a family has its address in a `Mark::site`.
  Kernel adjoint;
  /// The choices of each site.
  std::vector<llvm::SmallVector<Choice, 1>> sites;
  /// In the order of `detail::Derivatives::families`.
  std::vector<Family> families;
};

/// Requires a subject that is one iteration, and `describe_operands`. Adds the records of the interior, if
/// the iteration's stores allow one.
std::optional<Interior> find_interior(const Subject& subject, Derivatives& derivatives);

/// The number of the site that a mark on a shadow acts on, if any.
std::optional<unsigned> site_of(const llvm::CallInst& mark);

}  // namespace kiln::compiler::derivative
