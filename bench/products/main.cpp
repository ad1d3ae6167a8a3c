// Times the rows on its input: Kiln's own kernels, Kiln as it comes, and cuBLAS. It prints microseconds.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <kiln/runtime/runtime.hpp>
#include <vector>

#include "products/row.hpp"

namespace products {
namespace {

/// Null if cuBLAS is not there.
template <class... Arguments>
auto cublas_function(const char* name) {
  static void* const library = [] {
    void* const newest = dlopen("libcublas.so.13", RTLD_NOW);
    return newest != nullptr ? newest : dlopen("libcublas.so.12", RTLD_NOW);
  }();
  return reinterpret_cast<int (*)(Arguments...)>(library != nullptr ? dlsym(library, name) : nullptr);
}

template <class... Arguments>
bool call_cublas(const char* name, Arguments... arguments) {
  static const auto function = cublas_function<Arguments...>(name);
  return function != nullptr && function(arguments...) == 0;
}

/// The median of five batches of calls, each of which takes about 3 ms, or one call.
double microseconds_of(const std::function<void()>& call, const std::function<void(double)>& check,
                       double slack = 1) {
  const auto time = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < calls; ++k) call();
    kiln::synchronize();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
           calls;
  };
  time(1);
  check(slack);
  const int calls = std::max(static_cast<int>(3000 / time(1)), 1);
  std::vector<double> times(5);
  for (double& each : times) each = time(calls);
  std::ranges::sort(times);
  return times[2];
}

}  // namespace

std::function<void()> cublas_product(const Row& row, CublasTypes types, const void* one, const void* a,
                                     const void* b, void* c) {
  static void* handle = nullptr;
  static const bool is_there =
      kiln::current_device().backend() == "cuda" && call_cublas("cublasCreate_v2", &handle) &&
      call_cublas("cublasSetStream_v2", handle, kiln::current_device().default_queue().native_handle());
  if (!is_there) return nullptr;
  const int a_form = row.layout[0] != 'N' ? 1 : 0, b_form = row.layout.back() == 'T' ? 1 : 0;
  const auto m = static_cast<int>(row.rows), n = static_cast<int>(row.columns),
             k = static_cast<int>(row.terms);
  const int lda = a_form != 0 ? m : k, ldb = b_form != 0 ? k : n;
  // cuBLAS is column-major, so it is given the transposes in the other order.
  const auto multiply = [=] {
    static const double zero[2] = {};
    return row.count == 1
               ? call_cublas("cublasGemmEx", handle, b_form, a_form, n, m, k, one, b, types.factors, ldb, a,
                             types.factors, lda, zero, c, types.result, n, types.arithmetic, -1)
               : call_cublas("cublasGemmStridedBatchedEx", handle, b_form, a_form, n, m, k, one, b,
                             types.factors, ldb, row.terms * n, a, types.factors, lda, row.terms * m, zero, c,
                             types.result, n, row.rows * n, static_cast<int>(row.count), types.arithmetic,
                             -1);
  };
  if (!multiply()) return nullptr;
  return multiply;
}

}  // namespace products

int main() {
  using namespace products;
  for (Row row; std::cin >> row.type >> row.count >> row.rows >> row.terms >> row.columns >> row.layout;) {
    const Prepared prepared = preparers.at(row.type)(row);
    // By default cuBLAS may add partial sums in 16 bits.
    const double peer =
        prepared.multiply_by_cublas ? microseconds_of(prepared.multiply_by_cublas, prepared.check, 100) : 0;
    setenv("KILN_NO_BLAS", "1", 1);
    const double own = microseconds_of(prepared.multiply, prepared.check);
    unsetenv("KILN_NO_BLAS");
    std::printf("%.2f %.2f %.2f\n", own, microseconds_of(prepared.multiply, prepared.check), peer);
    std::fflush(stdout);
  }
}
