// A place is a stack pointer. On top of its stack lie the registers that a called function must preserve.
#include "runtime/host/stack_switch.hpp"

#include <cstdint>
#include <new>

#if defined(__APPLE__)
#define KILN_FUNCTION(name) ".globl _" name "\n.private_extern _" name "\n.p2align 4\n_" name ":\n"
#else
#define KILN_FUNCTION(name) \
  ".globl " name "\n.hidden " name "\n.type " name ", %function\n.p2align 4\n" name ":\n"
#endif

namespace kiln::runtime {

/// The outermost frame of a new stack. It takes the function and its argument from the saved registers.
extern "C" [[gnu::visibility("hidden")]] void kiln_enter_stack();

namespace {

#if defined(__x86_64__)

struct Saved {
  std::uint32_t vector_control = __builtin_ia32_stmxcsr();
  std::uint32_t x87_control = 0x37f;
  std::uint64_t r15_to_r13[3] = {};
  void* argument;        // r12
  void (*start)(void*);  // rbx
  void* frame = nullptr;
  void (*next)() = kiln_enter_stack;
};

// It ends in a jump, because the processor would predict a return to go where it was called from.
__asm__(".text\n" KILN_FUNCTION("kiln_switch_stack") R"(
  .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
  .endr
  sub $8, %rsp
  stmxcsr (%rsp)
  fnstcw 4(%rsp)
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  ldmxcsr (%rsp)
  fldcw 4(%rsp)
  add $8, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp, rdx
    pop %\register
  .endr
  jmp *%rdx
)" KILN_FUNCTION("kiln_enter_stack") R"(
  .cfi_startproc
  .cfi_undefined %rip
  mov %r12, %rdi
  call *%rbx
  ud2
  .cfi_endproc
)");

#elif defined(__aarch64__)

struct Saved {
  void* argument;        // x19
  void (*start)(void*);  // x20
  std::uint64_t x21_to_x28[8] = {};
  void* frame = nullptr;
  void (*next)() = kiln_enter_stack;
  double d8_to_d15[8] = {};
};

__asm__(".text\n" KILN_FUNCTION("kiln_switch_stack") R"(
  stp x19, x20, [sp, #-160]!
  stp x21, x22, [sp, #16]
  stp x23, x24, [sp, #32]
  stp x25, x26, [sp, #48]
  stp x27, x28, [sp, #64]
  stp x29, x30, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp d14, d15, [sp, #144]
  ldp d12, d13, [sp, #128]
  ldp d10, d11, [sp, #112]
  ldp d8, d9, [sp, #96]
  ldp x29, x30, [sp, #80]
  ldp x27, x28, [sp, #64]
  ldp x25, x26, [sp, #48]
  ldp x23, x24, [sp, #32]
  ldp x21, x22, [sp, #16]
  ldp x19, x20, [sp], #160
  ret
)" KILN_FUNCTION("kiln_enter_stack") R"(
  .cfi_startproc
  .cfi_undefined x30
  mov x0, x19
  blr x20
  brk #1
  .cfi_endproc
)");

#else
#error "Kiln runs on x86-64 and arm64."
#endif

constexpr std::size_t stack_alignment = 16;
static_assert(sizeof(Saved) % stack_alignment == 0);

}  // namespace

void* prepare_stack(std::byte* top, void (*start)(void*), void* argument) {
  top -= reinterpret_cast<std::uintptr_t>(top) % stack_alignment;
  return new (top - sizeof(Saved)) Saved{.argument = argument, .start = start};
}

}  // namespace kiln::runtime
