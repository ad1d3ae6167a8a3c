#include "compiler/link/command.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Their values may name objects or libraries that are not linked.
bool has_file_as_value(StringRef option) {
  return is_contained({"-plugin", "-dynamic-linker", "-soname", "-h", "-R", "-just-symbols", "-f", "-F",
                       "-install_name", "-lto_library", "-bundle_loader", "-object_path_lto"},
                      option);
}

class Reader {
 public:
  explicit Reader(ArrayRef<const char*> arguments) : rest_(arguments) {}

  LinkCommand read() && {
    while (!rest_.empty()) read_argument(next());
    // A folder serves the libraries that come before it too.
    for (const auto& [place, is_static] : libraries_) {
      command_.inputs[place].path = find_library(command_.inputs[place].path, is_static);
    }
    return std::move(command_);
  }

 private:
  struct Mode {
    bool whole = false;
    bool is_static = false;
  };

  StringRef next() { return rest_.empty() ? "" : rest_.consume_front(); }

  void read_argument(StringRef argument) {
    if (!argument.starts_with("-")) return command_.inputs.push_back({argument.str(), mode_.whole});
    if (argument.starts_with("--")) argument = argument.drop_front();
    const auto [name, joined] = argument.split('=');
    const auto is_any = [&](std::initializer_list<StringRef> names) { return is_contained(names, name); };
    const auto value = [&] { return (name.size() < argument.size() ? joined : next()).str(); };
    if (has_file_as_value(name)) {
      value();
    } else if (is_any({"-o", "-output"})) {
      command_.output = value();
    } else if (is_any({"-u", "-undefined", "-require-defined", "-e", "-entry"})) {
      command_.undefined.push_back(value());
    } else if (name == "-wrap") {
      command_.wrapped.push_back(value());
    } else if (is_any({"-r", "-i", "-Ur", "-relocatable"})) {
      command_.relocatable = true;
    } else if (name == "-force_load") {
      command_.inputs.push_back({value(), true});
    } else if (name == "-filelist") {
      add_list(value());
    } else if (is_any({"-L", "-library-path"})) {
      folders_.push_back(value());
    } else if (is_any({"-l", "-library"})) {
      add_library(value());
    } else if (argument.starts_with("-L")) {
      folders_.push_back(argument.drop_front(2).str());
    } else if (argument.starts_with("-l")) {
      add_library(argument.drop_front(2).str());
    } else {
      change_mode(name);
    }
  }

  void change_mode(StringRef option) {
    if (is_contained({"-whole-archive", "-all_load", "-no-whole-archive"}, option)) {
      mode_.whole = option != "-no-whole-archive";
    } else if (is_contained({"-Bstatic", "-static", "-dn", "-non_shared"}, option)) {
      mode_.is_static = true;
    } else if (is_contained({"-Bdynamic", "-dy", "-call_shared"}, option)) {
      mode_.is_static = false;
    } else if (option == "-push-state") {
      saved_modes_.push_back(mode_);
    } else if (option == "-pop-state" && !saved_modes_.empty()) {
      mode_ = saved_modes_.pop_back_val();
    }
  }

  void add_library(std::string name) {
    libraries_.emplace_back(command_.inputs.size(), mode_.is_static);
    command_.inputs.push_back({std::move(name), mode_.whole});
  }

  void add_list(const std::string& path) {
    if (const auto list = MemoryBuffer::getFile(path)) {
      for (const StringRef line : split((*list)->getBuffer(), '\n')) command_.inputs.push_back({line.str()});
    }
  }

  std::string find_library(StringRef name, bool is_static) const {
    const bool is_exact = name.consume_front(":");
    for (const std::string& folder : folders_) {
      for (const StringRef ending : {".so", ".tbd", ".dylib", ".a"}) {
        std::string path = is_exact ? (folder + "/" + name).str() : (folder + "/lib" + name + ending).str();
        if ((!is_static || ending == ".a") && sys::fs::exists(path)) return path;
      }
    }
    return "";
  }

  ArrayRef<const char*> rest_;
  LinkCommand command_;
  Mode mode_;
  SmallVector<Mode> saved_modes_;
  std::vector<std::string> folders_;
  /// The places of the inputs that are still names, and whether only an archive will do.
  std::vector<std::pair<std::size_t, bool>> libraries_;
};

}  // namespace

LinkCommand read_link_command(ArrayRef<const char*> arguments) {
  BumpPtrAllocator memory;
  SmallVector<const char*> expanded(arguments);
  // The linker will say what is wrong with a file.
  consumeError(cl::ExpansionContext(memory, cl::TokenizeGNUCommandLine).expandResponseFiles(expanded));
  return Reader(expanded).read();
}

}  // namespace kiln::compiler
