// The other array rows that NVIDIA's libraries have, and a plain kernel that finds the first match.
#include <cublas_v2.h>
#include <curand.h>

#include <cub/device/device_histogram.cuh>

#include "peers/cuda/array_inputs.cuh"

namespace bench {
namespace {

const Row fill_row("broadcast", [](Trial& trial) {
  const Matrix problem(trial, 1);
  const Floats x(problem.input());
  trial.measure([&] { check(cudaMemsetAsync(x.data(), 0, x.bytes())); },
                [&] { expect_elements(x.values(), problem.count, [](Index) { return 0; }); });
});

const Row transpose_row("permutedims/2d", [](Trial& trial) {
  const Matrix problem(trial, 2);
  const Input<float> in(trial);
  const Floats out(in.count);
  const Extents extents = matrix_extents(trial);
  const float one = 1, zero = 0;
  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  trial.set_peer("cublas");
  trial.measure(
      [&] {
        cublasSgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, extents.rows, extents.columns, &one, in.device,
                    extents.columns, &zero, out.data(), extents.rows, out.data(), extents.rows);
      },
      [&] { problem.check_transpose(out.values()); });
  cublasDestroy(blas);
});

// `draw(generator, out, count)` fills with words whose squares, times `scale`, have the given mean.
template <class Word>
void measure_draws(Trial& trial, Index words, double scale, double mean_square, auto draw) {
  const Index count = Matrix(trial, 1).count * words;
  const DeviceVector<Word> out(count);
  curandGenerator_t generator = nullptr;
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10);
  trial.set_peer("curand");
  trial.measure([&] { draw(generator, out.data(), count); },
                [&] {
                  double squares = 0;
                  for (const double value : out.values()) squares += value * value;
                  expect_near(squares * scale / count, mean_square, 0.01);
                });
  curandDestroyGenerator(generator);
}

const Row random_rows[] = {
    {"rand!/Float32",
     [](Trial& trial) { measure_draws<float>(trial, 1, 1, 1.0 / 3, curandGenerateUniform); }},
    {"rand!/Int64",
     [](Trial& trial) { measure_draws<unsigned>(trial, 2, 0x1p-64, 1.0 / 3, curandGenerate); }},
    {"randn!/Float32", [](Trial& trial) {
       measure_draws<float>(trial, 1, 1, 1, [](auto... where) { curandGenerateNormal(where..., 0, 1); });
     }}};

// A thread stops once a match before its place is known.
template <class T>
__global__ void find_first_odd(const uint4* in, int pieces, int* first) {
  constexpr int each = sizeof(uint4) / sizeof(T);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < pieces; i += gridDim.x * blockDim.x) {
    const uint4 piece = in[i];
    const int known = __ldcg(first);
    T values[each];
    memcpy(values, &piece, sizeof piece);
    int found = known;
    for (int k = each - 1; k >= 0; --k) found = (values[k] & 1) != 0 ? i * each + k : found;
    if (found < known) atomicMin(first, found);
    if (min(found, known) < (i + 1) * each) return;
  }
}

// As in Kiln's rows, the first three quarters hold no match.
template <class T>
void measure_find_first(Trial& trial) {
  const int count = static_cast<int>(Matrix(trial, 0).count);
  const auto values =
      tabulate<T>(count, [=](Index i) { return i < count / 4 * 3 ? 0 : random_bits(0, i) % 2; });
  const DeviceVector<T> in(values);
  const DeviceVector<int> first(1);
  const int pieces = static_cast<int>(in.bytes() / sizeof(uint4));
  int units = 0;
  check(cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0));
  trial.measure(
      [&] {
        check(cudaMemsetAsync(first.data(), 0x7f, sizeof(int)));
        find_first_odd<T><<<std::min(blocks(pieces, 256), 8U * units), 256>>>(
            reinterpret_cast<const uint4*>(in.data()), pieces, first.data());
      },
      [&] { expect_near(first.values()[0], std::ranges::find(values, 1) - values.begin(), 0); });
}

const Row find_first_rows[] = {{"findfirst/bool", measure_find_first<char>},
                               {"findfirst/int", measure_find_first<std::int64_t>}};

const Row histogram_row("wide/histogram/f32/square", Size::large, [](Trial& trial) {
  constexpr int bins = 128;
  const Input<float> in(trial, {8192, 8192});
  const DeviceVector<int> counts(bins);
  std::vector<int> expected(bins);
  for (const float value : in.host) ++expected[static_cast<int>(value * bins)];
  measure(
      trial,
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, in.device, counts.data(), bins + 1, 0.0F,
                                                   1.0F, in.count);
      },
      [&] { expect(counts.values() == expected, "the counts differ"); });
});

}  // namespace
}  // namespace bench
