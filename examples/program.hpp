// What the applications share: their command line, a clock, and a progress line.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

namespace program {

/// The argument at `place` as a positive number, or `otherwise` if there are fewer arguments.
inline std::int64_t count_argument(int argc, char** argv, int place, std::int64_t otherwise) {
  if (place >= argc) return otherwise;
  char* end = nullptr;
  const std::int64_t count = std::strtoll(argv[place], &end, 10);
  if (*end != '\0' || count < 1 || count > 1'000'000'000) {
    throw std::runtime_error(std::string("\"") + argv[place] + "\" is not a number from 1 to 1000000000");
  }
  return count;
}

/// Removes an argument such as "--name=value", given its start "--name=", and returns its value, or else "".
inline std::string take_option(int& argc, char** argv, const std::string& start) {
  char** const found =
      std::find_if(argv + 1, argv + argc, [&](std::string_view text) { return text.starts_with(start); });
  if (found == argv + argc) return "";
  const std::string value = *found + start.size();
  std::rotate(found, found + 1, argv + argc--);
  return value;
}

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Whether `done` of `total` steps complete another tenth of the work.
inline bool is_milestone(std::int64_t done, std::int64_t total) {
  return done * 10 / total != (done - 1) * 10 / total;
}

inline void show_progress(std::int64_t done, std::int64_t total) {
  std::printf("\r%3d%%", static_cast<int>(done * 100 / total));
  std::fflush(stdout);
}

/// The exit status of a program that has checked its result.
inline int verdict(bool right) {
  std::puts(right ? "right" : "WRONG");
  return right ? 0 : 1;
}

}  // namespace program
