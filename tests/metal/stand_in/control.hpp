// What tests can ask of the Metal stand-in, beyond Metal's own interface.
//
// It plays the machine that two variables describe:
//   METAL_STAND_IN_MACOS  the major version of macOS; 15 by default
//   METAL_STAND_IN_GPU    apple (the default), virtual, other or none
#pragma once

#include <string>

#pragma GCC visibility push(default)

namespace stand_in {

/// Objects that the program has references to, including those in autorelease pools.
long live_objects();
long committed_command_buffers();

/// Makes the next `count` messages with this selector return nil or 0, as Metal's do when they fail.
void fail_next(const std::string& selector, int count = 1);
/// Does that to a message that makes an object, after `passing` others of them. -1 is for none.
void fail_after(long passing);
/// Whether that failure is still to come.
bool failure_is_pending();
/// While the GPU is lost, every command buffer ends in an error.
void set_gpu_lost(bool lost);

/// Until `resume_gpu`, no command buffer starts.
void pause_gpu();
void resume_gpu();

}  // namespace stand_in

#pragma GCC visibility pop
