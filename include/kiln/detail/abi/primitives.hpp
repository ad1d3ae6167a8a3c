// The functions that the kernel language is built on. The plugin knows them by name and replaces them in
// its clones. Host code calls them as written: the runtime defines those that have no body here.
//
// A launch has three dimensions: 0 is x, the fastest. `dimension` must be a constant after inlining.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {
extern "C" {

// Position.

[[gnu::visibility("default")]] std::uint32_t kiln_local_id(int dimension) noexcept;
/// The size that this group was started with. See `kiln_exact_groups`.
[[gnu::visibility("default")]] std::uint32_t kiln_local_size(int dimension) noexcept;
[[gnu::visibility("default")]] Index kiln_group_id(int dimension) noexcept;
/// True where edge groups always start at their real size. Elsewhere they may start whole, and the kernel
/// must send the spare items home first; the runtime does that only when they cannot hold up the others.
inline bool kiln_exact_groups() noexcept { return true; }

// Cooperation.

[[gnu::visibility("default")]] void kiln_barrier();
/// What the plugin calls instead on `check`. `site` is a text id that differs for each inlined barrier.
[[gnu::visibility("default")]] void kiln_barrier_at(std::uint64_t site);
/// Lanes in a whole subgroup: a power of two up to 64. Subgroups tile the group's items in linear order.
[[gnu::visibility("default")]] std::uint32_t kiln_subgroup_width() noexcept;
[[gnu::visibility("default")]] void kiln_subgroup_barrier();
/// The `value` of the given lane, which is taken modulo the width. Unspecified if that lane does not exist.
[[gnu::visibility("default")]] std::uint32_t kiln_subgroup_shuffle(std::uint32_t value, std::uint32_t lane);
[[gnu::visibility("default")]] std::uint64_t kiln_subgroup_ballot(bool predicate);

/// The items that are in the same iteration of every loop round the caller, and so can share one more.
enum class Together : int { group, subgroup, item };
/// A private variable of the item, which starts as `Together::group`.
[[gnu::visibility("default")]] Together* kiln_together() noexcept;

// Local memory.

/// Storage for one `Local`, with constant `bytes` and `alignment`. The plugin gives each inlined call its
/// own. The runtime tells declarations apart by `site`, and by how many from that site the item still holds.
[[gnu::visibility("default")]] void* kiln_local_acquire(std::size_t bytes, std::size_t alignment,
                                                        std::uint64_t site);
[[gnu::visibility("default")]] void kiln_local_release(void* storage) noexcept;
/// The local memory that was sized at launch, aligned to 64 bytes.
[[gnu::visibility("default")]] void* kiln_dynamic_local() noexcept;

// Failure and printing.

/// The queue's status block, in global memory.
[[gnu::visibility("default")]] Status* kiln_status() noexcept;
/// Stands for this launch's label in a `Failure`.
[[gnu::visibility("default")]] std::uint32_t kiln_label() noexcept;
/// The `text_id` of a string literal, which the runtime can then look up.
[[gnu::visibility("default")]] std::uint64_t kiln_text(const char* literal);
/// Notes the item's global index along a constant axis, for a later failure to report.
[[gnu::visibility("default")]] void kiln_set_position(int axis, Index position) noexcept;
/// Records a failure and ends the item. Outside a kernel it throws `kiln::Error`. `file` may be null.
[[noreturn, gnu::visibility("default")]] void kiln_fail(const char* literal, const char* file,
                                                        std::uint32_t line);
[[noreturn, gnu::visibility("default")]] void kiln_fail_index(Index index, Index extent);
/// Ends an item after a failure, its own or another's, that is or will be in the status block.
[[noreturn, gnu::visibility("default")]] void kiln_stop();

// Hints to the plugin.

/// Becomes a bounds check on `check`, and in kernels compiled with bounds checks.
inline void kiln_check_index(Index /*index*/, Index /*extent*/) noexcept {}
/// False in a kernel in which nothing can fail.
inline bool kiln_may_fail() noexcept { return true; }
/// Whether an iteration of the kernel's loop is so long that an item should run just one.
inline bool kiln_long_body() noexcept { return false; }
/// From here on a failure of this item sets `word`, unless that is null, for groups that wait for its own.
/// On the host no group waits for another.
inline void kiln_flag_failure(std::uint32_t* /*word*/) noexcept {}
/// Wraps the stride of a view's last axis, which a dense image takes to be 1.
inline Index kiln_last_stride(Index stride) noexcept { return stride; }
/// Wraps a pointer to memory that nothing writes while the kernel runs.
inline const void* kiln_read_only(const void* pointer) noexcept { return pointer; }
/// Wraps a pointer to memory that the kernel reaches through no other argument.
inline void* kiln_no_alias(void* pointer) noexcept { return pointer; }
/// Says that the iterations of the enclosing loop conflict only through atomics. The CPU lowering vectorizes
/// such a loop; GPU lowerings unroll a short one of constant length and start all of its loads first.
inline void kiln_independent_iterations() noexcept {}
/// Wraps an object, with constant `bytes` and `alignment`, whose stores no other item or iteration may see.
inline const void* kiln_own_copy(const void* object, std::size_t /*bytes*/,
                                 std::size_t /*alignment*/) noexcept {
  return object;
}
/// Adds constant `KernelOption` values to the kernel that calls it.
inline void kiln_request(std::uint32_t /*options*/) noexcept {}

// Memory order. Atomics are the compiler's own builtins; these add what C++ cannot say.

/// The constant `scope` of `kiln_scoped` and `kiln_fence`.
enum class AtomicScope : int { subgroup, group, device, system };

/// Wraps the address of an atomic operation to give it a scope. Unwrapped atomics have device scope.
inline void* kiln_scoped(void* address, AtomicScope /*scope*/) noexcept { return address; }
/// `order` is a constant `__ATOMIC_*` value.
inline void kiln_fence(int order, AtomicScope /*scope*/) noexcept { __atomic_thread_fence(order); }

}  // extern "C"
}  // namespace kiln::detail
