// What a program learns when the driver's compiler fails.
#include <cstdlib>
#include <filesystem>

#include "harness.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(BuildLog);

// PoCL remembers the variable once it has seen it, and compiles nothing more, so this test has a program of
// its own.
TEST_P(BuildLog, ReportsTheCompilersLogAndKeepsTheSource) {
  if (!device().description().starts_with("pthread")) GTEST_SKIP() << "only PoCL 3 can be told to fail";
  const auto out = kiln::zeros<int>({1});
  const auto count = [&] { kiln::parallel_for(1, [](Index, auto out) { ++out(0); }, out); };
  count();
  kiln::synchronize();
  setenv("POCL_EXTRA_BUILD_FLAGS", "-Dkernel=broken", 1);
  std::string message;
  try {
    kiln::parallel_for(1, [](Index, auto out) { out(0) = 5; }, out);
  } catch (const kiln::Error& error) {
    message = error.what();
  }
  unsetenv("POCL_EXTRA_BUILD_FLAGS");
  constexpr std::string_view kept = "the source is kept in ";
  ASSERT_TRUE(contains_all(message, {"could not compile", kept, "'broken'"}));
  const std::size_t start = message.find(kept) + kept.size();
  const std::string path = message.substr(start, message.find('\n', start) - start);
  EXPECT_GT(std::filesystem::file_size(path), 100U);
  std::filesystem::remove(path);
  count();
  EXPECT_TRUE(holds_only(out, 2));
}

}  // namespace
}  // namespace conformance
