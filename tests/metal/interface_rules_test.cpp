// The stand-in aborts on the misuses of Metal's interface that Apple documents, and allows what is just
// legal.
#include <thread>

#include "raw.hpp"

namespace raw {
namespace {

using InterfaceDeathTest = Metal;

constexpr UInteger zero = 0;

TEST_F(InterfaceDeathTest, ObjectsDieWithTheirLastReference) {
  Id kept = nullptr;
  Id dropped = nullptr;
  {
    const Pool inner;
    kept = send<"retain", Id>(make_string("kept"));
    dropped = make_string("dropped");
  }
  EXPECT_EQ(text_of(kept), "kept");
  EXPECT_DEATH(text_of(dropped), "NSString is used after its last release");
  send<"release">(kept);
  EXPECT_DEATH(send<"release">(kept), "after its last release");
}

TEST_F(InterfaceDeathTest, EachThreadNeedsAPool) {
  EXPECT_DEATH(std::thread([] { make_string("text"); }).join(), "no pool in place");
}

TEST_F(InterfaceDeathTest, MessagesAndArgumentsAreChecked) {
  EXPECT_DEATH(send<"commit">(*buffer), "unrecognized selector commit sent to MTLBuffer");
  EXPECT_DEATH(send<"addResidencySet:">(*queue, *buffer), "wrong class");
  EXPECT_DEATH(send<"addResidencySet:">(*queue, Id{}), "is nil");
}

TEST_F(InterfaceDeathTest, BuffersHaveLimits) {
  EXPECT_DEATH(make_buffer(0), "cannot be 0");
  EXPECT_FALSE(make_buffer(send<"maxBufferLength", UInteger>(*device) + 1));
  EXPECT_DEATH(send<"contents">(*make_buffer(4, gpu_only)), "no contents");
  const auto wrap = [&](void* data, UInteger bytes) {
    return Object(
        send<"newBufferWithBytesNoCopy:length:options:deallocator:", Id>(*device, data, bytes, shared, Id{}));
  };
  EXPECT_TRUE(wrap(words, 4096));
  EXPECT_DEATH(wrap(words + 1, 4096), "whole pages");
  EXPECT_DEATH(wrap(words, 4092), "whole pages");
  EXPECT_DEATH((*send<"gpuAddress", volatile int*>(*buffer) = 1), "");
}

TEST_F(InterfaceDeathTest, BindingsHaveLimits) {
  begin();
  send<"setBytes:length:atIndex:">(encoder, words, UInteger{4096}, UInteger{30});
  EXPECT_DEATH(send<"setBytes:length:atIndex:">(encoder, words, UInteger{4097}, zero), "at most 4096");
  EXPECT_DEATH(send<"setBytes:length:atIndex:">(encoder, words, UInteger{4}, UInteger{31}), "31 slots");
  EXPECT_DEATH(send<"setBuffer:offset:atIndex:">(encoder, *buffer, UInteger{4}, zero), "multiple of 256");
  EXPECT_DEATH(send<"setThreadgroupMemoryLength:atIndex:">(encoder, UInteger{8}, zero), "multiple of 16");
  send<"endEncoding">(encoder);
}

TEST_F(InterfaceDeathTest, ADispatchHasAllThatItsKernelTakes) {
  begin(
      "kernel void k(device uint* a [[buffer(1)]], threadgroup uint* b [[threadgroup(0)]]) { threadgroup "
      "uint c; c = 1; }");
  EXPECT_DEATH(dispatch(), "is not bound");
  send<"setBuffer:offset:atIndex:">(encoder, *buffer, zero, UInteger{1});
  EXPECT_DEATH(dispatch(), "has no length");
  send<"setThreadgroupMemoryLength:atIndex:">(encoder, UInteger{32768 - 16}, zero);
  dispatch();
  send<"setThreadgroupMemoryLength:atIndex:">(encoder, UInteger{32768}, zero);
  EXPECT_DEATH(dispatch(), "more than 32768");
  send<"endEncoding">(encoder);
}

TEST_F(InterfaceDeathTest, ThePipelineLimitsAGroup) {
  begin();
  dispatch(896);
  EXPECT_DEATH(dispatch(897), "more threads than the pipeline allows");
  EXPECT_DEATH(dispatch(1, 0), "may be 0");
  EXPECT_DEATH(dispatch(256, 1 << 24), "fit in 32 bits");
  send<"endEncoding">(encoder);
  const Object bounded = make_pipeline("[[max_total_threads_per_threadgroup(64)]] kernel void k() {}");
  EXPECT_EQ((send<"maxTotalThreadsPerThreadgroup", UInteger>(*bounded)), 64);
}

TEST_F(InterfaceDeathTest, BlitsTakeWholeWordsAndUnderFourGiB) {
  const Object huge = make_buffer(UInteger{5} << 30, gpu_only);
  const auto fill = [&](const Object& target, UInteger offset, UInteger bytes) {
    send<"fillBuffer:range:value:">(encoder, *target, Range{offset, bytes}, std::uint8_t{1});
  };
  const auto copy = [&](UInteger from, UInteger to, UInteger bytes) {
    send<"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:">(encoder, *buffer, from, *buffer, to,
                                                                         bytes);
  };
  begin_blit();
  fill(buffer, 4, 4092);
  copy(0, 8, 8);
  EXPECT_DEATH(fill(buffer, 4, 4096), "outside its buffer");
  EXPECT_DEATH(fill(buffer, 0, 3), "multiples of 4");
  EXPECT_DEATH(fill(huge, 0, UInteger{4} << 30), "fails silently");
  EXPECT_DEATH(copy(1, 8, 4), "multiples of 4");
  EXPECT_DEATH(copy(0, 4, 8), "overlap");
  send<"endEncoding">(encoder);
}

TEST_F(InterfaceDeathTest, EncodersComeOneAtATimeAndEnd) {
  const auto abandon = [&] {
    const Pool inner;
    begin_blit();
  };
  EXPECT_DEATH(abandon(), "without endEncoding");
  begin();
  EXPECT_DEATH(send<"blitCommandEncoder">(commands), "still open");
  EXPECT_DEATH(send<"commit">(commands), "still open");
  send<"endEncoding">(encoder);
  EXPECT_DEATH(dispatch(), "has ended");
  EXPECT_DEATH(send<"waitUntilCompleted">(commands), "never ends");
  const auto commit_twice = [&] {
    send<"commit">(commands);
    send<"commit">(commands);
  };
  EXPECT_DEATH(commit_twice(), "already committed");
}

TEST_F(InterfaceDeathTest, AQueueHasSixtyFourCommandBuffers) {
  for (int i = 0; i < 64; ++i) send<"commandBuffer">(*queue);
  EXPECT_DEATH(send<"commandBuffer">(*queue), "65th");
}

TEST_F(InterfaceDeathTest, AResidencySetOrdersNothing) {
  const Object set(send<"newResidencySetWithDescriptor:error:", Id>(
      *device, *Object::create("MTLResidencySetDescriptor"), Id{}));
  send<"addResidencySet:">(*queue, *set);
  const Object fence(send<"newFence", Id>(*device));
  begin();
  send<"updateFence:">(encoder, *fence);
  EXPECT_DEATH(send<"waitForFence:">(encoder, *fence), "that it has updated");
  send<"endEncoding">(encoder);
  begin();
  EXPECT_DEATH(send<"endEncoding">(encoder), "must wait for a fence");
  send<"waitForFence:">(encoder, *fence);
  send<"endEncoding">(encoder);
}

}  // namespace
}  // namespace raw
