// Matrix products by the BLAS of a stream-based driver. The two vendors' differ in names and little else.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/backends/streams/device.hpp"
#include "runtime/libraries/matrix_library.hpp"
#include "runtime/libraries/shared_library.hpp"

namespace kiln::runtime::streams {

struct BlasDialect {
  const char* name;
  const char* create;
  const char* set_stream;
  /// In the order of `FactorType`.
  std::array<const char*, 4> gemm;
  /// How a factor is said to be plain. The other `BlasForm`s follow it.
  int plain;
  /// The statuses that say that the library lacks a kind of product, on this chip or on all.
  std::array<int, 2> lacking;
  /// Whether a handle's products share memory, so that they must not overlap even on different streams.
  bool shares_workspace;
};

/// Has one handle for each device.
class StreamBlas : public MatrixLibrary {
 public:
  StreamBlas(const SharedLibrary& library, const BlasDialect& dialect);

  bool serves(DeviceDriver& device) final;
  bool multiply(DeviceDriver& device, QueueDriver& queue, const BlasProduct& product) final;

 protected:
  using Handle = void*;

  /// Whether it is safe to try the library on the device.
  virtual bool suits(const StreamDevice& /*device*/) const { return true; }
  /// Sets up a new handle, and returns the library's status.
  virtual int configure(Handle /*handle*/) const { return 0; }
  /// Queues a product that is not classic, and returns the library's status.
  virtual int multiply_any(Handle handle, const BlasProduct& product) const = 0;

  int form_of(const detail::BlasMatrices& factor) const {
    return dialect_.plain + static_cast<int>(factor.form);
  }

 private:
  using Gemm = int(Handle handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                   const void* a, int lda, const void* b, int ldb, const void* beta, void* c, int ldc);

  struct Session {
    Handle handle = nullptr;
    bool started = false;
    std::unique_ptr<EventDriver> last_product;
  };

  void check(int status, const char* action) const;

  BlasDialect dialect_;
  int (*create_)(Handle* handle) = nullptr;
  int (*set_stream_)(Handle handle, void* stream) = nullptr;
  std::array<Gemm*, 4> gemm_{};
  std::mutex mutex_;
  std::map<const DeviceDriver*, Session> sessions_;
};

}  // namespace kiln::runtime::streams
