// Sharing host memory with DLPack, Eigen and mdspan.
#include <kiln/interop/dlpack.hpp>
#include <kiln/interop/eigen.hpp>
#include <kiln/interop/mdspan.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Sharing);

using Floats = std::vector<float>;

void add_indices(const kiln::Array<float, 2>& array) {
  kiln::parallel_for(
      array.shape(), [](Index i, Index j, auto a) { a(i, j) += static_cast<float>(10 * i + j); }, array);
}

/// Another library's 2 x 3 tensor, whose rows run backward from its second element.
struct Foreign {
  Floats elements = Floats(7, 100);
  std::int64_t shape[2] = {2, 3};
  std::int64_t strides[2] = {3, -1};
  int deletions = 0;
  DLManagedTensor managed{
      {elements.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, strides, 3 * sizeof(float)},
      this,
      [](DLManagedTensor* self) { ++static_cast<Foreign*>(self->manager_ctx)->deletions; }};
};

TEST_P(Sharing, TakesOverADlpackTensor) {
  Foreign foreign;
  {
    kiln::Array<float> row;
    {
      const auto array = kiln::from_dlpack<float, 2>(device().default_queue(), &foreign.managed);
      EXPECT_EQ(array.device(), device());
      add_indices(array);
      row = array.slice(1);
    }
    EXPECT_EQ(foreign.deletions, 0);
  }
  EXPECT_EQ(foreign.deletions, 1);
  EXPECT_EQ(foreign.elements, (Floats{100, 102, 101, 100, 112, 111, 110}));

  DLTensor& tensor = foreign.managed.dl_tensor;
  tensor.strides = nullptr;
  tensor.byte_offset = 0;
  EXPECT_TRUE(holds(kiln::from_dlpack<float, 2>(tensor), {100, 102, 101, 100, 112, 111}));
  foreign.shape[0] = 0;
  tensor.data = nullptr;
  EXPECT_TRUE((kiln::from_dlpack<float, 2>(&foreign.managed).empty()));
  EXPECT_EQ(foreign.deletions, 2);
}

TEST_P(Sharing, RefusesTheWrongDlpackTensorAndLeavesItToTheCaller) {
  const auto refuses = [](std::string_view text, void (*spoil)(DLTensor&)) {
    Foreign foreign;
    spoil(foreign.managed.dl_tensor);
    const auto refused = fails_with({text}, [&] { return kiln::from_dlpack<float, 2>(&foreign.managed); });
    EXPECT_EQ(foreign.deletions, 0);
    return refused;
  };
  EXPECT_TRUE(refuses("holds float64, not float32", [](DLTensor& t) { t.dtype.bits = 64; }));
  EXPECT_TRUE(refuses("holds int32", [](DLTensor& t) { t.dtype.code = kDLInt; }));
  EXPECT_TRUE(refuses("holds float32 x 4", [](DLTensor& t) { t.dtype.lanes = 4; }));
  EXPECT_TRUE(refuses("rank 1, not 2", [](DLTensor& t) { t.ndim = 1; }));
  EXPECT_TRUE(refuses("device type 7", [](DLTensor& t) { t.device.device_type = kDLVulkan; }));
  EXPECT_TRUE(refuses("device is missing", [](DLTensor& t) { t.device = {kDLCUDA, 99}; }));
  EXPECT_TRUE(refuses("not aligned", [](DLTensor& t) { t.byte_offset = 2; }));
  EXPECT_TRUE(refuses("negative extent", [](DLTensor& t) { t.shape[0] = -1; }));
  EXPECT_TRUE(refuses("overflow", [](DLTensor& t) { t.strides[1] = INT64_MIN; }));
  EXPECT_TRUE(refuses("null", [](DLTensor& t) { t.data = nullptr; }));
}

TEST_P(Sharing, KeepsAnExportedArrayAlive) {
  const std::size_t before = kiln::memory_statistics().used_bytes;
  DLManagedTensor* managed =
      kiln::to_dlpack(kiln::to_device(iota<float>(6), {2, 3}).transposed(), kiln::Queue());
  EXPECT_GT(kiln::memory_statistics().used_bytes, before);
  const DLTensor& tensor = managed->dl_tensor;
  EXPECT_EQ(tensor.device.device_type, kDLCPU);
  EXPECT_EQ(std::vector(tensor.shape, tensor.shape + 2), (std::vector<std::int64_t>{3, 2}));
  EXPECT_EQ(std::vector(tensor.strides, tensor.strides + 2), (std::vector<std::int64_t>{1, 3}));
  EXPECT_TRUE(holds(kiln::from_dlpack<float, 2>(device().default_queue(), managed), {0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(kiln::memory_statistics().used_bytes, before);
}

#ifdef DLPACK_MAJOR_VERSION
TEST_P(Sharing, HonoursVersionedTensors) {
  auto* managed = kiln::to_dlpack<DLManagedTensorVersioned>(kiln::to_device(Floats{1, 2}));
  managed->flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  EXPECT_TRUE(fails_with({"read-only"}, [&] { return kiln::from_dlpack<float>(managed); }));
  managed->flags = 0;
  EXPECT_TRUE(holds(kiln::from_dlpack<float>(device().default_queue(), managed), {1, 2}));
}
#endif

TEST_P(Sharing, WorksInPlaceOnEigenAndTheReverse) {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Zero(3, 4);
  add_indices(kiln::from_eigen(matrix.block(1, 1, 2, 3)));
  EXPECT_TRUE(holds(kiln::from_eigen(matrix.row(2)), {0, 10, 11, 12}));

  const auto array = kiln::empty<float>({2, 3}, kiln::MemoryKind::unified);
  array.assign(kiln::to_device(iota<float>(6), {2, 3}));
  kiln::to_eigen(array.transposed())(2, 0) = 9;
  EXPECT_EQ(kiln::to_eigen(array.slice(kiln::Slice{}, 2)).sum(), 14);
  const auto row_norm = [](Index i, kiln::View<const float, 2> a) {
    return kiln::to_eigen(a).row(i).squaredNorm();
  };
  EXPECT_EQ(kiln::parallel_reduce(2, row_norm, array), 132);
}

/// The members of a row-major or a strided `std::mdspan` of rank 2 that Kiln uses.
template <bool strided>
struct Mdspan {
  using element_type = float;
  using data_handle_type = float*;
  using index_type = int;
  using extents_type = std::array<int, 2>;

  struct mapping_type {  // NOLINT(readability-identifier-naming)
    explicit mapping_type(extents_type extents) : extents(extents), steps{extents[1], 1} {}
    mapping_type(extents_type extents, extents_type strides)
      requires(strided)
        : extents(extents), steps(strides) {}
    extents_type strides() const { return steps; }

    extents_type extents, steps;
  };

  Mdspan(float* data, mapping_type mapping) : data(data), mapping(mapping) {}

  static constexpr std::size_t rank() { return 2; }
  static constexpr std::size_t static_extent(std::size_t /*axis*/) { return std::dynamic_extent; }
  static constexpr bool is_always_strided() { return true; }
  int extent(std::size_t axis) const { return mapping.extents[axis]; }
  int stride(std::size_t axis) const { return mapping.steps[axis]; }
  float* data_handle() const { return data; }

  float* data;
  mapping_type mapping;
};

TEST_P(Sharing, WorksInPlaceOnAnMdspanAndTheReverse) {
  const auto array = kiln::zeros<float>({2, 3});
  add_indices(kiln::from_mdspan(kiln::to_mdspan<Mdspan<true>>(array.transposed().view())));
  EXPECT_TRUE(holds(array, {0, 10, 20, 1, 11, 21}));
  EXPECT_EQ(kiln::to_mdspan<Mdspan<false>>(array.view()).stride(0), 3);
  EXPECT_TRUE(fails_with({"stride 1 along axis 0"},
                         [&] { return kiln::to_mdspan<Mdspan<false>>(array.transposed().view()); }));
  EXPECT_TRUE(
      fails_with({"stride -1"}, [&] { return kiln::to_mdspan<Mdspan<true>>(array.reversed(1).view()); }));
}

TEST_P(Sharing, HasNoStreamsOnTheHost) {
  EXPECT_TRUE(fails_with({"wrap_queue"}, [] { return kiln::wrap_queue(nullptr); }));
}

}  // namespace
}  // namespace conformance
