// Choosing a split's cuts, and finding its neighbours.
#include "patterns/split/decomposition.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <tuple>

#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

using std::to_string;

/// Tries every way to deal the factors of the part count to the axes.
class CutSearch {
 public:
  CutSearch(const SplitRequest& request, Index part_count) : request_(request), trial_(request.shape.size()) {
    deal(0, part_count);
    if (best_.empty()) {
      refuse("Split", "parts = " + describe(request.parts) + " cannot make " + to_string(part_count) +
                          ", the number of devices or ranks");
    }
  }

  const std::vector<Index>& best() const { return best_; }

 private:
  /// Whether a part is too thin for its ghost cells, less the parts with cells, and the area of the cuts.
  using Cost = std::tuple<bool, Index, double>;

  // Earlier axes win ties, since their faces are contiguous.
  void deal(std::size_t axis, Index left) {  // NOLINT(misc-no-recursion)
    if (axis == trial_.size()) {
      if (left == 1 && (best_.empty() || cost(trial_) < cost(best_))) best_ = trial_;
      return;
    }
    for (Index parts = left; parts >= 1; --parts) {
      if (left % parts != 0 || (request_.parts[axis] != 0 && request_.parts[axis] != parts)) continue;
      trial_[axis] = parts;
      deal(axis + 1, left / parts);
    }
  }

  Cost cost(const std::vector<Index>& parts) const {
    bool too_thin = false;
    Index busy = 1;
    double area = 0;
    for (std::size_t axis = 0; axis < parts.size(); ++axis) {
      const Index extent = std::max<Index>(request_.shape[axis], 1);
      const Index used = std::min(parts[axis], extent);
      too_thin |= used > 1 && extent / used < request_.ghosts[axis];
      busy *= used;
      area += static_cast<double>(used - 1) / static_cast<double>(extent);
    }
    return {too_thin, -busy, static_cast<float>(area)};  // rounded, so that equal areas tie
  }

  const SplitRequest& request_;
  std::vector<Index> trial_, best_;
};

std::vector<Index> even_cuts(Index extent, Index parts) {
  std::vector<Index> cuts;
  for (Index k = 0; k <= parts; ++k) cuts.push_back(extent / parts * k + std::min(k, extent % parts));
  return cuts;
}

std::vector<Index> weighted_cuts(Index extent, std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(weights) < 0) {
    refuse("Split", "weights must be finite, not negative, and not all zero");
  }
  std::vector<Index> cuts{0};
  double before = 0;
  for (const double weight : weights) {
    before += weight;
    cuts.push_back(std::min<Index>(std::llround(static_cast<double>(extent) * (before / total)), extent));
  }
  cuts.back() = extent;
  return cuts;
}

std::vector<Index> choose_parts(const SplitRequest& request, Index part_count) {
  if (request.weights.empty()) return CutSearch(request, part_count).best();
  if (std::ssize(request.weights) != part_count) {
    refuse("Split",
           to_string(request.weights.size()) + " weights were given for " + to_string(part_count) + " parts");
  }
  std::vector<Index> parts(request.shape.size(), 1);
  parts[0] = part_count;
  if (!std::ranges::equal(request.parts, parts,
                          [](Index asked, Index got) { return asked == 0 || asked == got; })) {
    refuse("Split", "weights cut only the first axis, but parts = " + describe(request.parts));
  }
  return parts;
}

}  // namespace

Decomposition::Decomposition(const SplitRequest& request, int part_count)
    : shape_(request.shape.begin(), request.shape.end()), part_count_(part_count), corners_(request.corners) {
  count_bytes("Split", shape_, 1);
  if (part_count == 0) refuse("Split", "the list of devices is empty");
  parts_ = choose_parts(request, part_count);
  for (int axis = 0; axis < rank(); ++axis) {
    const bool weighted = axis == 0 && !request.weights.empty();
    axes_.push_back(
        {weighted ? weighted_cuts(shape_[0], request.weights) : even_cuts(shape_[axis], parts_[axis]),
         request.ghosts[axis], request.periodic[axis]});
    check_ghosts(axis);
  }
}

void Decomposition::check_ghosts(int axis) const {
  const AxisCuts& along = axes_[axis];
  const std::string subject = "the ghost width " + to_string(along.ghosts) + " along axis " + to_string(axis);
  if (along.ghosts < 0) refuse("Split", subject + " is negative");
  if (along.ghosts > (INT64_MAX - shape_[axis]) / 2) refuse("Split", subject + " overflows an Index");
  for (Index place = 0; place < parts_[axis]; ++place) {
    const Index width = along.width(place);
    if (width > 0 && width < along.ghosts && (along.periodic || width < shape_[axis])) {
      refuse("Split", subject + " is larger than a part, which has " + to_string(width) + " of its " +
                          to_string(shape_[axis]) + " cells; use fewer parts or fewer ghost cells");
    }
  }
}

std::optional<Index> Decomposition::AxisCuts::neighbour(Index place, Index side) const {
  const Index count = std::ssize(cuts) - 1;
  if (ghosts == 0 || cuts.back() == 0) return std::nullopt;
  do {
    place += side;
    if (!periodic && (place < 0 || place == count)) return std::nullopt;
    place = (place + count) % count;
  } while (width(place) == 0);
  return place;
}

Position<max_rank> Decomposition::place_of(int part) const {
  Position<max_rank> place;
  Index rest = part;
  for (int axis = rank() - 1; axis >= 0; rest /= parts_[axis--]) place[axis] = rest % parts_[axis];
  return place;
}

CellBox Decomposition::all_cells() const {
  CellBox box;
  box.end.fill(1);
  std::ranges::copy(shape_, box.end.begin());
  return box;
}

CellBox Decomposition::with_fixed_edges(CellBox box) const {
  if (count_cells(box) == 0) return box;
  for (int axis = 0; axis < rank(); ++axis) {
    if (axes_[axis].periodic) continue;
    if (box.begin[axis] == 0) box.begin[axis] -= axes_[axis].ghosts;
    if (box.end[axis] == shape_[axis]) box.end[axis] += axes_[axis].ghosts;
  }
  return box;
}

CellBox Decomposition::cells(int part) const {
  const Position<max_rank> place = place_of(part);
  CellBox box = all_cells();
  for (int axis = 0; axis < rank(); ++axis) {
    box.begin[axis] = axes_[axis].cuts[place[axis]];
    box.end[axis] = axes_[axis].cuts[place[axis] + 1];
  }
  return box;
}

CellBox Decomposition::stored(int part) const {
  CellBox box = cells(part);
  if (count_cells(box) == 0) return box;
  for (int axis = 0; axis < rank(); ++axis) {
    box.begin[axis] -= axes_[axis].ghosts;
    box.end[axis] += axes_[axis].ghosts;
  }
  return box;
}

CellBox Decomposition::interior(int part, CellBox box) const {
  const Position<max_rank> place = place_of(part);
  for (int axis = 0; axis < rank(); ++axis) {
    const AxisCuts& along = axes_[axis];
    if (along.neighbour(place[axis], -1))
      box.begin[axis] = std::min(box.begin[axis] + along.ghosts, box.end[axis]);
    if (along.neighbour(place[axis], 1))
      box.end[axis] = std::max(box.end[axis] - along.ghosts, box.begin[axis]);
  }
  return box;
}

// Data travel in `direction`, so a part sends to that side and receives from the opposite one.
std::optional<Border> Decomposition::border(int part, const Position<max_rank>& direction,
                                            bool outgoing) const {
  const Position<max_rank> place = place_of(part);
  CellBox box = with_fixed_edges(cells(part));
  Index peer = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    const AxisCuts& along = axes_[axis];
    const Index side = outgoing ? direction[axis] : -direction[axis];
    const std::optional<Index> next = side == 0 ? place[axis] : along.neighbour(place[axis], side);
    if (!next) return std::nullopt;
    peer = peer * parts_[axis] + *next;
    if (side == 0) continue;
    const Index face = side < 0 ? box.begin[axis] : box.end[axis];
    box.begin[axis] = direction[axis] > 0 ? face - along.ghosts : face;
    box.end[axis] = box.begin[axis] + along.ghosts;
  }
  return Border{static_cast<int>(peer), box};
}

std::vector<Border> Decomposition::borders(int part, bool outgoing) const {
  if (count_cells(cells(part)) == 0) return {};
  std::multimap<int, Border> by_peer;
  Index directions = 1;
  for (int axis = 0; axis < rank(); ++axis) directions *= 3;
  for (Index number = 0; number < directions; ++number) {
    Position<max_rank> direction;
    for (Index axis = 0, rest = number; axis < rank(); ++axis, rest /= 3) direction[axis] = rest % 3 - 1;
    const Index moving = max_rank - std::ranges::count(direction, 0);
    if (moving == 0 || (moving > 1 && !corners_)) continue;
    if (const auto next = border(part, direction, outgoing)) by_peer.emplace(next->peer, *next);
  }
  std::vector<Border> found;
  for (const auto& entry : by_peer) found.push_back(entry.second);
  return found;
}

}  // namespace kiln::detail
