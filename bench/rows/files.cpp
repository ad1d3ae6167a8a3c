// Loading a file that is in the system's cache.
#include <unistd.h>

#include <filesystem>
#include <kiln/io/npy.hpp>
#include <string>

#include "rows/array_inputs.hpp"

namespace bench {
namespace {

struct TemporaryFile {
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("kiln-bench-" + std::to_string(getpid()));

  ~TemporaryFile() { std::filesystem::remove(path); }
};

const Row load_npy("files/load_npy", [](Trial& trial) {
  const TemporaryFile file;
  const Shape<2> shape = matrix_shape(trial);
  kiln::save_npy(file.path, kiln::to_device(random_floats(shape.count()), shape));
  trial.set_bytes(shape.count() * Index{sizeof(float)});
  measure_new(
      trial, [&] { return kiln::load_npy<float, 2>(file.path); },
      [&](const std::vector<float>& loaded) {
        expect_elements(loaded, shape.count(), [](Index i) { return element<float>(0, i); });
      });
});

}  // namespace
}  // namespace bench
