// Factorizations by the LAPACK that comes with a tuned BLAS.
#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <mutex>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/backends/cpu/blas.hpp"
#include "runtime/libraries/shared_library.hpp"
#include "runtime/libraries/solver_library.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

/// Fortran takes every argument by address, and then the length of each string.
template <class... Argument>
void call_fortran(void (*routine)(), Argument... arguments) {
  reinterpret_cast<void (*)(Argument..., std::size_t, std::size_t)>(routine)(arguments..., 1, 1);
}

/// An array of working memory. A routine that is given a size of -1 says how much it wants in its first
/// element.
class Work {
 public:
  explicit Work(std::size_t element_bytes, std::size_t count = 1) : element_bytes_(element_bytes) {
    hold(count);
  }

  void* data() { return memory_.data(); }
  const int* size() const { return &size_; }

  template <class Number>
  void grow_as_asked() {
    Number wanted{};
    std::memcpy(&wanted, data(), sizeof wanted);
    // A float may have rounded the count down.
    size_ = static_cast<int>(static_cast<double>(wanted) * (1 + 0x1p-22)) + 1;
    hold(static_cast<std::size_t>(size_));
  }

 private:
  void hold(std::size_t count) { memory_.resize(count * element_bytes_ / sizeof memory_[0] + 1); }

  std::size_t element_bytes_;
  int size_ = -1;
  std::vector<std::complex<double>> memory_;
};

class Lapack final : public SolverLibrary {
 public:
  Lapack() {
    const SharedLibrary library{"libopenblas.so.0", "libmkl_rt.so.2",
                                "/System/Library/Frameworks/Accelerate.framework/Accelerate"};
    for (std::size_t type = 0; type < types_.size(); ++type) {
      const auto bind = [&](void (*&routine)(), const char* real, const char* complex) {
        library.bind(routine, concat(std::string(1, "sdcz"[type]), type < 2 ? real : complex, "_").c_str());
      };
      bind(types_[type].getrf, "getrf", "getrf");
      bind(types_[type].potrf, "potrf", "potrf");
      bind(types_[type].geqrf, "geqrf", "geqrf");
      bind(types_[type].orgqr, "orgqr", "ungqr");
      bind(types_[type].ormqr, "ormqr", "unmqr");
      bind(types_[type].syevd, "syevd", "heevd");
      bind(types_[type].gesdd, "gesdd", "gesdd");
      bind(types_[type].geev, "geev", "geev");
    }
  }

  Outcome run(DeviceDriver& /*device*/, QueueDriver& queue, const SolverCall& call) override {
    queue.synchronize();
    const std::scoped_lock lock(blas_mutex());
    const auto order = static_cast<std::size_t>(call.a.rows);
    const bool is_svd = call.routine == Routine::singular_values || call.routine == Routine::singular_vectors;
    // `gesdd` and `geev` cannot be asked about their lesser arrays.
    Scratch scratch{
        Work(call.element_bytes()),
        Work(call.real_bytes(), is_svd && call.is_complex() ? 5 * order * order + 7 * order : 2 * order),
        Work(sizeof(int), is_svd ? 8 * order : 1)};
    if (call.routine != Routine::lu && call.routine != Routine::cholesky) {
      run_one(call, 0, scratch);
      const auto grow = [&](Work& work) {
        call.real_bytes() == 4 ? work.grow_as_asked<float>() : work.grow_as_asked<double>();
      };
      grow(scratch.elements);
      if (call.routine == Routine::eigenvalues || call.routine == Routine::eigenvectors) {
        if (call.is_complex()) grow(scratch.reals);
        scratch.integers.grow_as_asked<int>();
      }
    }
    for (Index matrix = 0; matrix < call.count; ++matrix) run_one(call, matrix, scratch);
    return Outcome::done;
  }

 private:
  struct Routines {
    void (*getrf)(), (*potrf)(), (*geqrf)(), (*orgqr)(), (*ormqr)(), (*syevd)(), (*gesdd)(), (*geev)();
  };
  struct Scratch {
    Work elements, reals, integers;
  };

  void run_one(const SolverCall& call, Index matrix, Scratch& scratch) const {
    const Routines& routines = types_[static_cast<std::size_t>(call.type)];
    Work &work = scratch.elements, &reals = scratch.reals;
    const int *m = &call.a.rows, *n = &call.a.columns, *k = &call.numbers.rows, *leading = &call.a.leading;
    void *a = call.a.at(matrix), *b = call.b.at(matrix), *c = call.c.at(matrix),
         *numbers = call.numbers.at(matrix);
    int* const info = call.info + matrix;
    switch (call.routine) {
      case Routine::lu:
        return call_fortran(routines.getrf, m, n, a, leading, numbers, info);
      case Routine::cholesky:
        return call_fortran(routines.potrf, "L", n, a, leading, info);
      case Routine::qr:
        return call_fortran(routines.geqrf, m, n, a, leading, numbers, work.data(), work.size(), info);
      case Routine::form_q:
        return call_fortran(routines.orgqr, m, n, k, a, leading, numbers, work.data(), work.size(), info);
      case Routine::apply_q:
      case Routine::apply_adjoint_q: {
        const char* const form = call.routine == Routine::apply_q ? "N" : call.is_complex() ? "C" : "T";
        return call_fortran(routines.ormqr, "L", form, m, &call.b.columns, k, a, leading, numbers, b,
                            &call.b.leading, work.data(), work.size(), info);
      }
      case Routine::eigenvalues:
      case Routine::eigenvectors: {
        const auto run = [&](auto... real_work) {
          call_fortran(routines.syevd, call.routine == Routine::eigenvectors ? "V" : "N", "L", n, a, leading,
                       numbers, work.data(), work.size(), real_work..., scratch.integers.data(),
                       scratch.integers.size(), info);
        };
        return call.is_complex() ? run(reals.data(), reals.size()) : run();
      }
      case Routine::general_eigenvalues:
        return call_fortran(routines.geev, "N", b != nullptr ? "V" : "N", n, a, leading, numbers, c, n, b, n,
                            work.data(), work.size(), reals.data(), info);
      case Routine::singular_values:
      case Routine::singular_vectors: {
        const auto run = [&](auto... real_work) {
          call_fortran(routines.gesdd, call.routine == Routine::singular_vectors ? "S" : "N", n, n, a,
                       leading, numbers, b, n, c, n, work.data(), work.size(), real_work...,
                       scratch.integers.data(), info);
        };
        return call.is_complex() ? run(reals.data()) : run();
      }
    }
  }

  std::array<Routines, 4> types_{};
};

}  // namespace

SolverLibrary& open_cpu_lapack() { return immortal<Lapack>(); }

}  // namespace kiln::runtime
