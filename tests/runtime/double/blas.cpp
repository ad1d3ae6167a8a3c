// The double is also cuBLAS and rocBLAS. It notes each product, and computes none.
#include <cstdint>
#include <sstream>

#include "machine.hpp"

namespace driver_double {
namespace {

struct Handle {
  void* stream = nullptr;
  int allows_atomics = 0;
};

Handle& state_of(void* handle) { return *static_cast<Handle*>(handle); }

int status() { return record().blas_calls_until_failure-- == 0 ? 13 : 0; }

int create(void** handle, int allows_atomics) {
  if (const int error = status()) return error;
  static Handle handles[2];
  *handle = &(handles[current_device()] = {.allows_atomics = allows_atomics});
  return 0;
}

int set_stream(void* handle, void* stream) {
  if (const int error = status()) return error;
  state_of(handle).stream = stream;
  return 0;
}

template <class... Arguments>
int note(const char* function, const Handle& handle, Arguments... arguments) {
  if (const int error = status()) return error;
  if (handle.allows_atomics != 0) record().violations.emplace_back("a product may not repeat");
  std::ostringstream text;
  text << function << ' ' << handle.stream;
  ((text << ' ' << arguments), ...);
  record().products.push_back(text.str());
  return 0;
}

}  // namespace

// The types are exactly those that Kiln declares, as UBSan demands.
#define GEMM(symbol)                                                                                      \
  int symbol(void* handle, int form_a, int form_b, int m, int n, int k, const void* alpha, const void* a, \
             int lda, const void* b, int ldb, const void* beta, void* c, int ldc) {                       \
    return note(#symbol, state_of(handle), form_a, form_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc); \
  }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cublasCreate_v2(void** handle) { return create(handle, 0); }
int cublasGetProperty(int /*property*/, int* value) { return *value = 13, 0; }
int cublasSetStream_v2(void* handle, void* stream) { return set_stream(handle, stream); }
int cublasSetMathMode(void* /*handle*/, int /*mode*/) { return status(); }
int cublasGemmStridedBatchedEx(void* handle, int form_a, int form_b, int /*m*/, int /*n*/, int /*k*/,
                               const void* /*alpha*/, const void* /*a*/, int type_a, int /*lda*/,
                               long long step_a, const void* /*b*/, int /*type_b*/, int /*ldb*/,
                               long long step_b, const void* /*beta*/, void* /*c*/, int type_c, int /*ldc*/,
                               long long step_c, int count, int arithmetic, int /*algorithm*/) {
  return note("stack", state_of(handle), form_a, form_b, step_a, step_b, step_c, count, type_a, type_c,
              arithmetic);
}
GEMM(cublasSgemm_v2)
GEMM(cublasDgemm_v2)
GEMM(cublasCgemm_v2)
GEMM(cublasZgemm_v2)

int rocblas_create_handle(void** handle) { return create(handle, 1); }
int rocblas_set_stream(void* handle, void* stream) { return set_stream(handle, stream); }
int rocblas_set_atomics_mode(void* handle, int allowed) {
  if (const int error = status()) return error;
  state_of(handle).allows_atomics = allowed;
  return 0;
}
int rocblas_gemm_strided_batched_ex(void* handle, int form_a, int form_b, int /*m*/, int /*n*/, int /*k*/,
                                    const void* /*alpha*/, const void* /*a*/, int type_a, int /*lda*/,
                                    std::int64_t step_a, const void* /*b*/, int /*type_b*/, int /*ldb*/,
                                    std::int64_t step_b, const void* /*beta*/, const void* /*c*/,
                                    int /*type_c*/, int /*ldc*/, std::int64_t /*step_c*/, void* /*d*/,
                                    int type_d, int /*ldd*/, std::int64_t step_d, int count, int arithmetic,
                                    int /*algorithm*/, int /*solution*/, unsigned /*flags*/) {
  return note("stack", state_of(handle), form_a, form_b, step_a, step_b, step_d, count, type_a, type_d,
              arithmetic);
}
GEMM(rocblas_sgemm)
GEMM(rocblas_dgemm)
GEMM(rocblas_cgemm)
GEMM(rocblas_zgemm)
}
// NOLINTEND(readability-identifier-naming)

}  // namespace driver_double
