// CUB's segmented sort, and its sort by a comparison.
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "peers/cuda/array_inputs.cuh"

namespace bench {
namespace {

const Row sort_rows_row("sorting/2d", [](Trial& trial) {
  const auto [rows, columns] = matrix_extents(trial);
  const Input<float> in(trial);
  const Floats out(in.count);
  const DeviceVector<int> starts(tabulate<int>(rows + 1, [columns](Index row) { return row * columns; }));
  measure(
      trial,
      [&, rows](void* scratch, std::size_t& bytes) {
        return cub::DeviceSegmentedSort::StableSortKeys(scratch, bytes, in.device, out.data(), in.count, rows,
                                                        starts.data(), starts.data() + 1);
      },
      [&, columns] { in.check_sorted(out.values(), columns); });
});

struct NearerToCentre {
  __host__ __device__ bool operator()(float a, float b) const { return fabsf(a - 0.5F) < fabsf(b - 0.5F); }
};

const Row sort_by_order_row("wide/sort_by_order/f32/square", Size::large, [](Trial& trial) {
  const Input<float> in(trial, {8192, 8192});
  const Floats out(in.count);
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceMergeSort::StableSortKeysCopy(scratch, bytes, in.device, out.data(), in.count,
                                                        NearerToCentre());
      },
      [&] {
        const std::vector<float> keys = out.values();
        expect(std::ranges::is_sorted(keys, NearerToCentre()) &&
                   std::accumulate(keys.begin(), keys.end(), 0.0) ==
                       std::accumulate(in.host.begin(), in.host.end(), 0.0),
               "the keys are not sorted");
      });
});

}  // namespace
}  // namespace bench
