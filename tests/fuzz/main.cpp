// Runs generated kernels on the current device. For each launch it prints a hash of the results and the
// architecture of the image that ran.
//
//   program [NAME...]    runs the named kernels, or all
//   program --device     describes the device, or fails if there is none
#include <sys/time.h>

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <string_view>
#include <vector>

#include <kiln/runtime/buffer.hpp>

#include "harness.hpp"

namespace fuzz {
namespace {

/// Whole groups, edge groups, two sizes of group that are smaller than the tile, and strides.
constexpr int rounds = 5;
constexpr int strided_round = rounds - 1;
constexpr int seconds_for_a_kernel = 60;

Plan make_plan(const Case& kernel, int round) {
  const bool is_plain = is_grid(kernel.form) || kernel.form == Form::loop;
  Plan plan{.extents = {1, 1, 1, 1},
            .group = kernel.tile,
            .begin = is_plain || round < 3 ? 0 : -3,
            .step = is_plain || round != strided_round ? 1 : 2};
  for (int axis = 0; axis < kernel.rank; ++axis) {
    Index& group = plan.group[axis];
    if ((round == 2 || round == 3) && !is_fixed(kernel.form)) {
      group = std::clamp<Index>(group * (round - 1) / 3 + axis % 2, 1, group);
    }
    const Index whole_groups = kernel.rank == 1 ? 3 : 1 + (round + axis + 1) % 2;
    const Index rest = round == 0 || is_grid(kernel.form) ? 0 : (3 * round + axis - 2) % group;
    plan.extents[axis] = whole_groups * group + rest;
  }
  return plan;
}

/// Small and large numbers of both signs, each `stride` times.
std::vector<i64> make_inputs(Index stride) {
  std::vector<i64> inputs;
  u64 state = 1;
  for (Index i = 0; i < input_count; ++i) {
    state = state * 6364136223846793005 + 1442695040888963407;
    inputs.insert(inputs.end(), stride, i64(state) >> (state >> 20) % 64);
  }
  return inputs;
}

/// A copy of a vector on the device. It needs none of the array library's kernels.
template <class T>
class Memory {
 public:
  explicit Memory(const std::vector<T>& values)
      : buffer_(kiln::detail::Buffer::allocate(kiln::current_device(), values.size() * sizeof(T))) {
    copy_to_device(buffer_.device().default_queue(), buffer_, 0, values.data(), buffer_.bytes());
  }

  T* data() const { return static_cast<T*>(buffer_.data()); }

  std::vector<T> read() const {
    std::vector<T> values(buffer_.bytes() / sizeof(T));
    copy_to_host(buffer_.device().default_queue(), values.data(), buffer_, 0, buffer_.bytes());
    return values;
  }

 private:
  kiln::detail::Buffer buffer_;
};

Settings make_settings(u64 seed) {
  Settings settings{.scale = i16(seed), .records = {}, .table = {}, .next = nullptr};
  for (Record& record : settings.records) {
    seed *= 0x9e3779b9;
    record = make_record(seed, seed >> 7);
  }
  for (u32& entry : settings.table) entry = u32((seed = seed * 6364136223846793005 + 1) >> 32);
  return settings;
}

void run_round(const Case& kernel, int round) {
  const Plan plan = make_plan(kernel, round);
  const Index items = Plan::shape<most_axes>(plan.extents).count();
  const Index stride = round == strided_round ? 2 : 1;
  const Memory inputs(make_inputs(1));
  const Memory spaced_inputs(make_inputs(stride));
  const Memory zeros{std::vector<u64>(items)};
  const Memory outputs{std::vector<u64>(items)};
  const Memory boards{std::vector<u32>(items)};
  const Memory counters{std::vector<Counters>(1)};
  const Settings on_host = make_settings(round + 100);
  const Memory on_device{std::vector{on_host}};
  Settings settings = make_settings(round + 7);
  settings.next = std::array<const Settings*, 3>{&on_host, on_device.data(), nullptr}[round % 3];
  const Io io = {.inputs = inputs.data(),
                 .spaced_inputs = {spaced_inputs.data(), kiln::Shape(input_count), kiln::Shape(stride)},
                 .zeros = zeros.data(),
                 .outputs = outputs.data(),
                 .boards = boards.data(),
                 .counters = counters.data(),
                 .argument = 5 * round + 2,
                 .settings = settings};
  const kiln::KernelInfo& image = kernel.start(plan, io);

  u64 hash = 0;
  const auto add = [&](u64 value) { hash = std::rotl(hash ^ value, 23) * 0x100000001b3; };
  std::ranges::for_each(outputs.read(), add);
  std::ranges::for_each(boards.read(), add);
  const Counters counted = counters.read().front();
  std::ranges::for_each(counted.sums, add);
  add(counted.wide_sum);
  add(counted.tickets);
  add(counted.last + counted.exchanged);
  std::printf("%s: %016" PRIx64 " %s\n", kernel.name, hash, image.architecture.c_str());
}

void run(const Case& kernel) {
  // An endless loop ends the program by a signal.
  const itimerval limit = {.it_interval = {}, .it_value = {.tv_sec = seconds_for_a_kernel, .tv_usec = 0}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  std::printf("%s: started\n", kernel.name);
  std::fflush(stdout);
  try {
    for (int round = 0; round < rounds; ++round) run_round(kernel, round);
    std::printf("%s: done\n", kernel.name);
  } catch (const kiln::Error& error) {
    std::printf("%s: error: %s\n", kernel.name, error.what());
  }
}

}  // namespace

const kiln::KernelInfo& launched_image(kiln::detail::KernelDescriptor& kernel) {
  if (kernel.state == nullptr)
    throw kiln::Error("parallel_for launched another kernel than harness.hpp names");
  return kiln::detail::kernel_info(kiln::current_device(), kernel, nullptr);
}

}  // namespace fuzz

int main(int argc, char** argv) {
  std::vector<std::string_view> names(argv + 1, argv + argc);
  try {
    const kiln::Device device = kiln::current_device();
    if (std::erase(names, "--device") != 0) {
      std::puts(device.description().c_str());
      return 0;
    }
    for (const fuzz::Case& kernel : fuzz::cases()) {
      if (names.empty() || std::ranges::count(names, std::string_view(kernel.name)) != 0) fuzz::run(kernel);
    }
    std::fflush(stdout);
  } catch (const kiln::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
