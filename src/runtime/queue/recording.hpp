// What a thread is capturing, and the choice between recording an operation and submitting it.
#pragma once

#include <functional>
#include <vector>

#include "runtime/backend.hpp"

namespace kiln::runtime {

using Command = std::function<void(QueueDriver&)>;

struct Recording {
  Queue queue;
  std::vector<Command> commands;
  /// The memory that the commands use.
  std::vector<detail::Buffer> buffers;
};

/// The recording that an operation on `queue` joins, or null if it is to be submitted. Throws where the
/// operation is not allowed: inside a kernel, or on another queue than the one being captured.
Recording* recording_for(const Queue& queue, const char* operation);

/// Throws inside a kernel or a capture, for an operation that cannot be recorded.
void require_immediate(const char* operation);

}  // namespace kiln::runtime
