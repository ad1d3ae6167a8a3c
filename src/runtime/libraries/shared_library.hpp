// A driver library, loaded at run time so that programs start without it.
#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include "kiln/runtime/error.hpp"

namespace kiln::runtime {

/// Never unloaded: drivers start threads and register exit handlers.
class SharedLibrary {
 public:
  /// Takes whichever of `names` the process already has, else the first that loads. Throws if none does.
  /// Each name is tried where the loader looks, and then in `folders`.
  SharedLibrary(std::initializer_list<const char*> names, std::span<const std::string> folders = {});

  /// Throws if the library is too old to have the symbol.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
  }

 private:
  void* find(const char* symbol) const;

  void* handle_ = nullptr;
  std::string name_;
};

/// What `open` gives at the first call, or null for ever if it throws because its library cannot be loaded.
template <auto open>
auto* opened_once() {
  static auto* const library = []() -> decltype(&open()) {
    try {
      return &open();
    } catch (const Error&) {
      return nullptr;
    }
  }();
  return library;
}

}  // namespace kiln::runtime
