// The rows without barriers, as OpenMP loops.
#include <algorithm>
#include <cstdlib>
#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "peers/lattice_cell.hpp"
#include "problems/grids.hpp"
#include "problems/streams.hpp"

namespace bench {
namespace {

// Memory as a tuned code would have it: aligned, on huge pages, and first touched by the threads that use it.
class Floats {
 public:
  explicit Floats(const std::vector<float>& values) : count_(static_cast<Index>(values.size())) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    // Arrays that start at the same offset in a page would compete for the same cache sets.
    static int arrays = 0;
    const int offset = arrays++ % 8 * 144;
    const std::size_t bytes = ((count_ + offset) * sizeof(float) / huge_page + 1) * huge_page;
    block_.reset(std::aligned_alloc(huge_page, bytes));
    if (!block_) throw std::bad_alloc();
#ifdef __linux__
    madvise(block_.get(), bytes, MADV_HUGEPAGE);
#endif
    data_ = static_cast<float*>(block_.get()) + offset;
#pragma omp parallel for schedule(static)
    for (Index i = 0; i < count_; ++i) data_[i] = values[i];
  }
  explicit Floats(Index count) : Floats(std::vector<float>(count)) {}

  float* data() const { return data_; }
  std::vector<float> values() const { return {data_, data_ + count_}; }

 private:
  Index count_;
  std::unique_ptr<void, void (*)(void*)> block_{nullptr, std::free};
  float* data_;
};

void copy(const float* x, float* out, Index count) {
#pragma omp parallel for simd schedule(static)
  for (Index i = 0; i < count; ++i) out[i] = x[i];
}

void triad(const float* x, const float* y, float* out, Index count) {
#pragma omp parallel for simd schedule(static)
  for (Index i = 0; i < count; ++i) out[i] = x[i] + Streams::factor * y[i];
}

// One running float would be too inexact to pass the check, so blocks are added up in double.
float sum(const float* x, Index count) {
  constexpr Index block = 8192;
  double total = 0;
#pragma omp parallel for reduction(+ : total) schedule(static)
  for (Index begin = 0; begin < count; begin += block) {
    const Index end = std::min(begin + block, count);
    float part = 0;
#pragma omp simd reduction(+ : part)
    for (Index i = begin; i < end; ++i) part += x[i];
    total += part;
  }
  return static_cast<float>(total);
}

void stencil(const float* in, float* out, Index side) {
  const Index plane = side * side;
#pragma omp parallel for collapse(2) schedule(static)
  for (Index z = 1; z < side - 1; ++z) {
    for (Index y = 1; y < side - 1; ++y) {
      const Index row = z * plane + y * side;
#pragma omp simd
      for (Index i = row + 1; i < row + side - 1; ++i) {
        const float around =
            in[i - plane] + in[i + plane] + in[i - side] + in[i + side] + in[i - 1] + in[i + 1];
        out[i] = Stencil::center * in[i] + Stencil::neighbour * around;
      }
    }
  }
}

void lattice_step(const float* in, float* out, Index side) {
#pragma omp parallel for schedule(static)
  for (Index y = 1; y < side - 1; ++y) {
#pragma omp simd
    for (Index x = 1; x < side - 1; ++x)
      update_cell(in, out, y * side + x, side, side * side, Lattice::relaxation);
  }
}

const Row copy_row("bandwidth/copy", [](Trial& trial) {
  const Streams problem(trial, 2);
  const Floats x(problem.x()), out(problem.count);
  trial.measure([&] { copy(x.data(), out.data(), problem.count); },
                [&] { problem.check_copy(out.values()); });
});

const Row triad_row("bandwidth/triad", [](Trial& trial) {
  const Streams problem(trial, 3);
  const Floats x(problem.x()), y(problem.y()), out(problem.count);
  trial.measure([&] { triad(x.data(), y.data(), out.data(), problem.count); },
                [&] { problem.check_triad(out.values()); });
});

const Row sum_row("bandwidth/sum", [](Trial& trial) {
  const Streams problem(trial, 1);
  const Floats x(problem.x());
  float result = 0;
  trial.measure([&] { result = sum(x.data(), problem.count); }, [&] { problem.check_sum(result); });
});

const Row stencil_row("kernel/stencil", [](Trial& trial) {
  const Stencil problem(trial);
  const Floats in(problem.input()), out(problem.count);
  trial.measure([&] { stencil(in.data(), out.data(), problem.side); }, [&] { problem.check(out.values()); });
});

const Row lattice_row("kernel/lattice_boltzmann", [](Trial& trial) {
  const Lattice problem(trial);
  const Floats in(problem.input()), out(problem.count);
  trial.measure([&] { lattice_step(in.data(), out.data(), problem.side); },
                [&] { problem.check(out.values()); });
});

}  // namespace
}  // namespace bench
