// The Metal Shading Language, 3.0 to 4.1. Every function of Metal's that a kernel can call is named here.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include "compiler/targets/source/dialect.hpp"
#include "kiln/detail/abi/source.hpp"

namespace kiln::compiler::source {
namespace {

using namespace llvm;
namespace source_abi = detail::source_abi;

constexpr StringLiteral primitives = R"(
#define kiln_local_id(dimension) local_id[dimension]

#define kiln_local_size(dimension) local_size[dimension]

#define kiln_hardware_group_id(dimension) ((ulong)group_id[dimension])

#define kiln_barrier() threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup)

#define kiln_subgroup_barrier() simdgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup)

#define kiln_subgroup_shuffle(value, from) simd_shuffle(value, (ushort)((from) & 31u))

// Inside a branch, simd_ballot has counted lanes that did not take it.
#define kiln_subgroup_ballot(predicate) ((ulong)simd_or((uint)(predicate) << lane))

#define kiln_leave_subgroup()

#define kiln_popcount popcount

#define kiln_clz clz

#define kiln_multiply_high mulhi

#define kiln_bits_to_float as_type<float>

#define kiln_float_to_bits as_type<uint>

#if __METAL_VERSION__ >= 320
#define kiln_coherent coherent(device)
#else
#define kiln_coherent
#endif

static float kiln_atomic_fadd_global_32(device uchar* address, float value) {
  return atomic_fetch_add_explicit((volatile device atomic_float*)address, value, memory_order_relaxed);
}
)";

// The result is two floats. metal_tiles.hpp says which elements a lane has.
constexpr StringLiteral matrix_step = R"(
static ulong kiln_simdgroup_step(float a0, float a1, float b0, float b1, float c0, float c1) {
  simdgroup_float8x8 a, b, c, d;
  a.thread_elements()[0] = a0;
  a.thread_elements()[1] = a1;
  b.thread_elements()[0] = b0;
  b.thread_elements()[1] = b1;
  c.thread_elements()[0] = c0;
  c.thread_elements()[1] = c1;
  simdgroup_multiply_accumulate(d, a, b, c);
  return as_type<ulong>(float2(d.thread_elements()[0], d.thread_elements()[1]));
}
)";

constexpr StringLiteral fence = R"(
#if __METAL_VERSION__ >= 410
#define kiln_$NAME_$REACH() atomic_thread_fence($FLAGS, memory_order_$ORDER, thread_scope_$SCOPE)
#elif __METAL_VERSION__ >= 320
#define kiln_$NAME_$REACH() atomic_thread_fence($FLAGS, memory_order_seq_cst, thread_scope_$SCOPE)
#else
#define kiln_$NAME_$REACH() kiln_fail_at_fence(LAUNCH_STATE)
#endif
)";

// A kernel may hold fences on a path that it does not take on such a system, so they cannot be refused
// sooner.
constexpr StringLiteral missing_fence = R"(
#if __METAL_VERSION__ < 320
static void kiln_fail_at_fence(constant uchar* state) {
  device uchar* failure = (device uchar*)*(constant ulong*)state;
  if (kiln_atomic_compare_exchange_global_32(failure, 0u, 1u) == 0u) {
    *(device uint*)(failure + $FAILURE_LABEL) = *(constant uint*)(state + $LAUNCH_LABEL);
    *(device ulong*)(failure + $FAILURE_TEXT) = $TEXTul;
  }
}
#endif
)";
static_assert(offsetof(detail::LaunchState, status) == 0 && offsetof(detail::Status, failure.claimed) == 0);

// Volatile, because from 4.1 a plain atomic load may be hoisted out of a loop.
constexpr StringLiteral word_atomics = R"(
static uint kiln_atomic_load_$WHERE_32($SPACE uchar* address) {
  return atomic_load_explicit((volatile $SPACE atomic_uint*)address, memory_order_relaxed);
}

static void kiln_atomic_store_$WHERE_32($SPACE uchar* address, uint value) {
  atomic_store_explicit((volatile $SPACE atomic_uint*)address, value, memory_order_relaxed);
}

static uint kiln_atomic_compare_exchange_$WHERE_32($SPACE uchar* address, uint expected, uint desired) {
  uint seen = expected;
  while (!atomic_compare_exchange_weak_explicit((volatile $SPACE atomic_uint*)address, &seen, desired,
                                                memory_order_relaxed, memory_order_relaxed) && seen == expected) {
  }
  return seen;
}
)";

constexpr StringLiteral atomic_update = R"(
static uint kiln_atomic_$NAME_$WHERE_32($SPACE uchar* address, uint value) {
  return (uint)atomic_$FUNCTION_explicit((volatile $SPACE atomic_$TYPE*)address, ($TYPE)value, memory_order_relaxed);
}
)";

void add_atomics(Library& library, StringRef where, StringRef space) {
  library.add(word_atomics, {{"$WHERE", where}, {"$SPACE", space}});
  for (const AtomicUpdate& update : atomic_updates) {
    const std::string function = update.function == "xchg" ? "exchange" : ("fetch_" + update.function).str();
    library.add(atomic_update, {{"$NAME", update.name},
                                {"$FUNCTION", function},
                                {"$TYPE", update.is_signed ? "int" : "uint"},
                                {"$WHERE", where},
                                {"$SPACE", space}});
  }
}

void add_fences(Library& library) {
  const StringRef flags = "mem_flags::mem_device | mem_flags::mem_threadgroup";
  for (const auto& [name, order] : fence_orders) {
    for (const StringRef reach : {"device", "group"}) {
      library.add(fence, {{"$NAME", name},
                          {"$ORDER", order},
                          {"$FLAGS", flags},
                          {"$REACH", reach},
                          {"$SCOPE", reach == "group" ? "threadgroup" : reach}});
    }
  }
  library.add(missing_fence, {{"$FAILURE_LABEL", utostr(offsetof(detail::Failure, label))},
                              {"$FAILURE_TEXT", utostr(offsetof(detail::Failure, text))},
                              {"$LAUNCH_LABEL", utostr(offsetof(detail::LaunchState, label))},
                              {"$TEXT", utostr(detail::text_id(source_abi::no_fence_text.data(),
                                                               source_abi::no_fence_text.size()))}});
}

Library make_library() {
  Library library;
  library.add(soft_float_source());
  library.add(primitives);
  library.add(matrix_step);
  add_atomics(library, "global", "device");
  add_atomics(library, "local", "threadgroup");
  add_fences(library);
  library.add_math(exact_math, false);
  library.add_math("sqrt", false, "precise::");
  for (const StringRef name : split(quick_math, ' '))
    library.add("#define kiln_fast_$Ff fast::$F", {{"$F", name}});
  return library;
}

std::string open_kernel(const Kernel& kernel, bool dynamic_local) {
  const auto [x, y, z] = kernel.group_size;
  const std::string bound =
      x == 0 ? "" : formatv("[[max_total_threads_per_threadgroup({0})]]\n", x * y * z).str();
  const std::string state = utostr(source_abi::launch_state_offset(kernel.argument_bytes));
  return "#define LAUNCH_STATE (arguments + " + state + ")\n\n" + bound + "kernel void " + kernel.symbol +
         R"((
    constant uchar* arguments [[buffer(0)]],
    uint3 local_id [[thread_position_in_threadgroup]],
    uint3 local_size [[threads_per_threadgroup]],
    uint3 group_id [[threadgroup_position_in_grid]],
    uint lane [[thread_index_in_simdgroup]])" +
         (dynamic_local ? ",\n    threadgroup uchar* dynamic_local [[threadgroup(0)]]) {\n" : ") {\n");
}

}  // namespace

Dialect metal_dialect() {
  static const Library library = make_library();
  return {
      .profile = {.name = "Metal",
                  .provides = [](StringRef function) { return library.defines(function); },
                  .soft_double = true,
                  .has_atomics64 = false,
                  .hides_large_dividends = true},
      .preamble = "#include <metal_stdlib>\nusing namespace metal;\n",
      // Apple's own pragma is not known to work before 3.2. Its compiler is a clang.
      .no_contraction =
          "#if __METAL_VERSION__ >= 320\n#pragma METAL fp contract(off)\n"
          "#else\n#pragma clang fp contract(off)\n#endif\n",
      .spaces = {"thread", "device", "constant", "threadgroup", "constant"},
      .coherent = "kiln_coherent ",
      .reinterpret = "as_type<{0}>({1})",
      .vector = "{0}({1})",
      // Loops that look endless have crashed Apple's compiler, been deleted, and had their last steps moved
      // out.
      .loop = "for (ulong trip = 0; trip != ~0ul; ++trip)",
      // So have arrays with no initializer crashed it.
      .array_initializer = " = {}",
      .open_kernel = open_kernel,
      .library = &library,
  };
}

}  // namespace kiln::compiler::source
