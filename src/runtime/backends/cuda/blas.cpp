// Matrix products by cuBLAS, in its default mode, which keeps the full precision of floats.
#include "runtime/backends/streams/blas.hpp"

#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

constexpr streams::BlasDialect cublas{
    .name = "cuBLAS",
    .create = "cublasCreate_v2",
    .set_stream = "cublasSetStream_v2",
    .gemm = {"cublasSgemm_v2", "cublasDgemm_v2", "cublasCgemm_v2", "cublasZgemm_v2"},
    .plain = 0,
    .transposed = 1,
    .shares_workspace = false};

class Cublas final : public streams::StreamBlas {
 public:
  Cublas() : StreamBlas({"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"}, cublas) {}
};

}  // namespace

MatrixLibrary& open_cuda_blas() { return immortal<Cublas>(); }

}  // namespace kiln::runtime
