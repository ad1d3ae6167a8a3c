// Decaying turbulence in a periodic square, by a pseudo-spectral method: derivatives are taken of the
// vorticity's Fourier modes, and products on the grid. Random eddies merge into a few large vortices.
// Usage: turbulence [cells along a side] [time steps]
#include <cmath>
#include <complex>
#include <cstdio>
#include <kiln/fft.hpp>
#include <utility>

#include "picture.hpp"
#include "program.hpp"

using kiln::Index;
using Complex = std::complex<float>;
using Modes = kiln::Array<Complex, 2>;

class Flow {
 public:
  /// The square's side is 2 pi, and the speed is about 1.
  Flow(Index cells, float viscosity, float dt)
      : cells_(cells),
        dt_(dt),
        derivatives_({4, cells, cells / 2 + 1}),
        squares_(modes_shape()),
        loss_(modes_shape()),
        vorticity_(modes_shape()) {
    const float spacing = 1.F / static_cast<float>(cells), peak = std::sqrt(static_cast<float>(cells)) / 2;
    const auto kx = kiln::rfftfreq<float>(cells, spacing), ky = kiln::fftfreq<float>(cells, spacing);
    const Modes noise = kiln::rfftn(kiln::randn<float>({cells, cells}));
    kiln::parallel_for(modes_shape(), [&](Index i, Index j) {
      const float square = kx(j) * kx(j) + ky(i) * ky(i), inverse = square > 0 ? 1 / square : 0;
      // Without the highest third of the modes, products have no aliases among the rest (Orszag, 1971).
      const float kept = 9 * square * spacing * spacing < 1 ? 1 : 0;
      const Complex d_dx(0, kept * kx(j)), d_dy(0, kept * ky(i));
      // The velocity, and the gradient of the vorticity.
      derivatives_(0, i, j) = d_dy * inverse;
      derivatives_(1, i, j) = -d_dx * inverse;
      derivatives_(2, i, j) = d_dx;
      derivatives_(3, i, j) = d_dy;
      squares_(i, j) = square;
      loss_(i, j) = kept > 0 ? -std::expm1(-viscosity * square * dt / 2) : 1;
      vorticity_(i, j) = noise(i, j) * (kept * square * std::exp(-square / (peak * peak)));
    });
    vorticity_ *= static_cast<float>(1 / std::sqrt(2 * integral(-1)));
  }

  /// One step of the classical Runge-Kutta method, with the viscous decay as an integrating factor.
  void step() {
    const Modes& w = vorticity_;
    // A factor for what is left would be so near 1 that its rounding, the same at every step, changes the
    // viscosity.
    const auto decayed = [&](const auto& modes) {
      return kiln::map([](Complex mode, float loss) { return mode - mode * loss; }, modes, loss_);
    };
    const Modes a = advection(w);
    const Modes b = advection(decayed(w - dt_ / 2 * a));
    const Modes c = advection(decayed(w) - dt_ / 2 * b);
    const Modes d = advection(decayed(decayed(w) - dt_ * c));
    w.assign(kiln::where(loss_ < 1, decayed(decayed(w - dt_ / 6 * a) - dt_ / 3 * (b + c)) - dt_ / 6 * d, 0));
  }

  /// Half the mean square of the velocity for a `power` of -1, of the vorticity for 0, and of its gradient
  /// for 1.
  double integral(int power) const {
    const auto count = static_cast<float>(cells_ * cells_);
    return kiln::parallel_reduce(modes_shape(), [&](Index i, Index j) {
      const float square = squares_(i, j), weight = power == 0                 ? 1
                                                    : power > 0 || square == 0 ? square
                                                                               : 1 / square;
      // All but the first column also stand for their conjugates.
      return std::norm(vorticity_(i, j) / count) * weight * (j == 0 ? 0.5F : 1);
    });
  }

  std::vector<float> vorticity() const { return kiln::to_host(kiln::irfftn(vorticity_, {cells_, cells_})); }

 private:
  kiln::Shape<2> modes_shape() const { return {cells_, cells_ / 2 + 1}; }

  /// The modes of the velocity times the gradient of `w`. Both expressions are computed within their
  /// transforms.
  Modes advection(const Modes& w) const {
    const auto on_grid = kiln::irfftn(derivatives_ * w, {cells_, cells_});
    return kiln::rfftn(on_grid.slice(0) * on_grid.slice(2) + on_grid.slice(1) * on_grid.slice(3));
  }

  Index cells_;
  float dt_;
  kiln::Array<Complex, 3> derivatives_;
  /// Of each mode's wave number; and the share of it that viscosity takes in half a step.
  kiln::Array<float, 2> squares_, loss_;
  Modes vorticity_;
};

int main(int argc, char** argv) try {
  const kiln::Device device = kiln::current_device();
  const Index cells = program::count_argument(argc, argv, 1, device.is_gpu() ? 1024 : 256);
  const Index steps = program::count_argument(argc, argv, 2, 8 * cells);
  if (cells < 16) throw std::runtime_error("a side needs at least 16 cells");
  const float dt = 1.F / static_cast<float>(cells), viscosity = 2.5F * std::pow(dt, 1.5F);
  std::printf("Turbulence, %d x %d cells, Reynolds number %.0f, on %s (%s)\n", static_cast<int>(cells),
              static_cast<int>(cells), 6.283 / viscosity, device.name().c_str(),
              device.description().c_str());

  kiln::seed(1);
  Flow flow(cells, viscosity, dt);
  // Advection conserves energy and enstrophy, so each falls by just what viscosity takes.
  const double energy = flow.integral(-1), enstrophy = flow.integral(0);
  double lost[2] = {}, rates[2] = {enstrophy, flow.integral(1)};
  const program::Stopwatch clock;
  for (Index done = 1; done <= steps; ++done) {
    flow.step();
    for (const int k : {0, 1}) {
      const double rate = flow.integral(k);
      lost[k] += viscosity * dt * (std::exchange(rates[k], rate) + rate);
    }
    if (program::is_milestone(done, steps)) program::show_progress(done, steps);
  }
  std::printf(" in %.1f s: %.0f steps a second\n", clock.seconds(),
              static_cast<double>(steps) / clock.seconds());

  const double fallen[2] = {energy - flow.integral(-1), enstrophy - rates[0]};
  std::printf("Energy fell by %.4g of %.4g, and viscosity took %.4g\n", fallen[0], energy, lost[0]);
  std::printf("Enstrophy fell by %.4g of %.4g, and viscosity took %.4g\n", fallen[1], enstrophy, lost[1]);

  const std::vector<float> vorticity = flow.vorticity();
  const auto scale = static_cast<float>(3 * std::sqrt(2 * rates[0]));
  const std::string name = picture::paint("turbulence", 768, [&](float y, float x) {
    return picture::color(0.5F + std::tanh(picture::sample(vorticity, cells, y, x) / scale * 1.5F) / 2);
  });
  std::printf("Wrote %s\n", name.c_str());
  const auto agrees = [&](int k, double total) {
    return std::abs(fallen[k] - lost[k]) < 0.002 * lost[k] + 1e-5 * total;
  };
  return program::verdict(agrees(0, energy) && agrees(1, enstrophy));
} catch (const std::exception& error) {
  std::fprintf(stderr, "turbulence: %s\n", error.what());
  return 1;
}
