// Catches what `check` reports.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "kiln/kiln.hpp"

/// The error that `action` or a wait after it throws; empty if there is none.
template <class Action>
std::string report_of(const Action& action) {
  try {
    action();
    kiln::synchronize();
  } catch (const kiln::Error& error) {
    kiln::synchronize();
    return error.what();
  }
  return "";
}

/// "file:line" of the line that is `lines_down` below the call.
inline std::string here(int lines_down, const std::string& file = __builtin_FILE(),
                        int line = __builtin_LINE()) {
  return file.substr(file.rfind('/') + 1) + ":" + std::to_string(line + lines_down);
}

template <class... Parts>
auto says(const Parts&... parts) {
  return testing::AllOf(testing::HasSubstr(parts)...);
}
