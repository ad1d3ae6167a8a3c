// Factorizations by a device's own LAPACK, where one can be loaded, and what a back end implements to lend
// it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/runtime/footprint.hpp"
#include "kiln/runtime/queue.hpp"

namespace kiln::runtime {

class DeviceDriver;
class QueueDriver;

enum class SolverType : std::uint8_t { float32, float64, complex64, complex128 };

/// Each works in place on `a`, as the LAPACK routine that is named does.
enum class Routine : std::uint8_t {
  /// `getrf`. The `numbers` are the pivots.
  lu,
  /// `potrf`, of the lower triangle.
  cholesky,
  /// `geqrf`, `orgqr`, and `ormqr` from the left on `b`. The `numbers` are the factors of the reflections.
  qr,
  form_q,
  apply_q,
  apply_adjoint_q,
  /// `syevd`, of the lower triangle. The `numbers` are the values.
  eigenvalues,
  eigenvectors,
  /// `gesdd` of a square matrix. `b` gets `u`, and `c` the adjoint of `v`; for values alone they are working
  /// memory.
  singular_values,
  singular_vectors,
  /// `geev` of a complex matrix. The `numbers` are the values. If there is a `b`, it gets the right vectors.
  general_eigenvalues,
};

enum class Outcome : std::uint8_t {
  done,
  /// The same, but `c` has `v` itself.
  done_with_v,
  /// The library lacks the routine, or could not give singular values to full accuracy. It may have
  /// overwritten `a`.
  declined,
};

/// A batch of column-major matrices.
struct SolverMatrices {
  void* at(Index matrix) const {
    return data == nullptr ? nullptr : static_cast<std::byte*>(data) + matrix * batch_bytes;
  }

  void* data;
  int rows, columns, leading;
  Index batch_bytes;
};

/// All of its addresses are the device's, and none of its matrices is empty.
struct SolverCall {
  bool is_complex() const { return type >= SolverType::complex64; }
  std::size_t real_bytes() const {
    return type == SolverType::float32 || type == SolverType::complex64 ? 4 : 8;
  }
  std::size_t element_bytes() const { return real_bytes() * (is_complex() ? 2 : 1); }

  Routine routine;
  SolverType type;
  Index count;
  SolverMatrices a, b, c, numbers;
  /// LAPACK's `info` for each matrix.
  int* info;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
};

/// Never destroyed. It may be called from several threads, for different queues.
class SolverLibrary {
 public:
  virtual ~SolverLibrary() = default;

  /// False if the library cannot start on the device, which then runs Kiln's own kernels.
  virtual bool serves(DeviceDriver& /*device*/) { return true; }
  virtual std::size_t workspace_bytes(DeviceDriver& /*device*/, const SolverCall& /*call*/) { return 0; }
  virtual Outcome run(DeviceDriver& device, QueueDriver& queue, const SolverCall& call) = 0;
};

/// Loads the library at the first call. Null if the back end has none, or if it is not installed.
SolverLibrary* solver_library_for(detail::Target target);

/// False if the queue's device has no library, or if KILN_NO_BLAS is 1. The next two need one.
bool has_solver_library(const Queue& queue);
std::size_t solver_workspace(const Queue& queue, const SolverCall& call);
Outcome call_solver_library(const Queue& queue, const SolverCall& call, const detail::Footprint& footprint);

}  // namespace kiln::runtime
