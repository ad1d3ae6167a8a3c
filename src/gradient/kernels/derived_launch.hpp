// Puts together the arguments of a derived kernel, and launches it.
#pragma once

#include "gradient/kernels/frozen_launch.hpp"

namespace kiln::gradient {

/// The indices from `first` up to `end` along each axis.
struct Box {
  std::array<Index, max_rank> first{}, end{};

  bool operator==(const Box&) const = default;
  Index count(std::size_t rank) const;
};

class DerivedLaunch {
 public:
  /// With `moves_values`, the operands that are needed are where their bindings say.
  DerivedLaunch(std::shared_ptr<const FrozenLaunch> launch, std::span<const Binding> bindings,
                bool moves_values);

  const FrozenLaunch& frozen() const { return *launch_; }
  /// By the compiler's numbers of the operands.
  std::byte* shadow(std::size_t operand) const;
  void set_shadow(std::size_t operand, const void* shadow);
  /// Sends the table in which kernels look up the pointers that they find in memory.
  void share_shadows(std::span<const Shadowed> others);

  /// Runs it over the whole range, or in the launch's own geometry.
  void run(detail::Derived which);
  /// Runs a pass over a box of indices, which has `inner` as the interior.
  void run(detail::Derived which, const Box& box, const Box& inner, const Box& fresh = {});
  /// Runs the general adjoint for the indices of a range with steps of 1 that are outside `inner`.
  void run_outside(const Box& inner);

  detail::DerivativeState state{};

 private:
  void start(detail::Derived which);
  void move_values(std::span<const Binding> bindings);

  std::shared_ptr<const FrozenLaunch> launch_;
  detail::DerivativeLayout layout_;
  /// The block and its mirror.
  std::vector<std::byte> bytes_;
  std::array<detail::DerivativeAxis, max_rank> axes_{};
  detail::Buffer table_;
};

}  // namespace kiln::gradient
