// Matrix products by cuBLAS, in its default mode, which keeps the full precision of floats.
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
    .transposed = 1,
    .shares_workspace = false};

class Release final : public streams::StreamBlas {
 public:
  explicit Release(const SharedLibrary& library) : StreamBlas(library, cublas) {
    library.bind(get_property_, "cublasGetProperty");
  }

 private:
  /// CUDA 13 has no kernels for Volta.
  bool suits(const streams::StreamDevice& device) const override {
    constexpr int major_version = 0;
    int major = 0;
    const bool is_volta = device.chip() == "sm_70" || device.chip() == "sm_72";
    return !is_volta || (get_property_(major_version, &major) == 0 && major < 13);
  }

  int (*get_property_)(int property, int* value) = nullptr;
};

/// The newest release may not start on an older chip or driver, so each device has the first that does.
class Cublas final : public MatrixLibrary {
 public:
  bool serves(DeviceDriver& device) override { return release_for(device) != nullptr; }
  void multiply(DeviceDriver& device, QueueDriver& queue, const BlasProduct& product) override {
    release_for(device)->multiply(device, queue, product);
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
