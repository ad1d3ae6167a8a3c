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
  std::string position;
  for (std::uint32_t axis = 0; axis < rank; ++axis)
    position += concat(axis == 0 ? "" : ", ", failure.position[axis]);
  // A cause may put the position in its own words, as the solvers do for the matrix of a batch.
  constexpr std::string_view place = "{item}";
  std::string cause(text_of(failure.text));
  if (const std::size_t at = cause.find(place); at != std::string::npos && rank > 0) {
    cause.replace(at, place.size(), rank == 1 ? position : concat("(", position, ")"));
  } else if (rank > 0) {
    message += concat(" at item (", position, ")");
  }
  message += concat(": ", cause);
  if (failure.has_index != 0) message += concat(" (index ", failure.index, ", extent ", failure.extent, ")");
  return message;
}

}  // namespace kiln::runtime
