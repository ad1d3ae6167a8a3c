// Finds Metal and the Objective-C runtime, and converts Foundation's strings.
#include "runtime/backends/metal/objc.hpp"

#include <dlfcn.h>

#include "runtime/libraries/shared_library.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::metal {
namespace {

Framework load_framework() {
  // Without CoreGraphics, a command-line program has no default device.
  dlopen("/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics", RTLD_LAZY);
  const std::string chosen(setting("KILN_METAL_LIBRARY"));
  const SharedLibrary library{chosen.empty() ? "/System/Library/Frameworks/Metal.framework/Metal"
                                             : chosen.c_str()};
  Framework loaded{};
  library.bind(loaded.find_class, "objc_getClass");
  library.bind(loaded.register_selector, "sel_registerName");
  library.bind(loaded.send_message, "objc_msgSend");
  library.bind(loaded.push_pool, "objc_autoreleasePoolPush");
  library.bind(loaded.pop_pool, "objc_autoreleasePoolPop");
  library.bind(loaded.copy_all_devices, "MTLCopyAllDevices");
  library.bind(loaded.create_default_device, "MTLCreateSystemDefaultDevice");

  const SharedLibrary registry{chosen.empty() ? "/System/Library/Frameworks/IOKit.framework/IOKit"
                                              : chosen.c_str()};
  registry.bind(loaded.service_matching, "IOServiceMatching");
  registry.bind(loaded.find_service, "IOServiceGetMatchingService");
  registry.bind(loaded.create_property, "IORegistryEntryCreateCFProperty");
  registry.bind(loaded.release_service, "IOObjectRelease");
  return loaded;
}

}  // namespace

const Framework& framework() {
  static const Framework loaded = load_framework();
  return loaded;
}

Object Object::create(const char* class_name) {
  Object object(send<"init", Id>(send<"alloc", Id>(framework().find_class(class_name))));
  // Without its options, the compiler would go on with fast math.
  if (!object) fail("Metal could not make an ", class_name);
  return object;
}

Object::~Object() {
  if (id_ == nullptr) return;
  const Pool pool;
  send<"release">(id_);
}

Id make_string(const char* text) {
  return send<"stringWithUTF8String:", Id>(framework().find_class("NSString"), text);
}

std::string text_of(Id string) {
  const char* text = send<"UTF8String", const char*>(string);
  return text != nullptr ? text : "";
}

std::string describe_error(Id error) {
  return error != nullptr ? text_of(send<"localizedDescription", Id>(error)) : "Metal gives no reason";
}

}  // namespace kiln::runtime::metal
