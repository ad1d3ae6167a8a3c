// Cuts a product into tiles that threads compute on their own, so that none waits for another.
//
// For each stretch of terms, a thread packs its columns of `b` into panels that stay in its second-level
// cache, and takes a few rows of `a` at a time along them (after Goto and van de Geijn, "Anatomy of
// high-performance matrix multiplication", 2008). An operand that is already in a good form is used where it
// lies.
#include "algorithms/product/cpu.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>

#include "algorithms/product/cpu_blocks.hpp"
#include "algorithms/product/cpu_elements.hpp"
#include "kiln/kernel/library.hpp"
#include "runtime/backends/cpu/arena.hpp"
#include "runtime/backends/cpu/pool.hpp"

namespace kiln::detail {
namespace {

/// The most terms in a panel, with which a block's rows of `a` stay in the first-level cache.
constexpr Index deepest_panel = 384;
/// The rows of `a` that are copied at once, where they must be.
constexpr Index copied_rows = 16 * block_rows;
/// Fewer multiplications take less time than waking another thread.
constexpr double work_for_a_thread = 1 << 19;
/// What packing an element of `b`, and fetching one of `a`, cost in multiplications.
constexpr double packing_cost = 32, fetching_cost = 12;

/// Half of a core's second-level cache.
Index room_for_panels() {
#if defined(_SC_LEVEL2_CACHE_SIZE)
  static const Index cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (cache > 0) return std::clamp<Index>(cache / 2, 128 << 10, 1 << 20);
#endif
  return 512 << 10;
}

Index round_up(Index count, Index unit) { return divide_up(count, unit) * unit; }

/// Vectors run along the columns. With few of those it is better to transpose, if `a` is dense that way.
Product oriented(Product p) {
  const auto is_good_b = [](Index columns, Index stride) { return columns >= 8 && stride == 1; };
  const bool is_thin = std::min(p.rows, p.columns) <= 2 * block_rows;
  if (is_thin && p.rows < p.columns && p.b.row_stride == 1 && !is_good_b(p.columns, p.b.column_stride)) {
    p.transpose();  // the long lines then need no packing at all
  } else if (is_thin && p.columns < p.rows && is_good_b(p.rows, p.a.row_stride) && p.terms > p.columns) {
    p.transpose();
  }
  return p;
}

/// Counts columns and terms in lanes, of which a complex element has two.
template <class Lane>
class Multiplier {
 public:
  Multiplier(const Product& product, bool threaded)
      : p_(oriented(product)),
        convert_(conversions_for<Lane>(p_)),
        routines_(block_routines<Lane>()),
        parts_(is_complex(p_.type) ? 2 : 1),
        bytes_(static_cast<Index>(element_bytes(p_.type))),
        c_bytes_(static_cast<Index>(p_.is_wide ? sum_bytes(p_.type) : element_bytes(p_.type))),
        columns_(p_.columns * parts_),
        terms_(p_.terms * parts_),
        width_(routines_for(columns_).width),
        alpha_(p_.alpha.as<std::array<Lane, 2>>()),
        beta_(p_.beta.as<std::array<Lane, 2>>()) {
    const double lanes = static_cast<double>(p_.count()) * static_cast<double>(terms_ + 16) *
                         static_cast<double>(round_up(p_.rows, block_rows) * std::max<Index>(columns_, 32));
    const double most_threads = threaded ? runtime::cpu::thread_count() : 1;
    threads_ = static_cast<Index>(std::clamp(lanes / work_for_a_thread, 1.0, most_threads));
    choose_splits();
    choose_forms();
    choose_tiles();
  }

  void run() {
    if (p_.levels == 1 && columns_ <= width_ && terms_ <= depth_ && down_ == 1 && reads_a_ && writes_c_) {
      const Index run = std::clamp<Index>(p_.count() / (4 * threads_), 1, 64);
      return share(divide_up(p_.count(), run), [&](Index number, Lane* arena) {
        run_small(number * run, std::min((number + 1) * run, p_.count()), arena);
      });
    }
    const Index matrix = p_.rows * columns_;
    if (splits_ > 1) partials_ = std::make_unique_for_overwrite<Lane[]>(p_.count() * splits_ * matrix);
    share(p_.count() * splits_ * down_ * across_, [&](Index tile, Lane* arena) { run_tile(tile, arena); });
    if (splits_ == 1) return;
    share(p_.count() * p_.rows, [&](Index line, Lane* /*arena*/) {
      const Index number = line / p_.rows, row = line % p_.rows;
      Lane* const totals = &partials_[number * splits_ * matrix + row * columns_];
      for (Index split = 1; split < splits_; ++split) {
        for (Index j = 0; j < columns_; ++j) totals[j] += totals[split * matrix + j];
      }
      convert_.finish(part(p_.c, c_bytes_, number, row, 1, 0, p_.columns), totals, 0, p_);
    });
  }

 private:
  /// A small result of many terms has too few tiles. The splits do not depend on the number of threads.
  void choose_splits() {
    constexpr Index most_tiles = 64, tile_area = 128 * 128, shortest_split = 2048;
    const Index tiles =
        p_.count() * std::max({divide_up(p_.rows * columns_, tile_area), p_.rows / 64, columns_ / 1024});
    splits_ = std::max<Index>(std::min(most_tiles / tiles, terms_ / shortest_split), 1);
    split_terms_ = round_up(divide_up(terms_, splits_), parts_);
  }

  void choose_forms() {
    constexpr Index lane = sizeof(Lane), cached_bytes = 32 << 10;
    const bool has_lanes = bytes_ == parts_ * lane;
    const Index b_pitch = std::abs(p_.b.row_stride) * lane, a_pitch = std::abs(p_.a.column_stride) * lane;
    const bool is_b_compact = b_pitch <= 256 || b_pitch * p_.terms <= cached_bytes;
    reads_b_ =
        has_lanes && parts_ == 1 && p_.b.column_stride == 1 && (is_b_compact || p_.rows <= 4 * block_rows);
    const bool is_a_compact = a_pitch <= 256 || a_pitch * p_.terms <= cached_bytes;
    reads_a_ = has_lanes && (p_.a.column_stride == 1 || (parts_ == 1 && is_a_compact));
    writes_c_ = c_bytes_ == parts_ * lane && p_.c.column_stride == 1 && splits_ == 1 &&
                (parts_ == 1 || (alpha_[1] == 0 && beta_[1] == 0));
    // Each row of `b` that is read in place is a stream from memory, and a core follows only so many.
    const Index deepest = reads_b_ && !is_b_compact ? 16 : deepest_panel;
    const Index terms = std::max(split_terms_, parts_);
    depth_ = round_up(divide_up(terms, divide_up(terms, deepest)), parts_);
  }

  void choose_tiles() {
    const Index panels = divide_up(columns_, width_), blocks = divide_up(p_.rows, block_rows);
    const Index panel_bytes = std::max<Index>(depth_, 64) * width_ * Index{sizeof(Lane)};
    const Index fewest_across = divide_up(panels, std::max<Index>(room_for_panels() / panel_bytes, 1));
    // Sums that are kept aside should stay in the cache too.
    const Index fewest_down = writes_c_ ? 1 : divide_up(p_.rows, 768);
    const Index matrices = p_.count() * splits_;
    double least = std::numeric_limits<double>::infinity();
    const auto consider = [&](Index across, Index down) {
      const Index columns = divide_up(panels, across) * width_, rows = divide_up(blocks, down) * block_rows;
      const Index tiles = matrices * divide_up(columns_, columns) * divide_up(p_.rows, rows);
      const auto height = static_cast<double>(rows), length = static_cast<double>(columns);
      // A fraction of a tile more, since threads never finish together.
      const double cost =
          (static_cast<double>(divide_up(tiles, threads_)) + (p_.triangle != 0 ? 1 : 0.15)) *
          (height * length + (reads_b_ ? fetching_cost : packing_cost) * length + fetching_cost * height);
      if (cost < least) least = cost, tile_rows_ = rows, tile_columns_ = columns;
    };
    consider(fewest_across, fewest_down);
    if (threads_ > 1 && matrices < 8 * threads_) {
      for (Index across = fewest_across; across <= std::min(panels, fewest_across + 2 * threads_); ++across) {
        for (const Index rounds : {1, 2, 4})
          consider(across, std::max(divide_up(rounds * threads_, across * matrices), fewest_down));
      }
    }
    down_ = divide_up(p_.rows, tile_rows_), across_ = divide_up(columns_, tile_columns_);
  }

  /// Calls `work(k, arena)` for each `k` below `count`.
  void share(Index count, const auto& work) const {
    const Index lanes = sums_start() + (writes_c_ ? 0 : tile_rows_ * tile_columns_);
    const Index tasks = threads_ < runtime::cpu::thread_count() ? std::min(count, threads_) : count;
    const Index each = divide_up(count, tasks);
    std::atomic<bool> is_exhausted = false;
    runtime::cpu::share_out(divide_up(count, each), [&](Index first, Index last) {
      auto* const arena = reinterpret_cast<Lane*>(runtime::cpu::thread_arena(lanes * sizeof(Lane)));
      if (arena == nullptr) return void(is_exhausted = true);
      for (Index k = first * each; k < std::min(last * each, count); ++k) work(k, arena);
    });
    if (is_exhausted) throw Error("matmul: out of memory for the panels of a product on cpu");
  }

  // An arena holds the panels, a copy of some rows of `a`, and the sums of a tile.
  Index copy_start() const { return round_up(depth_ * tile_columns_, 16); }
  Index sums_start() const { return copy_start() + (reads_a_ ? 0 : copied_rows * copy_pitch()); }
  Index copy_pitch() const { return round_up(depth_, 16) | 16; }

  const BlockRoutines<Lane>& routines_for(Index columns) const {
    return *std::find_if(routines_.begin(), routines_.end() - 1,
                         [&](const auto& each) { return each.width >= columns; });
  }

  /// Some rows and columns, in elements, of the matrix with that number.
  Rectangle part(const Matrices& each, Index bytes, Index number, Index top, Index rows, Index left,
                 Index columns) const {
    Index offset = top * each.row_stride + left * each.column_stride;
    for (int level = 0; level + 1 < p_.levels; number /= p_.extents[level++])
      offset += number % p_.extents[level] * each.steps[level];
    if (p_.levels > 0) offset += number * each.steps[p_.levels - 1];
    return {static_cast<std::byte*>(each.data) + offset * bytes, each.row_stride, each.column_stride, rows,
            columns};
  }

  Index in_elements(Index lanes) const { return lanes >> (parts_ - 1); }

  struct Tile {
    Index number, top, rows, left, columns;
    /// Where its sums go.
    Lane* sums;
    Index pitch;
  };

  void run_tile(Index number, Lane* arena) const {
    const auto take = [&](Index base) { return base == 1 ? 0 : std::exchange(number, number / base) % base; };
    const Index left = take(across_) * tile_columns_, top = take(down_) * tile_rows_, split = take(splits_);
    Tile tile{number,
              top,
              std::min(tile_rows_, p_.rows - top),
              left,
              std::min(tile_columns_, columns_ - left),
              arena + sums_start(),
              tile_columns_};
    const Rectangle c =
        part(p_.c, c_bytes_, number, top, tile.rows, in_elements(left), in_elements(tile.columns));
    if (splits_ > 1) {
      tile.sums = &partials_[((number * splits_ + split) * p_.rows + top) * columns_ + left],
      tile.pitch = columns_;
    } else if (is_left_out(top, tile.rows, left, tile.columns)) {
      return;
    } else if (writes_c_) {
      tile.sums = static_cast<Lane*>(c.data), tile.pitch = c.row_stride * parts_;
    }
    const Index first = split * split_terms_, last = std::min(first + split_terms_, terms_);
    for (Index term = first; term == first || term < last; term += depth_) {
      const Lane beta = term != first ? 1 : writes_c_ ? beta_[0] : 0;
      add_terms(tile, term, std::min(depth_, last - term), beta, arena);
    }
    if (!writes_c_ && splits_ == 1) convert_.finish(c, tile.sums, tile.pitch, p_);
  }

  /// A shorter way for some matrices of a stack, each of which is one panel.
  void run_small(Index first, Index last, Lane* panel) const {
    const BlockRoutines<Lane>& multiply = routines_for(columns_);
    const bool packs = !reads_b_ || columns_ != width_;
    // Packing and unpacking a tiny matrix take longer than multiplying it element by element.
    const bool is_tiny = packs && reads_b_ && p_.work() <= 64;
    if (packs) std::fill_n(panel, terms_ * width_, Lane{});
    SumBlock<Lane> block{};
    block.a_row_stride = p_.a.row_stride * parts_, block.a_term_stride = p_.a.column_stride;
    block.b_term_stride = packs ? width_ : p_.b.row_stride, block.c_row_stride = p_.c.row_stride * parts_;
    block.columns = columns_, block.terms = terms_, block.alpha = alpha_[0], block.beta = beta_[0];
    for (Index number = first; number < last; ++number) {
      const Rectangle b = part(p_.b, bytes_, number, 0, p_.terms, 0, p_.columns);
      block.a = static_cast<const Lane*>(p_.a.data) + number * p_.a.steps[0] * parts_;
      block.b = packs ? panel : static_cast<const Lane*>(b.data);
      block.c = static_cast<Lane*>(p_.c.data) + number * p_.c.steps[0] * parts_;
      if (is_tiny) {
        multiply_singly(block, static_cast<const Lane*>(b.data));
        continue;
      }
      if (packs) convert_.pack(panel, width_, b, p_);
      for (Index left = p_.rows; left > 0; left -= block_rows) {
        block.rows = std::min(left, block_rows);
        multiply(block);
        block.a += block_rows * block.a_row_stride, block.c += block_rows * block.c_row_stride;
      }
    }
  }

  void multiply_singly(const SumBlock<Lane>& block, const Lane* b) const {
    for_each_rolled(p_.rows, [&](Index i) {
      for_each_rolled(columns_, [&](Index j) {
        Lane sum = 0;
        for_each_rolled(terms_, [&](Index k) {
          sum += block.a[i * block.a_row_stride + k * block.a_term_stride] * b[k * p_.b.row_stride + j];
        });
        Lane& result = block.c[i * block.c_row_stride + j];
        result = block.alpha * sum + (block.beta != 0 ? block.beta * result : 0);
      });
    });
  }

  bool is_left_out(Index top, Index rows, Index left, Index columns) const {
    return (p_.triangle > 0 && in_elements(left) >= top + rows) ||
           (p_.triangle < 0 && top >= in_elements(left + columns));
  }

  void add_terms(const Tile& tile, Index first, Index terms, Lane beta, Lane* arena) const {
    const Rectangle b = part(p_.b, bytes_, tile.number, in_elements(first), in_elements(terms),
                             in_elements(tile.left), in_elements(tile.columns));
    const Index last_panel = tile.columns <= width_ ? 0 : (tile.columns - 1) / width_ * width_;
    const BlockRoutines<Lane>&whole = routines_for(width_), &last = routines_for(tile.columns - last_panel);
    const bool is_ragged = last_panel + last.width != tile.columns;
    // The columns before this are read in place.
    const Index packed_from = !reads_b_ ? 0 : is_ragged ? last_panel : tile.columns;
    if (is_ragged) std::fill_n(arena + last_panel * terms, terms * last.width, Lane{});
    pack_panels(b, packed_from, last_panel, last.width, arena);

    SumBlock<Lane> block{};
    block.c_row_stride = tile.pitch, block.terms = terms;
    block.alpha = writes_c_ ? alpha_[0] : 1, block.beta = beta;
    for (Index top = 0; top < tile.rows; top += copied_rows) {
      const Index rows = std::min(copied_rows, tile.rows - top);
      const Lane* const a =
          rows_of_a(part(p_.a, bytes_, tile.number, tile.top + top, rows, in_elements(first), b.rows),
                    arena + copy_start(), block);
      for (Index row = 0; row < rows; row += block_rows) {
        block.a = a + row * block.a_row_stride;
        block.rows = std::min(block_rows, rows - row);
        for (Index left = 0; left < tile.columns; left += width_) {
          const BlockRoutines<Lane>& multiply = left == last_panel ? last : whole;
          block.columns = std::min(width_, tile.columns - left);
          if (writes_c_ && is_left_out(tile.top + top + row, block.rows, tile.left + left, block.columns))
            continue;
          block.b = left < packed_from ? static_cast<const Lane*>(b.data) + left : arena + left * terms;
          block.b_term_stride = left < packed_from ? b.row_stride : multiply.width;
          block.c = tile.sums + (top + row) * tile.pitch + left;
          multiply(block);
        }
      }
    }
  }

  /// Packs the columns from `first` on. If rows are dense, a few at a time, so that memory is read in its
  /// order.
  void pack_panels(const Rectangle& b, Index first, Index last_panel, Index last_width, Lane* panels) const {
    const Index columns = b.columns * parts_, terms = b.rows * parts_;
    const Index together = b.column_stride == 1 && first < last_panel ? 8 : b.rows;
    for (Index top = 0; top < b.rows; top += together) {
      for (Index left = first; left < columns; left += width_) {
        const Index pitch = left == last_panel ? last_width : width_;
        const Index offset = top * b.row_stride + in_elements(left) * b.column_stride;
        convert_.pack(panels + left * terms + top * parts_ * pitch, pitch,
                      {static_cast<std::byte*>(b.data) + offset * bytes_, b.row_stride, b.column_stride,
                       std::min(together, b.rows - top), in_elements(std::min(width_, columns - left))},
                      p_);
      }
    }
  }

  /// The rows themselves or a copy of them, whose strides go to `block`. A copy keeps their dense axis.
  const Lane* rows_of_a(const Rectangle& a, Lane* copy, SumBlock<Lane>& block) const {
    if (reads_a_) {
      block.a_row_stride = a.row_stride * parts_, block.a_term_stride = a.column_stride;
      return static_cast<const Lane*>(a.data);
    }
    if (parts_ == 1 && a.row_stride == 1) {
      block.a_row_stride = 1, block.a_term_stride = copied_rows;
      convert_.widen(copy, copied_rows, a.transposed());
    } else {
      block.a_row_stride = copy_pitch(), block.a_term_stride = 1;
      convert_.widen(copy, copy_pitch(), a);
    }
    return copy;
  }

  const Product p_;
  const Conversions<Lane> convert_;
  const std::span<const BlockRoutines<Lane>> routines_;
  const Index parts_, bytes_, c_bytes_, columns_, terms_;
  /// Of a panel.
  const Index width_;
  const std::array<Lane, 2> alpha_, beta_;
  /// Which operands are used where they lie.
  bool reads_a_ = false, reads_b_ = false, writes_c_ = false;
  Index threads_ = 1, splits_ = 1, split_terms_ = 0, depth_ = 1;
  Index tile_rows_ = 0, tile_columns_ = 0, down_ = 1, across_ = 1;
  std::unique_ptr<Lane[]> partials_;
};

}  // namespace

void multiply_on_host(const Product& product, bool threaded) {
  using enum FactorType;
  switch (product.type) {
    case float32:
    case complex64:
    case float16:
    case brain_float16:
      return Multiplier<float>(product, threaded).run();
    case float64:
    case complex128:
      return Multiplier<double>(product, threaded).run();
    case word64:
      return Multiplier<std::uint64_t>(product, threaded).run();
    default:
      return Multiplier<std::uint32_t>(product, threaded).run();
  }
}

}  // namespace kiln::detail
