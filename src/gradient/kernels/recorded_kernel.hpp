// One launch of a kernel, kept so that its derivatives can be run: all that a tape needs to know of kernels.
//
// A *shadow* is memory with the layout of an array, which holds the tangent or the adjoint of each of its
// floating-point numbers, and zeros in all other bytes. An operand with no shadow is constant.
//
// What only the running kernel can find out is an ordinary failure with a source line, at the next wait: a
// number that has a derivative meets an operation with no rule, or a loop's stack overflows. So wait for the
// queue before a gradient is handed out.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "kiln/detail/abi/derivatives.hpp"
#include "kiln/runtime/launch.hpp"
#include "runtime/memory/area.hpp"

namespace kiln::gradient {

/// A pointer through which a kernel reaches memory: a view, an `Array` or a bare pointer, among its arguments
/// or behind its captures. Null pointers and empty views are left out.
struct KernelOperand {
  /// It may point into any allocation of Kiln's or, on `cpu`, to plain host memory.
  const void* data = nullptr;
  /// The elements of a view. A bare pointer has none, and stands for its whole allocation.
  std::optional<runtime::Area> area;
  bool reads = false, writes = false;
  /// Whether the adjoint must find it as it was before the launch. Save it if it may change later.
  bool needs_values = false;
  /// It really does only if one of these operands has a shadow. If none has, any live memory of its size will
  /// do.
  std::uint64_t needed_for = 0;
  /// The size of the floating-point numbers that the kernel stores there; 0 if they differ, or are none.
  std::size_t real_bytes = 0;
  /// Whether what is read of it can carry a derivative. If no such operand has a shadow, and none that is
  /// written has, the launch is constant and need not be kept.
  bool reads_reals = false;
  /// The operands whose numbers may flow into what is stored through it: see `source_bit`. It needs a shadow
  /// if one of them has one. If it has one anyway, it must be given, since a store clears the shadow.
  std::uint64_t sources = 0;
};

using detail::indirect_source;
using detail::source_bit;

class FrozenLaunch;

/// Zeros that a shadow is to hold, but that have not been written, because the next adjoint is likely to
/// replace them. Keep one for each shadow allocation, and `settle` it before anything but `run_adjoint` uses
/// that memory. Drop it if the shadow is dropped.
class OwedZeros {
 public:
  OwedZeros() = default;
  /// `write` queues the zeros of `area`. For a new shadow, that is all of it.
  OwedZeros(const runtime::Area& area, std::function<void()> write) : area_(area), write_(std::move(write)) {}

  void settle() {
    if (const std::function<void()> write = std::exchange(write_, {})) write();
  }
  /// If the caller, by overwriting `area`, makes the zeros needless, forgets them and returns true.
  bool waive(const runtime::Area& area) {
    if (!write_ || !(area == area_)) return false;
    write_ = {};
    return true;
  }

 private:
  runtime::Area area_{nullptr, 0};
  std::function<void()> write_;
};

/// Where one operand is, for a run of a derivative. Both pointers stand for `KernelOperand::data`, and the
/// strides are the operand's own. They must point into live allocations of the device. Operands that
/// overlap must be moved alike, so that they overlap here too.
struct Binding {
  /// Only `run_adjoint` uses this, and only if the operand `needs_values`: the array itself, or a saved copy.
  /// The adjoint may write there, but leaves all as it found it.
  const void* values = nullptr;
  /// Null if it is constant.
  void* shadow = nullptr;
  /// Those of the shadow's allocation. May be null, and then zeros are written at once.
  OwedZeros* zeros = nullptr;
};

/// An allocation with a shadow, which an indirect kernel may reach.
struct Shadowed {
  const void* data;
  std::size_t bytes;
  void* shadow;
};

class RecordedKernel {
 public:
  /// Whether the kernel was compiled with derivatives: it is a `parallel_for` or a `launch`, its body is a
  /// user's or is wrapped in `detail::differentiable`, and its file asks for gradients.
  static bool has_derivatives(const detail::KernelDescriptor& kernel);

  /// Requires `has_derivatives`. Takes what `detail::launch` was given, and copies the closure and the host's
  /// data that the kernel reads. It runs nothing, and keeps no array alive.
  RecordedKernel(const Queue& queue, detail::KernelDescriptor& kernel, const void* closure,
                 const detail::Geometry& geometry, const char* label);

  std::span<const KernelOperand> operands() const;
  /// Whether it also reads, or writes, through pointers that it finds in memory, such as an array of views.
  /// Such memory must be as it was before the launch, in its own place, when the adjoint runs.
  bool reads_indirectly() const;
  bool writes_indirectly() const;
  /// The `sources` of what it writes in that way.
  std::uint64_t indirect_sources() const;

  // These take a binding for each operand and, for an indirect kernel, all other shadows, whose zeros are
  // settled. They queue their work through `detail::launch`, so the caller must not be recording. They throw
  // if the kernel has no such derivative at all, and the message names the line.

  /// Runs in place of the launch: does all that it does, and sets the tangents of what it writes.
  void run_tangent(std::span<const Binding> bindings, std::span<const Shadowed> others = {}) const;
  /// Takes the adjoints of what the launch overwrote, which become zero, and adds to the adjoints of what it
  /// read. It changes no array but the shadows, and may be run any number of times.
  void run_adjoint(std::span<const Binding> bindings, std::span<const Shadowed> others = {}) const;

 private:
  std::shared_ptr<const FrozenLaunch> launch_;
};

}  // namespace kiln::gradient
