// What the conformance suite cannot see or cause: the metal back end's use of Metal, and Metal's failures.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "kiln/runtime/runtime.hpp"
#include "runtime/backends/metal/objc.hpp"
#include "stand_in/control.hpp"

namespace kiln::detail {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::HasSubstr;
using Bytes = std::vector<std::uint8_t>;

struct Arguments {
  void* data;
  std::uint32_t value;
};

/// A kernel with hand-written MSL, which sees `data` and `value`. Its parts may be changed before it is
/// launched.
struct Kernel {
  explicit Kernel(const std::string& body, const std::string& more_parameters = "")
      : source("#include <metal_stdlib>\nkernel void by_hand(constant uchar* arguments [[buffer(0)]]" +
               more_parameters +
               ") {\n  device uint* data = (device uint*)*(constant ulong*)arguments;\n"
               "  const uint value = *(constant uint*)(arguments + 8);\n  " +
               body + "\n}\n") {
    static std::uint64_t made = 0;
    compiled.hash = ++made;
    compiled.symbol = "by_hand";
    compiled.location = "by_hand.cpp:1";
    compiled.images = &image;
    compiled.image_count = 1;
    descriptor.magic = descriptor_magic;
    descriptor.version = abi_version;
    descriptor.argument_bytes = sizeof(Arguments);
    descriptor.argument_alignment = alignof(Arguments);
    descriptor.compiled = &compiled;
  }

  void operator()(const Queue& queue, const Arguments& arguments, const Geometry& geometry = {}) {
    launch(queue, descriptor, &arguments, geometry);
  }

  std::string source;
  Image image{Target::metal, 0, "msl3.0", source.c_str(), source.size(), nullptr, 0, 0};
  CompiledKernel compiled{};
  KernelDescriptor descriptor{};
};

/// Holds the GPU back for a scope.
struct Pause {
  Pause() { stand_in::pause_gpu(); }
  ~Pause() { stand_in::resume_gpu(); }
};

std::string thrown_by(const std::function<void()>& action) {
  try {
    action();
    return "nothing was thrown";
  } catch (const Error& error) {
    return error.what();
  }
}

/// The file that a compiler's failure names as holding the source, or nothing.
std::string kept_source_in(const std::string& message) {
  constexpr std::string_view lead = "kept in ";
  const std::size_t at = message.find(lead);
  if (at == std::string::npos) return {};
  return message.substr(at + lead.size(), message.find(":\n") - at - lead.size());
}

Bytes pattern(std::size_t count) {
  Bytes bytes(count);
  for (std::size_t i = 0; i < count; ++i) bytes[i] = static_cast<std::uint8_t>(i % 251);
  return bytes;
}

class MetalBackEnd : public testing::Test {
 protected:
  void TearDown() override { EXPECT_NO_THROW(synchronize()); }

  Buffer upload(const Bytes& bytes, MemoryKind kind = MemoryKind::device) const {
    Buffer buffer = Buffer::allocate(device, bytes.size(), kind);
    copy_to_device(queue, buffer, 0, bytes.data(), bytes.size());
    return buffer;
  }

  Bytes download(const Buffer& buffer) const {
    Bytes bytes(buffer.bytes());
    copy_to_host(queue, bytes.data(), buffer, 0, bytes.size());
    return bytes;
  }

  std::uint32_t word_in(const Buffer& buffer) const {
    std::uint32_t word = 0;
    copy_to_host(queue, &word, buffer, 0, sizeof word);
    return word;
  }

  std::string failure_of(Kernel& kernel) {
    return thrown_by([&] { kernel(queue, {counter.data(), 1}); });
  }

  Device device = current_device();
  Queue queue = device.default_queue();
  Buffer counter = upload(Bytes(4));
  Kernel add{"*data += value;"};
  Kernel append{"*data = *data * 10 + value;"};
};

TEST_F(MetalBackEnd, CopiesAndFillsAtEveryAlignment) {
  const Bytes values = pattern(24);
  const Buffer source = upload(values);
  for (std::size_t to = 0; to < 4; ++to) {
    for (const std::size_t count : {1, 3, 4, 7, 16}) {
      for (std::size_t from = 0; from < 4; ++from) {
        Bytes expected(24, 0xee);
        const Buffer target = upload(expected);
        copy_bytes(queue, target, to, source, from, count);
        std::copy_n(&values[from], count, &expected[to]);
        EXPECT_EQ(download(target), expected) << count << " bytes from " << from << " to " << to;
      }
      for (const std::size_t width : {1, 2, 4}) {
        Bytes expected(96, 0xee);
        const Buffer target = upload(expected);
        fill_bytes(queue, target, to * width, &values[1], width, count);
        for (std::size_t i = 0; i < count * width; ++i) expected[to * width + i] = values[1 + i % width];
        EXPECT_EQ(download(target), expected) << count << " of width " << width << " at " << to;
      }
    }
  }
}

TEST_F(MetalBackEnd, StagesLongCopiesInPieces) {
  const Bytes values = pattern((std::size_t{64} << 20) + 6);
  const Buffer buffer = Buffer::allocate(device, values.size() + 1);
  copy_to_device(queue, buffer, 1, values.data(), values.size());
  Bytes back(values.size());
  copy_to_host(queue, back.data(), buffer, 1, back.size());
  EXPECT_TRUE(back == values);
}

TEST(LargeMetalBackEnd, CopiesAndFillsMoreThanFourGiB) {
  const Queue queue = current_device().default_queue();
  const std::size_t bytes = (std::size_t{1} << 32) + 16;
  const Buffer from = Buffer::allocate(queue.device(), bytes);
  const Buffer to = Buffer::allocate(queue.device(), bytes, MemoryKind::unified);
  const char nine = 9;
  fill_bytes(queue, from, 0, &nine, 1, bytes);
  copy_bytes(queue, to, 0, from, 0, bytes);
  queue.synchronize();
  EXPECT_EQ(std::string_view(static_cast<char*>(to.host_data()), bytes).find_first_not_of(nine),
            std::string_view::npos);
}

TEST_F(MetalBackEnd, CopiesWithPinnedMemoryKeepTheirPlaceInTheQueue) {
  const Buffer pinned = upload(Bytes(8), MemoryKind::pinned);
  auto* host = static_cast<std::uint32_t*>(pinned.host_data());
  EXPECT_NE(pinned.data(), pinned.host_data());
  {
    const Pause pause;
    add(queue, {pinned.data(), 5});
    copy_to_device(queue, counter, 0, host, 4, Completion::queued);
    copy_to_host(queue, host + 1, counter, 0, 4, Completion::queued);
  }
  queue.synchronize();
  EXPECT_EQ(host[1], 5);
  EXPECT_EQ(word_in(pinned), 5);
}

TEST_F(MetalBackEnd, WrapsHostMemoryAndItsOwn) {
  std::vector<std::uint32_t> host(5000);
  const Buffer unified = upload(Bytes(8), MemoryKind::unified);
  const std::vector<Buffer> wrapped = {Buffer::wrap(device, &host[1001], 4 * 3000),
                                       Buffer::wrap(device, unified.host_data(), 4),
                                       Buffer::wrap(device, unified.data(), 4)};
  for (const Buffer& buffer : wrapped) add(queue, {buffer.data(), 3});
  const std::uint32_t last = 9;
  copy_to_device(queue, wrapped[0], 4 * 2999, &last, 4);
  EXPECT_EQ(host[1001], 3);
  EXPECT_EQ(host[4000], 9);
  EXPECT_EQ(word_in(unified), 6);
}

TEST_F(MetalBackEnd, RefusesWhatItCannotWrap) {
  char host = 0;
  EXPECT_THAT(thrown_by([&] { Buffer::wrap(device, counter.data(), 1 << 20); }), HasSubstr("past the end"));
  EXPECT_THAT(thrown_by([&] { Buffer::wrap(device, &host, SIZE_MAX); }), HasSubstr("the limit is"));
  stand_in::fail_next("newBufferWithBytesNoCopy:length:options:deallocator:");
  EXPECT_THAT(thrown_by([&] { Buffer::wrap(device, &host, 1); }), HasSubstr("cannot map"));
}

TEST_F(MetalBackEnd, BatchesWhileTheGpuIsBusy) {
  const long before = stand_in::committed_command_buffers();
  {
    const Pause pause;
    add(queue, {counter.data(), 1});
    EXPECT_EQ(stand_in::committed_command_buffers(), before + 1) << "an idle GPU must get work at once";
    for (int i = 0; i < 99; ++i) add(queue, {counter.data(), 1});
    EXPECT_EQ(stand_in::committed_command_buffers(), before + 4);
    EXPECT_FALSE(queue.done());
    EXPECT_EQ(stand_in::committed_command_buffers(), before + 5) << "polling must start what is held back";
  }
  EXPECT_EQ(word_in(counter), 100);
}

TEST_F(MetalBackEnd, BuffersMayComeAndGoWhileWorkIsQueued) {
  Buffer cached = Buffer::allocate(device, 12345);
  cached = {};
  Buffer later;
  {
    const Pause pause;
    for (int i = 0; i < 2; ++i) add(queue, {counter.data(), 1});
    later = Buffer::allocate(device, 54321);
    add(queue, {later.data(), 7});
    trim_memory(device);
  }
  EXPECT_EQ(word_in(counter), 2);
  EXPECT_EQ(word_in(later), 7);
}

TEST_F(MetalBackEnd, EventsOrderQueuesAndTellTime) {
  const Queue other(device);
  Kernel slow(
      "uint sum = 0; for (uint i = 0; i < 3000000; ++i) sum += i; *data = *data * 10 + value + (sum == 1);");
  const Event start = queue.record();
  stand_in::pause_gpu();
  slow(queue, {counter.data(), 1});
  const Event end = queue.record();
  EXPECT_FALSE(end.done());
  const std::jthread resumer([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    stand_in::resume_gpu();
  });
  other.wait(end);
  EXPECT_TRUE(end.done());
  append(other, {counter.data(), 2});
  queue.wait(other.record());
  append(queue, {counter.data(), 3});
  EXPECT_EQ(word_in(counter), 123);
  EXPECT_GT(end.seconds_since(start), 0);
}

TEST_F(MetalBackEnd, WaitsForWorkThatOthersPutOnItsQueue) {
  using namespace runtime::metal;
  const Queue own(device);
  const Pool pool;
  const Id commands = send<"commandBuffer", Id>(static_cast<Id>(own.native_handle()));
  send<"commit">(commands);
  const long before = stand_in::committed_command_buffers();
  own.synchronize();
  EXPECT_EQ(stand_in::committed_command_buffers(), before + 1);
  EXPECT_EQ((send<"status", UInteger>(commands)), 4);
}

TEST_F(MetalBackEnd, PassesArgumentsOfAnySizeUpToItsLimit) {
  for (const std::size_t bytes :
       {std::size_t{4048}, std::size_t{4056}, std::size_t{4064}, device.limits().argument_bytes}) {
    std::vector<std::uint64_t> block(bytes / 8, bytes);
    block[0] = reinterpret_cast<std::uint64_t>(counter.data());
    Kernel last("*data = *(constant uint*)(arguments + value - 8);");
    last.descriptor.argument_bytes = bytes;
    launch(queue, last.descriptor, block.data(), {});
    EXPECT_EQ(word_in(counter), bytes);
  }
}

TEST_F(MetalBackEnd, TakesLimitsFromThePipeline) {
  const char* dynamic = ", threadgroup uint* more [[threadgroup(0)]]";
  Kernel mixed("threadgroup uint own[5]; own[0] = more[value] = 1; *data = 1;", dynamic);
  const KernelInfo& info = kernel_info(device, mixed.descriptor, nullptr);
  EXPECT_EQ(info.max_group_items, 896);
  EXPECT_EQ(info.max_dynamic_local_bytes, 32768 - 32);
  EXPECT_THAT(thrown_by([&] { mixed(queue, {}, {.group_size = {897, 1, 1}}); }), HasSubstr("limit is 896"));

  const std::string all_of_it = "threadgroup uint own[8192]; own[8191] = 1;";
  Kernel full(all_of_it);
  const Pause pause;
  for (const std::uint32_t words : {1U, 5U, 8184U})
    mixed(queue, {counter.data(), words - 1}, {.dynamic_local_bytes = words * 4});
  full(queue, {});
  Kernel overfull(all_of_it, dynamic);
  EXPECT_THAT(failure_of(overfull), HasSubstr("leaves none to size at launch"));
}

TEST_F(MetalBackEnd, CompilesWithSafeMath) {
  Kernel math("*data = metal::isnan(as_type<float>(~value)) && metal::tanh(100.0f * value) == 1;");
  math(queue, {counter.data(), 1});
  EXPECT_EQ(word_in(counter), 1);
}

TEST_F(MetalBackEnd, ACompilerFailureHasTheLogAndTheSource) {
  Kernel broken("double x;");
  const std::string message = failure_of(broken);
  ASSERT_THAT(message,
              AllOf(HasSubstr("by_hand.cpp:1"), HasSubstr("program_source:5:3: error: MSL has no double"),
                    HasSubstr("kept in ")));
  const std::string path = kept_source_in(message);
  std::stringstream kept;
  kept << std::ifstream(path).rdbuf();
  EXPECT_EQ(kept.str(), broken.source);
  std::remove(path.c_str());
}

TEST_F(MetalBackEnd, EachStepOfACompilationCanFail) {
  const std::string folder = testing::TempDir();
  setenv("TMPDIR", "/no such folder", 1);
  const std::pair<const char*, const char*> steps[] = {
      {"stringWithUTF8String:", "not UTF-8"},
      {"newLibraryWithSource:options:error:", "Metal gives no reason"},
      {"newFunctionWithName:", "there is no function by_hand"},
      {"newComputePipelineStateWithFunction:error:", "failed to generate code"}};
  for (const auto& [selector, message] : steps) {
    stand_in::fail_next(selector);
    EXPECT_THAT(failure_of(add),
                AllOf(HasSubstr(message), HasSubstr("could not be kept in /no such folder")));
  }
  setenv("TMPDIR", folder.c_str(), 1);
  add.compiled.features = bit(Feature::subgroups);
  stand_in::fail_next("threadExecutionWidth");
  EXPECT_THAT(failure_of(add), HasSubstr("compiled for 32"));
  add(queue, {counter.data(), 1});
  EXPECT_EQ(word_in(counter), 1);
}

TEST_F(MetalBackEnd, AFaultInAnyCommandBufferSurfacesOnce) {
  for (const bool through_event : {false, true}) {
    add(queue, {nullptr, 1});
    for (int i = 0; i < 100; ++i) add(queue, {counter.data(), 0});
    EXPECT_THAT(thrown_by([&] { through_event ? queue.record().synchronize() : queue.synchronize(); }),
                AllOf(HasSubstr("not in a resident buffer"), HasSubstr("error 3"), HasSubstr("by_hand")));
    EXPECT_NO_THROW(queue.synchronize());
  }
}

TEST_F(MetalBackEnd, AFaultAlsoReachesAQueueThatWaitedForIt) {
  const Queue other(device);
  add(queue, {nullptr, 1});
  for (const Queue& each : {other, queue}) {
    other.wait(queue.record());
    EXPECT_THAT(thrown_by([&] { each.synchronize(); }), HasSubstr("not in a resident buffer"));
    other.wait(queue.record());
    EXPECT_NO_THROW(other.synchronize());
  }
}

TEST_F(MetalBackEnd, GoesOnAfterMetalRunsOutOfSomething) {
  for (const char* selector : {"newCommandQueue", "newFence", "newBufferWithLength:options:"}) {
    stand_in::fail_next(selector);
    EXPECT_THAT(thrown_by([&] { Queue{device}; }), HasSubstr("Metal could not make")) << selector;
  }
  for (const char* selector : {"commandBuffer", "computeCommandEncoder"}) {
    stand_in::fail_next(selector);
    EXPECT_THAT(failure_of(add), HasSubstr("Metal could not make")) << selector;
  }
  Buffer::allocate(device, 1 << 20);
  stand_in::fail_next("newBufferWithLength:options:");
  EXPECT_EQ(word_in(counter), 0) << "it must stage the copy again";
  EXPECT_EQ(memory_statistics(device).cached_bytes, 0);
  stand_in::fail_next("newBufferWithLength:options:", 2);
  EXPECT_THAT(thrown_by([&] { word_in(counter); }), HasSubstr("to pass data through"));
  stand_in::fail_next("newBufferWithLength:options:");
  EXPECT_NE(Buffer::allocate(device, 777777).data(), nullptr) << "it must try again";

  const std::size_t most = std::size_t{7} << 30;
  EXPECT_THAT(thrown_by([&] { Buffer::allocate(device, 2 * most); }), HasSubstr("out of memory"));
  const Buffer first = Buffer::allocate(device, most);
  EXPECT_THAT(thrown_by([&] { Buffer::allocate(device, most); }), HasSubstr("out of memory"));
  add(queue, {counter.data(), 1});
  EXPECT_EQ(word_in(counter), 1);
}

TEST_F(MetalBackEnd, EachCallThatMakesAnObjectCanFailWithoutALeak) {
  const auto work = [&] {
    const Queue own(device);
    const Buffer buffer = upload(pattern(1001));
    std::uint32_t host = 0;
    const Buffer wrapped = Buffer::wrap(device, &host, sizeof host);
    add(own, {wrapped.data(), 1});
    queue.wait(own.record());
    EXPECT_EQ(download(buffer), pattern(1001));
    EXPECT_EQ(host, 1);
  };
  const auto harmless_or_explained = AnyOf("nothing was thrown", HasSubstr("Metal"));
  const auto objects_at_rest = [&] {
    // An error that a destructor met is thrown by the next wait.
    EXPECT_THAT(thrown_by([] { synchronize(); }), harmless_or_explained);
    trim_memory(device);
    return stand_in::live_objects();
  };
  work();
  const long warm = objects_at_rest();
  long call = 0;
  for (bool exhausted = false; !exhausted; ++call) {
    stand_in::fail_after(call);
    EXPECT_THAT(thrown_by(work), harmless_or_explained) << call;
    exhausted = stand_in::failure_is_pending();
    stand_in::fail_after(-1);
    objects_at_rest();
    work();
    EXPECT_EQ(objects_at_rest(), warm) << call;
  }
  EXPECT_GT(call, 12);
  EXPECT_EQ(word_in(counter), 0);
}

TEST_F(MetalBackEnd, EachCallOfACompilationCanFail) {
  long call = 0;
  for (bool exhausted = false; !exhausted; ++call) {
    Kernel fresh("*data = metal::isnan(as_type<float>(~value));");
    stand_in::fail_after(call);
    const std::string message = thrown_by([&] { kernel_info(device, fresh.descriptor, nullptr); });
    exhausted = stand_in::failure_is_pending();
    stand_in::fail_after(-1);
    EXPECT_EQ(message == "nothing was thrown", exhausted) << call << ": " << message;
    if (const std::string path = kept_source_in(message); !path.empty()) std::remove(path.c_str());
  }
  EXPECT_GT(call, 5);
}

TEST_F(MetalBackEnd, ALostGpuLeavesOtherDevicesUsable) {
  stand_in::set_gpu_lost(true);
  add(queue, {counter.data(), 1});
  EXPECT_THAT(thrown_by([&] { word_in(counter); }), AllOf(HasSubstr("revoked"), HasSubstr("error 4")));
  const Queue cpu = kiln::device("cpu").default_queue();
  const Buffer other = Buffer::allocate(cpu.device(), 4);
  const std::uint32_t seven = 7;
  std::uint32_t back = 0;
  copy_to_device(cpu, other, 0, &seven, 4);
  copy_to_host(cpu, &back, other, 0, 4);
  EXPECT_EQ(back, 7);
  stand_in::set_gpu_lost(false);
}

}  // namespace
}  // namespace kiln::detail
