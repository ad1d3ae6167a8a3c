// The peers of Kiln's transforms: cuFFT and FFTW. They are loaded at run time, so nothing links with them.
#pragma once

#include <dlfcn.h>

#include <kiln/runtime/queue.hpp>
#include <memory>

#include "problems.hpp"

namespace bench::fft {

enum class Way : std::uint8_t { forward, backward, from_real, to_real };

/// Runs a transform that it has planned, with no scaling. One to real numbers may change its input.
using PeerPlan = std::function<void()>;

template <class Function>
Function* load(const std::string& library, const std::string& symbol) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(dlsym(handle, symbol.c_str()));
}

/// How both libraries are told of the arrays.
struct Batch {
  Batch(const Problem& problem, Way way)
      : lengths(problem.lengths.begin(), problem.lengths.end()),
        in(lengths),
        out(lengths),
        stride(static_cast<int>(problem.inner)),
        count(static_cast<int>(problem.outer * problem.inner)) {
    if (problem.outer > 1 && problem.inner > 1)
      throw std::runtime_error("the peers take only one axis of batches");
    if (problem.is_real()) (way == Way::from_real ? out : in).back() = lengths.back() / 2 + 1;
  }

  int distance(const std::vector<int>& shape) const {
    return stride > 1 ? 1 : std::reduce(shape.begin(), shape.end(), 1, std::multiplies());
  }

  std::vector<int> lengths, in, out;
  int stride, count;
};

inline PeerPlan plan_cufft(const kiln::Queue& queue, const Problem& problem, Way way, void* in, void* out) {
  const std::string library = "libcufft.so.12";
  const auto check = [](int status) {
    if (status != 0) throw std::runtime_error("cuFFT's status is " + std::to_string(status));
  };
  const Batch batch(problem, way);
  const int type = (way == Way::from_real ? 0x2a
                    : way == Way::to_real ? 0x2c
                                          : 0x29) +
                   (problem.is_double ? 0x40 : 0);
  int handle = 0;
  check(load<int(int*, int, const int*, const int*, int, int, const int*, int, int, int, int)>(
      library, "cufftPlanMany")(&handle, static_cast<int>(batch.lengths.size()), batch.lengths.data(),
                                batch.in.data(), batch.stride, batch.distance(batch.in), batch.out.data(),
                                batch.stride, batch.distance(batch.out), type, batch.count));
  const std::shared_ptr<void> owner(nullptr, [=](void*) { load<int(int)>(library, "cufftDestroy")(handle); });
  check(load<int(int, void*)>(library, "cufftSetStream")(handle, queue.native_handle()));
  return [=, owner = owner, run = load<int(int, void*, void*, int)>(library, "cufftXtExec")] {
    check(run(handle, in, out, way == Way::forward || way == Way::from_real ? -1 : 1));
  };
}

/// It measures its choices for up to `seconds`, which overwrites both arrays.
inline PeerPlan plan_fftw(int threads, double seconds, const Problem& problem, Way way, void* in, void* out) {
  const std::string prefix = problem.is_double ? "fftw_" : "fftwf_",
                    stem = problem.is_double ? "libfftw3" : "libfftw3f";
  const std::string library = stem + ".so.3", threaded = stem + "_omp.so.3";
  load<void(double)>(library, prefix + "set_timelimit")(seconds);
  load<int()>(threaded, prefix + "init_threads")();
  load<void(int)>(threaded, prefix + "plan_with_nthreads")(threads);
  const Batch batch(problem, way);
  const auto plan_with = [&](const char* name, auto... last) {
    return load<void*(int, const int*, int, void*, const int*, int, int, void*, const int*, int, int,
                      decltype(last)...)>(library, prefix + name)(
        static_cast<int>(batch.lengths.size()), batch.lengths.data(), batch.count, in, batch.in.data(),
        batch.stride, batch.distance(batch.in), out, batch.out.data(), batch.stride,
        batch.distance(batch.out), last...);
  };
  constexpr unsigned measure = 0;
  const std::shared_ptr<void> plan(way == Way::from_real ? plan_with("plan_many_dft_r2c", measure)
                                   : way == Way::to_real
                                       ? plan_with("plan_many_dft_c2r", measure)
                                       : plan_with("plan_many_dft", way == Way::forward ? -1 : 1, measure),
                                   load<void(void*)>(library, prefix + "destroy_plan"));
  return [plan, run = load<void(void*)>(library, prefix + "execute")] { run(plan.get()); };
}

}  // namespace bench::fft
