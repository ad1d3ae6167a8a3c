// Has the runtime show its operations to the tapes. Calls of the two pair up, one pair for each tape.
#pragma once

namespace kiln::gradient {

void start_observing();
void stop_observing() noexcept;

}  // namespace kiln::gradient
