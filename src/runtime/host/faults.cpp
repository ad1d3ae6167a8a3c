#include "runtime/host/faults.hpp"

#include <pthread.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <utility>

#include "runtime/published.hpp"

namespace kiln::runtime {
namespace {

constexpr std::size_t signal_stack_bytes = std::size_t{128} << 10;

struct HandlerNode {
  FaultHandler handler;
  HandlerNode* next;
};

constinit Published<HandlerNode> handlers;
struct sigaction earlier_segv, earlier_bus;

/// Does what the signal would have done without Kiln.
void pass_on(int signal, siginfo_t* info, void* context) {
  const struct sigaction& earlier = signal == SIGSEGV ? earlier_segv : earlier_bus;
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    // A fault happens again after the return, but a signal from `kill` must be sent again.
    sigaction(signal, &earlier, nullptr);
    if (info->si_code <= 0 || info->si_addr == nullptr) std::raise(signal);
    return;
  }
  if ((earlier.sa_flags & SA_RESETHAND) != 0) std::signal(signal, SIG_DFL);
  if ((earlier.sa_flags & SA_SIGINFO) != 0) return earlier.sa_sigaction(signal, info, context);
  earlier.sa_handler(signal);
}

void on_fault(int signal, siginfo_t* info, void* context) {
  const int error = errno;
  const Fault fault{info->si_addr, static_cast<ucontext_t*>(context)->uc_sigmask};
  const HandlerNode* node = handlers.get();
  while (node != nullptr && !node->handler(fault)) node = node->next;
  errno = error;
  if (node == nullptr) pass_on(signal, info, context);
}

bool install(int signal, struct sigaction& earlier) {
  sigaction(signal, nullptr, &earlier);
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_mask = earlier.sa_mask;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | (earlier.sa_flags & (SA_NODEFER | SA_RESTART));
  return sigaction(signal, &action, nullptr) == 0;
}

void release_signal_stack(void* memory) {
  stack_t current = {};
  if (sigaltstack(nullptr, &current) == 0 && current.ss_sp == memory) {
    current.ss_flags = SS_DISABLE;
    sigaltstack(&current, nullptr);
  }
  std::free(memory);
}

}  // namespace

void add_fault_handler(FaultHandler handler) {
  auto* node = new HandlerNode{handler, handlers.get()};
  while (!handlers.replace(node->next, node)) {
  }
  // For a protected page, Linux raises the first and macOS the second.
  [[maybe_unused]] static const bool installed =
      install(SIGSEGV, earlier_segv) && install(SIGBUS, earlier_bus);
}

void provide_signal_stack() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local bool provided = false;
  if (std::exchange(provided, true)) return;
  stack_t stack = {};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;

  // A thread-local destructor would run ahead of the static destructors, which may still launch.
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, release_signal_stack) == 0;
  if (!has_key) return;
  stack.ss_sp = std::malloc(signal_stack_bytes);
  stack.ss_size = signal_stack_bytes;
  stack.ss_flags = 0;
  if (stack.ss_sp == nullptr) return;
  pthread_setspecific(key, stack.ss_sp);
  sigaltstack(&stack, nullptr);
}

}  // namespace kiln::runtime
