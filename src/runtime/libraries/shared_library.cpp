// Loads libraries and their symbols with dlopen.
#include "runtime/libraries/shared_library.hpp"

#include <dlfcn.h>

#include "runtime/support.hpp"

namespace kiln::runtime {

SharedLibrary::SharedLibrary(std::initializer_list<const char*> names) {
  std::string first_problem;
  for (const int only_if_loaded : {RTLD_NOLOAD, 0}) {
    for (const char* name : names) {
      handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL | only_if_loaded);
      name_ = name;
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
