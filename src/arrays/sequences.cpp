// The lengths of arithmetic progressions.
#include "kiln/arrays/sequences.hpp"

#include <cmath>

#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

constexpr std::uint64_t most_steps = std::uint64_t{1} << 62;

[[noreturn]] void refuse_step() { refuse("arange", "the step is 0"); }
[[noreturn]] void refuse_length() { refuse("arange", "the bounds are not within 2^62 steps of each other"); }

}  // namespace

Index count_steps(double begin, double end, double step) {
  if (step == 0) refuse_step();
  const double steps = std::ceil((end - begin) / step);
  if (steps <= 0) return 0;
  if (std::isnan(steps) || steps > static_cast<double>(most_steps)) refuse_length();
  return static_cast<Index>(steps);
}

Index count_steps(std::uint64_t distance, bool descending, Index step) {
  if (step == 0) refuse_step();
  if (distance == 0 || descending != (step < 0)) return 0;
  const auto bits = static_cast<std::uint64_t>(step);
  const std::uint64_t steps = (distance - 1) / (descending ? -bits : bits) + 1;
  if (steps > most_steps) refuse_length();
  return static_cast<Index>(steps);
}

}  // namespace kiln::detail
