// The rows that compare a loop which captures `this` with the same loop on arguments.
#include <kiln/kiln.hpp>

#include "problems/matrices.hpp"
#include "rows/placing.hpp"

namespace bench {
namespace {

using kiln::Slice;

class Diffusion {
 public:
  Diffusion(const Trial& trial, Index rows, Index columns)
      : now_(upload(trial, random_floats(rows * columns)).reshape({rows, columns})),
        next_(cleared<float>(trial, now_.shape())) {}

  void step_with_arguments() const {
    kiln::parallel_for(
        interior(),
        [](Index i, Index j, auto now, auto next, float rate) { next(i, j) = diffused(now, i, j, rate); },
        now_, next_, rate_);
  }

  void step_with_this() const {
    kiln::parallel_for(interior(), [this](Index i, Index j) { next_(i, j) = diffused(now_, i, j, rate_); });
  }

  void check() const {
    const Index rows = now_.extent(0);
    const Index columns = now_.extent(1);
    const auto input = [=](Index i, Index j) { return random_float(0, i * columns + j); };
    const auto expected = [&](Index k) {
      const Index i = k / columns;
      const Index j = k % columns;
      return i % (rows - 1) == 0 || j % (columns - 1) == 0 ? 0 : diffused(input, i, j, rate_);
    };
    expect_elements(kiln::to_host(next_), rows * columns, expected, 1e-5);
  }

 private:
  static float diffused(const auto& u, Index i, Index j, float rate) {
    return u(i, j) + rate * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j));
  }

  kiln::Range<2> interior() const { return {Slice{1, now_.extent(0) - 1}, Slice{1, now_.extent(1) - 1}}; }

  kiln::Array<float, 2> now_, next_;
  float rate_ = 0.2F;
};

template <auto step>
void measure_tiny(Trial& trial) {
  const Diffusion diffusion(trial, 6, 6);
  trial.measure_batch(1000, [&] { (diffusion.*step)(); }, [&] { diffusion.check(); });
}

template <auto step>
void measure_stencil(Trial& trial) {
  const Index side = trial.extent(1024, 16384);
  const Diffusion diffusion(trial, side, side);
  trial.set_bytes(2 * side * side * Index{sizeof(float)});
  trial.measure([&] { (diffusion.*step)(); }, [&] { diffusion.check(); });
}

const Row tiny_arguments_row("captures/tiny/arguments", Size::small,
                             measure_tiny<&Diffusion::step_with_arguments>);
const Row tiny_this_row("captures/tiny/this", Size::small, measure_tiny<&Diffusion::step_with_this>);
const Row stencil_arguments_row("captures/stencil/arguments",
                                measure_stencil<&Diffusion::step_with_arguments>);
const Row stencil_this_row("captures/stencil/this", measure_stencil<&Diffusion::step_with_this>);

}  // namespace
}  // namespace bench
