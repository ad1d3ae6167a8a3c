// Takes out of an iteration what only those near the edges of the range do: the wrapping and the clamping of
// indices, and the branches for boundaries. Its addresses then follow its indices evenly.
//
// The guess that an index is far from both ends need not be true. It is noted as conditions, from which a
// launch finds the box where it is, so a bad guess costs only speed.
#pragma once

#include "compiler/derivative/polynomial.hpp"
#include "compiler/lowering.hpp"

namespace kiln::compiler::derivative {

struct Assumptions {
  std::set<Polynomial> not_negative, powers_of_two;
};

void leave_out_edges(Kernel& iteration, unsigned rank, llvm::ArrayRef<detail::OperandFacts> operands,
                     Assumptions& assumptions);

/// Whether it is known, and moves along every axis.
bool is_regular(const Polynomial& address, unsigned rank);

}  // namespace kiln::compiler::derivative
