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
    .lacking = {2, 15},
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
    library.bind(gemm_any_, "rocblas_gemm_strided_batched_ex");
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

  /// The old and the new result are separate arguments here. Floats keep their precision.
  int multiply_any(Handle handle, const BlasProduct& p) const override {
    // Values of rocblas_datatype in the order of `FactorType`.
    constexpr int data_types[] = {151, 152, 154, 155, 150, 168};
    const int type = data_types[static_cast<int>(p.type)];
    const int sum = p.type >= FactorType::float16 ? data_types[0] : type;
    const int result = p.is_wide ? sum : type;
    return gemm_any_(handle, form_of(p.a), form_of(p.b), p.m, p.n, p.k, p.alpha, p.a.data, type, p.a.leading,
                     p.a.step, p.b.data, type, p.b.leading, p.b.step, p.beta, p.c.data, result, p.c.leading,
                     p.c.step, p.c.data, result, p.c.leading, p.c.step, p.count, sum, 0, 0, 0);
  }

  decltype(streams::Api::init) init_ = nullptr;
  int (*gemm_any_)(Handle handle, int form_a, int form_b, int m, int n, int k, const void* alpha,
                   const void* a, int type_a, int lda, std::int64_t step_a, const void* b, int type_b,
                   int ldb, std::int64_t step_b, const void* beta, const void* c, int type_c, int ldc,
                   std::int64_t step_c, void* d, int type_d, int ldd, std::int64_t step_d, int count,
                   int arithmetic, int algorithm, int solution, unsigned flags) = nullptr;
  int (*allow_atomics_)(Handle handle, int allowed) = nullptr;
};

}  // namespace

MatrixLibrary& open_hip_blas() { return immortal<Rocblas>(); }

}  // namespace kiln::runtime
