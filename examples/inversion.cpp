// Recovers a hidden wave speed from measurements, with the gradient of a whole simulation.
// Usage: inversion [--gradient=FILE] [cells along a side] [iterations]
#include "inversion.hpp"

int main(int argc, char** argv) try {
  const std::string file = program::take_option(argc, argv, "--gradient=");
  const kiln::Index side = program::count_argument(argc, argv, 1, 80);
  const kiln::Index iterations = program::count_argument(argc, argv, 2, 50);
  const kiln::DeviceScope scope(inversion::able_device());
  std::printf("Inversion on %s\n", kiln::current_device().name().c_str());
  const kiln::Split<2> split({side, side}, {kiln::current_device()}, inversion::options);
  return inversion::recover(split, iterations, file, true);
} catch (const std::exception& error) {
  std::fprintf(stderr, "inversion: %s\n", error.what());
  return 1;
}
