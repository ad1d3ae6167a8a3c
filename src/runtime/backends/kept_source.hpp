// Saves the code that a driver's compiler refused, for a bug report.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

#include "runtime/support.hpp"

namespace kiln::runtime {

/// Writes the source to a new temporary file, and says where.
inline std::string keep_source(std::string_view source, std::string_view suffix) {
  const std::string_view chosen = setting("TMPDIR");
  const std::string_view folder = chosen.empty() ? "/tmp" : chosen;
  std::string path = concat(folder, folder.ends_with('/') ? "" : "/", "kiln-XXXXXX", suffix);
  if (const int file = mkstemps(path.data(), static_cast<int>(suffix.size())); file >= 0) {
    close(file);
    if (std::ofstream(path) << source << std::flush) return concat("the source is kept in ", path);
  }
  return concat("the source could not be kept in ", folder);
}

}  // namespace kiln::runtime
