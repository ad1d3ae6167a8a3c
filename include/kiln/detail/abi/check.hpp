// The calls from a `check` image into the runtime, besides the primitives.
// Changing anything here means raising `abi_version`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/detail/abi/primitives.hpp"
#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// The architecture of a `check` image that a device without `double` must refuse.
inline constexpr const char* check_native_double = "native double";

/// The most that an item's private variables may take on `check`.
inline constexpr std::size_t check_private_bytes = std::size_t{1} << 20;

/// What is known about one access to memory, or one fence, at compile time. It travels as a 64-bit word.
struct Access {
  /// The low half of the id of "file:line" among the kernel's texts.
  std::uint32_t line = 0;
  std::uint32_t reads : 1 = 0;
  std::uint32_t writes : 1 = 0;
  std::uint32_t atomic : 1 = 0;
  std::uint32_t acquires : 1 = 0;
  std::uint32_t releases : 1 = 0;
  /// An `AtomicScope`.
  std::uint32_t scope : 2 = 0;
  /// Whether the bytes that it reads are only written back or dropped, as when a bit-field is assigned.
  std::uint32_t discards : 1 = 0;
  /// Whether it reads for a copy of an object, which may have padding or members that are not in use.
  std::uint32_t copies : 1 = 0;
  /// The logarithm of the alignment that it needs.
  std::uint32_t alignment_bits : 3 = 0;
  /// How many bytes of that object, up to `max_around`, lie before and after the piece that is read.
  std::uint32_t before : 10 = 0;
  std::uint32_t after : 10 = 0;

  static constexpr std::uint32_t max_around = 1023;
};

#pragma GCC visibility push(default)
extern "C" {

// `site` is a text id that differs for each inlined call.
void kiln_subgroup_barrier_at(std::uint64_t site);
std::uint32_t kiln_subgroup_shuffle_at(std::uint32_t value, std::uint32_t lane, std::uint64_t site);
std::uint64_t kiln_subgroup_ballot_at(bool predicate, std::uint64_t site);

// `text` is the id of "file:line: cause".
[[noreturn]] void kiln_fail_at(std::uint64_t text);
[[noreturn]] void kiln_fail_index_at(Index index, Index extent, std::uint64_t text);
void kiln_check_index_at(Index index, Index extent, std::uint64_t text);

/// Comes before an access through a pointer that was computed from `base`. Returns where a read
/// is to go instead.
const void* kiln_check_access(const void* address, const void* base, std::uint64_t bytes,
                              std::uint64_t access);
/// Comes before an access to a private variable, the arguments or a constant, of `object_bytes` at `base`.
void kiln_check_variable(const void* address, const void* base, std::uint64_t bytes, std::uint64_t access,
                         std::uint64_t object_bytes);
void kiln_check_fence(std::uint64_t access);

/// Does nothing. The runtime calls it while a failing item is still on the stack, for a debugger to stop at.
void kiln_on_failure(const char* text);

}  // extern "C"
#pragma GCC visibility pop

}  // namespace kiln::detail
