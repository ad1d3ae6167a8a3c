// Matrix products by rocBLAS.
#include "runtime/backends/streams/blas.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "runtime/backends/hip/folders.hpp"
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

/// Whether the installed rocBLAS has kernels for a chip; on any other it aborts the process. They lie in a
/// folder beside the library, with their chip in their names.
bool has_kernels_for(std::string_view chip, const std::filesystem::path& library) {
  const std::string_view chosen = setting("ROCBLAS_TENSILE_LIBPATH");
  std::error_code error;
  std::filesystem::recursive_directory_iterator file(
      chosen.empty() ? library.parent_path() / "rocblas" : chosen, error);
  if (error) {
    // Kernels that are kept elsewhere are taken to be those of AMD's releases since ROCm 6.
    constexpr std::string_view usual_chips[] = {"gfx908",  "gfx90a",  "gfx942",  "gfx950",
                                                "gfx1030", "gfx1100", "gfx1101", "gfx1102"};
    return std::ranges::count(usual_chips, chip) != 0;
  }
  for (; !error && file != end(file); file.increment(error)) {
    if (file->path().filename().string().find(chip) != std::string::npos) return true;
  }
  return false;
}

class Rocblas final : public streams::StreamBlas {
 public:
  Rocblas()
      : Rocblas(
            SharedLibrary({"librocblas.so.5", "librocblas.so.4", "librocblas.so"}, hip::library_folders())) {}

 private:
  explicit Rocblas(const SharedLibrary& library) : StreamBlas(library, rocblas) {
    library.bind(init_, "hipInit");
    library.bind(allow_atomics_, "rocblas_set_atomics_mode");
  }

  bool suits(const streams::StreamDevice& device) const override {
    // With two releases of ROCm installed, the library may belong to the other, which knows no stream of
    // ours.
    Dl_info library{};
    return init_ == device.api.init && dladdr(reinterpret_cast<void*>(allow_atomics_), &library) != 0 &&
           has_kernels_for(device.chip(), library.dli_fname);
  }

  /// ROCm 6 allows atomics by default, and sums made with them do not repeat.
  int configure(Handle handle) const override { return allow_atomics_(handle, 0); }

  decltype(streams::Api::init) init_ = nullptr;
  int (*allow_atomics_)(Handle handle, int allowed) = nullptr;
};

}  // namespace

MatrixLibrary& open_hip_blas() { return immortal<Rocblas>(); }

}  // namespace kiln::runtime
