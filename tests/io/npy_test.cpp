// .npy files on each device, and how a save treats the file system. against_numpy.py tests the format.
#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>
#include <kiln/io/npy.hpp>

#include "folder.hpp"
#include "harness.hpp"

namespace conformance {
namespace {

namespace fs = std::filesystem;
using kiln::Slice;

KILN_DEVICE_SUITE(Npy);

TEST_P(Npy, SavesSlicesAndExpressions) {
  const Folder folder;
  const auto a = kiln::to_device(iota(35), {5, 7});
  const auto slice = a.slice(Slice{1, 4}, Slice{}.by(-3)).transposed();
  kiln::save_npy(folder / "a", slice);
  EXPECT_EQ(kiln::npy_info(folder / "a"), (kiln::ArrayInfo{"int32", {3, 3}}));
  EXPECT_TRUE(holds(kiln::load_npy<int, 2>(folder / "a"), {13, 20, 27, 10, 17, 24, 7, 14, 21}));

  const kiln::Queue queue;
  kiln::save_npy(queue, folder / "a", a.slice(1) * 2);
  const auto doubled = kiln::load_npy<kiln::bfloat16>(queue, folder / "a");
  EXPECT_EQ(doubled.device(), device());
  EXPECT_TRUE(holds(doubled, {14, 16, 18, 20, 22, 24, 26}));

  kiln::save_npy(folder / "a", a.slice(2, 2).broadcast_to({2, 2}));
  EXPECT_TRUE(holds_only(kiln::load_npy<int, 2>(folder / "a", kiln::device("cpu")), 16));
  kiln::save_npy(folder / "a", kiln::Array<int, 2>());
  EXPECT_TRUE((kiln::load_npy<int, 2>(folder / "a").empty()));
}

TEST_P(Npy, LoadsFortranOrderInPieces) {
  const Folder folder;
  const Index rows = scaled(2100, 21), columns = scaled(2300, 23);
  kiln::save_npy(folder / "a", kiln::to_device(iota(rows * columns), {columns, rows}));
  const std::string header = "{'descr': '<i4', 'fortran_order': True, 'shape': (" + std::to_string(rows) +
                             ", " + std::to_string(columns) + ")}     ";
  std::fstream(folder / "a", std::ios::in | std::ios::out).seekp(10) << header;
  const auto a = kiln::load_npy<int, 2>(folder / "a");
  EXPECT_TRUE(a.is_contiguous());
  EXPECT_TRUE(holds(
      a, tabulate(a.size(), [&](Index k) { return static_cast<int>(k % columns * rows + k / columns); })));
}

TEST_P(Npy, RefusesALargeClaimBeforeAllocating) {
  const Folder folder;
  kiln::save_npy(folder / "a", kiln::to_device(iota(1000)));
  fs::resize_file(folder / "a", 1000);
  const auto allocations = kiln::memory_statistics().allocations;
  EXPECT_TRUE(fails_with({"load_npy", (folder / "a").native(), "cut short", "4000 bytes"},
                         [&] { return kiln::load_npy<int>(folder / "a"); }));
  EXPECT_EQ(kiln::memory_statistics().allocations, allocations);
}

TEST_P(Npy, SavesNothingThatAFailedKernelHasWritten) {
  const Folder folder;
  const auto a = kiln::to_device({1, 2});
  kiln::save_npy(folder / "a", a);
  EXPECT_TRUE(fails_with({"it diverged"}, [&] {
    kiln::parallel_for(2, [](Index i, auto a) { kiln::require(++a(i) < 3, "it diverged"); }, a);
    kiln::save_npy(folder / "a", a);
  }));
  EXPECT_TRUE(holds(kiln::load_npy<int>(folder / "a"), {1, 2}));
}

TEST(Saving, KeepsLinksAndPermissions) {
  const Folder folder;
  fs::create_directory(folder / "real");
  fs::create_symlink("real/a", folder / "link");
  kiln::save_npy(folder / "link", kiln::to_device({1}));
  const auto unusual = fs::perms::owner_all | fs::perms::group_read;
  fs::permissions(folder / "real/a", unusual);
  kiln::save_npy(folder / "link", kiln::to_device({2}));
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(folder / "real/a").permissions(), unusual);
  EXPECT_TRUE(holds(kiln::load_npy<int>(folder / "real/a"), {2}));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "real"), {}), 1);
}

TEST(Saving, RefusesWhatMayNotBeWritten) {
  const Folder folder;
  const auto a = kiln::to_device({1});
  const auto save = [&](const fs::path& path) { return [&a, path] { kiln::save_npy(path, a); }; };
  EXPECT_TRUE(fails_with({"missing/a", "No such file"}, save(folder / "missing/a")));
  EXPECT_TRUE(fails_with({"is a directory"}, save(folder.path())));
  EXPECT_TRUE(fails_with({"null character"}, save(folder.path() / std::string("a\0b", 3))));

  kiln::save_npy(folder / "a", a);
  fs::permissions(folder / "a", fs::perms::owner_read);
  fs::permissions(folder.path(), fs::perms::all);
  // Root may write to any file.
  const uid_t user = geteuid(), nobody = 65534;
  if (user == 0 && seteuid(nobody) != 0) GTEST_SKIP() << "there is no user but root";
  EXPECT_TRUE(fails_with({"Permission denied"}, save(folder / "a")));
  ASSERT_EQ(seteuid(user), 0);
}

TEST(Saving, WritesIntoAPipe) {
  const Folder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const int reader = open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK);
  kiln::save_npy(folder / "pipe", kiln::to_device({1, 2}));
  char bytes[256];
  EXPECT_EQ(read(reader, bytes, sizeof bytes), 128 + 8);
  close(reader);
}

// It runs in this folder. Never write the files in kept/ anew: every later release must open them.
TEST(KeptFiles, Npy) {
  const auto a = kiln::load_npy<float, 2>("kept/floats.npy");
  EXPECT_EQ(a.shape(), kiln::Shape(2, 3));
  EXPECT_TRUE(holds(a, {-1, -0.5, 0, 0.5, 1, 1.5}));
}

}  // namespace
}  // namespace conformance
