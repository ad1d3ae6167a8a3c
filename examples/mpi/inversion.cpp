// Recovers a hidden wave speed in a square that is split over the ranks of an MPI job.
// Usage: mpirun -np RANKS mpi_inversion [--gradient=FILE] [cells along a side] [iterations]
#include "../inversion.hpp"

#include <kiln/patterns/mpi.hpp>

int main(int argc, char** argv) {
  return kiln::mpi::run(argc, argv, [&] {
    const std::string file = program::take_option(argc, argv, "--gradient=");
    const kiln::Index side = program::count_argument(argc, argv, 1, 80);
    const kiln::Index iterations = program::count_argument(argc, argv, 2, 50);
    const kiln::DeviceScope scope(inversion::able_device());
    const bool speaks = kiln::mpi::rank() == 0;
    if (speaks)
      std::printf("Inversion on %d ranks, the first on %s\n", kiln::mpi::size(),
                  kiln::current_device().name().c_str());
    return inversion::recover(kiln::mpi::split<2>({side, side}, inversion::options), iterations, file,
                              speaks);
  });
}
