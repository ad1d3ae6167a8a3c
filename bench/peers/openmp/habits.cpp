// The habits/ rows as one would write them for a CPU. Where the best form depends on the machine, each is
// tried, and the fastest is measured.
#include "problems/habits.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

#include "peers/host_buffer.hpp"

namespace {

using namespace bench::habits;
using bench::HostBuffer;
using bench::Index;

void measure_fastest(bench::Trial& trial, const std::vector<bench::Action>& forms,
                     const bench::Action& check) {
  const auto best_time = [](const bench::Action& form) {
    auto best = std::chrono::steady_clock::duration::max();
    for (int round = 0; round < 5; ++round) {
      const auto start = std::chrono::steady_clock::now();
      form();
      best = std::min(best, std::chrono::steady_clock::now() - start);
    }
    return best;
  };
  std::vector<std::chrono::steady_clock::duration> times(forms.size());
  std::ranges::transform(forms, times.begin(), best_time);
  trial.measure(forms[std::ranges::min_element(times) - times.begin()], check);
}

void sparse(bench::Trial& trial) {
  const Sparse problem;
  const HostBuffer starts(problem.starts), columns(problem.columns);
  const HostBuffer values(problem.values), vector(problem.x);
  const HostBuffer<double> product(Sparse::rows);
  const auto form = [&]<bool in_vectors>(std::bool_constant<in_vectors>) -> bench::Action {
    return [start = starts.data(), column = columns.data(), value = values.data(), x = vector.data(),
            y = product.data()] {
#pragma omp parallel for schedule(static)
      for (Index row = 0; row < Sparse::rows; ++row) {
        double sum = 0;
        if constexpr (in_vectors) {
#pragma omp simd reduction(+ : sum)
          for (int k = start[row]; k < start[row + 1]; ++k) sum += value[k] * x[column[k]];
        } else {
          for (int k = start[row]; k < start[row + 1]; ++k) sum += value[k] * x[column[k]];
        }
        y[row] = sum;
      }
    };
  };
  trial.set_bytes(problem.bytes());
  measure_fastest(trial, {form(std::false_type{}), form(std::true_type{})},
                  [&] { problem.check(product.values()); });
}

void rows(bench::Trial& trial) {
  const Rows problem;
  const HostBuffer given(problem.input);
  const HostBuffer<float> shifted(given.size());
  const auto call = [input = given.data(), output = shifted.data()] {
#pragma omp parallel for schedule(static)
    for (Index first = 0; first < Rows::rows * Rows::columns; first += Rows::columns) {
      // Clang vectorizes a maximum only if it may assume that there is no NaN.
#if defined(__clang__)
#pragma float_control(precise, off)
#endif
      float greatest = std::numeric_limits<float>::lowest();
      float sum = 0;
#pragma omp simd reduction(max : greatest) reduction(+ : sum)
      for (Index k = 0; k < Rows::columns; ++k) {
        greatest = input[first + k] > greatest ? input[first + k] : greatest;
        sum += input[first + k];
      }
#pragma omp simd
      for (Index k = 0; k < Rows::columns; ++k) output[first + k] = input[first + k] - (greatest + sum);
    }
  };
  trial.set_bytes(Rows::bytes);
  trial.measure(call, [&] { problem.check(shifted.values()); });
}

template <Index tile, bool staging>
void turn_tiles(const float* input, float* output) {
#pragma omp parallel for collapse(2) schedule(static)
  for (Index top = 0; top < Transpose::rows; top += tile) {
    for (Index left = 0; left < Transpose::columns; left += tile) {
      const Index height = std::min(tile, Transpose::rows - top),
                  width = std::min(tile, Transpose::columns - left);
      const float* const from = input + top * Transpose::columns + left;
      alignas(64) float staged[tile][tile + 1];
      for (Index y = 0; staging && y < height; ++y)
        std::copy_n(from + y * Transpose::columns, width, staged[y]);
      for (Index x = 0; x < width; ++x) {
#pragma omp simd
        for (Index y = 0; y < height; ++y)
          output[(left + x) * Transpose::rows + top + y] =
              staging ? staged[y][x] : from[y * Transpose::columns + x];
      }
    }
  }
}

void transpose(bench::Trial& trial) {
  const Transpose problem;
  const HostBuffer matrix(problem.input);
  const HostBuffer<float> turned(matrix.size());
  std::vector<bench::Action> forms;
  for (const auto turn : {turn_tiles<Transpose::tile, true>, turn_tiles<Transpose::tile, false>})
    forms.emplace_back([&, turn] { turn(matrix.data(), turned.data()); });
  trial.set_bytes(Transpose::bytes);
  measure_fastest(trial, forms, [&] { problem.check(turned.values()); });
}

/// In tiles of so many planes and rows.
void sweep_tiles(const double* input, double* output, Index depth, Index height) {
#pragma omp parallel for collapse(2) schedule(static)
  for (Index front = 1; front < Stencil::planes - 1; front += depth) {
    for (Index top = 1; top < Stencil::side - 1; top += height) {
      for (Index i = front; i < std::min(front + depth, Stencil::planes - 1); ++i) {
        for (Index j = top; j < std::min(top + height, Stencil::side - 1); ++j) {
          const Index row = i * Stencil::plane + j * Stencil::side;
#pragma omp simd
          for (Index k = 1; k < Stencil::side - 1; ++k) output[row + k] = Stencil::at(input + row + k);
        }
      }
    }
  }
}

void stencil(bench::Trial& trial) {
  const Stencil problem;
  const HostBuffer field(problem.input);
  const HostBuffer result(std::vector<double>(field.size()));
  std::vector<bench::Action> forms = {[&] { sweep_tiles(field.data(), result.data(), 1, Stencil::side); }};
  for (const Index depth : {Index{16}, Stencil::planes}) {
    for (const Index height : {8, 16, 32})
      forms.emplace_back([&, depth, height] { sweep_tiles(field.data(), result.data(), depth, height); });
  }
  trial.set_bytes(Stencil::bytes);
  measure_fastest(trial, forms, [&] { problem.check(result.values()); });
}

void histogram(bench::Trial& trial) {
  const Histogram problem;
  const HostBuffer input(problem.keys);
  const HostBuffer<int> totals(Histogram::bins);
  const auto call = [keys = input.data(), counts = totals.data()] {
    std::fill_n(counts, Histogram::bins, 0);
#pragma omp parallel for schedule(static) reduction(+ : counts[ : Histogram::bins])
    for (Index i = 0; i < Histogram::count; ++i) ++counts[keys[i]];
  };
  trial.set_bytes(Histogram::bytes);
  trial.measure(call, [&] { problem.check(totals.values()); });
}

const bench::Row all_rows[] = {
    {"habits/sparse-by-group", bench::Size::small, sparse},
    {"habits/sparse-by-subgroup", bench::Size::small, sparse},
    {"habits/rows-by-group", bench::Size::small, rows},
    {"habits/transpose", bench::Size::small, transpose},
    {"habits/stencil", bench::Size::small, stencil},
    {"habits/local-histogram", bench::Size::small, histogram},
    {"habits/global-histogram", bench::Size::small, histogram},
};

}  // namespace
