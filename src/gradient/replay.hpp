// Does the work of a stretch of a log again, on copies of its arrays. Work that no adjoint depends on is left
// out.
#pragma once

#include "gradient/log.hpp"

namespace kiln::gradient {

/// Gives each `Saved` of the stretch its values.
void replay_for_values(std::span<const Entry> stretch, const Checkpoint& from);

/// Fills in `parts`, which divide the stretch.
void replay_for_checkpoints(std::span<const Entry> stretch, const Checkpoint& from,
                            std::span<Checkpoint> parts);

}  // namespace kiln::gradient
