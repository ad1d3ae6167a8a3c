// Error checking and device memory for the CUDA peers.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <vector>

#include "harness/row.hpp"

namespace bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// How many blocks of `size` cover `count`.
inline unsigned blocks(Index count, Index size) { return static_cast<unsigned>((count + size - 1) / size); }

template <class T>
class DeviceVector {
 public:
  /// Filled with zeros.
  explicit DeviceVector(Index count) : count_(count) {
    check(cudaMalloc(&data_, bytes()));
    check(cudaMemset(data_, 0, bytes()));
  }
  explicit DeviceVector(const std::vector<T>& values) : DeviceVector(static_cast<Index>(values.size())) {
    check(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice));
  }
  DeviceVector(const DeviceVector&) = delete;
  DeviceVector& operator=(const DeviceVector&) = delete;
  ~DeviceVector() { cudaFree(data_); }

  T* data() const { return data_; }
  std::size_t bytes() const { return count_ * sizeof(T); }

  std::vector<T> values() const {
    std::vector<T> values(count_);
    check(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  Index count_;
  T* data_ = nullptr;
};

using Floats = DeviceVector<float>;

}  // namespace bench
