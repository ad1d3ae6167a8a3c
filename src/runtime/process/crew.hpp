// Threads that help with one long call, such as a large copy, and end with it.
#pragma once

#include <cstddef>
#include <functional>

namespace kiln::runtime {

/// Calls `work(member)` on this thread and on up to `members - 1` new ones, each with its own number below
/// `members`. There may be fewer, so they must take their tasks from a common supply. Rethrows an exception
/// of any of them once all have returned.
void work_as_crew(std::size_t members, const std::function<void(std::size_t)>& work);

}  // namespace kiln::runtime
