// Finds the devices that the conformance tests run on.
#include "harness.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace conformance {
namespace {

std::vector<kiln::Device> chosen_devices() {
  const char* named = std::getenv("KILN_DEVICE");
  if (named != nullptr && *named != 0) return {kiln::device(named)};
  std::vector<kiln::Device> devices = kiln::devices();
  std::erase_if(devices, [](kiln::Device device) { return device.index() != 0; });
  return devices;
}

bool is_checking(kiln::Device device) {
  return kiln::detail::target_of(device) == kiln::detail::Target::check;
}

}  // namespace

std::vector<std::string> every_device() {
  std::vector<std::string> names;
  for (const kiln::Device device : chosen_devices()) names.push_back(device.name());
  return names;
}

std::vector<std::string> every_device_form() {
  std::vector<std::string> names = every_device();
  for (const kiln::Device device : chosen_devices()) {
    if (is_checking(device) && device.index() == 0)
      names.insert(names.end(), {"check:1", "check:2", "check:3"});
  }
  return names;
}

std::string name_of(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

void DeviceTest::TearDown() { EXPECT_NO_THROW(kiln::synchronize()); }

Index DeviceTest::scaled(Index full, Index reduced) const {
  // Set for a GPU that is only simulated.
  if (std::getenv("KILN_TEST_REDUCED_SIZES") != nullptr) return reduced;
  return device_.is_gpu() || capabilities().prefers_loops ? full : reduced;
}

testing::AssertionResult contains_all(const std::string& text,
                                      std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string::npos) {
      return testing::AssertionFailure() << '"' << part << "\" is missing from: " << text;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace conformance
