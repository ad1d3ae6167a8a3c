// What happens to queued work when the process ends.
#pragma once

namespace kiln::runtime {

/// Makes `exit` wait for all queues, and fail if their work did. Call it after each driver has started:
/// handlers run in reverse, so the wait then comes before the driver shuts down.
void finish_work_at_exit();

/// Whether the process has begun to exit, after which drivers may be gone.
bool is_exiting();

}  // namespace kiln::runtime
