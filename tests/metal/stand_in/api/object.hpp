// Makes C++ objects answer Objective-C messages, and holds callers to the rules of retain and release.
#pragma once

#include <objc/runtime.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace stand_in {

using UInteger = std::uint64_t;

/// Reports a misuse of the interface and aborts, as Apple's validation layer does.
[[noreturn]] void violation(std::string_view rule);

inline void require(bool kept, std::string_view rule) {
  if (!kept) violation(rule);
}

/// A class derives from this, and has its Objective-C name in `class_name`.
struct Object : std::enable_shared_from_this<Object> {
  virtual ~Object() = default;

  template <class Self>
  static std::shared_ptr<Self> shared(Self& self) {
    return std::static_pointer_cast<Self>(self.shared_from_this());
  }
};

template <class T>
using Ref = std::shared_ptr<T>;

/// A reference for the caller to release.
id give(Ref<Object> object, const char* class_name);
id autorelease(id object);
void release(id object);
/// The object behind a reference, which must not have been released.
Object& body_of(id object);

template <class T>
id give(const Ref<T>& object) {
  return object ? give(object, T::class_name) : nil;
}

template <class T>
T& as(id object) {
  require(object != nil, "an argument is nil");
  auto* typed = dynamic_cast<T*>(&body_of(object));
  require(typed != nullptr, "an argument is an object of the wrong class");
  return *typed;
}

/// How a parameter or result travels in a message.
template <class T>
struct Wire {
  using Type = T;
  static T read(T value) { return value; }
};

template <class T>
struct Wire<T&> {
  using Type = id;
  static T& read(id object) { return as<std::remove_const_t<T>>(object); }
};

template <class T>
struct Wire<Ref<T>> {
  using Type = id;
};

template <>
struct Wire<void> {
  using Type = void;
};

/// Whether, by its name, a method's result is the caller's to release.
bool returns_owned(SEL selector);

/// The implementation of a method. `Body` takes the receiver, and then the message's arguments.
template <class Body, class = decltype(&Body::operator())>
struct Method;

template <class Body, class Result, class Self, class... Parameters>
struct Method<Body, Result (Body::*)(Self, Parameters...) const> {
  static typename Wire<Result>::Type call(id self, SEL selector,
                                          typename Wire<Parameters>::Type... arguments) {
    const auto invoke = [&] { return Body{}(Wire<Self>::read(self), Wire<Parameters>::read(arguments)...); };
    if constexpr (std::is_same_v<typename Wire<Result>::Type, Result>) {
      return invoke();
    } else {
      const id result = give(invoke());
      return returns_owned(selector) ? result : autorelease(result);
    }
  }
};

/// Registers a class when it goes out of scope.
class Definition {
 public:
  explicit Definition(const char* class_name);
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;
  ~Definition();

  /// A selector that starts with + is the class's. Before macOS `since`, the method does not exist.
  template <class Body>
  void method(const char* selector, Body /*body*/, int since = 0) {
    add(selector, reinterpret_cast<IMP>(reinterpret_cast<void*>(&Method<Body>::call)), since);
  }

  template <class T>
  void allow_alloc() {
    method("+alloc", [](id) { return std::make_shared<T>(); });
    method("init", [](id self) { return self; });
  }

 private:
  void add(const char* selector, IMP implementation, int since);

  Class class_;
};

/// The machine that the stand-in plays.
int macos_version();
std::string_view gpu_kind();

}  // namespace stand_in
