// Saves a number in the HDF5 file that its argument names, and lists that file.
#include <cstdio>
#include <kiln/io/hdf5.hpp>

int main(int /*argc*/, char** argv) {
  kiln::save_hdf5(argv[1], "answer", 42);
  for (const auto& [name, info] : kiln::hdf5_info(argv[1]))
    std::printf("%s: %s\n", name.c_str(), info.type.c_str());
}
