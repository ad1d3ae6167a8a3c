// The version of Kiln. The build reads it from here.
#pragma once

namespace kiln {

inline constexpr int version_major = 0;
inline constexpr int version_minor = 2;
inline constexpr int version_patch = 0;

}  // namespace kiln
