// The little of Foundation and IOKit that a user of Metal needs.
#include <llvm/Support/ConvertUTF.h>

#include <cstring>

#include "api/classes.hpp"

namespace stand_in {
namespace {

struct Number final : Object {
  static constexpr char class_name[] = "NSNumber";
  explicit Number(int value) : value(value) {}

  int value;
};

struct ProcessInfo final : Object {
  static constexpr char class_name[] = "NSProcessInfo";
};

struct SystemVersion {
  std::int64_t major, minor, patch;
};

constexpr std::uint32_t gpu_service = 0x1003;

Ref<String> make_string(const char* text) {
  require(text != nullptr, "a string is made from a null pointer");
  const auto* bytes = reinterpret_cast<const llvm::UTF8*>(text);
  return llvm::isLegalUTF8String(&bytes, bytes + std::strlen(text)) != 0 ? std::make_shared<String>(text)
                                                                         : nullptr;
}

}  // namespace

std::nullptr_t report(id* error, std::int64_t code, std::string text) {
  if (error != nullptr) *error = autorelease(give(std::make_shared<Error>(code, std::move(text))));
  return nullptr;
}

void define_foundation() {
  Definition string(String::class_name);
  string.method("+stringWithUTF8String:", [](id, const char* text) { return make_string(text); });
  string.method("UTF8String", [](String& self) { return self.text.c_str(); });

  Definition error(Error::class_name);
  error.method("code", [](Error& self) { return self.code; });
  error.method("localizedDescription", [](Error& self) { return std::make_shared<String>(self.text); });

  Definition(Number::class_name).method("intValue", [](Number& self) { return self.value; });

  Definition process(ProcessInfo::class_name);
  process.method("+processInfo", [](id) { return std::make_shared<ProcessInfo>(); });
  process.method("isOperatingSystemAtLeastVersion:", [](ProcessInfo&, SystemVersion version) {
    return macos_version() > version.major ||
           (macos_version() == version.major && version.minor + version.patch == 0);
  });
}

#pragma GCC visibility push(default)
extern "C" {

id IOServiceMatching(const char* name) { return give(make_string(name)); }

std::uint32_t IOServiceGetMatchingService(std::uint32_t /*port*/, id consumed_matching) {
  const bool found = as<String>(consumed_matching).text == "AGXAccelerator" && gpu_kind() == "apple";
  release(consumed_matching);
  return found ? gpu_service : 0;
}

id IORegistryEntryCreateCFProperty(std::uint32_t service, id key, id /*allocator*/,
                                   std::uint32_t /*options*/) {
  return service == gpu_service && as<String>(key).text == "gpu-core-count"
             ? give(std::make_shared<Number>(7))
             : nil;
}

int IOObjectRelease(std::uint32_t /*service*/) { return 0; }
}
#pragma GCC visibility pop

}  // namespace stand_in
