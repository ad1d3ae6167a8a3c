// Naming and choosing devices, settings, and what happens as a process starts and ends.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "kernels.hpp"
#include "kiln/runtime/matrix_library.hpp"

namespace kiln::test {
namespace {

/// Runs `action` in a new process that then exits, and matches what that wrote to the standard error stream.
void expect_process(const std::function<void()>& action, const testing::Matcher<const std::string&>& matcher,
                    int status = 0) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((std::fputs(error_of(action).c_str(), stderr), std::exit(0)), testing::ExitedWithCode(status),
              matcher);
}

void expect_process(const std::function<void()>& action, const char* pattern) {
  expect_process(action, testing::ContainsRegex(pattern));
}

auto with_setting(const char* name, const char* value, void (*action)()) {
  return [=] {
    setenv(name, value, 1);
    action();
  };
}

void say_current() { throw Error("<" + current_device().name() + ">"); }

TEST(Devices, AreFoundByName) {
  EXPECT_EQ(device("cpu:0"), device("cpu"));
  EXPECT_EQ(device("check:2").name(), "check:2");
  EXPECT_EQ(device("check:2").capabilities().subgroup_width, 64);
  EXPECT_EQ(device(current_device().name()), current_device());
}

TEST(Devices, BadNamesAreRefused) {
  EXPECT_THAT(error_of([] { device("tpu\n"); }), AllOf(HasSubstr("\"tpu\\n\""), HasSubstr("cpu, check")));
  EXPECT_THAT(error_of([] { device(""); }), HasSubstr("no such back end"));
  EXPECT_THAT(error_of([] { device("cpu:1"); }), HasSubstr("has index 0"));
  for (const char* name : {"cpu:", "cpu:-1", "cpu:0x", "cpu:99999999999999999999"}) {
    EXPECT_THAT(error_of([&] { device(name); }), HasSubstr("must be a device's index")) << name;
  }
}

TEST(Devices, OnlyThoseBuiltForAreListed) {
  EXPECT_THAT(devices(), ElementsAre(device("cpu"), device("check")));
}

TEST(Devices, EachThreadHasItsOwnOrFollowsTheMainThread) {
  const Device first = current_device();
  std::thread([] { set_device("check:1"); }).join();
  EXPECT_EQ(current_device(), first);
  set_device("check:2");
  {
    const DeviceScope scope(device("check:3"));
    EXPECT_EQ(current_device().name(), "check:3");
    std::thread([] { EXPECT_EQ(current_device().name(), "check:2"); }).join();
  }
  EXPECT_EQ(current_device().name(), "check:2");
  set_device(first);
}

TEST(Process, DefaultsToTheBestGpuThatItWasBuiltFor) {
  expect_process(with_setting("KILN_DEVICE", "", say_current), "<cpu>");
  expect_process(with_setting("KILN_DEVICE", "", [] { register_targets(bit(Target::hip)), say_current(); }),
                 "<hip:0>");
  expect_process(with_setting("KILN_DEVICE", "", [] { register_targets(~0U), say_current(); }), "<cuda:0>");
}

TEST(Process, PassesOverAGpuThatItHasNoCodeFor) {
  static const auto build_for = [](const char* chips) {
    register_targets(bit(Target::hip));
    register_chips(Target::hip, chips);
    say_current();
  };
  expect_process(with_setting("KILN_DEVICE", "", [] { build_for("gfx942,gfx1100"); }), "<cpu>");
  expect_process(with_setting("KILN_DEVICE", "", [] { build_for("gfx942,gfx90a"); }), "<hip:0>");
}

TEST(Process, OpensNoDriverWhenTheCpuIsAskedFor) {
  const auto use_cpu = [] {
    register_targets(~0U);
    download(default_queue(), filled(default_queue(), 4, 1));
    synchronize();
    throw Error(std::to_string(driver_double::record().calls) + " calls");
  };
  expect_process(with_setting("KILN_DEVICE", "cpu", use_cpu), "^0 calls");
}

TEST(Process, RefusesOddSettingsByName) {
  const auto open_check = [] { device("check"); };
  expect_process(with_setting("KILN_DEVICE", "cuda:7", say_current), "KILN_DEVICE.*cuda:7.*not available");
  expect_process(with_setting("KILN_CHECK_WIDTH", "3", open_check), "KILN_CHECK_WIDTH.*power of two");
  expect_process(with_setting("KILN_CHECK_SHUFFLE", "yes", open_check), "KILN_CHECK_SHUFFLE.*seed");
  expect_process(with_setting("KILN_CHECK_SMALL", "2", open_check), "KILN_CHECK_SMALL.*0 or 1");
  expect_process(with_setting("KILN_PROFILE", "on", [] { Kernel<Fail>()(default_queue(), {}); }),
                 "KILN_PROFILE.*0 or 1");
  const auto multiply = [] { multiply_with_library(default_queue(), {}); };
  expect_process(with_setting("KILN_NO_BLAS", "true\n", multiply), R"(KILN_NO_BLAS is "true\\n".*0 or 1)");
  const auto profile = [] {
    setenv("KILN_PROFILE", "1", 1), Kernel<Fail>()(default_queue(), {}), synchronize();
  };
  expect_process(with_setting("KILN_PROFILE_TRACE", "/dev/null/a b", profile),
                 R"(KILN_PROFILE_TRACE: cannot write "/dev/null/a b")");
}

TEST(Process, ChecksSettingsShapeItsFirstDevice) {
  const auto describe = [] {
    const Device check = device("check");
    std::vector<std::uint32_t> order;
    const auto note = [&] { order.push_back(kiln_local_id(0)); };
    launch(check.default_queue(), descriptor<decltype(note)>, &note, {.group_size = {64, 1, 1}});
    throw Error(std::to_string(check.capabilities().subgroup_width) + " lanes, " +
                std::to_string(check.limits().group_items) + " items, " +
                (std::ranges::is_sorted(order) ? "in order" : "shuffled"));
  };
  expect_process(with_setting("KILN_CHECK_WIDTH", "16", describe), "^16 lanes, 1024 items, in order");
  expect_process(with_setting("KILN_CHECK_SMALL", "1", describe), "896 items, in order");
  expect_process(with_setting("KILN_CHECK_SHUFFLE", "7", describe), "1024 items, shuffled");
}

TEST(Process, GoesOnWithoutLabelsPastTheirLimit) {
  const auto work = [] {
    Kernel<Fail> fail;
    for (int label = 0; label < 65'536; ++label) {
      fail(default_queue(), {}, {}, std::to_string(label).c_str());
      if (label % 1000 == 0 || label == 65'534) error_of([] { synchronize(); });
    }
    synchronize();
  };
  expect_process(work, "^a kernel failed.*too far");
}

void launch_a_failure() { Kernel<Fail>()(default_queue(), {}); }

TEST(Process, FailsForAFailureThatNobodyWaitedFor) {
  const auto reported = testing::ContainsRegex("ended without waiting.*too far");
  expect_process(launch_a_failure, reported, EXIT_FAILURE);
  expect_process([] { launch_a_failure(), std::exit(7); }, reported, 7);
  const auto with_a_handler = [] {
    std::atexit([] { std::fputs("the handler ran", stderr); });
    launch_a_failure();
  };
  expect_process(with_a_handler, AllOf(reported, HasSubstr("the handler ran")), EXIT_FAILURE);
  if (!on_double())
    expect_process([] { std::atexit(launch_a_failure), default_queue(); }, reported, EXIT_FAILURE);
}

TEST(Process, SucceedsIfAnyThreadWasToldOfAFailure) {
  const auto work = [] {
    launch_a_failure();
    std::thread([] { std::fputs(error_of([] { synchronize(); }).c_str(), stderr); }).join();
  };
  expect_process(work, AllOf(HasSubstr("too far"), testing::Not(HasSubstr("ended without"))));
}

/// Made before anything in the runtime, so destroyed after its exit handlers.
struct Globals {
  std::vector<Queue> queues;
  Buffer buffer;
  Event event;
  ~Globals() {
    if (buffer) std::fprintf(stderr, "[%d]", *static_cast<int*>(buffer.host_data()));
  }
} globals;

TEST(Process, FinishesPendingWorkAtExit) {
  const auto leave_work = [] {
    const Queue& queue = globals.queues.emplace_back();
    globals.buffer = Buffer::allocate(queue.device(), sizeof(int), MemoryKind::pinned);
    *static_cast<int*>(globals.buffer.host_data()) = 0;
    Kernel<Add> add(1);
    for (int i = 0; i < 100; ++i) add(queue, {ints(globals.buffer), 1});
    globals.event = queue.record();
  };
  expect_process(leave_work, HasSubstr("no error[100]"));
}

TEST(Process, WritesAProfile) {
  // A new process inherits the setting, and so agrees on the path.
  const auto fresh =
      std::filesystem::temp_directory_path() / ("kiln trace " + std::to_string(getpid()) + ".json");
  setenv("KILN_PROFILE_TRACE", fresh.c_str(), 0);
  const auto work = [] {
    const Buffer sum = filled(default_queue(), 1, 0);
    Kernel<Add> add(1);
    for (int i = 0; i < 5000; ++i) add(default_queue(), {ints(sum), 1}, {}, "a \"b\"\n\xc3\xa9\xff");
  };
  const std::string label = "\"a \\\"b\\\"\\n\xc3\xa9\\u00ff\"";
  expect_process(with_setting("KILN_PROFILE", "1", work), AllOf(HasSubstr(" 5000 "), HasSubstr(label)));

  std::ifstream trace(fresh);
  int spans = 0;
  for (std::string line; std::getline(trace, line);)
    spans += line.find("\"name\":" + label + ",\"ts\":") != line.npos;
  EXPECT_EQ(spans, 5000);
  std::filesystem::remove(fresh);
  unsetenv("KILN_PROFILE_TRACE");
}

TEST(Process, ShowsLabelsToAnAttachedProfiler) {
  const auto work = [] {
    set_device("cuda");
    const Buffer sum = filled(default_queue(), 1, 0);
    Kernel<Add>{1}(default_queue(), {ints(sum), 1}, {}, "step");
    throw Error(testing::PrintToString(driver_double::record().profiler_ranges));
  };
  expect_process(with_setting("NVTX_INJECTION64_PATH", "libdriver-double.so", work),
                 HasSubstr(R"({ "step", "end" })"));
}

TEST(Process, SaysWhenTheDriverIsTooOld) {
  expect_process([] { driver_double::record().hip_release = 5, device("hip"); }, "too old: this is ROCm 5");
}

TEST(Process, SurvivesEachCallFailingWhileADriverStarts) {
  const std::string name = std::getenv("KILN_DEVICE");
  // HIP's first call asks for its version, and may fail.
  const auto [first, last] = name == "cuda"  ? std::pair(0, 34)
                             : name == "hip" ? std::pair(1, 5)
                                             : std::pair(0, 0);
  if (last == 0) GTEST_SKIP() << "the device has no driver";
  for (int call = first; call < last; ++call) {
    expect_process([=] { driver_double::record().failing_call = call, current_device(); },
                   "not available.*DOUBLE_ERROR");
  }
  expect_process([=] { driver_double::record().failing_call = last, current_device(); }, "no error");
}

}  // namespace
}  // namespace kiln::test
