// Adds to GCC's Objective-C runtime what Apple's has: objc_msgSend, reference counts and autorelease pools.
#include "api/object.hpp"

#include <objc/message.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "control.hpp"
#include "runtime/support.hpp"

namespace stand_in {
namespace {

using kiln::runtime::concat;
using kiln::runtime::immortal;
using kiln::runtime::setting;

/// What an `id` points to. It is never freed, so that a use after the last release is caught.
struct Shell {
  Class isa;
  std::atomic<long> references;
  Ref<Object> body;
};

struct Pool {
  Pool* outer;
  std::vector<id> objects;
};

struct PlannedFailure {
  std::mutex mutex;
  std::string selector;
};

constinit thread_local Pool* innermost_pool = nullptr;
constinit std::atomic<long> live_shells = 0;
constinit std::atomic<int> planned_failures = 0;
constinit std::atomic<long> objects_until_failure = -1;

Shell& live_shell(id object) {
  auto& shell = *reinterpret_cast<Shell*>(object);
  if (shell.references <= 0)
    violation(concat("an ", class_getName(shell.isa), " is used after its last release"));
  return shell;
}

bool makes_object(SEL selector) {
  const std::string_view name = sel_getName(selector);
  return name.starts_with("new") || name == "alloc" || name == "commandBuffer" ||
         name.ends_with("CommandEncoder") || name.starts_with("stringWith");
}

bool is_to_fail(SEL selector) {
  if (objects_until_failure >= 0 && makes_object(selector) && objects_until_failure-- == 0) return true;
  if (planned_failures == 0) return false;
  auto& plan = immortal<PlannedFailure>();
  const std::scoped_lock lock(plan.mutex);
  if (planned_failures == 0 || plan.selector != sel_getName(selector)) return false;
  --planned_failures;
  return true;
}

id answer_nil() { return nil; }

}  // namespace

void violation(std::string_view rule) {
  std::fprintf(stderr, "Metal stand-in: %.*s\n", static_cast<int>(rule.size()), rule.data());
  std::abort();
}

id give(Ref<Object> object, const char* class_name) {
  ++live_shells;
  return reinterpret_cast<id>(new Shell{objc_getRequiredClass(class_name), 1, std::move(object)});
}

id autorelease(id object) {
  if (object == nil) return nil;
  require(innermost_pool != nullptr, "an object is autoreleased with no pool in place, and would leak");
  innermost_pool->objects.push_back(object);
  return object;
}

void release(id object) {
  Shell& shell = live_shell(object);
  if (--shell.references > 0) return;
  shell.body.reset();
  --live_shells;
}

Object& body_of(id object) { return *live_shell(object).body; }

bool returns_owned(SEL selector) {
  const std::string_view name = sel_getName(selector);
  return name.starts_with("new") || name.starts_with("alloc") || name.starts_with("copy");
}

Definition::Definition(const char* class_name) : class_(objc_allocateClassPair(Nil, class_name, 0)) {
  method("release", [](id self) { release(self); });
  method("retain", [](id self) {
    ++live_shell(self).references;
    return self;
  });
}

Definition::~Definition() { objc_registerClassPair(class_); }

void Definition::add(const char* selector, IMP implementation, int since) {
  if (macos_version() < since) return;
  const bool of_class = selector[0] == '+';
  class_addMethod(of_class ? object_getClass(reinterpret_cast<id>(class_)) : class_,
                  sel_registerName(selector + (of_class ? 1 : 0)), implementation, "@@:");
}

int macos_version() {
  static const auto version = kiln::runtime::parse_number(setting("METAL_STAND_IN_MACOS")).value_or(15);
  return static_cast<int>(version);
}

std::string_view gpu_kind() {
  const std::string_view kind = setting("METAL_STAND_IN_GPU");
  return kind.empty() ? "apple" : kind;
}

long live_objects() { return live_shells; }

void fail_next(const std::string& selector, int count) {
  auto& plan = immortal<PlannedFailure>();
  const std::scoped_lock lock(plan.mutex);
  plan.selector = selector;
  planned_failures = count;
}

void fail_after(long passing) { objects_until_failure = passing; }
bool failure_is_pending() { return objects_until_failure >= 0; }

extern "C" {

[[gnu::used]] void* stand_in_find_method(id receiver, SEL selector) {
  if (receiver == nil || is_to_fail(selector)) return reinterpret_cast<void*>(answer_nil);
  const Class type = object_getClass(receiver);
  if (class_isMetaClass(type) == NO) live_shell(receiver);
  if (class_respondsToSelector(type, selector) == NO) {
    violation(concat("unrecognized selector ", sel_getName(selector), " sent to ", class_getName(type),
                     " on macOS ", macos_version()));
  }
  return reinterpret_cast<void*>(objc_msg_lookup(receiver, selector));
}

#pragma GCC visibility push(default)

/// Keeps the argument registers across the look-up. None of the methods takes a float.
[[gnu::naked]] void objc_msgSend() {
  asm("push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %rax\n"
      "call stand_in_find_method\n"
      "mov %rax, %r11\n"
      "pop %rax; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi\n"
      "jmp *%r11");
}

void* objc_autoreleasePoolPush() { return innermost_pool = new Pool{innermost_pool, {}}; }

void objc_autoreleasePoolPop(void* token) {
  require(token == innermost_pool, "a pool is popped out of order, or on another thread");
  const std::unique_ptr<Pool> pool(innermost_pool);
  innermost_pool = pool->outer;
  for (const id object : pool->objects) release(object);
}

#pragma GCC visibility pop
}

}  // namespace stand_in
