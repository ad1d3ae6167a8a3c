// Tiles agree with plain loops, for every width of subgroups. tests/tiles has more types and shapes.
#include "harness.hpp"
#include "tile_cases.hpp"

namespace conformance {
namespace {

using namespace tile_cases;

KILN_DEVICE_FORM_SUITE(MatrixTile);

TEST_P(MatrixTile, PipelinesAProductOfAGroup) {
  EXPECT_EQ((products<kiln::bfloat16, float, Case{64, 16, 16, 128, 1, In::rows, In::rows, 3}>()), "");
}

TEST_P(MatrixTile, MultipliesTilesOfAnyShape) {
  EXPECT_EQ((products<float, float, Case{9, 6, 5, 0, 1, In::tile, In::tile}>()), "");
}

TEST_P(MatrixTile, MultipliesBytesStraightFromAnArray) {
  EXPECT_EQ((products<std::int8_t, int, Case{16, 8, 16, 32, 1, In::window, In::columns}>()), "");
}

TEST_P(MatrixTile, MasksReducesAndBroadcastsRows) { EXPECT_EQ((row_functions<12, 10, 0>(Strides::odd)), ""); }

TEST_P(MatrixTile, PassesThroughPartsOfLocalMemory) {
  EXPECT_EQ((through_local_memory<kiln::half, 8, 16, 32>()), "");
}

TEST_P(MatrixTile, RoundsWhatItStores) { EXPECT_EQ((converts<kiln::bfloat16, 16, 32, 32>()), ""); }

TEST_P(MatrixTile, RefusesAGroupOfAnotherSize) {
  const auto kernel = [](kiln::Item<1> item) { const kiln::Tile<float, 8, 8, 64> tile(item); };
  EXPECT_TRUE(fails_with({"the number of items"}, [&] { kiln::launch(kiln::Grid{1}.group(32), kernel); }));
}

TEST_P(MatrixTile, HasAllTheDevicesLocalMemory) {
  constexpr Index words = 15 * 1024;
  if (limits().local_bytes < 4 * words + 1024) GTEST_SKIP() << "the device has too little local memory";
  const auto out = kiln::zeros<int>(32);
  const auto kernel = [](kiln::Item<1> item, auto sized_at_launch, auto out) {
    const kiln::Local<int, words> declared(item);
    const Index own = item.local(0);
    declared(own) = 1;
    declared(words - 1 - own) = 10;
    sized_at_launch(own) = 100;
    item.barrier();
    out(own) = declared(31 - own) + declared(words - 32 + own) + sized_at_launch(31 - own);
  };
  kiln::launch(kiln::Grid{1}.group<32>(), kernel, kiln::local_memory<int>(32), out);
  EXPECT_TRUE(holds_only(out, 111));
}

}  // namespace
}  // namespace conformance
