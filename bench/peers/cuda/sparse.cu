// The sparse rows from cuSPARSE and cuBLAS calls, with the matrix preprocessed and the scalars on the device.
#include <cublas_v2.h>
#include <cusparse.h>

#include <memory>

#include "peers/cuda/support.cuh"
#include "problems/sparse.hpp"

namespace bench {
namespace {

using Doubles = DeviceVector<double>;

void call(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}
void call(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

/// y = matrix * x
class Product {
 public:
  Product(const Csr& csr, const Doubles& x, const Doubles& y)
      : offsets_(csr.offsets), columns_(csr.columns), values_(csr.values) {
    call(cusparseCreate(&handle_));
    call(cusparseCreateCsr(&matrix_, csr.rows, csr.rows, std::ssize(csr.values), offsets_.data(),
                           columns_.data(), values_.data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                           CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    call(cusparseCreateDnVec(&x_, csr.rows, x.data(), CUDA_R_64F));
    call(cusparseCreateDnVec(&y_, csr.rows, y.data(), CUDA_R_64F));
    std::size_t bytes = 0;
    apply(cusparseSpMV_bufferSize, &bytes);
    work_ = std::make_unique<DeviceVector<char>>(static_cast<Index>(bytes));
    apply(cusparseSpMV_preprocess, work_->data());
  }

  ~Product() {
    cusparseDestroyDnVec(x_);
    cusparseDestroyDnVec(y_);
    cusparseDestroySpMat(matrix_);
    cusparseDestroy(handle_);
  }

  void operator()() const { apply(cusparseSpMV, work_->data()); }

 private:
  template <class Function, class Last>
  void apply(Function function, Last last) const {
    const double one = 1, zero = 0;
    call(function(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, x_, &zero, y_, CUDA_R_64F,
                  CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

  DeviceVector<std::int32_t> offsets_, columns_;
  Doubles values_;
  std::unique_ptr<DeviceVector<char>> work_;
  cusparseHandle_t handle_;
  cusparseSpMatDescr_t matrix_;
  cusparseDnVecDescr_t x_, y_;
};

void product(Trial& trial, const Csr& problem) {
  const Doubles x(problem.x()), y(problem.rows);
  const Product multiply(problem, x, y);
  trial.set_peer("cusparse");
  trial.set_bytes(problem.product_bytes());
  trial.measure([&] { multiply(); }, [&] { problem.check_product(y.values()); });
}

const Row stencil_row("sparse/product/stencil", [](Trial& trial) { product(trial, Csr::stencil(trial)); });
const Row power_law_row("sparse/product/power_law",
                        [](Trial& trial) { product(trial, Csr::power_law(trial)); });

struct Scalars {
  double one = 1, residual, next_residual, curvature, alpha, minus_alpha, beta;
};

__global__ void find_alpha(Scalars* s) {
  s->alpha = s->residual / s->curvature;
  s->minus_alpha = -s->alpha;
}

__global__ void find_beta(Scalars* s) {
  s->beta = s->next_residual / s->residual;
  s->residual = s->next_residual;
}

const Row solver_row("sparse/conjugate_gradient", [](Trial& trial) {
  const Csr problem = Csr::stencil(trial);
  const int n = static_cast<int>(problem.rows);
  const Doubles b(problem.x()), x(n), r(n), p(n), ap(n);
  const DeviceVector<Scalars> scalars{std::vector<Scalars>(1)};
  Scalars* s = scalars.data();
  const Product multiply(problem, p, ap);
  cublasHandle_t blas = nullptr;
  call(cublasCreate(&blas));
  call(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));

  const auto solve = [&] {
    check(cudaMemsetAsync(x.data(), 0, x.bytes()));
    call(cublasDcopy(blas, n, b.data(), 1, r.data(), 1));
    call(cublasDcopy(blas, n, b.data(), 1, p.data(), 1));
    call(cublasDdot(blas, n, r.data(), 1, r.data(), 1, &s->residual));
    for (int k = 0; k < Csr::iterations; ++k) {
      multiply();
      call(cublasDdot(blas, n, p.data(), 1, ap.data(), 1, &s->curvature));
      find_alpha<<<1, 1>>>(s);
      call(cublasDaxpy(blas, n, &s->alpha, p.data(), 1, x.data(), 1));
      call(cublasDaxpy(blas, n, &s->minus_alpha, ap.data(), 1, r.data(), 1));
      call(cublasDdot(blas, n, r.data(), 1, r.data(), 1, &s->next_residual));
      find_beta<<<1, 1>>>(s);
      call(cublasDscal(blas, n, &s->beta, p.data(), 1));
      call(cublasDaxpy(blas, n, &s->one, r.data(), 1, p.data(), 1));
    }
  };
  trial.set_peer("cusparse");
  trial.measure(solve, [&] { problem.check_iterations(x.values()); });
  cublasDestroy(blas);
});

}  // namespace
}  // namespace bench
