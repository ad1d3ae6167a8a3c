// Runs the derivatives of one launch on a tape's shadows and saved values.
#pragma once

#include "gradient/log.hpp"

namespace kiln::gradient {

/// What a tape has for one operand of a kernel.
struct BoundOperand {
  /// Null if the operand has no shadow.
  VariablePointer variable;
  /// Null unless the adjoint depends on its values.
  std::shared_ptr<Saved> saved;
  Span span{0, 0};
};

/// An array that a kernel may reach through a pointer in memory, which a tape cannot redirect.
struct ReachableArray {
  Buffer buffer;
  VariablePointer variable;
  std::shared_ptr<Saved> saved;
};

class LaunchDerivative {
 public:
  LaunchDerivative(RecordedKernel kernel, Device device, std::vector<BoundOperand> operands,
                   std::vector<ReachableArray> reachable)
      : kernel_(std::move(kernel)),
        device_(device),
        operands_(std::move(operands)),
        reachable_(std::move(reachable)) {}

  /// Runs in place of the launch.
  void run_tangent() const;
  void run_adjoint() const;

 private:
  bool has_adjoints() const;
  std::vector<Shadowed> reachable_shadows() const;
  /// `filler` keeps memory that the kernel is given for values that make no difference.
  const void* values_of(std::size_t operand, std::vector<Placement>& filler) const;

  RecordedKernel kernel_;
  Device device_;
  std::vector<BoundOperand> operands_;
  std::vector<ReachableArray> reachable_;
};

}  // namespace kiln::gradient
