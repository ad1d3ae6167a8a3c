#include "gradient/variable.hpp"

#include <algorithm>
#include <unordered_map>

#include "runtime/support.hpp"

namespace kiln::gradient {
namespace {

/// Its lock is taken last, since an allocation may be released under any other.
struct Table {
  detail::Mutex mutex;
  std::unordered_map<const Allocation*, std::vector<VariablePointer>> variables;
};

struct VariablesLock {
  runtime::RecursiveMutex mutex;
};

bool has_no_gaps(const Area& area) {
  Area run = area;
  run.widen(area);
  return run == area;
}

}  // namespace

bool Areas::overlaps(const Area& area) const {
  return std::ranges::any_of(areas_, [&](const Area& each) { return each.overlaps(area); });
}

void Areas::add(Area area) {
  constexpr std::size_t most_areas = 64;
  if (area.empty() || std::ranges::any_of(areas_, [&](const Area& each) { return each.contains(area); }))
    return;
  const bool is_crowded = areas_.size() == most_areas;
  std::erase_if(areas_, [&](const Area& each) {
    const bool adjoins = each.begin() <= area.end() && area.begin() <= each.end();
    if (is_crowded || (adjoins && has_no_gaps(area) && has_no_gaps(each))) area.widen(each);
    return area.contains(each);
  });
  areas_.push_back(area);
}

void Areas::remove(const Area& area) {
  std::vector<Area> left;
  const auto keep_run = [&](std::uintptr_t begin, std::uintptr_t end) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (begin < end) left.emplace_back(reinterpret_cast<const void*>(begin), end - begin);
  };
  for (const Area& each : areas_) {
    if (area.contains(each)) continue;
    if (has_no_gaps(area) && has_no_gaps(each) && each.overlaps(area)) {
      keep_run(each.begin(), area.begin());
      keep_run(area.end(), each.end());
    } else {
      left.push_back(each);
    }
  }
  areas_.clear();
  for (const Area& each : left) add(each);
}

Variable::Variable(Recorder& recorder, const Allocation& allocation, Arithmetic arithmetic)
    : recorder(recorder),
      device(*allocation.device),
      span(Area(allocation.data, allocation.bytes)),
      is_shared_with_host(allocation.foreign || allocation.holds_containers),
      shadow(device, span, arithmetic) {}

std::shared_ptr<Version> Variable::version(Allocation& allocation, Span part) {
  const Buffer buffer = runtime::share(allocation);
  const bool can_compare = may_change_unseen() && buffer.host_data() != nullptr;
  if (auto known = present.find(part)) {
    // What another library writes to a device's memory cannot be seen at all, unless it was handed over.
    if (can_compare ? known->equals(buffer) : !(is_handed_over && active.empty())) return known;
  }
  auto version = present.add({buffer}, part);
  if (can_compare) version->note_host_bytes();
  if (is_shared_with_host || is_handed_over) version->detach(nullptr);
  // The host does not wait for the copy before it writes.
  if (can_compare) runtime::Fence::now(nullptr).wait_quietly();
  return version;
}

std::unique_lock<runtime::RecursiveMutex> lock_variables() {
  return std::unique_lock(runtime::immortal<VariablesLock>().mutex);
}

std::vector<VariablePointer> variables_of(const Allocation& root) {
  auto& table = runtime::immortal<Table>();
  const std::scoped_lock lock(table.mutex);
  const auto found = table.variables.find(&root);
  return found != table.variables.end() ? found->second : std::vector<VariablePointer>();
}

VariablePointer find_variable(const Allocation& root, const Recorder& recorder) {
  auto& table = runtime::immortal<Table>();
  const std::scoped_lock lock(table.mutex);
  const auto found = table.variables.find(&root);
  if (found == table.variables.end()) return nullptr;
  for (const VariablePointer& variable : found->second) {
    if (&variable->recorder == &recorder) return variable;
  }
  return nullptr;
}

void add_variable(const Allocation& root, VariablePointer variable) {
  auto& table = runtime::immortal<Table>();
  const std::scoped_lock lock(table.mutex);
  table.variables[&root].push_back(std::move(variable));
}

void forget_variables(const Allocation& root) {
  auto& table = runtime::immortal<Table>();
  decltype(table.variables)::node_type dropped;  // after the lock, since a shadow is an allocation too
  const std::scoped_lock lock(table.mutex);
  dropped = table.variables.extract(&root);
}

void forget_variables(const Recorder& recorder) {
  auto& table = runtime::immortal<Table>();
  std::vector<VariablePointer> dropped;  // after the lock
  const std::scoped_lock lock(table.mutex);
  for (auto entry = table.variables.begin(); entry != table.variables.end();) {
    std::erase_if(entry->second, [&](const VariablePointer& variable) {
      if (&variable->recorder == &recorder) dropped.push_back(variable);
      return &variable->recorder == &recorder;
    });
    entry = entry->second.empty() ? table.variables.erase(entry) : std::next(entry);
  }
}

std::vector<std::pair<Buffer, VariablePointer>> live_variables(const Recorder& recorder) {
  auto& table = runtime::immortal<Table>();
  std::vector<std::pair<Buffer, VariablePointer>> live;
  const std::scoped_lock lock(table.mutex);
  for (const auto& [allocation, variables] : table.variables) {
    for (const VariablePointer& variable : variables) {
      if (&variable->recorder != &recorder) continue;
      if (Buffer buffer = runtime::try_share(const_cast<Allocation&>(*allocation)))
        live.emplace_back(std::move(buffer), variable);
    }
  }
  return live;
}

}  // namespace kiln::gradient
