// Loads libraries and their symbols with dlopen.
#include "runtime/libraries/shared_library.hpp"

#include <dlfcn.h>
#if defined(__linux__)
#include <link.h>
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <vector>

#include "runtime/process/affinity.hpp"
#include "runtime/process/float_environment.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

/// Such a program names no loader. Its dlopen would bring in a second C library, under which drivers crash.
bool has_static_c_library() {
#if defined(__linux__)
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const std::span headers(reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM));
  return std::ranges::none_of(headers, [](const auto& header) { return header.p_type == PT_INTERP; });
#else
  return false;
#endif
}

}  // namespace

SharedLibrary::SharedLibrary(std::initializer_list<const char*> names, std::span<const std::string> folders) {
  if (has_static_c_library())
    fail("a program that is linked with -static loads no driver; use --kiln-static instead");
  // A library may start threads as it loads, and one that was built with -ffast-math turns on flush-to-zero.
  const DefaultFloatEnvironment floats;
  const Unpinned unpinned;
  std::vector<std::string> paths;
  for (const char* name : names) {
    paths.emplace_back(name);
    for (const std::string& folder : folders) paths.push_back(concat(folder, "/", name));
  }
  std::string first_problem;
  for (const int only_if_loaded : {RTLD_NOLOAD, 0}) {
    for (const std::string& path : paths) {
      handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | only_if_loaded);
      name_ = path;
      if (handle_ != nullptr) return;
      const char* problem = dlerror();
      if (only_if_loaded == 0 && first_problem.empty() && problem != nullptr) first_problem = problem;
    }
  }
  fail("no driver was found (", first_problem, ")");
}

void* SharedLibrary::find(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail("the driver is too old: ", name_, " lacks ", symbol);
  return address;
}

}  // namespace kiln::runtime
