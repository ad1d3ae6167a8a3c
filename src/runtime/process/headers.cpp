// The only file of the library that is compiled with the digest of the headers.
#include "runtime/process/headers.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/support.hpp"

namespace kiln {
namespace runtime {
namespace {

std::string version_of(const detail::HeaderStamp& stamp) {
  return concat(stamp.version[0], ".", stamp.version[1], ".", stamp.version[2]);
}

}  // namespace

void require_same_headers(const detail::HeaderStamp& program) noexcept {
  constexpr const detail::HeaderStamp& library = detail::header_stamp;
  static_assert(library.digest != 0);
  const bool same_version = std::ranges::equal(program.version, library.version);
  if (same_version && (program.digest == library.digest || program.digest == 0)) return;
  warn(concat("this program was built with the headers of Kiln ", version_of(program),
              ", but has loaded the library of ",
              same_version ? "another build of it" : concat("Kiln ", version_of(library)),
              "; rebuild the program"));
  std::_Exit(EXIT_FAILURE);
}

}  // namespace runtime

namespace detail {

/// What programs of Kiln 0.1 call as they start. They load the library by a name that has no version.
[[gnu::visibility("default")]] bool register_targets(std::uint32_t /*targets*/) noexcept {
  runtime::require_same_headers({.version = {0, 1, 0}, .digest = 0});
  return false;
}

}  // namespace detail
}  // namespace kiln
