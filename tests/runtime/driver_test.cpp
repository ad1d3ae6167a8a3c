// What the CUDA and HIP back ends ask of their drivers, and how they take the answers.
#include <cstring>
#include <numeric>

#include "kernels.hpp"

namespace kiln::test {
namespace {

using driver_double::record;

class Driver : public RuntimeTest {
 protected:
  void SetUp() override {
    if (!on_double()) GTEST_SKIP() << "the device has no driver";
  }

  static Device peer() { return device(std::string(current_device().backend()) + ":1"); }
};

struct Nothing {
  void operator()() const {}
};

std::vector<driver_double::Launch> launches_of(const Geometry& geometry, Feature feature = Feature::status) {
  Kernel<Nothing> kernel;
  kernel.features = bit(feature);
  record().logging = true;
  kernel(default_queue(), {}, geometry);
  record().logging = false;
  return std::exchange(record().launches, {});
}

TEST_F(Driver, DescribesTheDeviceAndItsKernels) {
  EXPECT_THAT(current_device().description(), testing::AnyOf("Double, sm_86", "Double, gfx90a"));
  EXPECT_EQ(current_device().limits().memory_bytes, driver_double::memory_bytes);
  EXPECT_THAT(current_device().limits().group_size, ElementsAre(1024, 1024, 64));
  Kernel<Nothing> kernel;
  const KernelInfo& info = kernel_info(current_device(), kernel.finished(), nullptr);
  EXPECT_EQ(info.registers, 72);
  EXPECT_EQ(info.suggested_group_items, 128);
  EXPECT_EQ(info.groups_per_compute_unit, 7);
  EXPECT_EQ(info.max_dynamic_local_bytes, 65536U - driver_double::kernel_local_bytes);
  EXPECT_EQ(kernel_code(current_device(), kernel.finished(), nullptr), kernel.codes[0]);
  EXPECT_THAT(error_of([&] { kernel(default_queue(), {}, {.group_size = {1, 1, 65}}); }),
              HasSubstr("limit is 64"));
}

TEST_F(Driver, BorrowsAForeignStream) {
  const Queue owner;
  Kernel<Nothing> kernel;
  record().logging = true;
  {
    const Queue wrapped = wrap_queue(owner.native_handle());
    EXPECT_EQ(wrapped.native_handle(), owner.native_handle());
    kernel(owner, {});
    wrapped.synchronize();
    EXPECT_TRUE(owner.done());
    kernel(wrapped, {});
  }
  kernel(owner, {});
  owner.synchronize();
  record().logging = false;
  EXPECT_EQ(std::exchange(record().launches, {}).size(), 3U);
}

// The double runs no kernel before a wait, so the test raises the flag itself.
TEST_F(Driver, IsNotAskedAboutWorkThatAFlagShowsToBeDone) {
  Kernel<Nothing> kernel;
  const auto next_wait_asks = [&](Flagged meaning, int launches) {
    ScratchLease lease(default_queue());
    auto* result = static_cast<int*>(lease.result(sizeof(int)));
    std::uint32_t* flag = lease.result_flag(meaning);
    for (int k = 0; k < launches; ++k) kernel(default_queue(), {});
    *result = 7;
    *flag = 1;
    const long calls = record().calls;
    int read = 0;
    lease.read_result(&read, sizeof read);
    EXPECT_EQ(read, 7);
    default_queue().synchronize();
    return record().calls != calls;
  };
  EXPECT_FALSE(next_wait_asks(Flagged::end, 1));
  EXPECT_TRUE(next_wait_asks(Flagged::end, 2));
  EXPECT_TRUE(next_wait_asks(Flagged::result, 1));
}

TEST_F(Driver, LoadsEqualKernelsOnce) {
  Kernel<Nothing> kernel;
  KernelDescriptor reloaded = kernel.finished();
  kernel(default_queue(), {});
  const long modules = record().live_modules, calls = record().calls;
  const Nothing nothing;
  launch(default_queue(), reloaded, &nothing, {});
  EXPECT_EQ(record().live_modules, modules);
  EXPECT_EQ(record().calls - calls, 2) << "one to name the current device, and one to launch";
}

TEST_F(Driver, SplitsLaunchesThatItCannotTake) {
  const auto tall = launches_of({.groups = {2, 131'072, 1}});
  ASSERT_EQ(tall.size(), 3U);
  EXPECT_THAT(tall[2].groups, ElementsAre(2, 2, 1));
  EXPECT_THAT(tall[2].state.first_group, ElementsAre(0, 131'070, 0));

  const Geometry ragged{.groups = {3, 3, 3}, .group_size = {4, 4, 4}, .last_group_size = {1, 2, 3}};
  EXPECT_EQ(launches_of(ragged, Feature::barrier).size(), 1U);
  const auto pieces = launches_of(ragged, Feature::subgroups);
  ASSERT_EQ(pieces.size(), 8U);
  EXPECT_THAT(pieces[7].group_size, ElementsAre(1, 2, 3));
}

TEST_F(Driver, IsGivenPriorities) {
  for (const auto& [priority, level] :
       {std::pair(Priority::low, 1), {Priority::normal, 0}, {Priority::high, -5}}) {
    EXPECT_NE(Queue(priority).native_handle(), nullptr);
    EXPECT_EQ(record().last_priority, level);
  }
}

TEST_F(Driver, IsAskedAboutAnIdleQueueOnlyIfOthersMayUseIt) {
  const Queue queue;
  queue.synchronize();
  const long calls = record().calls;
  queue.synchronize();
  EXPECT_EQ(record().calls, calls);
  queue.native_handle();
  queue.synchronize();
  EXPECT_GT(record().calls, calls);
}

TEST_F(Driver, KeepsTheProgramsCurrentDevice) {
  for (const int chosen : {0, 1}) {
    driver_double::current_device() = chosen;
    for (const Queue& queue : {default_queue(), peer().default_queue()}) download(queue, filled(queue, 4, 1));
    EXPECT_EQ(driver_double::current_device(), chosen);
  }
  driver_double::current_device() = 0;
}

TEST_F(Driver, SharesOnlyHostVisibleMemoryWithPeers) {
  Kernel<Add> add(1);
  const Buffer unified = Buffer::allocate(peer(), 4, MemoryKind::unified), own = Buffer::allocate(peer(), 4);
  *static_cast<int*>(unified.host_data()) = 1;
  add(default_queue(), {ints(unified), 2});
  synchronize();
  EXPECT_EQ(*static_cast<int*>(unified.host_data()), 3);
  EXPECT_THAT(error_of([&] { add(default_queue(), {ints(own), 2}); }), HasSubstr("another device"));
}

TEST_F(Driver, VouchesForWrappedMemory) {
  int on_host = 0;
  void* foreign = driver_double::allocate_foreign(0, 256);
  EXPECT_EQ(Buffer::wrap(current_device(), foreign, 256).host_data(), nullptr);
  EXPECT_THAT(error_of([&] { Buffer::wrap(current_device(), foreign, 257); }), HasSubstr("shorter"));
  EXPECT_THAT(error_of([&] { Buffer::wrap(peer(), foreign, 256); }), HasSubstr("index 0"));
  EXPECT_THAT(error_of([&] { Buffer::wrap(current_device(), &on_host, 4); }), HasSubstr("cannot reach"));
  driver_double::free_foreign(foreign);
}

TEST_F(Driver, OutOfMemoryIsRetriedWithoutTheCache) {
  constexpr std::size_t mebibyte = 1 << 20;
  trim_memory();
  void* rival = driver_double::allocate_foreign(0, driver_double::memory_bytes - 20 * mebibyte);
  const Buffer kept = filled(default_queue(), 4, 8);
  filled(default_queue(), 12 * mebibyte / 4, 1);
  EXPECT_EQ(memory_statistics().cached_bytes, 12 * mebibyte);
  const Buffer large = Buffer::allocate(current_device(), 10 * mebibyte);
  EXPECT_EQ(memory_statistics().cached_bytes, 0U);
  EXPECT_THAT(error_of([] { Buffer::allocate(current_device(), 11 * mebibyte); }),
              HasSubstr("out of memory"));
  EXPECT_THAT(download(default_queue(), kept), Each(8));
  driver_double::free_foreign(rival);
}

TEST_F(Driver, SoAreLoadsLaunchesAndCopies) {
  struct Increment {
    int* value;
    void operator()() const { ++*value; }
  };
  const Buffer value = filled(default_queue(), 1, 0);
  record().fails_for_memory = true;
  int retries = 0;
  for (long call = 0, made = 1; call <= made; ++call) {
    Kernel<Increment> increment;
    Buffer::allocate(current_device(), 1 << 20);
    const long before = record().calls;
    record().failing_call = before + call;
    const std::string message = error_of([&] {
      int seen = 0;
      detail::copy_to_device(default_queue(), value, 0, &seen, sizeof seen);
      increment(default_queue(), {static_cast<int*>(value.data())});
      detail::copy_to_host(default_queue(), &seen, value, 0, sizeof seen);
      EXPECT_EQ(seen, 1) << call;
    });
    made = record().calls - before;
    record().failing_call = -1;
    retries += message == "no error" && memory_statistics().cached_bytes == 0;
    error_of([] { synchronize(); });
  }
  record().fails_for_memory = false;
  EXPECT_GE(retries, 4);
}

TEST_F(Driver, ACopyThatThrowsHasLetGoOfTheHostsMemory) {
  int errors = 0;
  for (const bool to_host : {false, true}) {
    for (long call = 0, made = 1; call <= made; ++call) {
      const Buffer value = upload(default_queue(), {1});
      int host = 2;
      const long before = record().calls;
      record().failing_call = before + call;
      errors += error_of([&] {
                  to_host ? copy_to_host(default_queue(), &host, value, 0, sizeof host)
                          : copy_to_device(default_queue(), value, 0, &host, sizeof host);
                }) != "no error";
      made = record().calls - before;
      record().failing_call = -1;
      host = 3;
      EXPECT_THAT(download(default_queue(), value), ElementsAre(testing::Ne(3))) << call;
      EXPECT_EQ(host, 3) << call;
    }
  }
  EXPECT_GE(errors, 4);
}

TEST_F(Driver, LargeCopiesOfPageableMemoryGoInPieces) {
  if (device("cpu").limits().compute_units == 1) GTEST_SKIP() << "there is no other core";
  std::vector<int> sent((3 << 20) + 5), received(sent.size());
  std::iota(sent.begin(), sent.end(), 1);
  const std::size_t bytes = sent.size() * sizeof(int);
  const Buffer buffer = Buffer::allocate(current_device(), bytes + 4);
  const auto copies_in_a_round_trip = [&] {
    std::memset(received.data(), 0, bytes);
    const long before = record().copies;
    // The copy must not overtake this.
    const int zero = 0;
    fill_bytes(default_queue(), buffer, 0, &zero, sizeof zero, sent.size() + 1);
    copy_to_device(default_queue(), buffer, 4, sent.data(), bytes);
    copy_to_host(default_queue(), received.data(), buffer, 4, bytes);
    EXPECT_EQ(std::memcmp(sent.data(), received.data(), bytes), 0);
    return record().copies - before;
  };
  EXPECT_GT(copies_in_a_round_trip(), 4);

  // A failure on any of the threads reaches the caller, and spoils no later copy.
  record().failing_call = record().calls + 20;
  EXPECT_THAT(error_of(copies_in_a_round_trip), HasSubstr("DOUBLE_ERROR"));
  record().failing_call = -1;
  EXPECT_GT(copies_in_a_round_trip(), 4);

  const PageLock from(sent.data(), bytes), to(received.data(), bytes);
  EXPECT_EQ(copies_in_a_round_trip(), 2);
}

TEST_F(Driver, TheCacheStillServesANearlyFullDevice) {
  trim_memory();
  const Buffer bulk = Buffer::allocate(current_device(), driver_double::memory_bytes * 3 / 4);
  const std::uint64_t before = memory_statistics().driver_allocations;
  for (int i = 0; i < 10; ++i) Buffer::allocate(current_device(), std::size_t{1} << (20 + i % 2));
  EXPECT_EQ(memory_statistics().driver_allocations - before, 2U);
}

TEST_F(Driver, ExplainsCodeThatDoesNotLoad) {
  Kernel<Nothing> kernel;
  kernel.codes[0][0] = '?';
  const std::string message = error_of([&] { kernel(default_queue(), {}); });
  EXPECT_THAT(message, testing::AnyOf(HasSubstr("sm_70 (syntax error)"),
                                      HasSubstr("could not load the code for gfx90a")));
}

/// Uses every call of the driver, and returns 42. `host` must outlast work that an error leaves queued.
int use_everything(Device peer, std::array<int, 2>& host) {
  const Queue queue(Priority::high);
  const Event start = queue.record();
  const PageLock lock(host.data(), sizeof host);
  const Buffer wrapped = Buffer::wrap(current_device(), host.data(), sizeof host);
  const Buffer value = Buffer::allocate(current_device(), 4), far = Buffer::allocate(peer, 4);
  for (const MemoryKind kind : {MemoryKind::unified, MemoryKind::pinned}) {
    for (const std::uint32_t pattern : {0x01010101, 0x01020102, 0x01020304}) {
      fill_bytes(queue, Buffer::allocate(current_device(), 4, kind), 0, &pattern, 4, 1);
    }
  }
  host[0] = 40;
  copy_to_device(queue, value, 0, host.data(), 4);
  Kernel<Add> add(1);
  capture(queue, [&] { add(queue, {ints(value), 1}, {.dynamic_local_bytes = 60'000}); }).replay();
  add(queue, {ints(value), 1});
  ScratchLease(queue).counters(1);
  copy_bytes(queue, far, 0, value, 0, 4);
  queue.record().seconds_since(start);
  copy_to_host(peer.default_queue(), &host[1], far, 0, 4);
  synchronize();
  return host[1];
}

TEST_F(Driver, EachCallCanFailWithoutHarm) {
  const Buffer bystander = upload(default_queue(), {1, 2, 3});
  std::array<int, 2> host{};
  const auto settle = [] {
    // An error that a destructor met is thrown by the next wait.
    EXPECT_THAT(error_of([] { synchronize(); }), testing::AnyOf("no error", HasSubstr("DOUBLE_ERROR")));
    filled(default_queue(), 1, 0);
    synchronize();
    for (const Device each : {current_device(), peer()}) trim_memory(each);
  };
  use_everything(peer(), host);
  settle();
  const long objects = record().live_objects;
  const std::size_t used = memory_statistics().used_bytes;

  int errors = 0;
  for (long call = 0; call == 0 || record().calls > record().failing_call; ++call) {
    record().failing_call = -1;
    settle();
    ASSERT_LE(record().live_objects, objects) << "after call " << call - 1;
    ASSERT_EQ(memory_statistics().used_bytes, used);
    const long modules = record().live_modules;
    record().failing_call = record().calls + call;
    const std::string message = error_of([&] { EXPECT_EQ(use_everything(peer(), host), 42) << call; });
    ASSERT_THAT(message, testing::AnyOf("no error", HasSubstr("DOUBLE_ERROR"), HasSubstr("wrap on")));
    ASSERT_LE(record().live_modules, modules + 1);
    errors += message != "no error";
  }
  record().failing_call = -1;
  EXPECT_GT(errors, 100);
  EXPECT_THAT(download(default_queue(), bystander), ElementsAre(1, 2, 3));
}

TEST_F(Driver, ALostDeviceLeavesOthersUsable) {
  {
    const Queue queue;
    const Buffer value = filled(queue, 4, 1);
    record().lost = true;
    EXPECT_THAT(error_of([&] { download(queue, value); }), HasSubstr("the device is lost"));
    const Queue cpu = device("cpu").default_queue();
    EXPECT_THAT(download(cpu, filled(cpu, 4, 2)), Each(2));
  }
  record().lost = false;
  EXPECT_THAT(error_of([] { synchronize(); }), HasSubstr("the device is lost"));
}

}  // namespace
}  // namespace kiln::test
