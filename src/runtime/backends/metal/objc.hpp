// Messages to Objective-C objects from plain C++, so that libkiln links no framework.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace kiln::runtime::metal {

using Id = struct Instance*;
using UInteger = std::uint64_t;

/// The C functions of Metal and of the libraries that it depends on.
struct Framework {
  Id (*find_class)(const char* name);
  void* (*register_selector)(const char* name);
  void (*send_message)();
  void* (*push_pool)();
  void (*pop_pool)(void* pool);

  Id (*copy_all_devices)();
  Id (*create_default_device)();

  Id (*service_matching)(const char* name);
  std::uint32_t (*find_service)(std::uint32_t port, Id consumed_matching);
  Id (*create_property)(std::uint32_t service, Id key, Id allocator, std::uint32_t options);
  int (*release_service)(std::uint32_t service);
};

/// Loads the framework on first use, or throws.
const Framework& framework();

template <std::size_t size>
struct Selector {
  consteval Selector(const char (&text)[size]) { std::copy_n(text, size, name); }
  char name[size];
};

/// Sends a message. Nothing checks the types, so they must be exactly those of the method.
template <Selector selector, class Result = void, class... Arguments>
Result send(Id receiver, Arguments... arguments) {
  static_assert(std::ranges::count(selector.name, ':') == sizeof...(Arguments));
  static_assert((!std::is_same_v<Arguments, int> && ...), "Metal's integers and enumerations have 64 bits");
  static_assert(!std::is_class_v<Result>, "a structure is returned differently on each architecture");
  static void* const registered = framework().register_selector(selector.name);
  const auto method = reinterpret_cast<Result (*)(Id, void*, Arguments...)>(framework().send_message);
  return method(receiver, registered, arguments...);
}

/// Holds the objects that Metal autoreleases. Each entry into Metal has one, on whichever thread it is made.
class Pool {
 public:
  Pool() : token_(framework().push_pool()) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { framework().pop_pool(token_); }

 private:
  void* token_;
};

/// A counted reference, which may be nil.
class Object {
 public:
  Object() = default;
  /// Takes over the result of a `new`, `alloc`, `Copy` or `Create` call.
  explicit Object(Id owned) : id_(owned) {}
  /// Keeps any other result.
  static Object retain(Id id) { return Object(id != nullptr ? send<"retain", Id>(id) : nullptr); }
  static Object create(const char* class_name);

  Object(const Object& other) : Object(retain(other.id_)) {}
  Object(Object&& other) noexcept : id_(std::exchange(other.id_, nullptr)) {}
  Object& operator=(Object other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Object();

  Id operator*() const { return id_; }
  explicit operator bool() const { return id_ != nullptr; }

 private:
  Id id_ = nullptr;
};

/// An autoreleased NSString; nil if `text` is not UTF-8.
Id make_string(const char* text);
std::string text_of(Id string);
/// What an NSError, or nil, has to say.
std::string describe_error(Id error);

struct Size {
  UInteger x, y, z;
};

struct Range {
  UInteger offset, bytes;
};

}  // namespace kiln::runtime::metal
