// Metal's interface, used directly, so that tests can break its rules one at a time.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "runtime/backends/metal/objc.hpp"

namespace raw {

using namespace kiln::runtime::metal;
using testing::HasSubstr;
using testing::IsEmpty;

inline constexpr UInteger msl_3_0 = 0x30000, msl_3_1 = 0x30001, msl_3_2 = 0x30002, msl_4_0 = 0x40000,
                          msl_4_1 = 0x40001;
inline constexpr UInteger shared = 0, gpu_only = 0x20;
inline constexpr UInteger usage_read = 1, usage_read_write = 3;

/// A kernel `k` with the given body, which has `words`, `local` (its place in the group) and `group`.
inline std::string kernel_with(const std::string& body, const std::string& before = "") {
  return "#include <metal_stdlib>\nusing namespace metal;\n" + before +
         "\nkernel void k(device uint* words [[buffer(0)]], uint local [[thread_position_in_threadgroup]],"
         " uint group [[threadgroup_position_in_grid]]) {\n" +
         body + "\n}\n";
}

/// A device, a queue, and a buffer of `word_count` zeros.
class Metal : public testing::Test {
 protected:
  static constexpr UInteger word_count = 1024;

  Object make_buffer(UInteger bytes, UInteger storage = shared) const {
    return Object(send<"newBufferWithLength:options:", Id>(*device, bytes, storage));
  }

  /// Nil on failure, with the reason in `log`.
  Object make_pipeline(const std::string& source, UInteger language = msl_3_0, bool fast_math = false) {
    const Object options = Object::create("MTLCompileOptions");
    send<"setLanguageVersion:">(*options, language);
    if (!fast_math) send<"setFastMathEnabled:">(*options, false);
    Id error = nullptr;
    const Object library(send<"newLibraryWithSource:options:error:", Id>(*device, make_string(source.c_str()),
                                                                         *options, &error));
    const Object function(send<"newFunctionWithName:", Id>(*library, make_string("k")));
    Object pipeline(function
                        ? send<"newComputePipelineStateWithFunction:error:", Id>(*device, *function, &error)
                        : nullptr);
    log = pipeline ? "" : describe_error(error);
    return pipeline;
  }

  /// Starts a command buffer, with a compute encoder that has the pipeline and `buffer`.
  void begin(const std::string& source = kernel_with(""), UInteger language = msl_3_0,
             bool fast_math = false) {
    const Object pipeline = make_pipeline(source, language, fast_math);
    if (!pipeline) throw std::runtime_error(log);
    commands = send<"commandBuffer", Id>(*queue);
    encoder = send<"computeCommandEncoder", Id>(commands);
    send<"setComputePipelineState:">(encoder, *pipeline);
    send<"setBuffer:offset:atIndex:">(encoder, *buffer, UInteger{0}, UInteger{0});
  }

  void begin_blit() {
    commands = send<"commandBuffer", Id>(*queue);
    encoder = send<"blitCommandEncoder", Id>(commands);
  }

  void dispatch(UInteger threads = 1, UInteger groups = 1) const {
    send<"dispatchThreadgroups:threadsPerThreadgroup:">(encoder, Size{groups, 1, 1}, Size{threads, 1, 1});
  }

  /// Runs the command buffer, and returns its error, if it has one.
  std::string finish() const {
    send<"endEncoding">(encoder);
    send<"commit">(commands);
    send<"waitUntilCompleted">(commands);
    const Id error = send<"error", Id>(commands);
    EXPECT_EQ((send<"status", UInteger>(commands)), error != nullptr ? 5 : 4);
    return error != nullptr ? describe_error(error) : "";
  }

  std::string run(const std::string& body, UInteger threads = 1, UInteger groups = 1,
                  UInteger language = msl_3_0) {
    begin(kernel_with(body), language);
    dispatch(threads, groups);
    return finish();
  }

  Pool pool;
  Object device{framework().create_default_device()};
  Object queue{send<"newCommandQueue", Id>(*device)};
  Object buffer = make_buffer(word_count * 4);
  std::uint32_t* words = send<"contents", std::uint32_t*>(*buffer);
  Id commands = nullptr;
  Id encoder = nullptr;
  std::string log;
};

}  // namespace raw
