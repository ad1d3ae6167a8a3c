// What compiled kernels and the simulated GPU agree on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stand_in {

inline constexpr std::uint32_t simd_width = 32;
inline constexpr std::size_t local_limit = 32768;
/// Slots for buffers, and again for local memory.
inline constexpr std::size_t binding_count = 31;

/// MSL's address spaces, as include/metal_language numbers them.
enum class Space : std::uint32_t { thread, device, constant, threadgroup, coherent_device };

enum class SimdOperation : std::uint32_t {
  barrier,
  read,
  read_uniform,
  up,
  down,
  exclusive_or,
  ballot,
  gather
};

/// A threadgroup pointer carries the bounds of its variable: 16 bits each of end and start, then the offset.
constexpr std::uint64_t local_address(std::uint64_t start, std::uint64_t end) {
  return end << 40 | start << 24 | 1U << 23 | start;
}

/// Where a kernel's parameter comes from. The names are MSL's attributes.
enum class Source : std::uint8_t {
  buffer,
  threadgroup,
  thread_position_in_grid,
  thread_position_in_threadgroup,
  threadgroup_position_in_grid,
  threads_per_threadgroup,
  threadgroups_per_grid,
  threads_per_grid,
  thread_index_in_threadgroup,
  thread_index_in_simdgroup,
  simdgroup_index_in_threadgroup,
  simdgroups_per_threadgroup,
  threads_per_simdgroup,
};

struct Parameter {
  Source source;
  /// The slot of a buffer or of local memory.
  std::uint8_t index;
  /// Whether a position is made of ushort rather than uint.
  bool is_short;
};

/// The value of one parameter.
struct alignas(16) Argument {
  std::byte bytes[16];
};

/// Stored beside a kernel's code.
struct Signature {
  static constexpr std::size_t max_parameters = 48;

  std::uint32_t local_bytes;
  /// From `[[max_total_threads_per_threadgroup]]`; 0 without it.
  std::uint32_t max_threads;
  bool has_barriers;
  bool has_fences;
  std::uint8_t parameter_count;
  Parameter parameters[max_parameters];
};

struct Kernel {
  Signature signature;
  void (*run_thread)(const Argument* arguments);
  /// The program's own `constant` data.
  std::span<const std::byte> constants;
};

}  // namespace stand_in
