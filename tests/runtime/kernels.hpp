// Kernels made by hand, in the form that the plugin gives them, and other tools for the runtime's tests.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdio>
#include <deque>
#include <string>
#include <vector>

#include "buffers.hpp"
#include "double/double.hpp"
#include "kiln/detail/abi/descriptor.hpp"
#include "kiln/detail/abi/primitives.hpp"

namespace kiln::test {

using namespace detail;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

inline bool on_double() { return current_device().is_gpu(); }

/// Also fails a test that broke a driver's rules.
class RuntimeTest : public testing::Test {
 protected:
  void TearDown() override {
    synchronize();
    EXPECT_THAT(std::exchange(driver_double::record().violations, {}), testing::IsEmpty());
  }
};

inline constexpr std::uint32_t every_use = bit(SlotUse::pointer) | bit(SlotUse::may_read) |
                                           bit(SlotUse::reads) | bit(SlotUse::may_write) |
                                           bit(SlotUse::writes);

/// A kernel that calls an `Arguments`, whose first members are `pointers` pointers. On `cpu` it is a kernel
/// built without the plugin. Its parts may be changed before the first launch.
template <class Arguments>
struct Kernel {
  explicit Kernel(std::uint32_t pointers = 0) {
    for (std::uint32_t i = 0; i < pointers; ++i) pointer_slots.push_back({i * 8, every_use});
    add_images(&kernel_entry<Arguments>, false);
  }

  void add_images(KernelEntry entry, bool dense, const char* nvidia = "sm_70", const char* amd = "gfx90a") {
    char text[64];
    std::snprintf(text, sizeof text, "%p %zu", reinterpret_cast<void*>(entry), sizeof(Arguments));
    const std::string& code = codes.emplace_back(text);
    images.push_back({Target::check, dense, "host", reinterpret_cast<void*>(entry), 0, nullptr, 0, 0});
    images.push_back({Target::cuda, dense, nvidia, code.c_str(), code.size(), nullptr, 0, 0});
    images.push_back({Target::hip, dense, amd, code.c_str(), code.size(), nullptr, 0, 0});
  }

  /// Call it once before sharing the kernel between threads.
  KernelDescriptor& finished() {
    if (compiled.symbol != nullptr) return own;
    static std::atomic<std::uint64_t> next_hash = 1;
    const auto count = [](const auto& list) { return static_cast<std::uint32_t>(list.size()); };
    compiled = {text_id(codes[0].data(), codes[0].size()) + next_hash++,
                "symbol",
                "test.cpp:7",
                images.data(),
                pointer_slots.data(),
                stride_slots.data(),
                texts.data(),
                count(images),
                count(pointer_slots),
                count(stride_slots),
                count(texts),
                features};
    own.state = nullptr;
    if (target_of(current_device()) != Target::cpu) own.compiled = &compiled;
    return own;
  }

  void operator()(const Queue& queue, const Arguments& arguments, const Geometry& geometry = {},
                  const char* label = nullptr) {
    launch(queue, finished(), &arguments, geometry, label);
  }

  std::deque<std::string> codes;
  std::vector<Image> images;
  std::vector<PointerSlot> pointer_slots;
  std::vector<std::uint32_t> stride_slots;
  std::vector<Text> texts;
  std::uint32_t features = bit(Feature::status);
  CompiledKernel compiled{};
  KernelDescriptor own = descriptor<Arguments>;
};

struct Add {
  int* to;
  int amount;
  void operator()() const { *to += amount; }
};

inline Status& running_status() {
  const driver_double::Launch* launch = driver_double::running_launch();
  return launch != nullptr ? *reinterpret_cast<Status*>(launch->state.status) : *kiln_status();
}

/// Fails as generated code does, and leaves `*counter` dirty.
struct Fail {
  std::uint32_t* counter = nullptr;
  void operator()() const {
    if (counter != nullptr) *counter = 1;
    const driver_double::Launch* launch = driver_double::running_launch();
    Failure& failure = running_status().failure;
    if (std::atomic_ref(failure.claimed).exchange(1) != 0) return;
    failure.label = launch != nullptr ? launch->state.label : kiln_label();
    failure.text = kiln_text("test.cpp:9: too far");
    failure.has_index = 1;
    failure.rank = 2;
    failure.index = 12;
    failure.extent = 10;
    failure.position[0] = 3;
    failure.position[1] = 4;
  }
};

}  // namespace kiln::test
