// Loads arrays and saves them again, as recoder.py asks.
// A request is six fields, each ended by a null character: the type and the rank to load, and a path and a
// dataset's name for the source and for the result. With no name, the file is a .npy file.
// The answer is a line: "done", or the error.
#include <array>
#include <complex>
#include <cstdint>
#include <iostream>
#include <kiln/io/hdf5.hpp>
#include <kiln/io/npy.hpp>
#include <map>
#include <string>

namespace {

struct Place {
  std::string path, name;
};

template <class T, int Rank>
void recode(const Place& from, const Place& to) {
#ifdef WITHOUT_HDF5
  kiln::save_npy(to.path, kiln::load_npy<T, Rank>(from.path));
#else
  const auto array =
      from.name.empty() ? kiln::load_npy<T, Rank>(from.path) : kiln::load_hdf5<T, Rank>(from.path, from.name);
  to.name.empty() ? kiln::save_npy(to.path, array) : kiln::save_hdf5(to.path, to.name, array);
#endif
}

#ifndef WITHOUT_HDF5
/// The same through a checkpoint, for a field of 5 x 7 floats and the number "step".
void recode_checkpoint(const Place& from, const Place& to) {
  const kiln::Split<2> split({5, 7}, std::vector(3, kiln::current_device()), {.ghosts = 1});
  const kiln::SplitArray<float, 2> field(split);
  int step = 0;
  kiln::load_checkpoint(from.path, {{from.name, field}, {"step", step}});
  kiln::save_checkpoint(to.path, {{to.name, field}, {"step", step}});
}
#endif

const std::map<std::string, void (*)(const Place&, const Place&)> recoders{
#ifndef WITHOUT_HDF5
    {"checkpoint 2", recode_checkpoint},
#endif
    {"bool 2", recode<bool, 2>},
    {"int8 2", recode<std::int8_t, 2>},
    {"int16 2", recode<std::int16_t, 2>},
    {"int32 2", recode<std::int32_t, 2>},
    {"int64 2", recode<std::int64_t, 2>},
    {"uint8 2", recode<std::uint8_t, 2>},
    {"uint16 2", recode<std::uint16_t, 2>},
    {"uint32 2", recode<std::uint32_t, 2>},
    {"uint64 2", recode<std::uint64_t, 2>},
    {"float16 2", recode<kiln::half, 2>},
    {"float32 0", recode<float, 0>},
    {"float32 1", recode<float, 1>},
    {"float32 2", recode<float, 2>},
    {"float32 4", recode<float, 4>},
    {"float64 2", recode<double, 2>},
    {"longdouble 2", recode<long double, 2>},
    {"complex64 2", recode<std::complex<float>, 2>},
    {"complex128 2", recode<std::complex<double>, 2>},
    {"clongdouble 2", recode<std::complex<long double>, 2>},
};

}  // namespace

int main() {
  for (std::array<std::string, 6> fields;;) {
    for (std::string& field : fields) {
      if (!std::getline(std::cin, field, '\0')) return 0;
    }
    try {
      recoders.at(fields[0] + " " + fields[1])({fields[2], fields[3]}, {fields[4], fields[5]});
      std::cout << "done" << std::endl;
    } catch (const kiln::Error& error) {
      std::cout << error.what() << std::endl;
    }
  }
}
