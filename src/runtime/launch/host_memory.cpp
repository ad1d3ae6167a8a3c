// Asking the system whether a page is readable would cost as much as a launch. So this just reads, and
// recovers from the fault.
#include "runtime/launch/host_memory.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <cstdint>

#include "runtime/host/faults.hpp"

namespace kiln::runtime {
namespace {

/// The smallest of any system. None maps the first.
constexpr std::size_t page_bytes = 4096;

[[gnu::tls_model("initial-exec")]] constinit thread_local sigjmp_buf* recovery = nullptr;

bool on_fault(const Fault& fault) {
  if (recovery == nullptr) return false;
  pthread_sigmask(SIG_SETMASK, &fault.blocked, nullptr);
  siglongjmp(*recovery, 1);
}

/// Not `memcpy`, in which a sanitizer would report freed bytes that the kernel never reads.
[[gnu::noinline, clang::no_builtin, clang::disable_sanitizer_instrumentation]] void copy_unseen(
    std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
  for (; done + 8 <= bytes; done += 8) __builtin_memcpy(to + done, from + done, 8);
  for (; done < bytes; ++done) to[done] = from[done];
}

bool read_within_page(std::byte* to, const std::byte* from, std::size_t bytes) {
  sigjmp_buf here;
  if (sigsetjmp(here, /*save the signal mask=*/0) != 0) {
    recovery = nullptr;
    return false;
  }
  recovery = &here;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  copy_unseen(to, from, bytes);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  recovery = nullptr;
  return true;
}

}  // namespace

bool read_host_memory(void* to, const void* from, std::size_t bytes) {
  [[maybe_unused]] static const bool added = (add_fault_handler(on_fault), true);
  bool has_read = false;
  for (std::size_t done = 0, part = 0; done < bytes; done += part) {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(from) + done;
    part = std::min(bytes - done, page_bytes - address % page_bytes);
    has_read |= address >= page_bytes && read_within_page(static_cast<std::byte*>(to) + done,
                                                          static_cast<const std::byte*>(from) + done, part);
  }
  return has_read;
}

}  // namespace kiln::runtime
