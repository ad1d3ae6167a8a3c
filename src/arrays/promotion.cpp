// The error for a scalar that does not fit the elements it meets.
#include "kiln/detail/expression/promotion.hpp"

#include <string>

#include "kernel/describe.hpp"

namespace kiln::detail {

void refuse_scalar(const char* operation, std::uint64_t magnitude, bool negative, Index lowest,
                   std::uint64_t highest) {
  refuse(operation, std::string("the scalar ") + (negative ? "-" : "") + std::to_string(magnitude) +
                        " is outside the range of the elements, " + std::to_string(lowest) + " to " +
                        std::to_string(highest) + "; widen them with kiln::astype");
}

}  // namespace kiln::detail
