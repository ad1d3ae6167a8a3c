// The records that the headers, the compiler plugin and the runtime exchange.
// Changing a layout here means raising `abi_version`.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kiln {

/// The type of every index, extent and stride.
using Index = std::int64_t;

/// The largest rank of a range, a view or an array.
inline constexpr int max_rank = 8;

}  // namespace kiln

namespace kiln::detail {

inline constexpr std::uint32_t abi_version = 4;

/// The first word of every `KernelDescriptor`. The plugin finds kernels by it.
inline constexpr std::uint64_t descriptor_magic = 0x4b494c4e'4b524e4c;

/// No kernel runs with more items in a group than this.
inline constexpr int max_group_items = 1024;

/// Of the local memory that is sized at launch.
inline constexpr std::size_t dynamic_local_alignment = 64;

/// What an image was lowered for. A set of targets is the sum of their values.
enum class Target : std::uint32_t {
#define KILN_DETAIL_TARGET(name, value, choice) name = (value),
#include "kiln/detail/abi/targets.def"
#undef KILN_DETAIL_TARGET
};

constexpr std::uint32_t bit(Target target) { return static_cast<std::uint32_t>(target); }

/// How a kernel is to be compiled. A set of options is the sum of their values.
enum class KernelOption : std::uint32_t {
  bounds_checks = 1,
  fast_math = 2,
  strict_math = 4,
  /// It uses an `Array` itself, so it may reach arrays that no view has been taken of.
  uses_arrays = 8,
  /// Where its file asks for gradients, it gets derivatives although it is Kiln's, or none although it is
  /// not.
  differentiable = 1024,
  underived = 2048,
};

constexpr std::uint32_t bit(KernelOption option) { return static_cast<std::uint32_t>(option); }

/// An option that holds each item to this many registers, where a target can, so that more groups run at
/// once.
constexpr std::uint32_t register_budget(std::uint32_t registers) { return registers << 24; }
constexpr std::uint32_t registers_in(std::uint32_t options) { return options >> 24; }

/// An option that gives each recursion a stack of 2^`exponent` bytes.
constexpr std::uint32_t stack_option(std::uint32_t exponent) { return exponent << 16; }
/// 0 if there is no such option.
constexpr std::uint64_t stack_bytes_in(std::uint32_t options) { return (1U << (options >> 16 & 31)) & ~1U; }
inline constexpr std::uint64_t max_stack_bytes = 1 << 24;

/// What the plugin saw a kernel use. A set of features is the sum of their values.
enum class Feature : std::uint32_t {
  barrier = 1,
  subgroups = 2,
  status = 4,  // it may fail or print
  float64 = 8,
  atomics64 = 16,
  // It reads or writes through pointers that it loads from memory, such as the views in an array.
  indirect_reads = 32,
  indirect_writes = 64,
  /// It is a loop whose items can each run only one iteration.
  long_body = 1024,
};

constexpr std::uint32_t bit(Feature feature) { return static_cast<std::uint32_t>(feature); }

/// What a kernel does with a word of its arguments. A set of uses is the sum of their values.
enum class SlotUse : std::uint32_t {
  /// The word is surely a pointer. Without this it is one only if it points into an array.
  pointer = 1,
  /// The plugin could not rule out a read, or a write, through it.
  may_read = 2,
  may_write = 4,
  /// The plugin found a read, or a write, through it. Each implies the one above.
  reads = 8,
  writes = 16,
  /// It is copied into an array, where later kernels may find it.
  stored = 32,
};

constexpr std::uint32_t bit(SlotUse use) { return static_cast<std::uint32_t>(use); }

/// A word of a kernel's arguments that is, or may be, a pointer.
struct PointerSlot {
  std::uint32_t offset;
  std::uint32_t uses;
};

/// One kernel, lowered for one target. Written by the plugin.
struct Image {
  Target target;
  /// Nonzero if the code assumes that every stride slot holds 1.
  std::uint32_t dense;
  /// The instruction set or chip that the code needs, such as "avx2" or "sm_70".
  const char* architecture;
  /// A function for `cpu` and `check`; otherwise `code_bytes` bytes, then a zero.
  /// Null if the target cannot run this kernel, and then `refusal` says why.
  const void* code;
  std::uint64_t code_bytes;
  const char* refusal;
  /// Local memory taken by the kernel's `Local` declarations.
  std::uint32_t local_bytes;
  /// Memory that each item needs to carry values across barriers, on `cpu`.
  std::uint32_t item_bytes;
};

/// A string that device code refers to by its `text_id`.
struct Text {
  std::uint64_t id;
  const char* text;
};

/// 64-bit FNV-1a, never 0, so that 0 can mean "no text".
constexpr std::uint64_t text_id(const char* text, std::size_t length) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (std::size_t i = 0; i < length; ++i) {
    hash = (hash ^ static_cast<unsigned char>(text[i])) * 0x100000001b3;
  }
  return hash == 0 ? 1 : hash;
}

/// See host_data.hpp.
struct HostData;
/// See derivatives.hpp.
struct Derivatives;

/// All that the plugin made of one kernel.
struct CompiledKernel {
  /// A hash of the kernel's content; unlike an address, it outlives `dlclose`.
  std::uint64_t hash;
  /// The entry point's name in every GPU image. It holds the file and line, for profilers.
  const char* symbol;
  /// "file:line" of the user's kernel body: the default label.
  const char* location;
  const Image* images;
  const PointerSlot* pointer_slots;
  /// Offsets into the arguments of the `Index` strides that dense images assume to be 1.
  const std::uint32_t* stride_slots;
  const Text* texts;
  std::uint32_t image_count;
  std::uint32_t pointer_slot_count;
  std::uint32_t stride_slot_count;
  std::uint32_t text_count;
  std::uint32_t features;
  /// Null if the kernel cannot reach the host's memory.
  const HostData* host_data = nullptr;
  /// Null unless its file asks for gradients.
  const Derivatives* derivatives = nullptr;
};

/// Runs one item of a kernel on the host, calling the runtime's primitives.
using KernelEntry = void (*)(const void* arguments);

/// A kernel's identity. The headers define one per kernel type, with a constant initializer.
/// The plugin sets `compiled` and clears `entry`, which the `check` image replaces.
struct KernelDescriptor {
  std::uint64_t magic;
  std::uint32_t version;
  /// The targets to lower for. An algorithm's CPU body names `cpu` alone; its GPU body, all the others.
  std::uint32_t targets;
  std::uint32_t options;
  std::uint32_t argument_bytes;
  std::uint32_t argument_alignment;
  /// The group size along x, y and z if it is fixed at compile time; otherwise zeros.
  std::uint32_t group_x, group_y, group_z;
  /// Nonzero if no launch of this kernel has edge groups.
  std::uint64_t whole_groups;
  KernelEntry entry;
  const CompiledKernel* compiled;
  /// The runtime's cache for this kernel; null at first.
  void* state;
};

/// What a GPU image takes after the kernel's own arguments.
struct LaunchState {
  /// The device address of the queue's `Status`.
  std::uint64_t status;
  /// Added to the hardware's group ids, so that one launch can be issued in pieces.
  Index first_group[3];
  /// Stands for the launch's label in a failure.
  std::uint32_t label;
};

/// The first failure on a queue since its last wait.
struct Failure {
  /// Claimed by compare-and-swap from 0 to 1, and then the rest is written.
  std::uint32_t claimed;
  std::uint32_t label;
  /// The id of "file:line: cause".
  std::uint64_t text;
  /// Nonzero if `index` and `extent` describe a failed bounds check.
  std::uint32_t has_index;
  /// How many axes of `position` are known.
  std::uint32_t rank;
  Index index;
  Index extent;
  /// The failing item's global index, or the iteration of a loop.
  Index position[max_rank];
};

/// The type of a printed value: four bits of a record's second word, the first value lowest.
enum class PrintType : std::uint8_t {
  none,
  boolean,
  character,
  signed_integer,
  unsigned_integer,
  float32,  // its bits, in the low half
  float64,
  text,  // a text id
  pointer,
  /// In place of the first type, these mark a record of `printf`, which printf.hpp describes.
  c_output,
  c_error,
};

inline constexpr int print_type_bits = 4;
inline constexpr std::uint32_t print_capacity = 1U << 17;

/// What kernels leave for the next wait on their queue.
struct Status {
  Failure failure;
  /// Words reserved in `print`. It passes `print_capacity` on overflow.
  std::uint32_t print_used;
  /// Records of the format's text id, the `PrintType`s, and a word for each value. Unused words are 0.
  std::uint64_t print[print_capacity];
};

}  // namespace kiln::detail
