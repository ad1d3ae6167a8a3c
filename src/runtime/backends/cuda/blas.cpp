// Matrix products by cuBLAS, at the full precision of floats unless a product allows less.
#include "runtime/backends/streams/blas.hpp"

#include <optional>
#include <utility>

#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

constexpr streams::BlasDialect cublas{
    .name = "cuBLAS",
    .create = "cublasCreate_v2",
    .set_stream = "cublasSetStream_v2",
    .gemm = {"cublasSgemm_v2", "cublasDgemm_v2", "cublasCgemm_v2", "cublasZgemm_v2"},
    .plain = 0,
    .lacking = {8, 15},
    .shares_workspace = false};

class Release final : public streams::StreamBlas {
 public:
  explicit Release(const SharedLibrary& library) : StreamBlas(library, cublas) {
    library.bind(get_property_, "cublasGetProperty");
    library.bind(set_math_mode_, "cublasSetMathMode");
    library.bind(gemm_any_, "cublasGemmStridedBatchedEx");
  }

 private:
  /// CUDA 13 has no kernels for Volta.
  bool suits(const streams::StreamDevice& device) const override {
    constexpr int major_version = 0;
    int major = 0;
    const bool is_volta = device.chip() == "sm_70" || device.chip() == "sm_72";
    return !is_volta || (get_property_(major_version, &major) == 0 && major < 13);
  }

  /// By default cuBLAS may add the partial sums of a 16-bit product in 16 bits.
  int configure(Handle handle) const override {
    constexpr int disallow_reduced_precision_reduction = 16;
    return set_math_mode_(handle, disallow_reduced_precision_reduction);
  }

  int multiply_any(Handle handle, const BlasProduct& p) const override {
    // Values of cudaDataType in the order of `FactorType`, and of cublasComputeType_t.
    constexpr int data_types[] = {0, 1, 4, 5, 2, 14};
    constexpr int in_float = 68, in_double = 70, in_tf32 = 77, default_algorithm = -1;
    const int type = data_types[static_cast<int>(p.type)];
    const bool is_double = p.type == FactorType::float64 || p.type == FactorType::complex128;
    const int arithmetic = is_double ? in_double : p.rounds_factors ? in_tf32 : in_float;
    return gemm_any_(handle, form_of(p.a), form_of(p.b), p.m, p.n, p.k, p.alpha, p.a.data, type, p.a.leading,
                     p.a.step, p.b.data, type, p.b.leading, p.b.step, p.beta, p.c.data,
                     p.is_wide ? data_types[0] : type, p.c.leading, p.c.step, p.count, arithmetic,
                     default_algorithm);
  }

  int (*get_property_)(int property, int* value) = nullptr;
  int (*set_math_mode_)(Handle handle, int mode) = nullptr;
  int (*gemm_any_)(Handle handle, int form_a, int form_b, int m, int n, int k, const void* alpha,
                   const void* a, int type_a, int lda, long long step_a, const void* b, int type_b, int ldb,
                   long long step_b, const void* beta, void* c, int type_c, int ldc, long long step_c,
                   int count, int arithmetic, int algorithm) = nullptr;
};

/// The newest release may not start on an older chip or driver, so each device has the first that does.
class Cublas final : public MatrixLibrary {
 public:
  bool serves(DeviceDriver& device) override { return release_for(device) != nullptr; }
  bool multiply(DeviceDriver& device, QueueDriver& queue, const BlasProduct& product) override {
    return release_for(device)->multiply(device, queue, product);
  }

 private:
  Release* release_for(DeviceDriver& device) {
    const std::scoped_lock lock(mutex_);
    if (newest_.serves(device)) return &newest_;
    if (!std::exchange(sought_older_, true)) {
      try {
        older_.emplace(SharedLibrary{"libcublas.so.12", "libcublas.so.11"});
      } catch (const Error&) {
        return nullptr;
      }
    }
    return older_ && older_->serves(device) ? &*older_ : nullptr;
  }

  Release newest_{SharedLibrary{"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"}};
  std::mutex mutex_;
  bool sought_older_ = false;
  std::optional<Release> older_;
};

}  // namespace

MatrixLibrary& open_cuda_blas() { return immortal<Cublas>(); }

}  // namespace kiln::runtime
