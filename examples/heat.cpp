// The heat equation in a cube that is split over several devices, of any kinds.
// Usage: heat [--checkpoint=FILE] [--restart=FILE] [cells along a side] [time steps] [device...]
#include "heat.hpp"

int main(int argc, char** argv) try {
  const heat::Files files = heat::take_files(argc, argv);
  const kiln::Index side = program::count_argument(argc, argv, 1, 128);
  const kiln::Index steps = program::count_argument(argc, argv, 2, 100);
  std::vector<kiln::Device> devices;
  for (int place = 3; place < argc; ++place) devices.push_back(kiln::device(argv[place]));
  if (devices.empty()) devices = {kiln::current_device(), kiln::device("cpu")};

  std::printf("Heat on");
  for (const kiln::Device device : devices) std::printf(" %s", device.name().c_str());
  std::printf("\n");
  return heat::simulate(kiln::Split<3>({side, side, side}, devices, heat::options), steps, files, true);
} catch (const std::exception& error) {
  std::fprintf(stderr, "heat: %s\n", error.what());
  return 1;
}
