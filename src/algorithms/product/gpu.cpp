// Chooses the GPU body of a product, its tiles, and into how many parts its terms are split.
//
// Each way that suits the shape gets a rough estimate of its time, in cycles, and the fastest is taken. The
// choice depends only on the shape and the device, so a product always adds its terms in the same order.
#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>

#include "algorithms/product/product.hpp"
#include "algorithms/space.hpp"
#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/algorithms/product/plan.hpp"
#include "kiln/runtime/scratch.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::detail {
namespace {

// The estimates were fitted on an H100 and an H200. Any positive values give right results.
constexpr double load_latency = 700, group_latency = 1500, totals_latency = 5000;
/// For one compute unit, from the device's cache.
constexpr double bytes_per_cycle = 32;
/// A group's terms fit in 31 bits.
constexpr Index most_split_terms = Index{1} << 30;

/// One way to share out a product.
struct Way {
  KernelDescriptor* kernel = nullptr;
  int tile_rows = 0, tile_columns = 0, items = 0;
  /// Of a way with matrix units, only the depth.
  BlockPlan blocks{};
  bool has_units = false;
  /// For copying factors to a form that it takes.
  double copying_cycles = 0;
  std::size_t local_bytes = 0;
  /// Multiplications in a cycle: of a busy compute unit, and of one item that has it to itself.
  double unit_rate = 0, item_rate = 0;
  /// How many such groups a compute unit holds.
  int resident = 1;
  Index splits = 1;
  double cycles = std::numeric_limits<double>::infinity();
};

int power_of_two(Index at_least, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::clamp<Index>(at_least, 1, most))));
}

/// Whether each whole quad along an axis of the given stride is aligned. `lines` such axes are `line_stride`
/// apart.
bool can_pack(const Product& p, const Matrices& each, Index stride, Index lines, Index line_stride,
              std::size_t bytes, std::size_t together = 4) {
  std::uintptr_t offsets = lines > 1 ? line_stride : 0;
  for (int level = 0; level < p.levels; ++level) offsets |= each.steps[level];
  return stride == 1 && (reinterpret_cast<std::uintptr_t>(each.data) | offsets * bytes) %
                                std::min<std::size_t>(together * bytes, 16) ==
                            0;
}

class Planner {
 public:
  Planner(const Submission& submission, const ProductCall& call, const ProductKernels& kernels,
          const void* closure, ProductToFill to_fill)
      : submission_(submission),
        call_(call),
        kernels_(kernels),
        closure_(closure),
        p_(call),
        to_fill_(to_fill),
        plan_(to_fill.plan),
        limits_(submission.queue().device().limits()),
        bytes_(element_bytes(p_.type)),
        sum_bytes_(sum_bytes(p_.type)) {
    plan_.rows = p_.rows, plan_.columns = p_.columns, plan_.terms = p_.terms;
    plan_.packs_results =
        can_pack(p_, p_.c, p_.c.column_stride, p_.rows, p_.c.row_stride, call.c.element_bytes);
    plan_.split_quads = p_.count() * p_.rows * divide_up(p_.columns, 4);
    plan_.row_quads = Divisor(divide_up(p_.columns, 4));
    plan_.matrix_rows = Divisor(p_.rows);
    describe_stack(to_fill_);
  }

  void start() {
    // OpenCL on a processor compiles a kernel anew for each size of group, and PoCL takes many seconds over
    // barriers in nested loops.
    const Device device = submission_.queue().device();
    if (device.backend() == "opencl" && !device.is_gpu() && kernels_.direct != nullptr && p_.terms <= INT_MAX)
      return start_direct();
    if (p_.rows == 1 && p_.terms >= 64) return start_vector();
    const bool is_tiny = p_.rows * p_.columns <= 12 * 12 && p_.terms <= (p_.count() > 1 ? 32 : 16);
    if (is_tiny || p_.terms <= 4) return start_direct();
    plan_.a = factor_of(p_.a), plan_.b = factor_of(p_.b);
    // Asking a kernel for its limit loads it, so only the chosen one is asked.
    for (int items = product_items;;) {
      const Way way = fastest_way(items);
      if (way.kernel == nullptr) return start_direct();
      const KernelInfo& info = pending(*way.kernel).info();
      if (way.has_units && (info.local_bytes < way.local_bytes || way.items > info.max_group_items)) {
        (way.kernel == kernels_.small_units ? kernels_.small_units : kernels_.large_units) = nullptr;
      } else if (way.items > info.max_group_items) {
        items /= 2;
      } else {
        return way.copying_cycles > 0 ? start_on_copies() : start_tiles(way);
      }
    }
  }

 private:
  PendingLaunch pending(KernelDescriptor& kernel) const {
    return {submission_, kernel, closure_, submission_.operation()};
  }

  int items_for(const PendingLaunch& launch) const {
    return static_cast<int>(std::bit_floor<unsigned>(std::min(product_items, launch.info().max_group_items)));
  }

  void describe_stack(ProductToFill to_fill) const {
    const auto count = static_cast<int>(p_.others.size()) + 3;
    to_fill.stack.levels = {.first_bits = 0, .others = std::max(p_.levels, 1), .size = p_.count()};
    for (int level = 0; level < p_.levels; ++level) to_fill.stack.extents[level] = Divisor(p_.extents[level]);
    int operand = 0;
    const auto describe = [&](const Matrices& each) {
      to_fill.row_strides[operand] = each.row_stride;
      to_fill.column_strides[operand] = each.column_stride;
      for (int level = 0; level < p_.levels; ++level)
        to_fill.stack.strides[(level + 1) * count + operand] = each.steps[level];
      ++operand;
    };
    for (const Matrices& each : p_.others) describe(each);
    for (const Matrices* each : {&p_.c, &p_.a, &p_.b}) describe(*each);
  }

  /// With no direction given, quads run along the denser axis.
  Factor factor_of(const Matrices& each, std::optional<bool> along_terms = {}) const {
    const bool is_a = &each == &p_.a;
    const Index lines = is_a ? p_.rows : p_.columns;
    const Index line_stride = is_a ? each.row_stride : each.column_stride;
    const Index term_stride = is_a ? each.column_stride : each.row_stride;
    const bool along = along_terms.value_or(lines == 1 || std::abs(term_stride) <= std::abs(line_stride));
    const bool is_packed = along ? can_pack(p_, each, term_stride, lines, line_stride, bytes_)
                                 : can_pack(p_, each, line_stride, p_.terms, term_stride, bytes_);
    return {each.data, line_stride, term_stride, along, is_packed, each.conjugate};
  }

  void start_direct() {
    plan_.a = factor_of(p_.a, true);
    plan_.b = factor_of(p_.b, false);
    const PendingLaunch launch = pending(*kernels_.direct);
    const int items = items_for(launch);
    start_groups(launch, divide_up(plan_.split_quads, items), items, 0);
  }

  void start_vector() {
    plan_.a = factor_of(p_.a, true), plan_.b = factor_of(p_.b);
    const PendingLaunch launch = pending(*kernels_.vector);
    const int items = items_for(launch);
    const Index filling = Index{limits_.compute_units} * 2048, round = 4 * squares_in_flight(bytes_);
    // A subgroup's quads should lie side by side, and each item have a few rounds.
    const Index wanted = std::min(divide_up(filling, plan_.split_quads), p_.terms / (2 * round));
    const int across = power_of_two(divide_up(p_.columns, 4), 32);
    const int sharers = plan_.b.along_terms
                            ? power_of_two(std::max(wanted, lesser(p_.terms / round, 32)), items)
                            : power_of_two(wanted, std::max(items / across, 1));
    const Index splits = std::max({wanted / (2 * sharers), divide_up(p_.terms, most_split_terms)});
    plan_.split_terms = divide_up(p_.terms, splits * sharers * round) * sharers * round;
    plan_.split_count = divide_up(p_.terms, plan_.split_terms);
    plan_.splits = Divisor(plan_.split_count), plan_.sharing_bits = bits_for(sharers);
    start_splits(launch, divide_up(plan_.split_quads, items / sharers) * plan_.split_count, items,
                 items * 4 * sum_bytes_);
  }

  void start_tiles(const Way& way) {
    plan_.tile_rows = way.tile_rows, plan_.tile_columns = way.tile_columns;
    plan_.blocks = way.blocks;

    constexpr Index tallest_band = 12;
    const Index down = divide_up(p_.rows, way.tile_rows), across = divide_up(p_.columns, way.tile_columns);
    const Index bands = across == 1 ? down : divide_up(down, tallest_band), band = divide_up(down, bands);
    plan_.split_terms = divide_up(p_.terms, way.splits * way.blocks.depth) * way.blocks.depth;
    const Index splits = plan_.split_count = divide_up(p_.terms, plan_.split_terms);
    plan_.packs_squares = plan_.packs_results && splits == 1;
    plan_.packs_tiles = splits == 1 && can_pack(p_, p_.c, p_.c.column_stride, p_.rows, p_.c.row_stride,
                                                call_.c.element_bytes, 16);
    plan_.band_tiles = static_cast<int>(band);
    plan_.band = Divisor(band), plan_.across = Divisor(across);
    plan_.bands = Divisor(bands), plan_.splits = Divisor(splits);
    const Index tiles = band * across * bands * splits * p_.count();
    if (tiles > INT_MAX) return start_direct();
    plan_.triangle = splits == 1 ? p_.triangle : int{is_mirrored(way)};
    // A group that takes several short tiles fetches each while it finishes the last.
    const bool takes_several =
        way.kernel == kernels_.small_blocks && p_.levels == 1 && splits == 1 && p_.terms <= 256;
    const Index each =
        takes_several ? lesser(divide_up(tiles, Index{limits_.compute_units} * way.resident), 8) : 1;
    plan_.matrices_apart = static_cast<int>(divide_up(p_.count(), each));
    const Index groups = tiles / p_.count() * plan_.matrices_apart;
    if (!way.has_units) {
      describe_copy(way, p_.a, plan_.a, way.tile_rows, plan_.blocks.a);
      describe_copy(way, p_.b, plan_.b, way.tile_columns, plan_.blocks.b);
    }
    plan_.tiles = static_cast<std::uint32_t>(tiles), plan_.groups = static_cast<std::uint32_t>(groups);
    start_splits(pending(*way.kernel), groups, way.items, way.has_units ? 0 : way.local_bytes);
  }

  /// Starts a body, and then adds its partial sums if it leaves any.
  void start_splits(const PendingLaunch& launch, Index groups, int items, std::size_t local_bytes) {
    const Index splits = plan_.split_count;
    if (splits == 1) return start_groups(launch, groups, items, local_bytes);
    ScratchLease scratch(submission_.queue());
    plan_.partials = scratch.memory(static_cast<std::size_t>(splits * plan_.split_quads) * 4 * sum_bytes_);
    start_groups(launch, groups, items, local_bytes);
    start_totals();
  }

  /// Whether one factor is the transpose of the other.
  bool is_gram() const {
    return p_.rows == p_.columns && p_.a.data == p_.b.data && p_.a.row_stride == p_.b.column_stride &&
           p_.a.column_stride == p_.b.row_stride && p_.a.steps == p_.b.steps &&
           p_.a.conjugate == p_.b.conjugate;
  }

  /// Whether the tiles above the diagonal are taken from those below it, when the terms are split. Small
  /// groups that end at once were measured to leave their places empty.
  bool is_mirrored(const Way& way) const {
    return way.items >= 128 && way.tile_rows >= 64 && way.tile_rows == way.tile_columns && is_gram();
  }

  /// Whether matrix units take a factor as it is. Elements of 8 bytes travel singly if they must.
  bool suits_units(const Matrices& each) const {
    const Factor factor = factor_of(each);
    if (bytes_ == 8) return (factor.along_terms ? factor.term_stride : factor.line_stride) == 1;
    const Index lines = &each == &p_.a ? p_.rows : p_.columns;
    return factor.along_terms ? can_pack(p_, each, factor.term_stride, lines, factor.line_stride, bytes_, 16)
                              : reads_any_form(bytes_) && can_pack(p_, each, factor.line_stride, p_.terms,
                                                                   factor.term_stride, bytes_, 16);
  }

  /// Plans anew, with each factor that does not suit the matrix units replaced by a copy whose lines are
  /// padded.
  void start_on_copies() const {
    ProductCall call = call_;
    Submission submission(submission_.operation(), &submission_.queue());
    StandIn memory[2];
    Index padded[2][max_rank], strides[2][max_rank] = {};
    for (const int is_b : {0, 1}) {
      if (suits_units((is_b != 0) != p_.is_transposed ? p_.b : p_.a)) continue;
      Operand& factor = is_b != 0 ? call.b : call.a;
      if (is_b != 0 && memory[0] && is_gram() && factor.shape.size() == call.a.shape.size()) {
        const std::size_t rank = factor.shape.size();
        std::ranges::copy(strides[0], strides[1]);
        std::swap(strides[1][rank - 2], strides[1][rank - 1]);
        if (std::ranges::equal(factor.shape.first(rank - 2), call.a.shape.first(rank - 2))) {
          factor.buffer = call.a.buffer, factor.data = call.a.data, factor.strides = {strides[1], rank};
          continue;
        }
      }
      const std::size_t rank = factor.shape.size(), of_terms = rank - 1 - is_b, of_lines = rank - 2 + is_b;
      const bool keeps_form =
          reads_any_form(bytes_) && std::abs(factor.strides[of_lines]) < std::abs(factor.strides[of_terms]);
      const std::size_t dense = keeps_form ? of_lines : of_terms, other = keeps_form ? of_terms : of_lines;
      std::ranges::copy(factor.shape, padded[is_b]);
      padded[is_b][rank - 2] = factor.shape[other];
      padded[is_b][rank - 1] = divide_up(factor.shape[dense], 64) * 64;
      Operand copy = memory[is_b].allocate(submission.queue().device(), factor, {padded[is_b], rank});
      std::ranges::copy(copy.strides, strides[is_b]);
      strides[is_b][other] = padded[is_b][rank - 1], strides[is_b][dense] = 1;
      copy.shape = factor.shape, copy.strides = {strides[is_b], rank};
      Submission copying(submission.operation(), &submission.queue());
      use_operands(copying, {&factor, 1});
      use_destination(copying, copy);
      kernels_.copy(copying, copy, factor);
      factor = copy;
    }
    use_operands(submission, std::array{call.a, call.b});
    use_operands(submission, call.others);
    use_destination(submission, call.c);
    ProductKernels kernels = kernels_;
    kernels.copy = nullptr;
    start_gpu_product(submission, call, kernels, closure_, to_fill_);
  }

  void start_totals() {
    const PendingLaunch launch = pending(*kernels_.totals);
    const int items = items_for(launch);
    const Index filling = divide_up(Index{limits_.compute_units} * 2 * items, plan_.split_quads);
    const int sharers = power_of_two(std::min(filling, plan_.split_count / 4), std::min(items, 64));
    plan_.sharing_bits = bits_for(sharers);
    start_groups(launch, divide_up(plan_.split_quads, items / sharers), items, items * 4 * sum_bytes_);
  }

  void describe_copy(const Way& way, const Matrices& each, const Factor& factor, int lines,
                     PanelPlan& panel) const {
    const int depth = way.blocks.depth;
    panel.to_next_panel = depth * factor.term_stride;
    panel.to_next_matrix =
        plan_.matrices_apart * each.steps[0] - (p_.terms - 1) / depth * panel.to_next_panel;
    panel.quad_bits = bits_for((factor.along_terms ? depth : lines) / 4);
    panel.quad_rows = factor.along_terms ? lines : depth;
    panel.row_step = way.items >> panel.quad_bits;
    panel.source_step = panel.row_step * (factor.along_terms ? factor.line_stride : factor.term_stride);
    panel.place_step = factor.along_terms ? panel.row_step : panel.row_step * (panel.slab / 4);
  }

  Way fastest_way(int most_items) const {
    Way best;
    const auto consider = [&](std::optional<Way> way) {
      if (way) choose_splits(*way);
      if (way && way->cycles < best.cycles) best = *way;
    };
    for (const int longest : {64, 16, 8, 4}) consider(small_blocks(longest, most_items));
    if (kernels_.large_blocks != nullptr) {
      const BlockShape& shape = kernels_.large;
      for (const auto& [rows, columns] : {std::pair{128, 128}, {128, 64}, {64, 128}, {64, 64}}) {
        const int down = rows / (4 * shape.tall), across = columns / (4 * shape.wide);
        if (down * across <= std::min(most_items, shape.items)) consider(with_blocks(shape, down, across, 1));
      }
    }
    consider(with_units(kernels_.small_units, kernels_.small_unit, most_items));
    consider(with_units(kernels_.large_units, kernels_.large_unit, most_items));
    return best;
  }

  /// Tiles of at most `longest` blocks along each side. What items are left over take slices of the terms.
  std::optional<Way> small_blocks(int longest, int most_items) const {
    int down = power_of_two(divide_up(p_.rows, 4), longest),
        across = power_of_two(divide_up(p_.columns, 4), longest);
    const int quads = kernels_.small.quads;
    // A slice takes at least one slab of each panel.
    down = std::max(down, 4 / quads), across = std::max(across, 4 / quads);
    while (down * across > most_items) (down > across ? down : across) /= 2;
    const Index tiles = p_.count() * divide_up(p_.rows, 4 * down) * divide_up(p_.columns, 4 * across);
    const Index terms_in_slice = tiles < 4 * limits_.compute_units ? 16 : 64;
    int slices = 1;
    while (down * across * slices < 32 ||
           (down * across * slices < most_items && p_.terms >= 2 * slices * terms_in_slice))
      slices *= 2;
    if (down * across * slices > most_items || std::min(down, across) * quads < 4) return std::nullopt;
    return with_blocks(kernels_.small, down, across, slices);
  }

  std::optional<Way> with_blocks(const BlockShape& shape, int down, int across, int slices) const {
    Way way{.kernel = shape.is_large() ? kernels_.large_blocks : kernels_.small_blocks,
            .tile_rows = 4 * shape.tall * down,
            .tile_columns = 4 * shape.wide * across,
            .items = down * across * slices};
    BlockPlan& blocks = way.blocks;
    blocks = {
        .across_bits = bits_for(across), .down_bits = bits_for(down), .slices = slices, .a = {}, .b = {}};
    const int held = shape.quads * 4 * way.items / std::max(way.tile_rows, way.tile_columns);
    blocks.depth = std::max(power_of_two(p_.terms, held), 4 * slices);
    // A driver may keep a little local memory for itself.
    const std::size_t limit = limits_.local_bytes - 256;
    const std::size_t room = std::min<std::size_t>(limit, 48 << 10);
    std::size_t pair_bytes = 0;
    for (;; blocks.depth /= 2) {
      if (blocks.depth < 4 * slices) return std::nullopt;
      // With this between slabs, the items that turn quads of terms store to different banks.
      const int gap = std::clamp(128 / blocks.depth, 4, 16);
      blocks.a.slab =
          4 * (shape.is_large() ? large_block_pitch : way.tile_rows) + (plan_.a.along_terms ? gap : 0);
      blocks.b.slab =
          4 * (shape.is_large() ? large_block_pitch : way.tile_columns) + (plan_.b.along_terms ? gap : 0);
      blocks.b.start = blocks.depth / 4 * blocks.a.slab;
      pair_bytes = blocks.depth / 4 * (blocks.a.slab + blocks.b.slab) * sum_bytes_;
      if (pair_bytes <= room) break;
    }
    const bool has_two = p_.terms > blocks.depth && 2 * pair_bytes <= room;
    blocks.second_pair = has_two ? static_cast<int>(pair_bytes / sum_bytes_) : 0;
    way.local_bytes = std::max(pair_bytes * (has_two ? 2 : 1), slices > 1 ? way.items * 16 * sum_bytes_ : 0);
    if (way.local_bytes > limit) return std::nullopt;

    const double cost = static_cast<double>(sum_bytes_) / 4 * (is_complex(p_.type) ? 1.25 : 1);
    way.unit_rate = (shape.is_large() ? 88 + way.items / 8 : 64) / cost;
    way.item_rate = (shape.is_large() ? 0.6 : 0.35) / cost;
    way.resident = std::clamp(static_cast<int>(65536 / shape.registers) / way.items, 1, 24);
    return way;
  }

  std::optional<Way> with_units(KernelDescriptor* kernel, const UnitShape& shape, int most_items) const {
    const std::size_t local_bytes = shape.local_bytes(bytes_);
    if (kernel == nullptr || (kernel->targets & bit(target_of(submission_.queue().device()))) == 0 ||
        local_bytes > limits_.local_bytes || shape.items > most_items)
      return std::nullopt;
    Way way{.kernel = kernel,
            .tile_rows = shape.rows,
            .tile_columns = shape.columns,
            .items = shape.items,
            .has_units = true};
    way.local_bytes = local_bytes;
    way.blocks.depth = shape.depth;
    for (const auto& [each, lines] : {std::pair{&p_.a, p_.rows}, {&p_.b, p_.columns}}) {
      if (suits_units(*each)) continue;
      if (kernels_.copy == nullptr) return std::nullopt;
      const double bytes = static_cast<double>(p_.count() * lines * p_.terms) * static_cast<double>(bytes_);
      way.copying_cycles += totals_latency + 8 * bytes / (bytes_per_cycle * limits_.compute_units);
    }
    way.unit_rate = bytes_ == 8 ? 120 : 3800 / static_cast<double>(bytes_);
    way.item_rate = way.unit_rate / (bytes_ == 8 ? 160 : 256);
    way.resident =
        std::clamp(static_cast<int>(limits_.local_bytes / local_bytes), 1, std::min(16, 768 / shape.items));
    return way;
  }

  void choose_splits(Way& way) const {
    const Index down = divide_up(p_.rows, way.tile_rows);
    const Index all = p_.count() * down * divide_up(p_.columns, way.tile_columns);
    const Index split_tiles = is_mirrored(way) ? p_.count() * down * (down + 1) / 2 : all;
    const Index fewest = divide_up(p_.terms, most_split_terms);
    const Index most = std::max(p_.terms / std::max(2 * way.blocks.depth, 64), fewest);
    const Index units = limits_.compute_units, filling = units * way.resident / split_tiles;
    const double term = cycles_for_a_term(way);
    for (const Index wanted :
         {Index{1}, units / split_tiles, filling / 2, filling, filling + 2, 2 * filling + 3}) {
      const Index splits = std::clamp(wanted, fewest, most);
      const double cycles = estimate(way, term, static_cast<double>(splits > 1 ? split_tiles : all),
                                     static_cast<double>(splits));
      if (cycles < way.cycles) way.cycles = cycles, way.splits = splits;
      if (most == fewest) break;
    }
  }

  /// Of a busy compute unit, in one tile.
  double cycles_for_a_term(const Way& way) const {
    const auto bytes = static_cast<double>(bytes_);
    const auto loading = [&](const Factor& factor, Index lines, int in_tile) {
      if (way.has_units) return in_tile * bytes * (lines < in_tile ? 0.8 : 0.7);
      // Memory is slow to give short pieces of long lines.
      const bool is_cut = factor.along_terms && p_.terms > 8 * way.blocks.depth;
      return static_cast<double>(lesser(in_tile, lines)) * (bytes + (is_cut ? 48.0 / way.blocks.depth : 0));
    };
    const double moving =
        (loading(plan_.a, p_.rows, way.tile_rows) + loading(plan_.b, p_.columns, way.tile_columns)) /
        bytes_per_cycle;
    const double computing = way.tile_rows * way.tile_columns / way.unit_rate;
    return std::sqrt(moving * moving + computing * computing);
  }

  double estimate(const Way& way, double term, double tiles, double splits) const {
    const double area = way.tile_rows * way.tile_columns, terms = static_cast<double>(p_.terms) / splits;
    const double stages = std::ceil(terms / way.blocks.depth);
    const double groups = std::ceil(tiles * splits / limits_.compute_units);
    const double busy =
        groups * ((way.has_units ? stages * way.blocks.depth : terms) * term + area / 8 + 3 * way.items);
    const double stage = std::max(load_latency, way.blocks.depth * area / way.items / way.item_rate);
    const double alone = std::ceil(groups / way.resident) * (stages * stage + group_latency);
    const double partial_bytes =
        splits * static_cast<double>(plan_.split_quads) * 4 * static_cast<double>(sum_bytes_);
    const double totals = totals_latency + 3 * partial_bytes / (bytes_per_cycle * limits_.compute_units);
    return std::max(busy, alone) + std::min(busy, alone) / 4 + (splits > 1 ? totals : 0) + way.copying_cycles;
  }

  const Submission& submission_;
  const ProductCall& call_;
  ProductKernels kernels_;
  const void* closure_;
  const Product p_;
  ProductToFill to_fill_;
  ProductPlan& plan_;
  const Limits& limits_;
  std::size_t bytes_, sum_bytes_;
};

}  // namespace

void start_gpu_product(const Submission& submission, const ProductCall& call, const ProductKernels& kernels,
                       const void* closure, ProductToFill to_fill) {
  // The planner weighs costs in floating point.
  const runtime::DefaultFloatEnvironment environment;
  Planner(submission, call, kernels, closure, to_fill).start();
}

}  // namespace kiln::detail
