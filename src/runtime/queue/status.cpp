#include "runtime/queue/status.hpp"

#include <algorithm>

#include "runtime/launch/texts.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {

std::string describe_kernel(std::string_view label) {
  return label.empty() ? "a kernel" : concat("kernel ", Quoted{label});
}

std::string describe_failure(const detail::Failure& failure, std::string_view device) {
  std::string message = concat(describe_kernel(find_label(failure.label)), " failed on ", device);
  const std::uint32_t rank = std::min<std::uint32_t>(failure.rank, max_rank);
  for (std::uint32_t axis = 0; axis < rank; ++axis) {
    message += concat(axis == 0 ? " at item (" : ", ", failure.position[axis], axis + 1 == rank ? ")" : "");
  }
  message += concat(": ", text_of(failure.text));
  if (failure.has_index != 0) message += concat(" (index ", failure.index, ", extent ", failure.extent, ")");
  return message;
}

}  // namespace kiln::runtime
