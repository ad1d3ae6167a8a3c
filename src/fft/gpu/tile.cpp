// An element's index has one digit for each stage, and the stage transforms along that digit. Gaps after each
// line, and after each step of the first digit, spread the elements that neighbouring items take over the
// banks of local memory.
#include "fft/gpu/tile.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace kiln::detail::fourier {
namespace {

/// Local memory serves this many bytes at once, if they are in different banks.
constexpr Index bank_row_bytes = 128;
/// Fewer neighbouring bytes than this waste part of an access to global memory.
constexpr Index shortest_run_bytes = 32;
constexpr Task idle_task(0, no_line, 0, 0);

/// Where an element lies, before the gaps are chosen.
struct Place {
  Index line = 0, top = 0, rest = 0;

  Place operator+(const Place& other) const {
    return {line + other.line, top + other.top, rest + other.rest};
  }
  Place operator*(Index times) const { return {line * times, top * times, rest * times}; }
};

struct Digit {
  Index radix;
  Place step;
};

struct Job {
  Place place;
  Index index = 0, powers = 0;
  /// In a loop over pieces, where the first element that it takes lies within the line.
  Place first_piece = {};
};

/// The tasks of a stage, or of a loop over pieces.
struct Phase {
  std::vector<Job> jobs;
  /// Whether their order is free, as it is unless they use global memory.
  bool is_free = false;
  Stage stage = {};
  Place step = {};
};

struct Gaps {
  Index top_pitch, line_pitch;

  Index slot(const Place& place) const {
    return place.line * line_pitch + place.top * top_pitch + place.rest;
  }
};

/// The place of the element whose digits, from the last of `digits` on, are those of `number`.
Place place_of(std::span<const Digit> digits, Index number) {
  Place place;
  for (auto digit = digits.rbegin(); digit != digits.rend(); number /= digit->radix, ++digit)
    place = place + digit->step * (number % digit->radix);
  return place;
}

Index product_of(std::span<const Digit> digits) {
  return std::transform_reduce(digits.begin(), digits.end(), Index{1}, std::multiplies(),
                               [](const Digit& digit) { return digit.radix; });
}

std::vector<Digit> reversed(std::span<const Digit> digits) { return {digits.rbegin(), digits.rend()}; }

/// Whether `length` is a product of `count` radices up to `largest`. If so it adds those that are the most
/// equal.
bool add_radices(Index length, int count, Index largest, std::vector<Index>& radices) {
  if (count == 0) return length == 1;
  for (Index radix = 2; radix <= largest; ++radix) {
    if (length % radix != 0 || !add_radices(length / radix, count - 1, radix, radices)) continue;
    radices.insert(radices.begin(), radix);
    return true;
  }
  return false;
}

class Planner {
 public:
  Planner(const TileRequest& request, TileTables& tables)
      : request_(request),
        tables_(tables),
        banks_(bank_row_bytes / static_cast<Index>(request.element_bytes)) {
    std::vector<Index> radices = radices_of(request.length);
    Index rest = request.length;
    for (const Index radix : radices) {
      rest /= radix;
      digits_.push_back({radix, digits_.empty() ? Place{0, 1, 0} : Place{0, 0, rest}});
    }
    block_ = request.length / radices.front();
    lines_ = request.lines;
    if (moves(request.in, block_) || moves(request.out, request.length / radices.back())) {
      // A task that moves takes a fixed share of the lines.
      while ((max_radix * 2 << line_shift_) <= lines_) ++line_shift_;
      moves_in_ = moves(request.in, block_);
      moves_out_ = moves(request.out, request.length / radices.back());
      lines_ = max_radix << line_shift_;
    }
  }

  TilePlan plan() {
    const Index tasks = lines_ * request_.length / (moves_in_ ? max_radix : digits_.front().radix);
    // The kernel's largest group takes all registers of a compute unit, which a few groups should share.
    const Index fitting =
        static_cast<Index>(request_.local_bytes / request_.element_bytes) / (lines_ * request_.length);
    // Tiles that took all of its local memory would leave no cache for the tables.
    const Index share =
        request_.max_items / (fitting > 4 && digits_.front().radix >= 8 ? 3 : std::min<Index>(fitting, 2));
    const Index most = std::max(share / subgroup_items * subgroup_items, subgroup_items);
    items_ = std::min({divide_up(tasks, subgroup_items) * subgroup_items, most, request_.max_items});
    list_phases();
    const Gaps gaps = choose_gaps();

    TilePlan plan{request_.length,
                  lines_,
                  items_,
                  std::ssize(tables_.tasks),
                  lines_ * gaps.line_pitch * request_.element_bytes,
                  0,
                  0,
                  {},
                  {},
                  {}};
    if (gaps.top_pitch != block_) {
      plan.gap = static_cast<std::uint32_t>(gaps.top_pitch - block_);
      plan.per_gap = static_cast<std::uint32_t>((Index{1} << 32) / block_ + 1);
    }
    std::span<Phase> phases = phases_;
    if (!request_.in.is_direct) {
      plan.gathering = emit_pieces(phases.front(), gaps, request_.gathered_pieces);
      phases = phases.subspan(1);
    }
    for (Phase& phase : phases.first(phases.size() - (request_.out.is_direct ? 0 : 1))) {
      phase.stage.rounds = emit(phase, gaps);
      phase.stage.slot_step = static_cast<std::uint32_t>(gaps.slot(phase.step));
      plan.stages.push_back(phase.stage);
    }
    if (!request_.out.is_direct) {
      plan.finishing = emit_pieces(phases.back(), gaps, request_.finished_pieces);
      for (Index k = 0; k < request_.length; ++k)
        tables_.slots.push_back(static_cast<std::uint16_t>(gaps.slot(place_of(result_digits_, k))));
    }
    // The kernel loads a round ahead.
    tables_.tasks.insert(tables_.tasks.end(), items_, idle_task);
    return plan;
  }

 private:
  /// Whether a stage of its own should move short lines, whose butterflies would each take a `run` of
  /// neighbours.
  bool moves(const Access& access, Index run) const {
    return access.is_direct && access.is_even && access.across == 1 && request_.length > 1 &&
           lines_ >= max_radix && run * static_cast<Index>(request_.element_bytes) < shortest_run_bytes;
  }

  /// A phase with `job(k)` for each `k` below `count` in each of some lines, in the order of global memory.
  Phase each_job(Index lines, Index across, Index count, const std::function<Job(Index)>& job) const {
    if (across == Access::wide) across = lines;
    std::vector<Job> in_line(count);
    for (Index k = 0; k < count; ++k) in_line[k] = job(k);
    Phase phase;
    for (Index first = 0; first < lines; first += across) {
      for (Job each : in_line) {
        for (each.place.line = first; each.place.line < std::min(first + across, lines); ++each.place.line)
          phase.jobs.push_back(each);
      }
    }
    return phase;
  }

  /// Adds the stages of one transform, and returns the digits of its result.
  std::vector<Digit> add_transform(std::span<const Digit> digits, bool loads, std::uint32_t last_flags) {
    for (std::size_t k = 0; k < digits.size(); ++k) {
      const std::vector<Digit> done = reversed(digits.first(k));
      const std::span<const Digit> left = digits.subspan(k + 1);
      const Index before = product_of(done), after = product_of(left), radix = digits[k].radix;
      const std::uint32_t flags =
          (k == 0 && loads ? Stage::loads : 0) | (left.empty() ? last_flags : Stage::twiddles);
      const bool is_free = (flags & (Stage::loads | Stage::stores)) == 0;
      const Index across = is_free                       ? Access::wide
                           : (flags & Stage::loads) != 0 ? request_.in.across
                                                         : request_.out.across;
      Phase phase = each_job(lines_, across, before * after, [&](Index number) {
        return Job{place_of(done, number % before) + place_of(left, number / before), number,
                   left.empty() ? 0 : number / before};
      });
      phase.is_free = is_free;
      phase.step = digits[k].step;
      phase.stage.flags = flags;
      phase.stage.radix = static_cast<std::uint32_t>(radix);
      phase.stage.index_step = static_cast<std::uint32_t>(before * after);
      if (!left.empty()) {
        phase.stage.first_powers = tables_.add({radix * after, 1, after});
        phase.stage.powers_pitch = static_cast<std::uint32_t>(after);
      }
      phases_.push_back(std::move(phase));
    }
    return reversed(digits);
  }

  void add_move(std::span<const Digit> digits, std::uint32_t flags) {
    Phase phase = each_job(Index{1} << line_shift_, 1, request_.length,
                           [&](Index index) { return Job{place_of(digits, index), index}; });
    phase.step = {Index{1} << line_shift_, 0, 0};
    phase.stage.flags = flags;
    phase.stage.line_shift = static_cast<std::uint32_t>(line_shift_);
    phases_.push_back(std::move(phase));
  }

  /// How many items share the pieces of a line.
  Index share(const Access& access, Index count) const {
    const Index run =
        access.across == 1 ? shortest_run_bytes / static_cast<Index>(request_.element_bytes) : 1;
    return std::min(std::max(items_ / lines_, run), count);
  }
  void add_pieces(std::span<const Digit> digits, const Access& access, Index count) {
    phases_.push_back(each_job(lines_, access.across, share(access, count),
                               [&](Index k) { return Job{{}, k, 0, place_of(digits, k)}; }));
  }
  Pieces emit_pieces(const Phase& phase, const Gaps& gaps, Index count) {
    return {emit(phase, gaps), static_cast<std::uint32_t>(count),
            static_cast<std::uint32_t>(std::ssize(phase.jobs) / lines_)};
  }

  void list_phases() {
    if (!request_.in.is_direct) add_pieces(digits_, request_.in, request_.gathered_pieces);
    if (moves_in_) add_move(digits_, Stage::loads);
    const bool loads = request_.in.is_direct && !moves_in_;
    const std::uint32_t last_flags =
        request_.last_flags | (request_.out.is_direct && !moves_out_ ? Stage::stores : 0);
    result_digits_ = add_transform(digits_, loads, request_.convolves ? Stage::filters : last_flags);
    if (request_.convolves) result_digits_ = add_transform(result_digits_, false, last_flags);
    if (moves_out_) add_move(result_digits_, Stage::stores);
    if (!request_.out.is_direct) add_pieces(result_digits_, request_.out, request_.finished_pieces);
  }

  Index bank_of(const Job& job, const Gaps& gaps) const {
    return gaps.slot(job.place + job.first_piece) & (banks_ - 1);
  }

  /// How many times an access of the phase takes the least that it could.
  double conflicts(const Phase& phase, const Gaps& gaps) const {
    constexpr Index sampled_rows = 12;
    const Index count = std::ssize(phase.jobs);
    const Index together = phase.is_free ? count : banks_,
                end = phase.is_free ? count : std::min(count, sampled_rows * banks_);
    Index turns = 0;
    for (Index first = 0; first < end; first += together) {
      Index taken[bank_row_bytes / sizeof(Phasor<float>)] = {};
      for (Index k = first; k < std::min(first + together, end); ++k) ++taken[bank_of(phase.jobs[k], gaps)];
      turns += std::ranges::max(taken);
    }
    return static_cast<double>(turns) / static_cast<double>(divide_up(end, banks_));
  }

  Gaps choose_gaps() const {
    // Room costs as well, since fewer groups then fit a compute unit.
    constexpr double cost_of_room = 4;
    const Index room = static_cast<Index>(request_.local_bytes / request_.element_bytes) / lines_;
    Gaps best{block_, request_.length};
    double least = 1e9;
    for (Index top_gap = 0; top_gap < (block_ > 1 ? banks_ : 1); ++top_gap) {
      for (Index line_gap = 0; line_gap < (lines_ > 1 ? banks_ : 1); ++line_gap) {
        const Gaps gaps{block_ + top_gap, request_.length + (digits_.front().radix - 1) * top_gap + line_gap};
        if (gaps.line_pitch > room) break;
        const double room_cost =
            cost_of_room * static_cast<double>(gaps.line_pitch) / static_cast<double>(request_.length);
        double cost = room_cost + static_cast<double>(phases_.size());
        for (auto phase = phases_.begin(); phase != phases_.end() && cost < least; ++phase)
          cost += (conflicts(*phase, gaps) - 1) * (phase->is_free ? 2 : 1);
        if (cost < least) least = cost, best = gaps;
      }
    }
    return best;
  }

  /// Appends a phase's tasks, and returns how many rounds they take. Those whose order is free are dealt out,
  /// so that neighbours use different banks.
  std::uint32_t emit(const Phase& phase, const Gaps& gaps) {
    std::vector<std::pair<Index, const Job*>> order;
    std::vector<Index> dealt(banks_);
    for (const Job& job : phase.jobs)
      order.emplace_back(phase.is_free ? dealt[bank_of(job, gaps)]++ : 0, &job);
    std::ranges::sort(order);
    for (const auto& [turn, job] : order)
      tables_.tasks.emplace_back(gaps.slot(job->place), job->place.line, job->index, job->powers);
    const Index rounds = divide_up(std::ssize(order), items_);
    tables_.tasks.insert(tables_.tasks.end(), rounds * items_ - std::ssize(order), idle_task);
    return static_cast<std::uint32_t>(rounds);
  }

  const TileRequest& request_;
  TileTables& tables_;
  Index banks_;
  /// The most significant first.
  std::vector<Digit> digits_, result_digits_;
  /// The elements that share their first digit.
  Index block_ = 1;
  Index lines_ = 1, items_ = 1;
  bool moves_in_ = false, moves_out_ = false;
  int line_shift_ = 0;
  std::vector<Phase> phases_;
};

}  // namespace

std::uint32_t TileTables::add(const PowerTable& table) {
  Index first = 0;
  for (const PowerTable& earlier : powers) {
    if (earlier.order == table.order && earlier.step == table.step && earlier.count == table.count)
      return static_cast<std::uint32_t>(first);
    first += 3 * earlier.count;
  }
  powers.push_back(table);
  return static_cast<std::uint32_t>(first);
}

std::vector<Index> radices_of(Index length) {
  if (length == 1) return {1};
  std::vector<Index> radices;
  for (int count = 1; !add_radices(length, count, max_radix, radices);) ++count;
  return radices;
}

TilePlan plan_tile(const TileRequest& request, TileTables& tables) { return Planner(request, tables).plan(); }

}  // namespace kiln::detail::fourier
