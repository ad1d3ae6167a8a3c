// The version of Kiln. The build reads it from here.
#pragma once

namespace kiln {

/// The 1 of version 1.2.3.
inline constexpr int version_major = 0;
/// The 2 of version 1.2.3.
inline constexpr int version_minor = 2;
/// The 3 of version 1.2.3.
inline constexpr int version_patch = 0;

}  // namespace kiln
