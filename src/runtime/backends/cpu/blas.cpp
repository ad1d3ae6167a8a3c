// Matrix products by a tuned CBLAS. The reference library is not tried: Kiln's own loops are faster.
#include "runtime/backends/cpu/blas.hpp"

#include <mutex>

#include "runtime/backends/cpu/instruction_set.hpp"
#include "runtime/libraries/matrix_library.hpp"
#include "runtime/libraries/shared_library.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

enum : int { column_major = 102, no_transpose = 111 };

/// Real factors are passed by value, and complex ones by address.
template <class Factor>
using Gemm = void(int order, int transpose_a, int transpose_b, int m, int n, int k, Factor alpha,
                  const void* a, int lda, const void* b, int ldb, Factor beta, void* c, int ldc);

class CpuBlas final : public MatrixLibrary {
 public:
  CpuBlas() {
    // With AVX-512, Kiln's own body was measured to be at least as fast as OpenBLAS, and needs no second pool
    // of threads.
    const SharedLibrary library =
        cpu::usable_instruction_sets().back() == "avx512"
            ? SharedLibrary{"libmkl_rt.so.2"}
            : SharedLibrary{"libopenblas.so.0", "libmkl_rt.so.2", "libblis.so.4",
                            "/System/Library/Frameworks/Accelerate.framework/Accelerate"};
    library.bind(float32_, "cblas_sgemm");
    library.bind(float64_, "cblas_dgemm");
    library.bind(complex64_, "cblas_cgemm");
    library.bind(complex128_, "cblas_zgemm");
    try {
      int (*threading)() = nullptr;
      library.bind(threading, "openblas_get_parallel");
      is_serial_ = threading() == 0;
    } catch (const Error&) {
      is_serial_ = false;  // only OpenBLAS says
    }
  }

  bool serves(DeviceDriver& device) override {
    return !is_serial_ || device.traits.limits.compute_units == 1;
  }

  bool multiply(DeviceDriver& /*device*/, QueueDriver& queue, const BlasProduct& p) override {
    if (!p.is_classic()) return false;
    queue.synchronize();
    const std::scoped_lock lock(blas_mutex());
    const auto call = [&](auto* gemm, auto alpha, auto beta) {
      gemm(column_major, no_transpose + static_cast<int>(p.a.form), no_transpose + static_cast<int>(p.b.form),
           p.m, p.n, p.k, alpha, p.a.data, p.a.leading, p.b.data, p.b.leading, beta, p.c.data, p.c.leading);
    };
    if (p.type == FactorType::float32) {
      call(float32_, *static_cast<const float*>(p.alpha), *static_cast<const float*>(p.beta));
    } else if (p.type == FactorType::float64) {
      call(float64_, *static_cast<const double*>(p.alpha), *static_cast<const double*>(p.beta));
    } else {
      call(p.type == FactorType::complex64 ? complex64_ : complex128_, p.alpha, p.beta);
    }
    return true;
  }

 private:
  /// A library that was built without threads is slower than Kiln's own body on two.
  bool is_serial_ = false;
  Gemm<float>* float32_ = nullptr;
  Gemm<double>* float64_ = nullptr;
  Gemm<const void*>* complex64_ = nullptr;
  Gemm<const void*>* complex128_ = nullptr;
};

}  // namespace

MatrixLibrary& open_cpu_blas() { return immortal<CpuBlas>(); }

}  // namespace kiln::runtime
