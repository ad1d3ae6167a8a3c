// kiln-link: runs the link step, which is a part of the plugin's file so that both are one build of the
// compiler, and find each other's results in the cache.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

int main(int count, char** words) {
  const std::string self = llvm::sys::fs::getMainExecutable(words[0], reinterpret_cast<void*>(&std::exit));
  const llvm::StringRef folder = llvm::sys::path::parent_path(self);
  // Copying a prefix may have turned the links in lib/kiln/linkers into files.
  const std::string plugin =
      folder.str() + (folder.ends_with("/linkers") ? "/../" : "/../lib/kiln/") + KILN_PLUGIN_NAME;
  void* library = dlopen(plugin.c_str(), RTLD_LAZY);
  void* step = library != nullptr ? dlsym(library, "kiln_link") : nullptr;
  if (step == nullptr) {
    std::fprintf(stderr, "kiln-link: %s; install Kiln again.\n", dlerror());
    return EXIT_FAILURE;
  }
  return reinterpret_cast<int (*)(int, const char* const*)>(step)(count, words);
}
