// Splits whose parts belong to the ranks of an MPI job. In CMake, link Kiln::mpi.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

#include "kiln/patterns/mpi/network.hpp"
#include "kiln/patterns/split.hpp"  // IWYU pragma: export

namespace kiln::mpi {

/// This process's number in the communicator.
inline int rank(MPI_Comm communicator = MPI_COMM_WORLD) {
  detail::require_mpi("mpi::rank", communicator);
  int number = 0;
  detail::check_mpi(MPI_Comm_rank(communicator, &number), "MPI_Comm_rank");
  return number;
}

/// How many processes the communicator has.
inline int size(MPI_Comm communicator = MPI_COMM_WORLD) {
  detail::require_mpi("mpi::size", communicator);
  int count = 0;
  detail::check_mpi(MPI_Comm_size(communicator, &count), "MPI_Comm_size");
  return count;
}

/// Deals the GPUs of the current device's back end to the ranks of each machine, in turn. It gives the
/// current device if that is no GPU, or if KILN_DEVICE has an index. Every rank must call it.
inline Device local_device(MPI_Comm communicator = MPI_COMM_WORLD) {
  detail::require_mpi("mpi::local_device", communicator);
  MPI_Comm machine = MPI_COMM_NULL;
  detail::check_mpi(MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine),
                    "MPI_Comm_split_type");
  const auto local_rank = static_cast<std::size_t>(rank(machine));
  MPI_Comm_free(&machine);

  const Device current = current_device();
  const char* named = std::getenv("KILN_DEVICE");
  if (!current.is_gpu() || (named != nullptr && std::strchr(named, ':') != nullptr)) return current;
  std::vector<Device> gpus = devices();
  std::erase_if(gpus, [&](Device other) { return !other.is_gpu() || other.backend() != current.backend(); });
  return gpus.empty() ? current : gpus[local_rank % gpus.size()];
}

/// A split with one part for each rank, on that rank's current device. Every rank must call it with the same
/// shape and options, and then make the same exchanges, reductions, gathers and scatters in the same order.
template <int Rank>
Split<Rank> split(const Shape<Rank>& shape, const SplitOptions<Rank>& options = {},
                  MPI_Comm communicator = MPI_COMM_WORLD) {
  detail::require_mpi("mpi::split", communicator);
  return {shape, {current_device()}, options, std::make_unique<detail::MpiNetwork>(communicator)};
}

/// The whole of an MPI program's `main`: starts MPI, makes `local_device()` current, calls `body`, waits for
/// the devices, and ends MPI. If `body` throws or returns a status other than 0, the job ends at once.
template <class Body>
int run(int& argc, char**& argv, Body body) {
  const bool starts_mpi = !detail::mpi_is_running();
  int provided = 0;
  if (starts_mpi)
    detail::check_mpi(MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
  int status = 0;
  const auto report = [&](const char* message) {
    std::fprintf(stderr, "rank %d of %d: %s\n", rank(), size(), message);
    status = 1;
  };
  try {
    set_device(local_device());
    if constexpr (std::is_void_v<std::invoke_result_t<Body&>>) {
      body();
    } else {
      status = body();
    }
    synchronize();
  } catch (const std::exception& error) {
    report(error.what());
  } catch (...) {
    report("an exception that is not a std::exception");
  }
  if (status != 0) {
    std::fflush(nullptr);
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  if (starts_mpi) MPI_Finalize();
  return status;
}

}  // namespace kiln::mpi
