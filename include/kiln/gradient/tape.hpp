// One differentiated call of a function, with the types of its arrays erased.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kiln/gradient/step.hpp"

namespace kiln::gradient {
class Call;
}  // namespace kiln::gradient

namespace kiln::detail {

/// Sets or adds to a box of real numbers. libkiln holds no kernels, so a tape is given these by its caller.
struct BoxUpdate {
  enum class Kind : std::uint8_t { fill, assign, add, add_atomically };

  Kind kind;
  Shape<3> shape;
  void* to;
  Shape<3> to_strides;
  const void* from;
  Shape<3> from_strides;
  /// What `fill` writes.
  double value;
};

struct BoxKernels {
  void (*for_floats)(const Queue& queue, const BoxUpdate& update);
  void (*for_doubles)(const Queue& queue, const BoxUpdate& update);
};

/// An argument, a result or a derivative. It shares the array.
struct TapeArray {
  template <class T, int Rank>
  TapeArray(const Array<T, Rank>& given) : real_bytes(detail::real_bytes<T>) {
    const auto own = std::make_shared<const Array<T, Rank>>(given);
    array = own;
    buffer = &own->buffer();
    elements = own->elements();
  }

  std::shared_ptr<const void> array;
  const Buffer* buffer;
  Elements elements;
  std::size_t real_bytes;
};

/// Throws unless `what` has as many arrays as it should.
[[gnu::visibility("default")]] void check_array_count(const char* operation, const char* what,
                                                      std::size_t count, std::size_t expected);

/// Copies share it. The arrays that it returns are row-major.
class [[gnu::visibility("default")]] Tape {
 public:
  enum class Direction : bool { forward, reverse };

  /// `name` is that of the public function, and is not copied.
  Tape(const char* name, Direction direction, BoxKernels kernels);

  /// If an array repeats its own elements or an earlier argument's, they would share their derivatives. Then
  /// this returns a copy for the function to take in its place. `tangent` is for the forward direction.
  BufferPart add_argument(const TapeArray& argument, const TapeArray* tangent);
  /// Differentiates what `call` does on this thread. Its last act is to add the results.
  void record(const std::function<void()>& call);
  void add_result(const TapeArray& result);

  /// The tangent of each result.
  std::vector<BufferPart> tangents();
  /// The adjoint of each argument, from that of each result.
  std::vector<BufferPart> adjoints(std::span<const TapeArray> seeds);
  /// The same from ones. It frees the tape as it goes, so it is the last call.
  std::vector<BufferPart> gradients();
  /// Prepares for calls of `adjoints` after the program has gone on to other work.
  void outlive_call();

 private:
  std::shared_ptr<gradient::Call> call_;
};

}  // namespace kiln::detail
