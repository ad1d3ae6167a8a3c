// The heat equation in a cube that is split over the ranks of an MPI job.
// Usage: mpirun -np RANKS mpi_heat [--checkpoint=FILE] [--restart=FILE] [cells along a side] [time steps]
#include "../heat.hpp"

#include <kiln/patterns/mpi.hpp>

int main(int argc, char** argv) {
  return kiln::mpi::run(argc, argv, [&] {
    const heat::Files files = heat::take_files(argc, argv);
    const kiln::Index side = program::count_argument(argc, argv, 1, 128);
    const kiln::Index steps = program::count_argument(argc, argv, 2, 100);
    const bool speaks = kiln::mpi::rank() == 0;
    if (speaks)
      std::printf("Heat on %d ranks, the first on %s\n", kiln::mpi::size(),
                  kiln::current_device().name().c_str());
    return heat::simulate(kiln::mpi::split<3>({side, side, side}, heat::options), steps, files, speaks);
  });
}
