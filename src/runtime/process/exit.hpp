// What happens to queued work when the process ends.
#pragma once

namespace kiln::runtime {

/// Makes `exit` wait for all queues, and fail if their work did. Call it whenever a driver may have made
/// static objects or registered handlers of its own: `exit` goes in reverse, so the wait then comes before
/// those end.
void finish_work_at_exit();

/// Follows each operation that is given to a driver. If the wait at exit is already over, as it may be for
/// the destructor of a static object, there will be another.
void note_queued_work();

/// Whether the process has begun to exit, after which drivers may be gone.
bool is_exiting();

}  // namespace kiln::runtime
