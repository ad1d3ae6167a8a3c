// Kernels on the stand-in do what MSL says, and fail where MSL leaves the result open.
#include "raw.hpp"

namespace raw {
namespace {

using testing::ElementsAre;

class ExecutionRules : public Metal {
 protected:
  std::vector<std::uint32_t> first(std::size_t count) const { return {words, words + count}; }

  /// Begins a kernel that follows the address of `other`, which it finds in `words`, as `p`.
  void begin_through(const Object& other, const std::string& body) {
    *reinterpret_cast<UInteger*>(words) = send<"gpuAddress", UInteger>(*other);
    begin(kernel_with("device uint* p = (device uint*)*(device ulong*)words;" + body));
  }

  void declare(const Object& other, UInteger usage) const {
    send<"useResources:count:usage:">(encoder, &other, UInteger{1}, usage);
  }
};

TEST_F(ExecutionRules, HostAddressesMeanNothingToKernels) {
  EXPECT_NE((send<"gpuAddress", UInteger>(*buffer)), reinterpret_cast<UInteger>(words));
  *reinterpret_cast<std::uint32_t**>(words) = words;
  EXPECT_THAT(run("words[2] = *(device uint*)*(device ulong*)words;"), HasSubstr("not in a resident buffer"));
}

TEST_F(ExecutionRules, BuffersMustBeDeclaredBeforeTheDispatch) {
  const Object other = make_buffer(4);
  begin_through(other, "*p = 7;");
  dispatch();
  declare(other, usage_read_write);
  EXPECT_THAT(finish(), HasSubstr("not in a resident buffer"));

  begin_through(other, "*p = 7;");
  declare(other, usage_read);
  dispatch();
  EXPECT_THAT(finish(), HasSubstr("usage that was declared"));

  begin_through(other, "*p = 7;");
  declare(other, usage_read_write);
  dispatch();
  EXPECT_THAT(finish(), IsEmpty());
  EXPECT_EQ((*send<"contents", std::uint32_t*>(*other)), 7);
}

TEST_F(ExecutionRules, DeclaringABufferDoesNotKeepItAlive) {
  Object other = make_buffer(4);
  begin_through(other, "*p = 7;");
  declare(other, usage_read_write);
  dispatch();
  other = {};
  EXPECT_THAT(finish(), HasSubstr("released before"));
}

TEST_F(ExecutionRules, AResidencySetCountsOnceCommitted) {
  const Object other = make_buffer(4);
  const Object set(send<"newResidencySetWithDescriptor:error:", Id>(
      *device, *Object::create("MTLResidencySetDescriptor"), Id{}));
  send<"addResidencySet:">(*queue, *set);
  send<"addAllocation:">(*set, *other);
  for (const bool committed : {false, true}) {
    if (committed) send<"commit">(*set);
    begin_through(other, "*p = 7;");
    dispatch();
    EXPECT_EQ(finish().empty(), committed);
  }
}

TEST_F(ExecutionRules, AccessesStayInBoundsAndAligned) {
  EXPECT_THAT(run("words[1023] = 1;"), IsEmpty());
  EXPECT_THAT(run("words[1024] = 1;"), HasSubstr("outside its buffer"));
  EXPECT_THAT(run("*(device uint4*)(words + 1) = uint4(1);"), HasSubstr("misaligned"));
  const std::string two_arrays = "threadgroup uint a[4]; threadgroup uint b[4]; a[local] = b[0] = 1;";
  EXPECT_THAT(run(two_arrays, 4), IsEmpty());
  EXPECT_THAT(run(two_arrays, 5), HasSubstr("outside its variable"));
}

TEST_F(ExecutionRules, LocalMemoryStartsAsGarbageInEachGroup) {
  EXPECT_THAT(run("threadgroup uint a; words[group] = a; a = 0;", 1, 2), IsEmpty());
  EXPECT_THAT(first(2), testing::Each(0xa7a7a7a7));
}

TEST_F(ExecutionRules, ABarrierOrdersOnlyTheMemoryThatItNames) {
  const auto exchange = [&](const std::string& array, const std::string& flag) {
    return run("threadgroup uint tile[2];" + array + "[local] = local + 5; threadgroup_barrier(mem_flags::" +
                   flag + "); words[2 + local] = " + array + "[1 - local];",
               2);
  };
  EXPECT_THAT(exchange("tile", "mem_none"), HasSubstr("lacks the memory flag"));
  EXPECT_THAT(exchange("words", "mem_threadgroup"), HasSubstr("lacks the memory flag"));
  EXPECT_THAT(exchange("tile", "mem_threadgroup"), IsEmpty());
  EXPECT_THAT(exchange("words", "mem_device"), IsEmpty());
  EXPECT_THAT(first(4), ElementsAre(5, 6, 6, 5));
}

TEST_F(ExecutionRules, ThreadsThatHaveNotExitedMeetAtOneBarrier) {
  const std::string barrier = "threadgroup_barrier(mem_flags::mem_device);";
  EXPECT_THAT(run("if (local == 0) " + barrier + " else " + barrier, 2), HasSubstr("different barriers"));
  EXPECT_THAT(run("if (local == 0) return;" + barrier, 64), IsEmpty());
}

TEST_F(ExecutionRules, PlainDataPassesBetweenGroupsOnlyIfCoherent) {
  const auto pass = [&](const std::string& written, const std::string& read) {
    return run("\n#define shared coherent(device)\nif (group == 1) *(" + written +
                   " device uint*)words = 9;" +
                   "atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst);" +
                   "if (group == 0) words[1] = *(" + read + " device uint*)words;",
               1, 2, msl_3_2);
  };
  EXPECT_THAT(pass("", "shared"), HasSubstr("not both coherent"));
  EXPECT_THAT(pass("shared", "volatile"), HasSubstr("not both coherent"));
  EXPECT_THAT(pass("shared", "coherent(device)"), IsEmpty());
  EXPECT_EQ(words[1], 9);
}

TEST_F(ExecutionRules, AGroupCannotWaitForAnEarlierOne) {
  EXPECT_THAT(run("device atomic_uint* flag = (device atomic_uint*)words;"
                  "if (group == 0) atomic_store_explicit(flag, 1, memory_order_relaxed);"
                  "while (atomic_load_explicit(flag, memory_order_relaxed) == 0) {}",
                  1, 2),
              HasSubstr("does not promise"));
}

TEST_F(ExecutionRules, CompareAndExchangeIsWeak) {
  EXPECT_THAT(run("uint expected = 0; atomic_compare_exchange_weak_explicit((device atomic_uint*)words + "
                  "local, &expected, 1,"
                  " memory_order_relaxed, memory_order_relaxed);",
                  10),
              IsEmpty());
  EXPECT_THAT(first(10), testing::AllOf(testing::Contains(0), testing::Contains(1)));
}

TEST_F(ExecutionRules, SimdFunctionsSeeOnlyActiveLanes) {
  EXPECT_THAT(run("uint sum = 0; if (local % 2 == 1) sum = simd_sum(local);"
                  "const uint4 all = uint4(sum, simd_shuffle(local, 3), simd_shuffle_up(local, 1), "
                  "uint(ulong(simd_ballot(local != 32))));"
                  "if (local == 1 || local == 33) ((device uint4*)words)[local / 32] = all;",
                  35),
              IsEmpty());
  EXPECT_THAT(first(8), ElementsAre(256, 3, 0, 0xffffffff, 33, 0xdeadbeef, 32, 6));
  EXPECT_THAT(run("simd_shuffle_down(local, local);", 2), HasSubstr("differs between lanes"));
}

TEST_F(ExecutionRules, IntegerArithmeticIsMsls) {
  EXPECT_THAT(run("words[1] = (int(local) - 1) % 3;"), HasSubstr("negative value"));
  EXPECT_THAT(run("const ushort most = 65535 + local; words[1] = most * most;"),
              HasSubstr("signed overflow"));
  EXPECT_THAT(
      run("words[2] = 1 / local; words[0] = 1u << (33 + local); words[1] = int(as_type<float>(~local));"),
      IsEmpty());
  EXPECT_THAT(first(2), ElementsAre(2, 0));
}

TEST_F(ExecutionRules, SubnormalsAreFlushed) {
  EXPECT_THAT(run("words[0] = as_type<uint>(as_type<float>(0x00800000 + local) * 0.5f);"), IsEmpty());
  EXPECT_EQ(words[0], 0);
}

TEST_F(ExecutionRules, MathIsFastUnlessAskedOtherwise) {
  for (const bool fast : {true, false}) {
    begin(kernel_with("words[0] = isnan(as_type<float>(~local)); words[1] = tanh(100.0f + local) == 1;"),
          msl_3_0, fast);
    dispatch();
    EXPECT_THAT(finish(), IsEmpty());
    EXPECT_THAT(first(2), testing::Each(fast ? 0 : 1));
  }
}

TEST_F(ExecutionRules, AMultiplyAndAddFuseUnlessAskedOtherwise) {
  if (!__builtin_cpu_supports("fma")) GTEST_SKIP() << "this processor has no fused multiply-add";
  for (const bool fused : {true, false}) {
    begin(kernel_with("const float x = 4097 + local; words[0] = uint(x * x - 16785408);",
                      fused ? "" : "#pragma METAL fp contract(off)"));
    dispatch();
    EXPECT_THAT(finish(), IsEmpty());
    EXPECT_EQ(words[0], fused ? 1 : 0);
  }
}

}  // namespace
}  // namespace raw
