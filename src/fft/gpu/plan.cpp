// Chooses the passes and the size of their tiles, and sends the tables to the device.
#include "fft/gpu/plan.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "algorithms/space.hpp"
#include "algorithms/tuning.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln::detail::fourier {
namespace {

/// Enough for one subgroup.
constexpr Index fewest_tile_elements = subgroup_items * max_radix;

/// The sizes that suit a device, in elements.
class Sizes {
 public:
  Sizes(Device device, std::size_t element_bytes, Index max_items)
      : element_bytes_(static_cast<Index>(element_bytes)),
        max_items_(max_items),
        units_(device.limits().compute_units),
        // Drivers keep some local memory for themselves.
        local_bytes_(static_cast<Index>(device.limits().local_bytes) - 1024),
        tuning_(tuning_for(device).fft) {}

  bool fits_one_pass(Index length, Index across, Index lines) const {
    // A few long lines leave most of the device idle, so they are better taken apart.
    if (lines * 4 < units_ && length > elements(tuning_.lone_line_bytes)) return false;
    if (across == 1) return length <= elements(tuning_.row_tile_bytes);
    return length * std::min(across, elements(tuning_.min_column_bytes)) <=
           elements(tuning_.column_tile_bytes);
  }

  /// The fewest factors that fit, as equal as they can be.
  std::vector<Index> split(Index length) const {
    const Index longest = elements(tuning_.column_tile_bytes) / elements(tuning_.min_split_bytes);
    const std::vector<Index> candidates = divisors(length);
    std::vector<Index> factors;
    const std::function<bool(Index, int, Index)> add = [&](Index rest, int count, Index largest) {
      if (count == 0) return rest == 1;
      for (const Index factor : candidates) {
        if (factor > largest) break;
        if (rest % factor != 0 || std::pow(factor, count) < static_cast<double>(rest)) continue;
        if (!add(rest / factor, count - 1, factor)) continue;
        factors.push_back(factor);
        return true;
      }
      return false;
    };
    for (int count = 2; !add(length, count, longest);) ++count;
    return factors;
  }

  /// Completes a request for a launch that has about so many lines.
  void choose_lines(TileRequest& request, Index lines) const {
    const Index across = std::max(request.in.across, request.out.across);
    const Index fitting = std::max<Index>(elements(tuning_.column_tile_bytes) / request.length, 1);
    // Lines that lie side by side come in whole runs. Half the widest is better than a tile that fills a
    // compute unit.
    Index run = std::min(across, elements(tuning_.column_bytes));
    const Index shortest_run = std::min(run, elements(tuning_.min_column_bytes));
    while (run > fitting || (run > shortest_run && lines < run * units_)) run = std::max(run / 2, Index{1});
    if (2 * run > fitting && run * element_bytes_ >= tuning_.column_bytes) run /= 2;
    // With small radices, a tile has fewer elements for as many items.
    const Index wanted =
        elements(tuning_.tile_bytes) * std::max<Index>(radices_of(request.length).front(), 8) / max_radix;
    const Index enough = std::max(lines / (2 * units_), divide_up(fewest_tile_elements, request.length));
    request.lines = std::max<Index>(std::min(wanted / request.length, enough) / run, 1) * run;
    // A few more lines may leave fewer lanes idle.
    const Index fewest = request.lines,
                most = std::min({3 * fewest, 3 * elements(tuning_.tile_bytes) / request.length, fitting});
    for (Index more = fewest + run; more <= std::min(most, enough); more += run) {
      if (cost_of_line(request.length, more) < cost_of_line(request.length, request.lines))
        request.lines = more;
    }
    request.max_items = max_items_;
    request.element_bytes = element_bytes_;
    request.local_bytes = std::min<Index>(local_bytes_, UINT16_MAX * element_bytes_);
  }

 private:
  /// In a tile of so many: the items that its stages occupy, and a little more for larger tiles, which
  /// overlap less.
  static double cost_of_line(Index length, Index lines) {
    Index subgroups = 0;
    for (const Index radix : radices_of(length))
      subgroups += divide_up(lines * length / radix, subgroup_items);
    return static_cast<double>(subgroups) * std::pow(lines, -0.85);
  }

  Index elements(Index bytes) const {
    return std::max<Index>(std::min(bytes, local_bytes_) / element_bytes_, 1);
  }

  Index element_bytes_, max_items_, units_, local_bytes_;
  FftTuning tuning_;
};

/// Puts tables into one allocation.
class Upload {
 public:
  /// Later sets `pointer` to the device's copy.
  template <class Entry>
  void add(const Entry*& pointer, const std::vector<Entry>& table) {
    if (table.empty()) return;
    const std::size_t offset = runtime::round_up(bytes_.size(), 128);
    bytes_.resize(offset + table.size() * sizeof(Entry));
    std::memcpy(&bytes_[offset], table.data(), table.size() * sizeof(Entry));
    placings_.push_back(
        [&pointer, offset](std::byte* start) { pointer = reinterpret_cast<const Entry*>(start + offset); });
  }
  template <class T>
  void add(Roots<T>& roots, const RootTables<T>& tables) {
    add(roots.low, tables.low);
    add(roots.high, tables.high);
    roots.low_bits = tables.low_bits;
  }

  /// It happens at once even during a capture, since the tables outlive the graph.
  Buffer send(const Queue& queue) const {
    struct Pause {
      runtime::Recording* paused = std::exchange(runtime::active_recording, nullptr);
      ~Pause() { runtime::active_recording = paused; }
    } pause;
    Buffer buffer = Buffer::allocate(queue.device(), bytes_.size());
    copy_to_device(queue, buffer, 0, bytes_.data(), bytes_.size());
    for (const auto& place : placings_) place(static_cast<std::byte*>(buffer.data()));
    return buffer;
  }

 private:
  std::vector<std::byte> bytes_;
  std::vector<std::function<void(std::byte*)>> placings_;
};

template <class T>
std::vector<Powers<T>> powers_of(const TileTables& tables) {
  std::vector<Powers<T>> powers;
  for (const auto& [order, step, count] : tables.powers) {
    const UnitCircle root(order);
    for (const auto& [first, second] : {std::pair{1, 2}, {3, 4}, {8, 12}}) {
      for (Index k = 0; k < count; ++k)
        powers.push_back({rounded<T>(root(k * step * first)), rounded<T>(root(k * step * second))});
    }
  }
  return powers;
}

/// How many pieces a line of the tile is gathered in. A piece makes two elements if both are in that line.
Index gathered_pieces(Reading reading, Index length, bool is_whole) {
  if (reading == Reading::single || reading == Reading::chirp) return divide_up(length, 2);
  return reading == Reading::folded && is_whole ? length / 2 + 1 : length;
}

}  // namespace

template <class T>
GpuPlan<T>::GpuPlan(const char* operation, const Queue& queue, const LineTransform& line,
                    const GpuLayout& layout) {
  const Recipe<T> recipe(operation, line, largest_gpu_prime);
  static_cast<RecipeOutline&>(*this) = recipe;
  const Sizes sizes(queue.device(), sizeof(Phasor<T>), layout.max_items);
  finished_pieces = finishing == Finishing::folded ? length / 2 + 1
                    : finishing == Finishing::taps ? line.outputs()
                                                   : length;
  const auto is_plain = [](Reading way) { return way == Reading::single || way == Reading::packed; };
  Access in = layout.in, out = layout.out;
  // The layout says whether real numbers can be taken for pairs, which only the packed ways do.
  in.is_direct &= is_plain(reading) && (reading == Reading::packed) == (line.kind == LineKind::from_real);
  out.is_direct &= is_plain(finishing);

  TileTables lists;
  RootTables<T> turns;
  std::vector<Fold<T>> folds;
  if (sizes.fits_one_pass(padded, std::max(in.across, out.across), layout.lines)) {
    TileRequest request{padded, in, out, gathered_pieces(reading, padded, true), finished_pieces};
    request.convolves = convolves();
    sizes.choose_lines(request, layout.lines);
    tiles.push_back(plan_tile(request, lists));
    const auto slot = [&](Index k) -> std::uint32_t {
      return reading == Reading::folded ? tiles[0].slot_of(k) : lists.slots[k];
    };
    for (Index k = 0; 2 * k <= length && !recipe.fold_roots.low.empty(); ++k)
      folds.push_back(
          {recipe.fold_roots.roots()[static_cast<std::uint32_t>(k)], slot(k), slot((length - k) % length)});
  } else {
    const std::vector<Index> factors = sizes.split(padded);
    passes = factors.size();
    turns = RootTables<T>(padded, padded, (bits_for(padded) + 1) / 2);
    const Access columns{Access::wide};
    for (int round = 0; round < (convolves() ? 2 : 1); ++round) {
      Index done = 1;
      for (const Index factor : factors) {
        const Index left = padded / done / factor;
        TileRequest request{factor, columns, done == 1 ? Access{out.across} : columns,
                            gathered_pieces(reading, factor, false)};
        request.in.is_direct = in.is_direct || done > 1 || round > 0;
        request.last_flags = left > 1 ? Stage::turns : convolves() && round == 0 ? Stage::filters : 0;
        sizes.choose_lines(request, layout.lines * padded / factor);
        tiles.push_back(plan_tile(request, lists));
        if (Stage& last = tiles.back().stages.back(); left > 1) {
          last.first_powers = lists.add({factor * left, last.index_step, left});
          last.powers_pitch = static_cast<std::uint32_t>(left);
        }
        done *= factor;
      }
    }
  }

  Upload upload;
  upload.add(common.tasks, lists.tasks);
  lists.add({1, 1, 1});  // for the stages that need none
  upload.add(common.powers, powers_of<T>(lists));
  upload.add(common.folds, folds);
  upload.add(common.slots, lists.slots);
  upload.add(common.turns, turns);
  upload.add(common.filter, recipe.filter);
  upload.add(common.gathering.taps, recipe.reading_taps);
  upload.add(common.gathering.chirp, recipe.chirp);
  upload.add(common.gathering.roots, recipe.fold_roots);
  upload.add(common.finisher.taps, recipe.finishing_taps);
  tables = upload.send(queue);
  bytes = tables.bytes();
  common.finisher.chirp = common.gathering.chirp;
  common.finisher.roots = common.gathering.roots;
  common.gathering.length = common.finisher.length = static_cast<std::uint32_t>(length);
}

template struct GpuPlan<float>;
template struct GpuPlan<double>;

}  // namespace kiln::detail::fourier
