// attention [pixels along a side] [keys]: softmax(q k^T) v in one kernel, whose scores never reach memory
// (Dao, "FlashAttention-2", arXiv:2307.08691). Each pixel is a query and looks for the key that is nearest to
// it, so the picture is a soft mosaic of the keys' values.
#include <cmath>
#include <kiln/kiln.hpp>
#include <random>

#include "picture.hpp"
#include "program.hpp"

using kiln::half, kiln::Index;
using Matrix = kiln::View<half, 2>;

namespace {

// A group takes so many queries, and so many keys at a time. Their two stages fit any device's local memory.
constexpr int features = 64, queries = 64, keys = 48, items = 128;

void attend(kiln::Item<1> item, Matrix q, Matrix k, Matrix v, Matrix out) {
  const Index first = item.group(0) * queries, count = k.extent(0);
  const kiln::LocalTile<half, keys, features, 2> local_k(item), local_v(item);
  kiln::Tile<half, queries, features, items> own(item);
  own.load(q, first, 0);
  kiln::Tile<float, queries, features, items> sums(item);
  decltype(sums)::Column highest(item, -INFINITY), total(item);
  const auto greater = [](float a, float b) { return std::fmax(a, b); };

  const auto fetch = [&](Index step, int stage) {
    local_k[stage].fetch(item, k, step * keys, 0);
    local_v[stage].fetch(item, v, step * keys, 0);
  };
  kiln::pipeline<2>(item, (count + keys - 1) / keys, fetch, [&](Index step, int stage) {
    kiln::Tile<float, queries, keys, items> scores(item);
    scores.multiply_add(own, local_k[stage].transposed());
    if (const Index left = count - step * keys; left < keys)
      scores.apply([&](float score, int, int column) { return column < left ? score : -INFINITY; });
    // What has been summed so far shrinks when a row finds a higher score.
    const auto higher = scores.reduce_rows(greater).map(greater, highest);
    const auto weight = [](float score, float top) { return std::exp(score - top); };
    const auto shrink = highest.map(weight, higher);
    scores.apply(weight, higher);
    highest = higher;
    total = total * shrink + scores.reduce_rows();
    sums *= shrink;
    sums.multiply_add(scores.as<half>(), local_v[stage]);
  });
  (sums / total).store(out, first, 0);
}

/// Waves at a place. The product of two such rows falls with the distance between their places.
void add_place(std::vector<half>& rows, float y, float x) {
  for (int n = 0; n < features; ++n) {
    const float angle = 2.4F * static_cast<float>(n - n % 2);
    const float phase = 24 * (y * std::sin(angle) + x * std::cos(angle));
    rows.emplace_back(2 * (n % 2 == 0 ? std::cos(phase) : std::sin(phase)));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Index side = program::count_argument(argc, argv, 1, 512);
  const Index count = program::count_argument(argc, argv, 2, 500);
  std::vector<half> q, k, v(count * features);
  std::minstd_rand engine(1);
  const auto random = [&] { return std::uniform_real_distribution<float>()(engine); };
  for (Index y = 0; y < side; ++y)
    for (Index x = 0; x < side; ++x) add_place(q, float(y) / side, float(x) / side);
  for (Index n = 0; n < count; ++n) add_place(k, random(), random());
  std::ranges::generate(v, random);

  const auto rows = [](const auto& x) { return kiln::to_device(x, {std::ssize(x) / features, features}); };
  const auto out = kiln::empty<half>({side * side, features});
  kiln::launch(kiln::Grid{(side * side + queries - 1) / queries}.group<items>(),
               kiln::fast_math(kiln::function<attend>), rows(q), rows(k), rows(v), out);
  const std::vector<half> found = kiln::to_host(out);

  // The plain form, for some 200 elements.
  bool right = true;
  for (Index n = 0; n < out.size(); n += out.size() / 200 | 1) {
    double sum = 0, total = 0;
    for (Index key = 0; key < count; ++key) {
      double score = 0;
      for (int f = 0; f < features; ++f) score += double(q[n - n % features + f]) * k[key * features + f];
      const double weight = std::exp(score);
      sum += weight * v[key * features + n % features];
      total += weight;
    }
    right &= std::abs(found[n] - sum / total) < 2e-3;
  }
  std::vector<picture::Color> pixels;
  for (Index n = 0; n < side * side; ++n) pixels.push_back(picture::color(found[n * features]));
  std::printf("Wrote %s\n", picture::save("attention", side, pixels).c_str());
  return program::verdict(right);
} catch (const std::exception& error) {
  std::fprintf(stderr, "attention: %s\n", error.what());
  return 1;
}
