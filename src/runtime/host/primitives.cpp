// The kernel primitives as the host runs them. Outside a kernel, the caller is a group of one item.
#include "kiln/detail/abi/primitives.hpp"

#include <algorithm>

#include "kiln/detail/abi/check.hpp"
#include "runtime/host/group.hpp"
#include "runtime/launch/texts.hpp"
#include "runtime/support.hpp"

namespace kiln::detail {
namespace {

using runtime::Collective;
using runtime::concat;
using runtime::Group;

std::uint64_t subgroup_collective(Collective collective, std::uint32_t value, std::uint32_t lane,
                                  std::uint64_t site) {
  Group* group = Group::current();
  return group != nullptr ? group->subgroup_collective(collective, value, lane, site) : value;
}

[[noreturn]] void fail_index(Group& group, const char* text, Index index, Index extent) {
  if (Failure* failure = group.record_failure(text)) {
    failure->has_index = 1;
    failure->index = index;
    failure->extent = extent;
  }
  group.stop();
}

}  // namespace

extern "C" {

std::uint32_t kiln_local_id(int dimension) noexcept {
  const Group* group = Group::current();
  return group != nullptr ? group->item().id[dimension] : 0;
}

std::uint32_t kiln_local_size(int dimension) noexcept {
  const Group* group = Group::current();
  return group != nullptr ? group->size(dimension) : 1;
}

Index kiln_group_id(int dimension) noexcept {
  const Group* group = Group::current();
  return group != nullptr ? group->id(dimension) : 0;
}

void kiln_barrier_at(std::uint64_t site) {
  if (Group* group = Group::current()) group->barrier(site);
}

void kiln_barrier() { kiln_barrier_at(0); }

std::uint32_t kiln_subgroup_width() noexcept {
  const Group* group = Group::current();
  return group != nullptr ? group->subgroup_width() : 1;
}

void kiln_subgroup_barrier_at(std::uint64_t site) {
  subgroup_collective(Collective::subgroup_barrier, 0, 0, site);
}

std::uint32_t kiln_subgroup_shuffle_at(std::uint32_t value, std::uint32_t lane, std::uint64_t site) {
  return static_cast<std::uint32_t>(subgroup_collective(Collective::shuffle, value, lane, site));
}

std::uint64_t kiln_subgroup_ballot_at(bool predicate, std::uint64_t site) {
  return subgroup_collective(Collective::ballot, predicate ? 1 : 0, 0, site);
}

void kiln_subgroup_barrier() { kiln_subgroup_barrier_at(0); }

std::uint32_t kiln_subgroup_shuffle(std::uint32_t value, std::uint32_t lane) {
  return kiln_subgroup_shuffle_at(value, lane, 0);
}

std::uint64_t kiln_subgroup_ballot(bool predicate) { return kiln_subgroup_ballot_at(predicate, 0); }

Together* kiln_together() noexcept {
  static thread_local Together outside_kernels{};
  const Group* group = Group::current();
  return group != nullptr ? &group->item().together : &outside_kernels;
}

void* kiln_local_acquire(std::size_t bytes, std::size_t alignment, std::uint64_t site) {
  Group* group = Group::current();
  if (group == nullptr) runtime::fail("Local: local memory exists only inside a kernel");
  try {
    return group->arena().acquire(group->item().locals, bytes, alignment, site);
  } catch (const Error& error) {
    group->record_failure(error.what());
  }
  group->stop();
}

void kiln_local_release(void* storage) noexcept {
  if (Group* group = Group::current()) std::erase(group->item().locals, storage);
}

void* kiln_dynamic_local() noexcept {
  Group* group = Group::current();
  return group != nullptr ? group->arena().dynamic() : nullptr;
}

Status* kiln_status() noexcept {
  const Group* group = Group::current();
  return group != nullptr ? static_cast<Status*>(group->launch().status->host) : nullptr;
}

std::uint32_t kiln_label() noexcept {
  const Group* group = Group::current();
  return group != nullptr ? group->launch().state.label : 0;
}

std::uint64_t kiln_text(const char* literal) { return runtime::add_text(literal); }

void kiln_set_position(int axis, Index position) noexcept {
  const Group* group = Group::current();
  if (group == nullptr) return;
  runtime::ItemState& item = group->item();
  item.position[axis] = position;
  item.rank = std::max<std::uint32_t>(item.rank, axis + 1);
  if (axis == 0) {
    ++item.iterations;
    item.actor = 0;
    item.polled_address = nullptr;
  }
}

void kiln_fail(const char* literal, const char* file, std::uint32_t line) {
  const auto text = [&] { return file != nullptr ? concat(file, ":", line, ": ", literal) : literal; };
  Group* group = Group::current();
  if (group == nullptr) throw Error(text());
  group->record_failure(text());
  group->stop();
}

void kiln_fail_index(Index index, Index extent) {
  constexpr const char* cause = "index out of bounds";
  Group* group = Group::current();
  if (group == nullptr) runtime::fail(cause, " (index ", index, ", extent ", extent, ")");
  fail_index(*group, cause, index, extent);
}

void kiln_fail_at(std::uint64_t text) { kiln_fail(runtime::find_text(text), nullptr, 0); }

void kiln_fail_index_at(Index index, Index extent, std::uint64_t text) {
  fail_index(*Group::current(), runtime::find_text(text), index, extent);
}

void kiln_check_index_at(Index index, Index extent, std::uint64_t text) {
  if (static_cast<std::uint64_t>(index) >= static_cast<std::uint64_t>(extent))
    kiln_fail_index_at(index, extent, text);
}

[[gnu::noinline]] void kiln_on_failure(const char* text) { asm volatile("" : : "r"(text)); }

void kiln_stop() {
  Group* group = Group::current();
  if (group == nullptr) runtime::fail("a kernel's code failed outside a launch");
  group->stop();
}

}  // extern "C"
}  // namespace kiln::detail
