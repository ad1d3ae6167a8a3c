// Finds the elements of given ranks in dense rows that are not empty, and divides the rows at them.
#pragma once

#include "kiln/detail/algorithms/loop.hpp"
#include "kiln/detail/algorithms/nth/cpu.hpp"
#include "kiln/detail/algorithms/nth/gpu.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Completes the plan of `search`. `launches` holds what a division needs of it.
template <class T>
void find_nth(const Submission& submission, NthSearch<T>& search, NthLaunches& launches) {
  const Queue& queue = submission.queue();
  search.plan.share = search.plan.rows.length;
  search.plan.by_target = Divisor(search.plan.targets.count);
  if (NthLaunches::suits_items(search.plan, search.kept_keys)) {
    return detail::loop_over({submission.operation(), &queue},
                             search.plan.rows.count * search.plan.targets.count,
                             [search](Index number) { search.search_alone(number); });
  }
  using Short = SubgroupSearch<T>;
  const Index width = queue.device().capabilities().subgroup_width;
  if (!wants_cpu_body(queue) && search.plan.rows.length <= Short::depth * width) {
    const Short body{search};
    return start_groups(pending_on_gpu<Short::items>(submission, body),
                        divide_up(search.plan.rows.count * search.plan.targets.count, Short::items / width),
                        Short::items, 0);
  }
  KernelDescriptor& body =
      wants_cpu_body(queue) ? descriptor<TaskSearch<T>, cpu_body> : descriptor<GroupSearch<T>, gpu_body>;
  launches.search({submission, body, &search, submission.operation()}, search.plan, search.key_bits,
                  sizeof(KeyOf<T>));
}

/// Searches for one rank, and then copies.
template <class T>
void divide_at_nth(const Submission& submission, NthDivision<T> division) {
  const Queue& queue = submission.queue();
  NthLaunches launches;
  detail::find_nth<T>(submission, division, launches);
  if (NthLaunches::suits_items(division.plan, division.kept_keys)) {
    return detail::loop_over(
        {submission.operation(), &queue}, division.plan.rows.count,
        [division](Index row) { division.copy_alone(row, 0, division.plan.rows.length, {}); });
  }
  KernelDescriptor& body =
      wants_cpu_body(queue) ? descriptor<TaskDivision<T>, cpu_body> : descriptor<GroupDivision<T>, gpu_body>;
  launches.divide({submission, body, &division, submission.operation()}, division.plan);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
