// Says which headers a file is compiled with. libkiln writes into structs that they declare, so it serves
// only programs that were built with the same ones as itself.
#pragma once

#include <cstdint>

#include "kiln/version.hpp"

// The build makes this file for kiln-c++ and for installing. Targets that are built together with libkiln
// cannot fall behind it, and do without, so that editing one header does not rebuild them all.
#if __has_include(<kiln_digest.hpp>)
#include <kiln_digest.hpp>
#else
#define KILN_DETAIL_DIGEST 0
#endif

namespace kiln::detail {

/// Its layout must never change.
struct HeaderStamp {
  int version[3];
  /// Of the text of every header; 0 if it is not known.
  std::uint64_t digest;
};

constexpr HeaderStamp header_stamp{{version_major, version_minor, version_patch}, KILN_DETAIL_DIGEST};

}  // namespace kiln::detail
