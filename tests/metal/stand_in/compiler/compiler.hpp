// Compiles MSL with clang, inside this process, and loads the result.
#pragma once

#include <string>

#include "gpu/interface.hpp"

namespace stand_in {

struct Options {
  /// As in __METAL_VERSION__.
  int version;
  bool fast_math;
  bool fast_functions;
};

class Program {
 public:
  virtual ~Program() = default;

  /// Null if there is no such kernel.
  virtual const Kernel* find(const std::string& name) = 0;
};

/// The program, which is never unloaded; or null, and then `log` says why.
/// Machine code is cached in the folder that METAL_STAND_IN_CACHE names.
Program* compile(const std::string& source, const Options& options, std::string& log);

}  // namespace stand_in
