// Matrix products by cuBLAS, in its default mode, which keeps the full precision of floats.
#include <map>
#include <mutex>

#include "runtime/backends/streams/device.hpp"
#include "runtime/matrix_library.hpp"
#include "runtime/shared_library.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using Handle = void*;
using Gemm = int(Handle handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                 const void* a, int lda, const void* b, int ldb, const void* beta, void* c, int ldc);

void check(int status, const char* action) {
  if (status != 0) fail("matmul: cuBLAS could not ", action, " (status ", status, "); set KILN_NO_BLAS=1");
}

class Cublas final : public MatrixLibrary {
 public:
  Cublas() {
    const SharedLibrary library{"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
    library.bind(create_, "cublasCreate_v2");
    library.bind(set_stream_, "cublasSetStream_v2");
    library.bind(gemm_[BlasType::float32], "cublasSgemm_v2");
    library.bind(gemm_[BlasType::float64], "cublasDgemm_v2");
    library.bind(gemm_[BlasType::complex64], "cublasCgemm_v2");
    library.bind(gemm_[BlasType::complex128], "cublasZgemm_v2");
  }

  void multiply(DeviceDriver& device, QueueDriver& queue, const BlasProduct& p) override {
    const streams::Current current(static_cast<streams::StreamDevice&>(device));
    const std::scoped_lock lock(mutex_);
    Handle& handle = handles_[&device];
    if (handle == nullptr) check(create_(&handle), "start");
    check(set_stream_(handle, queue.native_handle()), "use the queue");
    check(gemm_[p.type](handle, p.a.transposed ? 1 : 0, p.b.transposed ? 1 : 0, p.m, p.n, p.k, p.alpha,
                        p.a.data, p.a.leading, p.b.data, p.b.leading, p.beta, p.c.data, p.c.leading),
          "multiply the matrices");
  }

 private:
  int (*create_)(Handle* handle) = nullptr;
  int (*set_stream_)(Handle handle, void* stream) = nullptr;
  std::map<BlasType, Gemm*> gemm_;
  std::mutex mutex_;
  std::map<const DeviceDriver*, Handle> handles_;
};

}  // namespace

MatrixLibrary& open_cuda_blas() { return immortal<Cublas>(); }

}  // namespace kiln::runtime
