// OpenCL C, 1.2 and later. Every function of OpenCL's that a kernel can call is named here.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include "compiler/targets/source/dialect.hpp"
#include "kiln/detail/abi/source.hpp"

namespace kiln::compiler::source {
namespace {

using namespace llvm;
namespace source_abi = detail::source_abi;

// Only the image for NVIDIA's driver, which has no subgroup extension, still has subgroup operations.
constexpr StringLiteral primitives = R"cl(
#define kiln_local_id(dimension) ((uint)get_local_id(dimension))

#define kiln_local_size(dimension) ((uint)get_local_size(dimension))

#define kiln_hardware_group_id(dimension) ((ulong)get_group_id(dimension))

#define kiln_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// Without a block of their own in which to meet, PoCL can send all items the way that the first one goes.
#ifdef KILN_KEEP_JOINS
#define kiln_join() { volatile int kept = 0; }
#else
#define kiln_join()
#endif

static void kiln_subgroup_barrier(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

static uint kiln_subgroup_shuffle(uint value, uint from) {
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(from));
  return value;
}

static ulong kiln_subgroup_ballot(bool predicate) {
  uint votes = predicate;
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }" : "+r"(votes));
  return votes;
}

// A shuffle waits for every lane that has not exited.
static void kiln_leave_subgroup(void) {
#ifdef KILN_INLINE_PTX
  __asm__ volatile("exit;" ::: "memory");
#endif
}

// A launch has at most three dimensions.
#ifdef KILN_CUT_CHAINS
#define kiln_hidden_zero() (get_work_dim() >> 2)
#else
#define kiln_hidden_zero() 0u
#endif

#define kiln_popcount popcount

#define kiln_clz clz

#define kiln_multiply_high mul_hi

#define kiln_bits_to_float as_float

#define kiln_float_to_bits as_uint
)cl";

// In NVIDIA's driver mem_fence reaches only the group.
constexpr StringLiteral fence = R"cl(
static void kiln_$NAME_$REACH(void) {
#if defined(KILN_INLINE_PTX)
  __asm__ volatile("membar.$LEVEL;" ::: "memory");
#elif defined(KILN_SCOPED_FENCES)
  atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_$ORDER, memory_scope_$SCOPE);
#else
  mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}
)cl";

// OpenCL 1.2 has no atomic load or store. In PTX a volatile access is one.
constexpr StringLiteral word_atomics = R"cl(
static $WORD kiln_atomic_load_$SPACE_$BITS($SPACE uchar* address) {
#ifdef KILN_INLINE_PTX
  return *(volatile $SPACE $WORD*)address;
#else
  return $PREFIX_add((volatile $SPACE $WORD*)address, ($WORD)0);
#endif
}

static void kiln_atomic_store_$SPACE_$BITS($SPACE uchar* address, $WORD value) {
  $PREFIX_xchg((volatile $SPACE $WORD*)address, value);
}

static $WORD kiln_atomic_compare_exchange_$SPACE_$BITS($SPACE uchar* address, $WORD expected, $WORD desired) {
  return $PREFIX_cmpxchg((volatile $SPACE $WORD*)address, expected, desired);
}

static $REAL kiln_atomic_fadd_global_$BITS(global uchar* address, $REAL value) {
#ifdef KILN_INLINE_PTX
  __asm__ volatile("atom.global.add.f$BITS %0, [%1], %0;" : "+$REGISTER"(value) : "l"(address) : "memory");
  return value;
#else
  $WORD seen = kiln_atomic_load_global_$BITS(address), expected;
  do {
    expected = seen;
    seen = kiln_atomic_compare_exchange_global_$BITS(address, expected, as_$WORD(as_$REAL(expected) + value));
  } while (seen != expected);
  return as_$REAL(seen);
#endif
}
)cl";

constexpr StringLiteral atomic_update = R"cl(
static $WORD kiln_atomic_$NAME_$SPACE_$BITS($SPACE uchar* address, $WORD value) {
  return ($WORD)$PREFIX_$FUNCTION((volatile $SPACE $TYPE*)address, ($TYPE)value);
}
)cl";

constexpr StringLiteral preamble = R"cl(#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
)cl";

void add_atomics(Library& library, StringRef space, bool wide) {
  const StringRef word = wide ? "ulong" : "uint";
  const SmallVector<std::pair<StringRef, StringRef>> common = {
      {"$SPACE", space},
      {"$WORD", word},
      {"$BITS", wide ? "64" : "32"},
      {"$PREFIX", wide ? "atom" : "atomic"},
      {"$REAL", wide ? "double" : "float"},
      {"$REGISTER", wide ? "d" : "f"},
  };
  library.add(word_atomics, common);
  for (const AtomicUpdate& update : atomic_updates) {
    auto all = common;
    all.append({{"$NAME", update.name},
                {"$FUNCTION", update.function},
                {"$TYPE", word.drop_front(update.is_signed ? 1 : 0)}});
    library.add(atomic_update, all);
  }
}

Library make_library(bool soft_double) {
  Library library;
  library.add(soft_float_source());
  library.add(primitives);
  for (const StringRef space : {"global", "local"}) {
    add_atomics(library, space, false);
    add_atomics(library, space, true);
  }
  for (const auto& [name, order] : fence_orders) {
    library.add(
        fence,
        {{"$NAME", name}, {"$ORDER", order}, {"$REACH", "device"}, {"$SCOPE", "device"}, {"$LEVEL", "gl"}});
    library.add(fence, {{"$NAME", name},
                        {"$ORDER", order},
                        {"$REACH", "group"},
                        {"$SCOPE", "work_group"},
                        {"$LEVEL", "cta"}});
  }
  for (const StringRef names : {exact_math, StringLiteral("sqrt")}) {
    library.add_math(names, false);
    if (!soft_double) library.add_math(names, true);
  }
  for (const StringRef name : split(quick_math, ' '))
    library.add("#define kiln_fast_$Ff native_$F", {{"$F", name}});
  return library;
}

std::string open_kernel(const Kernel& kernel, bool dynamic_local) {
  const bool by_value = source_abi::passes_by_value(kernel.argument_bytes);
  const auto [x, y, z] = kernel.group_size;
  std::string text;
  raw_string_ostream out(text);
  if (by_value) {
    out << "typedef struct { ulong words[" << source_abi::block_bytes(kernel.argument_bytes) / 8
        << "]; } Block;\n\n";
  }
  if (x != 0 && kernel.whole_groups)
    out << formatv("__attribute__((reqd_work_group_size({0}, {1}, {2})))\n", x, y, z);
  out << "kernel void " << kernel.symbol << (by_value ? "(Block block" : "(global uchar* arguments")
      << (dynamic_local ? ", local ulong8* dynamic_block) {\n" : ") {\n");
  if (by_value) out << "  private uchar* arguments = (private uchar*)&block;\n";
  if (dynamic_local) out << "  local uchar* dynamic_local = (local uchar*)dynamic_block;\n";
  return text;
}

template <bool soft_double>
const Library& library_for() {
  static const Library library = make_library(soft_double);
  return library;
}

}  // namespace

Dialect opencl_dialect(const Kernel& kernel, bool soft_double) {
  const Library& library = soft_double ? library_for<true>() : library_for<false>();
  return {
      .profile = {.name = "OpenCL",
                  .provides = [&library](StringRef function) { return library.defines(function); },
                  .soft_double = soft_double,
                  .cuts_chains = true},
      .preamble = preamble,
      .no_contraction = "#pragma OPENCL FP_CONTRACT OFF\n",
      .spaces = {"private", "global", "constant", "local",
                 source_abi::passes_by_value(kernel.argument_bytes) ? "private" : "global"},
      .coherent = "",
      .reinterpret = "as_{0}({1})",
      .vector = "({0})({1})",
      .loop = "for (;;)",
      .array_initializer = "",
      .open_kernel = open_kernel,
      .library = &library,
      .marks_joins = true,
  };
}

}  // namespace kiln::compiler::source
