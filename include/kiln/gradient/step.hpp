// How an operation tells a tape its own derivatives, in place of those of the kernels that it runs.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>

#include "kiln/detail/expression/promotion.hpp"
#include "kiln/kernel/shape.hpp"
#include "kiln/runtime/differentiation.hpp"

namespace kiln {
template <class T, int Rank>
class Array;
}  // namespace kiln

namespace kiln::gradient {
class OpenStep;
class PassState;
}  // namespace kiln::gradient

namespace kiln::detail {

/// The size of the real numbers that a `T` is made of, or 0 if that is not known.
template <class T>
inline constexpr std::size_t real_bytes = Floating<Real<T>> ? sizeof(Real<T>) : 0;

/// Where some elements lie, whose layout the caller knows.
struct BufferPart {
  Buffer buffer;
  void* data = nullptr;
};

/// An input or an output of a step, by which its rules find the derivative. It holds no memory.
struct RawPort {
  int number = -1;
  bool has_derivative = false;

  /// False for a constant.
  bool is_active() const { return has_derivative; }
};

/// Values that a step has kept for its rules.
struct RawKept {
  int number = -1;
};

template <class T, int Rank>
struct LayoutOf {
  Shape<Rank> shape, strides;

  Array<T, Rank> over(BufferPart part) const {
    return {std::move(part.buffer), {static_cast<T*>(part.data), shape, strides}};
  }
};

template <class T, int Rank>
struct Port : RawPort, LayoutOf<T, Rank> {};

template <class T, int Rank>
struct Kept : RawKept, LayoutOf<T, Rank> {};

#pragma GCC visibility push(default)

/// Whether this thread is differentiating, and any of these elements depends on an argument.
bool is_differentiated(const Buffer& buffer, const Elements& elements);

/// What a rule works on. All arrays have the shapes and the strides that the step declared.
class Pass {
 public:
  explicit Pass(gradient::PassState& state) : state_(state) {}

  BufferPart value(RawKept kept) const;
  /// The tangent or the adjoint. That of a constant is zeros, which are thrown away afterwards.
  BufferPart derivative(RawPort port) const;
  /// Whether `derivative` is known to be all zeros.
  bool is_zero(RawPort port) const;
  /// For an input, in an adjoint. If this returns true, the rule must assign every element of the derivative,
  /// which then need not be zeroed first.
  bool replace(RawPort port) const;
  /// The whole rule of a copy between ports of one shape: a tangent assigns, and an adjoint adds.
  void pass_on(RawPort to, RawPort from) const;
  /// The same from elements of the caller's. Throws if their shape differs.
  void pass_on(RawPort to, const Buffer& buffer, const Elements& elements) const;

  template <class T, int Rank>
  Array<T, Rank> value(const Kept<T, Rank>& kept) const {
    return kept.over(value(static_cast<const RawKept&>(kept)));
  }
  template <class T, int Rank>
  Array<T, Rank> derivative(const Port<T, Rank>& port) const {
    return port.over(derivative(static_cast<const RawPort&>(port)));
  }

 private:
  gradient::PassState& state_;
};

/// An operation with rules of its own. Its work runs between the constructor and `finish`, and is not
/// differentiated. It is an error if that work reads differentiated data which is not an input, or if later
/// work reads what it has made of such data and is not an output. Where the thread is not differentiating, a
/// step does nothing.
class Step {
 public:
  using Derivative = std::function<void(Pass&)>;
  /// A collective step is one of several processes', so its rules run even where all is constant or zero.
  enum Kind : bool { local, collective };

  /// `name` is not copied.
  explicit Step(const char* name);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step();

  /// Declares what the work will read.
  RawPort input(const Buffer& buffer, const Elements& elements, std::size_t real_bytes = 0);
  /// Keeps the values as they are now. They are copied only if something overwrites them.
  RawKept keep(const Buffer& buffer, const Elements& elements);
  /// Declares that the work has overwritten all of these elements.
  RawPort output(const Buffer& buffer, const Elements& elements, std::size_t real_bytes = 0);

  template <class T, int Rank>
  Port<T, Rank> input(const Array<T, Rank>& array) {
    return {input(array.buffer(), array.elements(), real_bytes<T>), {array.shape(), array.strides()}};
  }
  template <class T, int Rank>
  Kept<T, Rank> keep(const Array<T, Rank>& array) {
    return {keep(array.buffer(), array.elements()), {array.shape(), array.strides()}};
  }
  template <class T, int Rank>
  Port<T, Rank> output(const Array<T, Rank>& array) {
    return {output(array.buffer(), array.elements(), real_bytes<T>), {array.shape(), array.strides()}};
  }

  /// `tangent` runs at once, under `jvp`, and assigns every element of each output's derivative. `adjoint`
  /// runs later, any number of times, and adds to the inputs' derivatives; it must hold no array that it has
  /// not made itself. Neither has to mind that an output overlaps an input. A null rule refuses its
  /// direction.
  void finish(const Derivative& tangent, Derivative adjoint, Kind kind = local);

 private:
  std::unique_ptr<gradient::OpenStep> open_;
};

#pragma GCC visibility pop

template <class T, int Rank>
bool is_differentiated(const Array<T, Rank>& array) {
  return is_differentiating() && is_differentiated(array.buffer(), array.elements());
}

}  // namespace kiln::detail
