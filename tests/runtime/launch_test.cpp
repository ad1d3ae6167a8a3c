// The choice of image, the checks before a launch, and its division into pieces.
#include <map>
#include <random>

#include "kernels.hpp"
#include "runtime/launch/pieces.hpp"

namespace kiln::test {
namespace {

class Launches : public RuntimeTest {
 protected:
  void SetUp() override {
    if (target_of(current_device()) == Target::cpu) GTEST_SKIP() << "its images cannot be made by hand";
  }
};

struct Nothing {
  const void* pointer = nullptr;
  void operator()() const {}
};

struct Strided {
  int* out;
  Index strides[2];
  void operator()() const { *out = 1; }
};

template <int value>
void store(const void* arguments) {
  *static_cast<const Strided*>(arguments)->out = value;
}

template <class Arguments>
std::string refusal(Kernel<Arguments>& kernel, const Arguments& arguments = {},
                    const Geometry& geometry = {}) {
  return error_of([&] { kernel(default_queue(), arguments, geometry); });
}

TEST_F(Launches, PickTheDenseImageOnlyForUnitStrides) {
  const Buffer out = filled(default_queue(), 1, 0);
  Kernel<Strided> kernel(1);
  kernel.stride_slots = {8, 16};
  kernel.add_images(store<2>, true);
  kernel.add_images(store<3>, true, "sm_90", "gfx1100");
  for (const auto& [first, second, image] : {std::array{1, 1, 2}, {1, 2, 1}, {-1, 1, 1}, {1, 1, 2}}) {
    kernel(default_queue(), {ints(out), {first, second}});
    EXPECT_THAT(download(default_queue(), out), ElementsAre(image));
  }
}

TEST_F(Launches, SayWhyThereIsNoImage) {
  const std::string flag = "--kiln-targets=" + std::string(current_device().backend());
  Kernel<Nothing> none, refused, foreign, outdated;
  none.images.clear();
  EXPECT_THAT(refusal(none), AllOf(HasSubstr("test.cpp:7"), HasSubstr("no image"), HasSubstr(flag)));
  for (Image& image : refused.images) image.code = nullptr, image.refusal = "it uses long double";
  EXPECT_THAT(refusal(refused), HasSubstr("cannot run the kernel: it uses long double"));
  outdated.own.version = abi_version + 1;
  EXPECT_THAT(refusal(outdated), HasSubstr("rebuild"));
  if (!on_double()) return;

  foreign.images.clear();
  foreign.add_images(&kernel_entry<Nothing>, false, "sm_90", "gfx942");
  EXPECT_THAT(refusal(foreign),
              testing::AnyOf(AllOf(HasSubstr("only for sm_90"), HasSubstr("--kiln-cuda-arch=sm_70")),
                             HasSubstr("--kiln-hip-arch=gfx90a")));
  for (Image& image : foreign.images) image.code = nullptr, image.refusal = "it is too large for that chip";
  EXPECT_THAT(refusal(foreign), AllOf(HasSubstr("no image"), HasSubstr("-arch=")));
  const Nothing nothing;
  EXPECT_THAT(error_of([&] { launch(default_queue(), descriptor<Nothing>, &nothing, {}); }),
              AllOf(HasSubstr("without the Kiln plugin"), HasSubstr(flag)));
}

TEST_F(Launches, StateTheLimitThatWasPassed) {
  Kernel<Nothing> kernel;
  const KernelInfo& info = kernel_info(current_device(), kernel.finished(), nullptr);
  const auto largest = static_cast<std::uint32_t>(info.max_group_items);
  EXPECT_EQ(largest, on_double() ? driver_double::kernel_group_items : 1024);
  EXPECT_EQ(refusal(kernel, {}, {.group_size = {largest, 1, 1}}), "no error");
  EXPECT_THAT(refusal(kernel, {}, {.group_size = {largest + 1, 1, 1}}),
              HasSubstr("this kernel's limit is " + std::to_string(largest)));
  EXPECT_THAT(refusal(kernel, {}, {.group_size = {1U << 31, 1U << 31, 4}}), HasSubstr("too large"));
  EXPECT_THAT(refusal(kernel, {}, {.group_size = {4, 0, 1}}), HasSubstr("at least one item"));
  EXPECT_THAT(refusal(kernel, {}, {.groups = {1LL << 40, 1LL << 40, 1}}), HasSubstr("overflows"));
  EXPECT_EQ(refusal(kernel, {}, {.dynamic_local_bytes = info.max_dynamic_local_bytes}), "no error");
  EXPECT_THAT(refusal(kernel, {}, {.dynamic_local_bytes = info.max_dynamic_local_bytes + 1}),
              AllOf(HasSubstr("local memory"), HasSubstr(std::to_string(info.max_dynamic_local_bytes))));

  Kernel<Nothing> greedy, wordy;
  for (Image& image : greedy.images) image.local_bytes = 1 << 20;
  EXPECT_THAT(refusal(greedy), HasSubstr("declares 1048576 bytes (1 MiB) of local memory"));
  wordy.own.argument_bytes = 5000;
  EXPECT_THAT(refusal(wordy), HasSubstr("the limit is 4032 bytes"));
}

TEST_F(Launches, CheckPointers) {
  Kernel<Nothing> kernel(1);
  Buffer buffer = Buffer::allocate(current_device(), 1024);
  const int* start = ints(buffer);
  for (const int* pointer : {static_cast<const int*>(nullptr), start, start + 17, start + 256}) {
    EXPECT_EQ(refusal(kernel, {pointer}), "no error");
  }
  EXPECT_THAT(refusal(kernel, {&kernel}), HasSubstr("host pointer"));
  const Buffer elsewhere = Buffer::allocate(device("check:1"), 4);
  EXPECT_THAT(refusal(kernel, {elsewhere.data()}), HasSubstr("another device, check:1"));
  buffer = {};
  EXPECT_THAT(refusal(kernel, {start + 1}), HasSubstr("has been freed"));
}

TEST_F(Launches, WithNoGroupsDoNothing) {
  Kernel<Fail> kernel;
  kernel(default_queue(), {}, {.groups = {5, 0, 5}});
  kernel(default_queue(), {}, {.groups = {-5, -5, 1}});
  EXPECT_EQ(error_of([] { synchronize(); }), "no error");
}

TEST_F(Launches, TextsOutliveTheirLibrary) {
  struct FailByNumber {
    void operator()() const {
      running_status().failure.text = 77;
      running_status().failure.claimed = 1;
    }
  };
  std::string text = "gone.cpp:1: lost";
  Kernel<FailByNumber> kernel;
  kernel.texts = {{77, text.c_str()}};
  kernel(default_queue(), {});
  text.assign(text.size(), '?');
  EXPECT_THAT(error_of([] { synchronize(); }), HasSubstr("gone.cpp:1: lost"));
}

/// Counts how often each item is started.
class Coverage final : public runtime::QueueDriver {
 public:
  Coverage(const Geometry& whole, const runtime::Traits& traits) : whole_(whole), traits_(traits) {}

  void launch(const runtime::Launch& launch) override {
    std::vector<Index> axes[3];
    for (int d = 0; d < 3; ++d) {
      const Geometry& piece = launch.geometry;
      EXPECT_LE(piece.groups[d], traits_.max_groups[d]);
      EXPECT_LE(piece.groups[d] * piece.group_size[d], traits_.max_items[d]);
      uniform &= piece.last_group_size[d] == piece.group_size[d];
      for (Index group = 0; group < piece.groups[d]; ++group) {
        const Index size = group + 1 == piece.groups[d] ? piece.last_group_size[d] : piece.group_size[d];
        for (Index i = 0; i < size; ++i)
          axes[d].push_back((launch.state.first_group[d] + group) * whole_.group_size[d] + i);
      }
    }
    for (const Index z : axes[2]) {
      for (const Index y : axes[1]) {
        for (const Index x : axes[0]) ++starts[{x, y, z}];
      }
    }
  }
  void write(runtime::Place, const void*, std::size_t) override {}
  void read(void*, runtime::Place, std::size_t) override {}
  void copy(runtime::Place, runtime::Place, std::size_t) override {}
  void fill(runtime::Place, std::size_t, std::uint32_t, std::size_t) override {}
  std::unique_ptr<runtime::EventDriver> record(bool) override { return nullptr; }
  void synchronize() override {}
  bool done() override { return true; }

  std::map<std::array<Index, 3>, int> starts;
  bool uniform = true;

 private:
  Geometry whole_;
  const runtime::Traits& traits_;
};

TEST(Pieces, StartEachItemOnce) {
  using runtime::EdgePolicy;
  std::mt19937 random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const auto policy = static_cast<EdgePolicy>(trial % 3);
    runtime::Traits traits;
    Geometry whole;
    std::array<Index, 3> last{};
    for (int d = 0; d < 3; ++d) {
      whole.groups[d] = 1 + random() % 4;
      whole.group_size[d] = 1 + random() % 3;
      whole.last_group_size[d] = 1 + random() % whole.group_size[d];
      traits.max_groups[d] = 1 + random() % 5;
      traits.max_items[d] = 3 + random() % 12;
      const Index edge = policy == EdgePolicy::pad ? whole.group_size[d] : whole.last_group_size[d];
      last[d] = (whole.groups[d] - 1) * whole.group_size[d] + edge - 1;
    }
    Coverage coverage(whole, traits);
    runtime::Launch launch{};
    runtime::Pieces(whole, traits, policy).issue(launch, [&] { coverage.launch(launch); });
    ASSERT_EQ(std::ssize(coverage.starts), (last[0] + 1) * (last[1] + 1) * (last[2] + 1));
    ASSERT_EQ(coverage.starts.rbegin()->first, last);
    ASSERT_TRUE(std::ranges::all_of(coverage.starts, [](const auto& item) { return item.second == 1; }));
    ASSERT_TRUE(coverage.uniform || policy == EdgePolicy::keep);
  }
}

TEST(Pieces, SpareItemsStartOnlyWhereTheyAreHarmless) {
  using enum runtime::EdgeGroups;
  using enum runtime::EdgePolicy;
  const Geometry line{.group_size = {64, 1, 1}}, square{.group_size = {8, 8, 1}};
  EXPECT_EQ(edge_policy(exact, 0, line), keep);
  EXPECT_EQ(edge_policy(uniform, bit(Feature::status), square), pad);
  EXPECT_EQ(edge_policy(uniform, bit(Feature::barrier), line), split);
  EXPECT_EQ(edge_policy(uniform, bit(Feature::subgroups), line), split);
  EXPECT_EQ(edge_policy(exited_items_leave, bit(Feature::barrier), square), pad);
  EXPECT_EQ(edge_policy(exited_items_leave, bit(Feature::subgroups), line), pad);
  EXPECT_EQ(edge_policy(exited_items_leave, bit(Feature::subgroups), square), split);
}

}  // namespace
}  // namespace kiln::test
