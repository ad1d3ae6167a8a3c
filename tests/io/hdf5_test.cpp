// Datasets and checkpoints on each device. against_h5py.py tests the format, and tests/mpi jobs of several
// ranks.
#include <complex>
#include <cstring>
#include <random>
#include <thread>

#include "checkpoint_cases.hpp"
#include "folder.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Hdf5);

template <int Rank>
kiln::Split<Rank> in_parts(int count, const kiln::Shape<Rank>& shape,
                           const kiln::SplitOptions<Rank>& options = {}) {
  std::vector<kiln::Device> devices(count, kiln::current_device());
  if (count > 1) devices[1] = kiln::device("cpu");
  return {shape, devices, options};
}

TEST_P(Hdf5, HoldsSeveralDatasets) {
  const Folder folder;
  const auto path = folder / "a.h5";
  const auto a = kiln::to_device(iota(6), {2, 3});
  kiln::save_hdf5(path, {{"run/a", a.transposed()}, {"run/twice", a.slice(1) * 2}, {"time", 0.25}});
  const kiln::Queue queue;
  kiln::save_hdf5(queue, path, "short", kiln::to_device<kiln::bfloat16>({1.5F, 0x1p100F}));

  const std::map<std::string, kiln::ArrayInfo> expected{{"run/a", {"int32", {3, 2}}},
                                                        {"run/twice", {"int32", {3}}},
                                                        {"short", {"bfloat16", {2}}},
                                                        {"time", {"float64", {}}}};
  EXPECT_EQ(kiln::hdf5_info(path), expected);
  EXPECT_TRUE(holds(kiln::load_hdf5<int, 2>(path, "run/a"), {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(kiln::load_hdf5<int>(queue, path, "/run/twice"), {6, 8, 10}));
  EXPECT_TRUE(holds(kiln::load_hdf5<float>(path, "short", kiln::device("cpu")), {1.5F, 0x1p100F}));
  EXPECT_EQ((kiln::load_hdf5<float, 0>(path, "time").get()), 0.25F);

  EXPECT_TRUE(fails_with({"a.h5", "\"/b\"", "twice"}, [&] { kiln::save_hdf5(path, {{"b", a}, {"/b", 1}}); }));
  EXPECT_EQ(kiln::hdf5_info(path), expected);
}

TEST_P(Hdf5, RestoresCellsAndEdgesOnOtherParts) {
  const Folder folder;
  const kiln::SplitOptions<2> all_options[] = {{.ghosts = {2, 1}},
                                               {.ghosts = 1, .periodic = {true, false}, .corners = false},
                                               {.ghosts = {0, 2}, .periodic = true}};
  for (const auto& options : all_options) {
    kiln::save_checkpoint(folder / "c.h5", {{"field", stamped(in_parts<2>(4, {11, 13}, options), options)}});
    for (const int count : {1, 3})
      expect_restored(folder / "c.h5", in_parts<2>(count, {11, 13}, options), options);
  }
  // Some parts have no cells.
  kiln::save_checkpoint(folder / "c.h5", {{"field", stamped(in_parts<2>(5, {1, 2}), {})}});
  expect_restored(folder / "c.h5", in_parts<2>(3, {1, 2}), {});
}

TEST_P(Hdf5, RestoresAnyTypeBitForBit) {
  struct Cell {
    float density, energy;
    std::uint32_t flags;
  };
  const Folder folder;
  // Where kernels are fast, it is more than one piece.
  const kiln::Shape<3> shape(scaled(121, 5), scaled(110, 4), scaled(111, 3));
  std::mt19937 random(1);
  const auto cells = tabulate(shape.count(), [&](Index) {
    const std::array<std::uint32_t, 3> bits{std::uint32_t(random()), std::uint32_t(random()),
                                            std::uint32_t(random())};
    return std::bit_cast<Cell>(bits);
  });
  const kiln::SplitArray<Cell, 3> saved(in_parts<3>(4, shape, {.ghosts = 1})),
      restored(in_parts<3>(3, shape));
  saved.scatter(cells);
  kiln::save_checkpoint(folder / "c.h5",
                        {{"cells", saved}, {"step", 1 << 30}, {"phase", std::complex(0.1, -2.0)}});

  Index step = 0;
  std::complex<double> phase;
  kiln::load_checkpoint(folder / "c.h5", {{"phase", phase}, {"cells", restored}, {"step", step}});
  EXPECT_EQ(std::memcmp(restored.gather().data(), cells.data(), cells.size() * sizeof(Cell)), 0);
  EXPECT_EQ(step, 1 << 30);
  EXPECT_EQ(phase, std::complex(0.1, -2.0));
}

TEST_P(Hdf5, ChangesNothingIfACheckpointDoesNotFit) {
  const Folder folder;
  const auto path = folder / "c.h5";
  const kiln::SplitArray<int, 2> fits(in_parts<2>(2, {3, 4})), turned(in_parts<2>(2, {4, 3}));
  kiln::save_checkpoint(path, {{"field", stamped(fits.split(), {})}, {"step", 300}, {"time", 0.5}});
  const auto load_with = [&](const kiln::CheckpointTarget& other) {
    return [&, other] { kiln::load_checkpoint(path, {{"field", fits}, other}); };
  };
  std::int8_t small = 0;
  EXPECT_TRUE(fails_with({"c.h5", "shape 3 x 4, but the array has 4 x 3"}, load_with({"field", turned})));
  EXPECT_TRUE(fails_with({"\"other\"", "no such dataset", "\"step\""}, load_with({"other", fits})));
  EXPECT_TRUE(fails_with({"\"step\"", "300 would change"}, load_with({"step", small})));
  EXPECT_TRUE(fails_with({"float64, not int8"}, load_with({"time", small})));
  EXPECT_TRUE(fails_with({"not one number"}, load_with({"field", small})));
  EXPECT_EQ(fits.gather(), std::vector<int>(12));
}

TEST(Hdf5Threads, LoseNoDataset) {
  const Folder folder;
  {
    std::vector<std::jthread> threads;
    for (int k = 0; k < 4; ++k)
      threads.emplace_back([&, k] { kiln::save_hdf5(folder / "a.h5", std::to_string(k), k); });
  }
  EXPECT_EQ(kiln::hdf5_info(folder / "a.h5").size(), 4U);
}

// It runs in this folder. Never write the files in kept/ anew: every later release must open them.
TEST(KeptFiles, CheckpointOfFormat1) {
  const kiln::SplitOptions<2> options{.ghosts = {2, 1}};
  const kiln::Split<2> split = in_parts<2>(2, {5, 7}, options);
  expect_restored("kept/checkpoint-1.h5", split, options);
  int step = 0;
  double time = 0;
  kiln::load_checkpoint("kept/checkpoint-1.h5",
                        {{"field", kiln::SplitArray<int, 2>(split)}, {"step", step}, {"clock/time", time}});
  EXPECT_EQ(step, 40);
  EXPECT_EQ(time, 0.1);
}

}  // namespace
}  // namespace conformance
