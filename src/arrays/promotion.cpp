// The errors for a scalar that does not fit the elements it meets.
#include "kiln/detail/expression/promotion.hpp"

#include <sstream>
#include <string>

#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

std::string text_of(AnyInteger value) {
  return (value < 0 ? "-" : "") + std::to_string(static_cast<std::uint64_t>(value < 0 ? -value : value));
}

std::string text_of(double value) { return (std::ostringstream() << value).str(); }

template <class T>
[[noreturn]] void refuse_outside(const char* operation, T value, T lowest, T highest) {
  refuse(operation, "the value " + text_of(value) + " is outside the range of the elements, " +
                        text_of(lowest) + " to " + text_of(highest) +
                        "; use a wider type, as with kiln::astype");
}

}  // namespace

void refuse_scalar(const char* operation, AnyInteger value, AnyInteger lowest, AnyInteger highest) {
  refuse_outside(operation, value, lowest, highest);
}

void refuse_scalar(const char* operation, double value, double highest) {
  refuse_outside(operation, value, -highest, highest);
}

}  // namespace kiln::detail
