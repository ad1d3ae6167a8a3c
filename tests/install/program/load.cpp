// load LIBRARY...: opens each library in turn, prints its sum, and closes it.
// The next library tends to get the same addresses, which must not bring back the last one's kernels.
#include <dlfcn.h>

#include <cstdio>

#include "kernels.hpp"

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    void* library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      std::puts(dlerror());
      return 1;
    }
    const auto sum = reinterpret_cast<decltype(&scaled_sum)>(dlsym(library, "scaled_sum"));
    std::printf("%ld;", sum(100'000));
    dlclose(library);
  }
}
