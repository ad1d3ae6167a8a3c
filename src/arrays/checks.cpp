// Checks of the numbers that array functions are given.
#include "kiln/arrays/detail/checks.hpp"

#include <algorithm>
#include <string>

#include "kernel/describe.hpp"

namespace kiln::detail {

void check_between(const char* operation, const char* what, Index value, Index lowest, Index highest) {
  if (value >= lowest && value <= highest) return;
  const std::string low = std::to_string(lowest);
  const std::string allowed = lowest == highest      ? low
                              : highest == INT64_MAX ? "at least " + low
                                                     : "from " + low + " to " + std::to_string(highest);
  refuse(operation, std::string(what) + " is " + std::to_string(value) + ", but must be " + allowed);
}

void check_paired(const char* operation, const char* what, std::span<const Index> first,
                  std::span<const Index> second) {
  if (std::ranges::equal(first, second)) return;
  refuse(operation, std::string(what) + " have the shapes " + describe(first) + " and " + describe(second) +
                        ", which must be the same");
}

}  // namespace kiln::detail
