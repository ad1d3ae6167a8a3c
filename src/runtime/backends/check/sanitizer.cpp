#include "runtime/backends/check/sanitizer.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::Access;
using Kind = Region::Kind;

constexpr std::uint64_t polls_between_yields = 256;
/// Some seconds' worth, in which another thread could still change the value.
constexpr std::uint64_t max_idle_polls = std::uint64_t{1} << 25;

const char* line_of(const Group& group, std::uint32_t line) {
  return source_line(*group.launch().descriptor->compiled, line);
}

/// The value of an atomic variable, which the host may be changing.
std::uint64_t peek(const std::byte* address, std::size_t bytes) {
  std::uint64_t value = 0;
  for (const auto& byte : std::span(reinterpret_cast<const unsigned char*>(address), bytes)) {
    value = value << 8 | __atomic_load_n(&byte, __ATOMIC_RELAXED);
  }
  return value;
}

std::string count_of(std::size_t bytes) { return concat(bytes, bytes == 1 ? " byte" : " bytes"); }

std::string describe(const Region& region, std::uintptr_t address) {
  const char* name = region.kind == Kind::local      ? "local memory"
                     : region.kind == Kind::unshared ? "a variable"
                                                     : "an array";
  return concat(" at byte ", static_cast<Index>(address - region.start), " of ", name, " of ",
                count_of(region.bytes));
}

/// Names the item in a kernel that has not noted its position, by which a failure would name it.
std::string unnamed_item(const Group& group) {
  return group.item().rank == 0 ? concat(" (in item ", group.item().linear, " of group ", group.id(0), ")")
                                : "";
}

/// Stopping does not unwind the stack, so a string of the caller's would leak. `details` makes it here
/// instead.
template <class Details>
[[noreturn, gnu::cold, gnu::noinline]] void report(Group& group, const char* mistake, std::size_t bytes,
                                                   Access access, const Details& details) {
  group.record_failure(concat(line_of(group, access.line), ": ", mistake, ": ", name_of(kind_of(access)),
                              " of ", count_of(bytes), details(), unnamed_item(group)));
  group.stop();
}

[[noreturn]] void report_stray(Group& group, const Region& region, std::uintptr_t address, std::size_t bytes,
                               Access access) {
  if (region.kind == Kind::freed) {
    report(group, "use of a freed array", bytes, access,
           [] { return "; a view does not keep its array alive"; });
  }
  if (region.kind == Kind::none) {
    report(group, "invalid pointer", bytes, access, [&] {
      return address < 4096 ? " through a null pointer"
                            : " in no array of this device; it may be the host's, or long freed";
    });
  }
  report(group, "out of bounds", bytes, access, [&] { return describe(region, address); });
}

Sanitizer& sanitizer_of(const Group& group) { return static_cast<Sanitizer&>(*group.observer()); }

}  // namespace

void Sanitizer::start_group(std::uint32_t items) {
  std::ranges::fill(written_, 0);
  if (races_ != nullptr) races_->start_group(items);
}

void Sanitizer::pass_barrier() {
  if (races_ != nullptr) races_->order().pass_barrier();
}

void Sanitizer::pass_subgroup_barrier(std::uint32_t subgroup) {
  if (races_ != nullptr) races_->order().pass_subgroup_barrier(subgroup);
}

void Sanitizer::check_fence(Group& group, Access access) {
  operation_.fence(access);
  if (races_ != nullptr) races_->fence(group.item(), access);
}

const void* Sanitizer::check_access(Group& group, const std::byte* address, const void* base,
                                    std::size_t bytes, Access access) {
  if (bytes == 0) return address;
  if (!access.writes && host_copies_.has_pointer(base)) return host_copies_.read(address, bytes);
  const Region region = regions_.find(group, reinterpret_cast<std::uintptr_t>(address),
                                      reinterpret_cast<std::uintptr_t>(base), bytes);
  if (!access.writes && (region.kind == Kind::none || region.kind == Kind::unshared) &&
      (host_copies_.has_address(address) || (region.kind == Kind::none && host_copies_.is_idle(base))))
    return host_copies_.read(address, bytes);
  check_within(group, region, address, bytes, access);
  return address;
}

void Sanitizer::check_within(Group& group, const Region& region, const std::byte* address, std::size_t bytes,
                             Access access) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  if (!region.holds(number, bytes)) report_stray(group, region, number, bytes, access);
  if (region.kind == Kind::unshared) return;

  const auto where = [&] { return describe(region, number); };
  if (const std::size_t alignment = std::size_t{1} << access.alignment_bits; number % alignment != 0) {
    report(group, "misaligned access", bytes, access,
           [&] { return concat(where(), " needs an alignment of ", alignment); });
  }
  check_progress(group, address, bytes, access);
  const bool local = region.kind == Kind::local;
  if (races_ != nullptr) {
    if (std::optional<Race> race = races_->access(group.item(), address, bytes, local, access)) {
      report(group, "data race", bytes, access, [&] {
        const Race other = *std::exchange(race, std::nullopt);
        const bool scoped = access.atomic && is_atomic(other.kind);
        return concat(where(), " is not ordered with ", name_of(other.kind), " by ", other.item, " at ",
                      line_of(group, other.line), scoped ? ", and their scopes do not hold both items" : "");
      });
    }
  }
  if (!local) {
    if (std::optional<QueueRace> race = operation_.access(address, bytes, access)) {
      report(group, "data race", bytes, access,
             [&] { return concat(where(), " ", describe(*std::exchange(race, std::nullopt))); });
    }
    return;
  }
  const auto arena = reinterpret_cast<std::uintptr_t>(group.arena().dynamic());
  if (!check_written(region, region.start - arena, number - region.start, bytes, access)) {
    report(group, "unwritten local memory", bytes, access, where);
  }
}

void Sanitizer::check_progress(Group& group, const std::byte* address, std::size_t bytes, Access access) {
  // A plain read may repeat in a loop that does end. If it is a spin, the yield lets the write run and race.
  if (!access.atomic || !access.reads) idle_polls_ = 0;
  if (!access.reads) return;
  ItemState& item = group.item();
  const std::uint64_t value = access.atomic ? peek(address, bytes) : 0;
  const bool same_address = std::exchange(item.polled_address, address) == address;
  if (std::exchange(item.polled_value, value) != value || !same_address) {
    idle_polls_ = item.polls = 0;
    return;
  }
  if (++idle_polls_ > max_idle_polls) {
    report(group, "endless wait", bytes, access, [] {
      return " keeps finding the same value, and no item of this group changes it; a group cannot wait for "
             "one that has not started";
    });
  }
  if (++item.polls % polls_between_yields == 0) group.yield();
}

bool Sanitizer::check_written(const Region& local, std::size_t start, std::size_t offset, std::size_t bytes,
                              Access access) {
  if (written_.size() < start + local.bytes) written_.resize(start + local.bytes);
  const std::span all(&written_[start], local.bytes);
  const auto touched = all.subspan(offset, bytes);
  if (access.reads && !access.discards && std::ranges::find(touched, 0) != touched.end()) {
    if (!access.copies) return false;
    const std::size_t first = offset - std::min<std::size_t>(offset, access.before);
    const auto object = all.subspan(first, std::min(offset + bytes + access.after, all.size()) - first);
    if (std::ranges::find(object, 1) == object.end()) return false;
  }
  if (access.writes) std::ranges::fill(touched, 1);
  return true;
}

}  // namespace kiln::runtime

namespace kiln::detail {

using runtime::Group;

const void* kiln_check_access(const void* address, const void* base, std::uint64_t bytes,
                              std::uint64_t access) {
  Group& group = *Group::current();
  return runtime::sanitizer_of(group).check_access(group, static_cast<const std::byte*>(address), base, bytes,
                                                   std::bit_cast<Access>(access));
}

void kiln_check_variable(const void* address, const void* base, std::uint64_t bytes, std::uint64_t access,
                         std::uint64_t object_bytes) {
  const runtime::Region variable{runtime::Kind::unshared, reinterpret_cast<std::uintptr_t>(base),
                                 object_bytes};
  if (const auto number = reinterpret_cast<std::uintptr_t>(address); !variable.holds(number, bytes)) {
    runtime::report_stray(*Group::current(), variable, number, bytes, std::bit_cast<Access>(access));
  }
}

void kiln_check_fence(std::uint64_t access) {
  Group& group = *Group::current();
  runtime::sanitizer_of(group).check_fence(group, std::bit_cast<Access>(access));
}

}  // namespace kiln::detail
