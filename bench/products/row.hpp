// One row of the benchmark of products, as rows.txt lists it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace products {

using Index = std::int64_t;

struct Row {
  std::string type;
  Index count = 1, rows = 0, terms = 0, columns = 0;
  /// For each factor, N if it is row-major and T if it is column-major. G is a Gram matrix, `a.T * a`.
  std::string layout;
};

/// A row whose arrays are ready.
struct Prepared {
  /// Queues Kiln's product.
  std::function<void()> multiply;
  /// Throws if sampled elements of the result are off by more than `slack` times their bound. It spoils the
  /// result.
  std::function<void(double slack)> check;
  /// Queues the same by cuBLAS; null where there is no such peer.
  std::function<void()> multiply_by_cublas;
};

/// By the name of the type. Each file adds its own.
inline std::map<std::string, Prepared (*)(const Row&)> preparers;

/// The values of cudaDataType for the factors and the result, and that of cublasComputeType_t.
struct CublasTypes {
  int factors, result, arithmetic;
};

/// Null unless the current device is an NVIDIA GPU and cuBLAS loads. `one` points to a sum of 1.
std::function<void()> cublas_product(const Row& row, CublasTypes types, const void* one, const void* a,
                                     const void* b, void* c);

}  // namespace products
