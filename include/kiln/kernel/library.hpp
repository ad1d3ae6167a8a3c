// What Kiln's own kernels are written with, beyond the public language. Each algorithm has a CPU body, in
// which a group is one item that runs a long loop, and a GPU body, which runs on every other device.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kiln/detail/abi/descriptor.hpp"
#include "kiln/detail/abi/mode.hpp"
#include "kiln/kernel/layout.hpp"

// Marks the function that runs a CPU body's loop. Below -O3, g++ neither inlines a long body nor vectorizes a
// loop whose length or strides it does not know.
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__)
#define KILN_DETAIL_CHUNK [[gnu::flatten, gnu::optimize("O3")]]
#else
#define KILN_DETAIL_CHUNK
#endif

namespace kiln::detail {

inline constexpr KernelTraits cpu_body{
    .targets = bit(Target::cpu), .group_x = 1, .group_y = 1, .group_z = 1, .whole_groups = true};
inline constexpr KernelTraits gpu_body{.targets = ~bit(Target::cpu), .whole_groups = true};

/// Whether the caller runs outside any kernel. In a kernel this is a constant.
inline bool is_on_host() { return kiln_status() == nullptr; }

/// Whether a group's items run one after another, as on a CPU. In a kernel this is a constant.
inline bool runs_items_in_turn(const Subgroup& subgroup) {
  return kiln_exact_groups() && subgroup.width() == 1;
}

/// Which items are in the same iteration of the loops round the caller.
inline Together& together() { return *kiln_together(); }

inline bool wants_cpu_body(const Queue& queue) { return queue.device().capabilities().prefers_loops; }

inline Geometry flat_geometry(Index groups, Index items) {
  return {.groups = {groups, 1, 1}, .group_size = {static_cast<std::uint32_t>(items), 1, 1}};
}

/// A stride from the closure. The kernel gets a second variant, for launches in which all such strides are 1.
inline Index usually_one(Index stride) { return kiln_last_stride(stride); }

/// Holds each item of the calling kernel to so many registers, on the targets that can.
template <std::uint32_t registers>
void limit_registers() {
  kiln_request(register_budget(registers));
}

/// Whether the calling kernel's loop has so long a body that each item is given one iteration of a tile.
inline bool has_long_body() { return kiln_long_body(); }

/// Says where the running iteration is along a constant axis, for a failure to report.
inline void note_position(int axis, Index position) { kiln_set_position(axis, position); }

/// Calls `f(k)` for `k` below `count`, in a loop whose iterations may be vectorized or overlapped.
template <class F>
void for_each_independent(Index count, const F& f) {
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC ivdep
#endif
  for (Index k = 0; k < count; ++k) {
    kiln_independent_iterations();
    f(k);
  }
}

/// Calls `f(k)` for `k` below `count`, in a loop that is not worth unrolling.
template <class F>
void for_each_rolled(Index count, const F& f) {
  KILN_DETAIL_UNROLL(1)
  for (Index k = 0; k < count; ++k) f(k);
}

inline namespace KILN_DETAIL_MODE {

/// Without the plugin nothing says that a loop's stores spare its closure, unless it reads from a copy.
template <class T>
using Hoisted = std::conditional_t<!has_plugin && sizeof(T) <= 1024 && PlainData<T>, const T, const T&>;

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
