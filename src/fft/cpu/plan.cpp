// Makes the CPU's tables, and runs the stages of a tile and the passes of a long line.
#include "fft/cpu/plan.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <memory>

namespace kiln::detail::fourier {
namespace {

/// A block of this size stays in the first-level cache through all of its stages.
constexpr Index cached_block_bytes = 16 << 10;

std::vector<Index> cpu_radices(Index length) {
  int twos = std::countr_zero(static_cast<std::uint64_t>(length));
  const std::vector<Index> odd = prime_factors(length >> twos);
  std::vector<Index> radices;
  for (int taken = 0; twos > 0; twos -= taken) {
    taken = twos == 4 ? 2 : std::min(twos, 3);
    radices.push_back(Index{1} << taken);
  }
  radices.insert(radices.end(), odd.begin(), odd.end());
  return radices;
}

/// The share of the lanes that have a line, in tiles of so many lines.
double lane_use(Index lines, Index lanes) {
  return static_cast<double>(lines) / static_cast<double>(divide_up(lines, lanes) * lanes);
}

/// The same for the two passes of a split. A ragged tile also takes longer than a whole one.
double lane_use(Index rows, Index columns, Index lanes) {
  const auto cost = [&](Index lines) {
    return 1 / lane_use(lines, lanes) +
           (lines % lanes != 0 ? 0.3 * static_cast<double>(lanes) / static_cast<double>(lines) : 0);
  };
  return 2 / (cost(rows) + cost(columns));
}

}  // namespace

template <class T>
TileTransform<T>::TileTransform(Index length) : places_{0} {
  const UnitCircle root(length);
  Index span = length;
  for (const Index radix : cpu_radices(length)) {
    const Index blocks = length / span;
    span /= radix;
    levels_.push_back({radix, span, std::ssize(roots_)});
    for (Index k = 0; k < radix; ++k) roots_.push_back(rounded<T>(root(k * (length / radix))));
    for (Index t = 0; t < span; ++t) {
      for (Index k = 1; k < radix; ++k) roots_.push_back(rounded<T>(root(k * t * blocks)));
    }
    for (Index k = blocks; k < blocks * radix; ++k)
      places_.push_back(static_cast<std::uint32_t>(places_[k - blocks] + span));
  }
  places_.push_back(static_cast<std::uint32_t>(length));
}

template <class T>
void TileTransform<T>::run(T* block, std::size_t level, Index size) const {
  const bool is_cached = 2 * loops_.lanes * size * Index{sizeof(T)} <= cached_block_bytes;
  for (Index blocks = 1; level < levels_.size(); blocks *= levels_[level++].radix) {
    const auto [radix, span, first_root] = levels_[level];
    loops_.stage(block, radix, blocks, span, &roots_[first_root]);
    if (is_cached) continue;
    for (Index k = 0; k < radix; ++k) run(block + 2 * loops_.lanes * k * span, level + 1, span);
    return;
  }
}

template <class T>
Index LineSplit<T>::rows_for(Index length) {
  const Index lanes = VectorLoops<T>::widest().lanes;
  Index best = 1;
  double least = HUGE_VAL;
  for (const Index rows : divisors(length)) {
    if (2 * rows < lanes || rows == 1 || rows == length) continue;
    // The longer side decides which cache a tile fits.
    const auto longer = static_cast<double>(std::max(rows, length / rows));
    const double cost = (1 + 0.05 * std::log2(longer * longer / static_cast<double>(length))) /
                        lane_use(rows, length / rows, lanes);
    if (cost <= least) least = cost, best = rows;
  }
  return best;
}

template <class T>
LineSplit<T>::LineSplit(Index rows, Index columns)
    : first_(rows), second_(columns), period_(static_cast<Index>(std::ceil(std::sqrt(rows)))) {
  const Index lanes = loops_.lanes, count = period_ + divide_up(rows, period_);
  turns_per_tile_ = 2 * lanes * count;
  turns_.resize(first_tiles() * turns_per_tile_);
  const UnitCircle root(rows * columns);
  for (Index column = 0; column < columns; ++column) {
    T* to = &turns_[column / lanes * turns_per_tile_ + column % lanes];
    for (Index k = 0; k < count; ++k, to += 2 * lanes) {
      const Value value = rounded<T>(root(column * (k < period_ ? k : (k - period_) * period_)));
      to[0] = value.re;
      to[lanes] = value.im;
    }
  }
}

template <class T>
Index LineSplit<T>::transform_columns(const TileTransform<T>& transform, const Value* matrix, Index columns,
                                      Index first, Value scale, T* room) const {
  const Index lanes = loops_.lanes, rows = transform.length(), count = std::min(lanes, columns - first);
  const Value* from = matrix + first;
  if (count < lanes) {
    auto* const whole = reinterpret_cast<Value*>(room + 2 * lanes * rows);
    std::memset(static_cast<void*>(whole), 0, rows * lanes * sizeof(Value));
    for (Index row = 0; row < rows; ++row)
      std::memcpy(whole + row * lanes, from + row * columns, count * sizeof(Value));
    from = whole;
    columns = lanes;
  }
  loops_.load_columns(room, &from->re, 2 * columns, rows, true, scale);
  transform(room);
  return count;
}

template <class T>
void LineSplit<T>::first_pass(Value* to, const Value* from, Index tile, Value scale, T* room) const {
  const Index lanes = loops_.lanes, rows = first_.length();
  const Index count = transform_columns(first_, from, second_.length(), tile * lanes, scale, room);
  loops_.turn(room, first_.places(), rows, &turns_[tile * turns_per_tile_], period_);
  T* lines[max_lanes];
  for (Index lane = 0; lane < lanes; ++lane)
    lines[lane] = lane < count ? &to[(tile * lanes + lane) * rows].re : room + 2 * lanes * rows;
  loops_.store_rows(lines, room, first_.places(), 2 * rows, {1, 1});
}

template <class T>
void LineSplit<T>::second_pass(Value* to, const Value* from, Index tile, Value scale, T* room) const {
  const Index lanes = loops_.lanes, rows = second_.length(), columns = first_.length();
  const Index count = transform_columns(second_, from, columns, tile * lanes, {1, 1}, room);
  to += tile * lanes;
  if (count == lanes)
    return loops_.store_columns(&to->re, 2 * columns, room, second_.places(), rows, true, scale);
  auto* const whole = reinterpret_cast<Value*>(room + 2 * lanes * rows);
  loops_.store_columns(&whole->re, 2 * lanes, room, second_.places(), rows, true, scale);
  for (Index row = 0; row < rows; ++row)
    std::memcpy(to + row * columns, whole + row * lanes, count * sizeof(Value));
}

void transform_on_this_thread(std::vector<Phasor<double>>& line) {
  const Index length = std::ssize(line), rows = LineSplit<double>::rows_for(length);
  const LineSplit<double> split(rows, length / rows);
  struct alignas(64) Aligned {
    double scalars[8];
  };
  std::vector<Aligned> room(split.room() / 8);
  std::vector<Phasor<double>> between(length);
  for (Index tile = 0; tile < split.first_tiles(); ++tile)
    split.first_pass(between.data(), line.data(), tile, {1, 1}, room[0].scalars);
  for (Index tile = 0; tile < split.second_tiles(); ++tile)
    split.second_pass(line.data(), between.data(), tile, {1, 1}, room[0].scalars);
}

template <class T>
CpuPlan<T>::CpuPlan(const char* operation, const LineTransform& line, Index lines, bool are_columns,
                    Index threads)
    : Recipe<T>(operation, line, largest_cpu_prime) {
  const Index length = this->padded, lanes = VectorLoops<T>::widest().lanes,
              rows = LineSplit<T>::rows_for(length);
  const Index tile_bytes = length * lanes * Index{sizeof(Phasor<T>)};
  // Roughly how fast each way is. A tile slows down as it outgrows the caches, and there may be too few of
  // them.
  const double sharing =
      length * lines < 1 << 15
          ? 1
          : std::min(1.0, static_cast<double>(divide_up(lines, lanes)) / static_cast<double>(threads));
  const double in_tiles = lane_use(lines, lanes) * sharing *
                          (tile_bytes <= 256 << 10   ? 1.2
                           : tile_bytes <= 512 << 10 ? 0.9
                           : tile_bytes <= 16 << 20  ? 0.5
                                                     : 0.2);
  const double in_lines = lane_use(rows, length / rows, lanes) * (are_columns ? 0.3 : 1) *
                          (this->finishing == Finishing::taps ? 0.6 : 1);
  if (rows > 1 && in_lines > in_tiles) {
    split.emplace(rows, length / rows);
  } else {
    tiles.emplace(length);
  }
  CachedPlan::bytes = Recipe<T>::bytes() + (split ? split->bytes() : tiles->bytes());
}

template class TileTransform<float>;
template class TileTransform<double>;
template class LineSplit<float>;
template class LineSplit<double>;
template struct CpuPlan<float>;
template struct CpuPlan<double>;

}  // namespace kiln::detail::fourier
