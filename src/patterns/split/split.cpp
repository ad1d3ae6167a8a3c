// Making splits, and dealing a loop's range to their parts.
#include <algorithm>
#include <string>

#include "kernel/describe.hpp"
#include "patterns/split/agreement.hpp"
#include "patterns/split/state.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::detail {
namespace {

using std::to_string;

thread_local const PartScope* innermost_scope = nullptr;

Traffic plan_traffic(const std::vector<Border>& borders, const HeldPart& part, int rank) {
  std::vector<Index> offsets;
  std::vector<Message> messages;
  for (const Border& border : borders) {
    if (messages.empty() || messages.back().peer != border.peer) {
      messages.push_back({border.peer, std::ssize(offsets), 0});
    }
    messages.back().count += count_cells(border.cells);
    for_each_row(border.cells, part.stored, rank, [&](Index first, Index length) {
      for (Index k = 0; k < length; ++k) offsets.push_back(first + k);
    });
  }
  const Array<Index> table(offsets.size(), part.device);
  copy_to_device(part.device.default_queue(), table.buffer(), 0, offsets.data(),
                 offsets.size() * sizeof(Index));
  return {table, messages};
}

Index last_of(const RangeAxis& axis) { return axis.begin + (axis.extent - 1) * axis.step; }

/// The same indices, counting up.
RangeAxis ascending(RangeAxis axis) {
  if (axis.step > 0) return axis;
  axis.begin = last_of(axis);
  axis.step = -axis.step;
  return axis;
}

RangeAxis clipped(RangeAxis axis, Index begin, Index end) {
  const auto below = [&](Index bound) {
    return bound <= axis.begin ? 0 : std::min(divide_up(bound - axis.begin, axis.step), axis.extent);
  };
  const Index skipped = below(begin);
  axis.extent = below(end) - skipped;
  if (axis.extent > 0) axis.begin += skipped * axis.step;
  return axis;
}

void check_range(const char* operation, const Decomposition& decomposition,
                 std::span<const RangeAxis> range) {
  const CellBox allowed = decomposition.with_fixed_edges(decomposition.all_cells());
  for (std::size_t axis = 0; axis < range.size(); ++axis) {
    const RangeAxis given = ascending(range[axis]);
    if (given.begin >= allowed.begin[axis] && last_of(given) < allowed.end[axis]) continue;
    refuse(operation, "the range runs from " + to_string(given.begin) + " to " + to_string(last_of(given)) +
                          " along axis " + to_string(axis) + ", but the split only from " +
                          to_string(allowed.begin[axis]) + " to " + to_string(allowed.end[axis] - 1));
  }
}

std::vector<CellBox> boxes_of(const Decomposition& decomposition, int part, Zone zone) {
  CellBox rest = decomposition.with_fixed_edges(decomposition.cells(part));
  if (zone == Zone::whole) return {rest};
  const CellBox interior = decomposition.interior(part, rest);
  if (zone == Zone::interior) return {interior};
  std::vector<CellBox> slabs;
  for (int axis = 0; axis < decomposition.rank(); ++axis) {
    slabs.emplace_back(rest).end[axis] = interior.begin[axis];
    slabs.emplace_back(rest).begin[axis] = interior.end[axis];
    rest.begin[axis] = interior.begin[axis];
    rest.end[axis] = interior.end[axis];
  }
  return slabs;
}

bool runs_on_host(Device device) {
  return target_of(device) == Target::cpu || target_of(device) == Target::check;
}

}  // namespace

std::shared_ptr<SplitState> make_split(const SplitRequest& request, std::span<const Device> devices,
                                       std::unique_ptr<Network> network) {
  // First, so that a request that is wrong on only one process is an error on all.
  if (network) agree(*network, "Split", describe(request));
  const runtime::DefaultFloatEnvironment floats;
  const int first = network ? network->process() : 0;
  const Decomposition decomposition(request,
                                    network ? network->process_count() : static_cast<int>(devices.size()));
  std::vector<SplitState::Part> parts;
  for (int number = first; const Device device : devices) {
    const HeldPart part{device, decomposition.cells(number), decomposition.stored(number)};
    parts.push_back({part, number, plan_traffic(decomposition.outgoing(number), part, decomposition.rank()),
                     plan_traffic(decomposition.incoming(number), part, decomposition.rank())});
    ++number;
  }
  return std::make_shared<SplitState>(SplitState{decomposition, std::move(parts), std::move(network), {}});
}

int SplitState::next_tag(const char* operation) {
  if (interrupted)
    refuse(operation, "an earlier error interrupted the messages of this split; make a new one");
  return last_tag = (last_tag + 1) % Network::tag_count;
}

void SplitState::agree_on(const char* operation, const std::string& claim, const std::string& objection) {
  if (!network) {
    if (!objection.empty()) refuse(operation, objection);
    return;
  }
  ++steps;
  const std::uint64_t earlier = std::exchange(history, 0);
  const std::string past =
      earlier == 0 ? ""
                   : ", after exchanges and reductions whose types have the digest " + to_string(earlier);
  communicate([&] { agree(*network, operation, operation + (" of " + claim) + past, objection); });
}

void SplitState::agree_on_step(const char* operation, const ElementType& element) {
  constexpr std::uint64_t first_steps = 64, later_interval = 1024;
  if (!network) return;
  if (steps < first_steps || steps % later_interval == 0) return agree_on(operation, describe(element));
  ++steps;
  const char type[] = {static_cast<char>(element.kind), static_cast<char>(element.digits),
                       static_cast<char>(element.bytes), static_cast<char>(element.bytes >> 8)};
  history = digest_of({type, sizeof type}, digest_of(operation, history));
}

void SplitState::communicate(const std::function<void()>& calls) const {
  const DeviceState& device = parts[0].device.state();
  device.require_own();
  device.driver->while_current(calls);
}

std::span<const Index> shape_of(const SplitState& split) { return split.decomposition.shape(); }
std::span<const Index> parts_along_axes(const SplitState& split) { return split.decomposition.parts(); }
int held_count(const SplitState& split) { return static_cast<int>(split.parts.size()); }

const HeldPart& held_part(const SplitState& split, int part) {
  if (part < 0 || part >= held_count(split)) {
    refuse("Split", "there is no local part " + to_string(part) + "; this process holds " +
                        to_string(held_count(split)));
  }
  return split.parts[part];
}

bool is_process(const SplitState& split, int process) {
  return process == (split.network ? split.network->process() : 0);
}

void combine_across_processes(SplitState& split, const ElementType& result, void* value,
                              const Combiner& combiner) {
  if (!split.network) return;
  split.agree_on_step("parallel_reduce", result);
  split.communicate(
      [&] { combine_if_alike(*split.network, "parallel_reduce", split.history, value, combiner); });
}

std::vector<SplitLaunch> plan_split_loop(const char* operation, const SplitState& split,
                                         std::span<const RangeAxis> range, Zone zone) {
  const auto is_empty = [](std::span<const RangeAxis> axes) {
    return std::ranges::count(axes, 0, &RangeAxis::extent) > 0;
  };
  std::vector<SplitLaunch> launches;
  if (is_empty(range)) return launches;
  check_range(operation, split.decomposition, range);
  for (int part = 0; part < held_count(split); ++part) {
    for (const CellBox& box : boxes_of(split.decomposition, split.parts[part].number, zone)) {
      SplitLaunch launch{part, {}};
      for (std::size_t axis = 0; axis < range.size(); ++axis) {
        launch.axes[axis] = clipped(ascending(range[axis]), box.begin[axis], box.end[axis]);
      }
      if (!is_empty({launch.axes.data(), range.size()})) launches.push_back(launch);
    }
  }
  std::ranges::sort(launches, {}, [&](const SplitLaunch& launch) {
    return std::pair(runs_on_host(split.parts[launch.part].device), launch.part);
  });
  return launches;
}

PartScope::PartScope(const SplitState& split, int part) noexcept
    : split_(&split), part_(part), outer_(std::exchange(innermost_scope, this)) {}

PartScope::~PartScope() { innermost_scope = outer_; }

int PartScope::part_of(const char* operation, const SplitState& split) {
  if (innermost_scope == nullptr) {
    refuse(operation,
           "an argument is a SplitArray, so put its Split before the range, or pass array.local()");
  }
  if (innermost_scope->split_ != &split)
    refuse(operation, "a SplitArray belongs to another Split than the loop's");
  return innermost_scope->part_;
}

}  // namespace kiln::detail
