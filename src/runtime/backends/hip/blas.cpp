// Matrix products by rocBLAS.
#include "runtime/backends/streams/blas.hpp"

#include <algorithm>

#include "runtime/backends/streams/device.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

constexpr streams::BlasDialect rocblas{
    .name = "rocBLAS",
    .create = "rocblas_create_handle",
    .set_stream = "rocblas_set_stream",
    .gemm = {"rocblas_sgemm", "rocblas_dgemm", "rocblas_cgemm", "rocblas_zgemm"},
    .plain = 111,
    .transposed = 112,
    .shares_workspace = true};

/// On a chip that it was not built for, rocBLAS aborts the process. AMD's releases have these.
constexpr std::string_view usual_chips[] = {"gfx908",  "gfx90a",  "gfx942",  "gfx950",
                                            "gfx1030", "gfx1100", "gfx1101", "gfx1102"};

class Rocblas final : public streams::StreamBlas {
 public:
  Rocblas()
      : Rocblas({"librocblas.so.5", "librocblas.so.4", "librocblas.so", "/opt/rocm/lib/librocblas.so"}) {}

  bool serves(const DeviceDriver& driver) const override {
    const auto& device = static_cast<const streams::StreamDevice&>(driver);
    // With two releases of ROCm installed, the library may belong to the other, which knows no stream of
    // ours.
    return init_ == device.api.init && std::ranges::count(usual_chips, device.chip()) != 0;
  }

 private:
  explicit Rocblas(const SharedLibrary& library) : StreamBlas(library, rocblas) {
    library.bind(init_, "hipInit");
    library.bind(allow_atomics_, "rocblas_set_atomics_mode");
  }

  /// ROCm 6 allows atomics by default, and sums made with them do not repeat.
  int configure(Handle handle) const override { return allow_atomics_(handle, 0); }

  decltype(streams::Api::init) init_ = nullptr;
  int (*allow_atomics_)(Handle handle, int allowed) = nullptr;
};

}  // namespace

MatrixLibrary& open_hip_blas() { return immortal<Rocblas>(); }

}  // namespace kiln::runtime
