// Turns an operation into an entry of a log, so that a replay can do it again.
#pragma once

#include "gradient/log.hpp"
#include "runtime/queue/observer.hpp"

namespace kiln::gradient {

/// Null if it cannot be done again, as a call of a vendor's library cannot. Its results are then kept.
decltype(Work::redo) redo_of(const runtime::Operation& operation);

/// Joins the touches of a variable that overlap or adjoin, so that each address belongs to one. `allocations`
/// has one for each touch, before and after.
void join_touches(std::vector<Touch>& touches, std::vector<Allocation*>& allocations);

}  // namespace kiln::gradient
