// What every conformance test uses: a fixture that runs it on each device, and a few ways to state values.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kiln/kiln.hpp"

namespace conformance {

using kiln::Index;

/// The device that KILN_DEVICE names, or else the first of each back end that is present.
std::vector<std::string> every_device();
/// The same, with `check` in each of its forms: other subgroup widths, and the weakest guarantees.
std::vector<std::string> every_device_form();

std::string name_of(const testing::TestParamInfo<std::string>& info);

/// Makes a device current, and fails a test that leaves a failure on it.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void TearDown() override;

  kiln::Device device() const { return device_; }
  const kiln::Capabilities& capabilities() const { return device_.capabilities(); }
  const kiln::Limits& limits() const { return device_.limits(); }

  /// `full` where loops run at native speed, and `reduced` where their items are imitated.
  Index scaled(Index full, Index reduced) const;

 private:
  kiln::Device device_ = kiln::device(GetParam());
  kiln::DeviceScope scope_{device_};
};

/// `f(0)` to `f(count - 1)`.
template <class F>
auto tabulate(Index count, F f) {
  std::vector<std::decay_t<decltype(f(Index{}))>> values;
  values.reserve(static_cast<std::size_t>(count));
  for (Index i = 0; i < count; ++i) values.push_back(f(i));
  return values;
}

template <class T = int>
std::vector<T> iota(Index count, T first = 0) {
  return tabulate(count, [&](Index i) { return static_cast<T>(first + static_cast<T>(i)); });
}

/// Whether an array holds exactly `expected`. A failure shows the first difference.
template <class T, int Rank>
testing::AssertionResult holds(const kiln::Array<T, Rank>& array, const std::vector<T>& expected) {
  const std::vector<T> found = kiln::to_host(array);
  if (found.size() != expected.size()) {
    return testing::AssertionFailure() << found.size() << " elements, not " << expected.size();
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!(found[i] == expected[i])) {
      return testing::AssertionFailure() << "element " << i << " is " << testing::PrintToString(found[i])
                                         << ", not " << testing::PrintToString(expected[i]);
    }
  }
  return testing::AssertionSuccess();
}

template <class T, int Rank>
testing::AssertionResult holds_only(const kiln::Array<T, Rank>& array, const std::type_identity_t<T>& value) {
  return holds(array, std::vector<T>(static_cast<std::size_t>(array.size()), value));
}

testing::AssertionResult contains_all(const std::string& text, std::initializer_list<std::string_view> parts);

/// Whether `action`, or the wait after it, throws a `kiln::Error` whose message holds all of `parts`.
template <class Action>
testing::AssertionResult fails_with(std::initializer_list<std::string_view> parts, Action action) {
  try {
    static_cast<void>(action());
    kiln::synchronize();
  } catch (const kiln::Error& error) {
    return contains_all(error.what(), parts);
  }
  return testing::AssertionFailure() << "no kiln::Error was thrown";
}

}  // namespace conformance

#define KILN_DEVICE_SUITE_OVER(Suite, devices)     \
  class Suite : public conformance::DeviceTest {}; \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(devices), conformance::name_of)

/// Declares a suite whose `TEST_P`s run on every device.
#define KILN_DEVICE_SUITE(Suite) KILN_DEVICE_SUITE_OVER(Suite, conformance::every_device())

/// The same for tests that depend on subgroup widths or on the order of items and groups.
#define KILN_DEVICE_FORM_SUITE(Suite) KILN_DEVICE_SUITE_OVER(Suite, conformance::every_device_form())
