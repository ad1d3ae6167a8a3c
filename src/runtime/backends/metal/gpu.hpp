// The GPUs of a Mac, and what its version of macOS allows on them.
#pragma once

#include <string>
#include <vector>

#include "runtime/backends/metal/objc.hpp"

namespace kiln::runtime::metal {

/// A version of the Metal Shading Language.
struct Language {
  const char* name;
  /// Its `MTLLanguageVersion`.
  UInteger code;
  int first_macos;

  bool has_fences() const { return code >= 0x30002; }
};

struct Gpu {
  Object device;
  std::string name;
  Language language;
  bool has_math_modes;
  bool has_residency_sets;
  int cores;
};

/// The GPUs that Kiln can use. Throws, with the reason, if there is none.
std::vector<Gpu> find_gpus();

}  // namespace kiln::runtime::metal
