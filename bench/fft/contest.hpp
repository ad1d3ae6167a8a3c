// Sets up one problem for Kiln and for its peer, and times either.
#pragma once

#include <algorithm>
#include <chrono>
#include <kiln/fft.hpp>
#include <thread>

#include "peers.hpp"

namespace bench::fft {

/// The median of some rounds, each of enough calls to take about `round_seconds`, with the wait after them.
inline double seconds_for(const std::function<void()>& call, double round_seconds) {
  const auto time = [&](Index calls) {
    kiln::synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (Index k = 0; k < calls; ++k) call();
    kiln::synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
           static_cast<double>(calls);
  };
  // The other library's threads spin for a while before they sleep.
  if (!kiln::current_device().is_gpu()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  time(1);
  const Index calls = std::max<Index>(static_cast<Index>(round_seconds / time(1)), 1);
  double times[3] = {time(calls), time(calls), time(calls)};
  std::ranges::sort(times);
  return times[1];
}

struct Contest {
  /// Both write to arrays that exist, and do not scale.
  std::function<void()> kiln, peer;
  /// Kiln with no options but the axes.
  std::function<void()> usual;
  /// Runs both, and gives the root mean square of the differences, relative to that of the peer's result.
  std::function<double()> difference;
};

template <class T, int count>
Contest make_contest(const Problem& problem, kiln::Axes<count> axes, double planning_seconds) {
  using Reals = kiln::Array<T, 5>;
  using Complexes = kiln::Array<std::complex<T>, 5>;
  kiln::Shape<5> shape{problem.outer, 1, 1, 1, problem.inner};
  std::ranges::copy(problem.lengths, shape.end() - 1 - count);
  kiln::Shape<5> halved = shape;
  if (problem.is_real()) halved[3] = shape[3] / 2 + 1;

  // Each array is also seen as real numbers, to be filled and compared.
  const auto numbers = [](const auto& array) { return array.reshape(-1).template reinterpret<T>(); };
  const kiln::Device device = kiln::current_device();
  const auto plan = [&](Way way, const auto& in, const auto& out) {
    return device.is_gpu() ? plan_cufft(device.default_queue(), problem, way, in.data(), out.data())
                           : plan_fftw(device.limits().compute_units, planning_seconds, problem, way,
                                       in.data(), out.data());
  };
  const auto random = [&](const auto& array) {
    numbers(array).assign(kiln::randn<T>(numbers(array).size()));
  };
  const auto contest = [&](const auto& result, const auto& peer_result, auto with_kiln, auto with_peer,
                           auto usual) {
    return Contest{
        with_kiln, with_peer, usual, [=, found = numbers(result), expected = numbers(peer_result)] {
          with_kiln();
          with_peer();
          const auto squares = [](const kiln::Array<T>& x) { return static_cast<double>(kiln::sum(x * x)); };
          return std::sqrt(squares(found - expected) / squares(expected));
        }};
  };
  // The peers never scale.
  constexpr kiln::FftNorm unscaled = kiln::FftNorm::forward;

  const Complexes spectrum(halved), peer_spectrum(halved);
  if (!problem.is_real()) {
    const bool is_forward = problem.kind == "fft";
    const Complexes x(shape);
    const PeerPlan peer = plan(is_forward ? Way::forward : Way::backward, x, peer_spectrum);
    random(x);
    return contest(
        spectrum, peer_spectrum,
        [=] {
          is_forward ? kiln::fftn(x, axes, kiln::into(spectrum))
                     : kiln::ifftn(x, axes, unscaled, kiln::into(spectrum));
        },
        peer, [=] { is_forward ? kiln::fftn(x, axes) : kiln::ifftn(x, axes); });
  }
  const Reals x(shape);
  const auto forward = [=] { kiln::rfftn(x, axes, kiln::into(spectrum)); };
  const PeerPlan peer_forward = problem.kind != "irfft" ? plan(Way::from_real, x, peer_spectrum) : nullptr;
  random(x);
  if (problem.kind == "rfft")
    return contest(spectrum, peer_spectrum, forward, peer_forward, [=] { kiln::rfftn(x, axes); });

  const Reals y(shape), peer_y(shape);
  const PeerPlan peer_backward = plan(Way::to_real, peer_spectrum, peer_y);
  if (problem.kind == "irfft") {
    forward();
    peer_spectrum.assign(spectrum);
    return contest(
        y, peer_y, [=] { kiln::irfftn(spectrum, shape, axes, unscaled, kiln::into(y)); },
        [=, kept = peer_spectrum] { peer_backward(); }, [=] { kiln::irfftn(spectrum, shape, axes); });
  }
  // These have the symmetry that keeps the solution real.
  const Reals factors = kiln::real(kiln::rfftn(x, axes, kiln::FftNorm::ortho));
  return contest(
      y, peer_y,
      [=] {
        forward();
        kiln::irfftn(spectrum * factors, shape, axes, unscaled, kiln::into(y));
      },
      [=] {
        peer_forward();
        peer_spectrum.assign(peer_spectrum * factors);
        peer_backward();
      },
      [=] { kiln::irfftn(kiln::rfftn(x, axes) * factors, shape, axes); });
}

inline Contest make_contest(const Problem& problem, double planning_seconds) {
  const auto with = [&](auto axes) {
    return problem.is_double ? make_contest<double>(problem, axes, planning_seconds)
                             : make_contest<float>(problem, axes, planning_seconds);
  };
  if (problem.lengths.size() == 1) return with(kiln::Axes{3});
  return problem.lengths.size() == 2 ? with(kiln::Axes{2, 3}) : with(kiln::Axes{1, 2, 3});
}

}  // namespace bench::fft
