// The rows that are a plain parallel_for, parallel_reduce or parallel_scan.
#include <kiln/kiln.hpp>

#include "lattice_boltzmann.hpp"
#include "problems/grids.hpp"
#include "problems/streams.hpp"
#include "rows/placing.hpp"

namespace bench {
namespace {

const Row copy_row("bandwidth/copy", [](Trial& trial) {
  const Streams problem(trial, 2);
  const auto x = upload(trial, problem.x());
  const auto out = cleared<float>(trial, x.shape());
  const auto copy = [](Index i, auto x, auto out) { out(i) = x(i); };
  trial.measure([&] { kiln::parallel_for(x.size(), copy, x, out); },
                [&] { problem.check_copy(kiln::to_host(out)); });
});

const Row triad_row("bandwidth/triad", [](Trial& trial) {
  const Streams problem(trial, 3);
  const auto x = upload(trial, problem.x());
  const auto y = upload(trial, problem.y());
  const auto out = cleared<float>(trial, x.shape());
  const auto triad = [](Index i, auto x, auto y, auto out) { out(i) = x(i) + Streams::factor * y(i); };
  trial.measure([&] { kiln::parallel_for(x.size(), triad, x, y, out); },
                [&] { problem.check_triad(kiln::to_host(out)); });
});

const Row sum_row("bandwidth/sum", [](Trial& trial) {
  const Streams problem(trial, 1);
  const auto x = upload(trial, problem.x());
  const auto element = [](Index i, auto x) { return x(i); };
  float sum = 0;
  trial.measure([&] { sum = kiln::parallel_reduce(x.size(), element, x); }, [&] { problem.check_sum(sum); });
});

const Row stencil_row("kernel/stencil", [](Trial& trial) {
  const Stencil problem(trial);
  const auto in = upload(trial, problem.input()).reshape({problem.side, problem.side, problem.side});
  const auto out = cleared<float>(trial, in.shape());
  const auto stencil = [](Index z, Index y, Index x, auto in, auto out) {
    const float around = in(z - 1, y, x) + in(z + 1, y, x) + in(z, y - 1, x) + in(z, y + 1, x) +
                         in(z, y, x - 1) + in(z, y, x + 1);
    out(z, y, x) = Stencil::center * in(z, y, x) + Stencil::neighbour * around;
  };
  const kiln::Slice inside{1, problem.side - 1};
  trial.measure([&] { kiln::parallel_for(kiln::Range{inside, inside, inside}, stencil, in, out); },
                [&] { problem.check(kiln::to_host(out)); });
});

const Row lattice_row("kernel/lattice_boltzmann", [](Trial& trial) {
  const Lattice problem(trial);
  const auto in = upload(trial, problem.input()).reshape({9, problem.side, problem.side});
  const auto out = cleared<float>(trial, in.shape());
  constexpr float viscosity = (1 / Lattice::relaxation - 0.5F) / 3;
  trial.measure([&] { fluid::step(in, out, viscosity); }, [&] { problem.check(kiln::to_host(out)); });
});

/// Keeps the positive values, given a way to run `use(i, kept_before, x, out)` for each of them.
template <class Scan>
void measure_compaction(Trial& trial, const Scan& scan) {
  std::vector<float> values = random_floats(trial.extent(512'000, 1 << 27));
  for (float& value : values) value -= 0.5F;
  const auto x = upload(trial, values);
  const auto out = cleared<float>(trial, x.shape());
  std::erase_if(values, [](float value) { return value <= 0; });
  const auto use = [](Index i, int before, auto x, auto out) {
    if (x(i) > 0) out(before) = x(i);
  };
  Index count = 0;
  trial.measure(
      [&] { count = scan(use, x, out); },
      [&] { expect(kiln::to_host(out.slice(kiln::Slice{0, count})) == values, "wrong values are kept"); });
}

const Row scan_row("scan/fused", [](Trial& trial) {
  measure_compaction(trial, [](const auto& use, const auto& x, const auto& out) {
    const auto is_kept = [](Index i, auto x, auto /*out*/) { return x(i) > 0 ? 1 : 0; };
    return kiln::parallel_scan(x.size(), 0, kiln::plus, is_kept, use, x, out);
  });
});

const Row scan_then_loop_row("scan/then_loop", [](Trial& trial) {
  measure_compaction(trial, [](const auto& use, const auto& x, const auto& out) {
    const auto counts = kiln::inclusive_scan(kiln::where(x > 0.0F, 1, 0), kiln::plus);
    kiln::parallel_for(
        x.size(), [=](Index i, auto counts, auto x, auto out) { use(i, counts(i) - 1, x, out); }, counts, x,
        out);
    return counts.get(x.size() - 1);
  });
});

}  // namespace
}  // namespace bench
