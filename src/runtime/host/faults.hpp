// Lets the runtime see the memory faults that its own page protection causes. Every other fault goes where it
// went before: to the program's handler, to a sanitizer's, or to the default action.
#pragma once

#include <csignal>

namespace kiln::runtime {

struct Fault {
  const void* address;
  /// The signals that the thread had blocked. A handler that jumps away must restore them.
  sigset_t blocked;
};

/// Runs in a signal handler, on the thread that faulted. It returns true to have the access tried again, and
/// false for a fault that is none of its business.
using FaultHandler = bool (*)(const Fault& fault);

/// The first call installs the handler of SIGSEGV and SIGBUS. A program may replace that at any time, because
/// a correct program never faults.
void add_fault_handler(FaultHandler handler);

/// Gives this thread a stack for signal handlers, unless it has one. The handler of a stack overflow needs
/// it.
void provide_signal_stack();

}  // namespace kiln::runtime
