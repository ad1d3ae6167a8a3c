// The stand-in refuses the programs that MSL does, and accepts their nearest legal neighbours.
#include "raw.hpp"

namespace raw {
namespace {

class LanguageRules : public Metal {
 protected:
  /// Empty if the kernel compiles.
  std::string problem(const std::string& body, UInteger language = msl_3_0, const std::string& before = "") {
    make_pipeline(kernel_with(body, before), language);
    return log;
  }

  void expect_rule(const std::string& legal, const std::string& illegal, const char* message) {
    EXPECT_THAT(problem(legal), IsEmpty()) << legal;
    EXPECT_THAT(problem(illegal), HasSubstr(message)) << illegal;
  }

  void expect_since(UInteger first, UInteger before, const std::string& body) {
    EXPECT_THAT(problem(body, first), IsEmpty()) << body;
    EXPECT_THAT(problem(body, before), HasSubstr("error")) << body;
  }

  std::string parameter_problem(const std::string& parameters) {
    make_pipeline("kernel void k(" + parameters + ") {}");
    return log;
  }
};

TEST_F(LanguageRules, AddressSpacesAreDisjoint) {
  expect_rule("device uint* p = words;", "threadgroup uint* p = words;", "cannot initialize");
  expect_rule("(device float*)words;", "(threadgroup float*)words;", "cannot change the address space");
  expect_rule("uint x; (thread float*)&x;", "uint x; (device float*)&x;", "cannot change the address space");
  expect_rule("(device float&)*words;", "(thread float&)*words;", "cannot change the address space");
  expect_rule("uint x; thread uint* p = &x;", "uint x; uint* p = &x;", "must name an address space");
  expect_rule("uint x; const thread uint& r = x;", "uint x; const uint& r = x;",
              "must name an address space");
  expect_rule("*(device uint*)8ul = 1;", "*(constant uint*)8ul = 1;", "read-only");
}

TEST_F(LanguageRules, WideTypesAreAbsent) {
  expect_rule("float x = 1.0;", "double x = 1.0;", "no double");
  expect_rule("long x = 1;", "long long x = 1;", "no long long");
  expect_rule("ulong x = 1ul;", "ulong x = 1ull;", "no long long");
  expect_rule("ulong x = 1;", "__int128 x = 1;", "no 128-bit");
}

TEST_F(LanguageRules, PartsOfCppAreAbsent) {
  EXPECT_THAT(problem("goto end; end:;"), HasSubstr("no goto"));
  EXPECT_THAT(problem("new int;"), HasSubstr("no new"));
  EXPECT_THAT(problem("throw 1;"), HasSubstr("exceptions disabled"));
  EXPECT_THAT(problem("asm(\"\");"), HasSubstr("no assembly"));
  EXPECT_THAT(problem("__builtin_trap();"), HasSubstr("no part of MSL"));
  EXPECT_THAT(problem("thread_local int x;"), HasSubstr("no thread_local"));
  EXPECT_THAT(problem("struct A {}; struct B : A {};"), HasSubstr("no inheritance"));
  EXPECT_THAT(problem("int vertex;"), HasSubstr("poisoned"));
  EXPECT_THAT(problem("", msl_3_0, "int main() { return 0; }"), HasSubstr("named main"));
  EXPECT_THAT(problem("", msl_3_0, "#include <cstdint>"), HasSubstr("not found"));
}

TEST_F(LanguageRules, VariablesHaveTheirPlaces) {
  EXPECT_THAT(problem("", msl_3_0, "constant int table[2] = {1, 2};"), IsEmpty());
  EXPECT_THAT(problem("", msl_3_0, "const int table[2] = {1, 2};"), HasSubstr("must be constant"));
  EXPECT_THAT(problem("", msl_3_0, "void f() { threadgroup int x; }"), HasSubstr("in a kernel"));
  expect_rule("threadgroup int x;", "threadgroup int x = 1;", "cannot be initialized");
  expect_rule("int x;", "static int x;", "static variable");
}

TEST_F(LanguageRules, BitsAreReinterpretedOnlyByAsType) {
  expect_rule("as_type<uint>(1.0f);", "as_type<ulong>(1.0f);", "no matching function");
  expect_rule("(ulong)words;", "as_type<ulong>(words);", "no matching function");
  expect_rule("as_type<ulong>(uint2(1, 2));", "(ulong)uint2(1, 2);", "error");
  expect_rule("float4(1, 2, 3, 4);", "float4(1, 2, 3);", "no matching function");
}

TEST_F(LanguageRules, TheLibraryHasItsGaps) {
  for (const std::string name : {"erf", "erfc", "tgamma", "lgamma", "expm1", "log1p", "cbrt", "logb"}) {
    EXPECT_THAT(problem(name + "(1.0f);", msl_4_1), HasSubstr("undeclared identifier")) << name;
  }
  expect_rule("precise::sin(1.0f);", "precise::sin(1);", "ambiguous");
  expect_rule("min(1u, 2u);", "min(1u, 2);", "error");
  expect_rule("simd_shuffle(uint2(1), 0);", "simd_shuffle(1ul, 0);", "no matching function");
  expect_rule("simd_or(1u);", "simd_or(true);", "no matching function");
}

TEST_F(LanguageRules, AtomicsAreNarrowAndRelaxed) {
  const auto call = [](const std::string& function, const std::string& object,
                       const std::string& order = "relaxed") {
    return "atomic_" + function + "_explicit((" + object + "*)8ul, 1, memory_order_" + order + ");";
  };
  const char* absent = "no matching function";
  expect_rule(call("fetch_add", "device atomic_uint"), call("fetch_add", "device uint"), absent);
  expect_rule(call("fetch_add", "threadgroup atomic_int"), call("fetch_add", "thread atomic_int"), absent);
  expect_rule(call("max", "device atomic_ulong"), call("fetch_add", "device atomic_ulong"), absent);
  expect_rule(call("fetch_add", "device atomic_float"), call("fetch_max", "device atomic_float"), absent);
  EXPECT_THAT(problem("atomic<ushort> x;"), HasSubstr("no atomic of this type"));
  EXPECT_THAT(problem(call("store", "device atomic_uint", "seq_cst"), msl_4_1),
              HasSubstr("must be memory_order_relaxed"));
  expect_since(msl_4_1, msl_4_0, call("fetch_add", "threadgroup atomic_float"));
}

TEST_F(LanguageRules, EachVersionHasItsOwnFeatures) {
  expect_since(msl_3_1, msl_3_0, "nextafter(1.0f, 2.0f);");
  expect_since(msl_3_2, msl_3_1,
               "atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_device);");
  expect_since(msl_3_2, msl_3_1, "*(coherent(device) device uint*)words = 1;");
  expect_since(msl_3_2, msl_3_1, "[] {}();");
  expect_since(msl_4_1, msl_4_0, "atomic_thread_fence(mem_flags::mem_device, memory_order_acquire);");
  expect_since(msl_4_1, msl_4_0, "threadgroup_barrier(mem_flags::mem_device, memory_order_seq_cst);");
  expect_since(
      msl_4_1, msl_4_0,
      "atomic_store_explicit((device atomic_uint*)words, 1, memory_order_release, mem_flags::mem_device);");
  EXPECT_THAT(problem("", 0x50000), HasSubstr("does not have that language version"));
}

TEST_F(LanguageRules, KernelsDeclareTheirParameters) {
  EXPECT_THAT(parameter_problem("constant uint& a [[buffer(30)]], ushort2 b [[threads_per_grid]]"),
              IsEmpty());
  EXPECT_THAT(parameter_problem("device uint* a [[buffer(31)]]"), HasSubstr("from 0 to 30"));
  EXPECT_THAT(parameter_problem("uint a"), HasSubstr("needs a known attribute"));
  EXPECT_THAT(parameter_problem("device uint* a [[threadgroup(0)]]"), HasSubstr("does not suit"));
  EXPECT_THAT(parameter_problem("ulong a [[threads_per_grid]]"), HasSubstr("does not suit"));
  EXPECT_THAT(parameter_problem("device uint* a [[buffer(1)]], device uint* b [[buffer(1)]]"),
              HasSubstr("same attribute"));
  EXPECT_THAT(parameter_problem("uint a [[threads_per_grid]], uint3 b [[thread_position_in_grid]]"),
              HasSubstr("same width"));
}

TEST_F(LanguageRules, LocalMemoryIsLimited) {
  expect_rule("threadgroup uint a[8192]; a[0] = 1;", "threadgroup uint a[8193]; a[0] = 1;", "32768");
}

TEST_F(LanguageRules, WhatCrashesApplesCompilerIsRefused) {
  expect_rule("uint a[4] = {};", "uint a[4];", "no initializer");
  expect_rule("for (ulong i = 0; i != ~0ul; ++i) break;", "while (true) break;", "always true");
  expect_rule("do {} while (false);", "for (;;) break;", "always true");
}

}  // namespace
}  // namespace raw
