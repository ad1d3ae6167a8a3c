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

/// Writes the first `width` elements of each sorted row, and their positions. Each element counts those that
/// come before it, which for short rows is quicker than a search and a sort.
template <class T>
void place_by_counting(Submission&& submission, const T* keys, Rows rows, SortOrder order, Index width,
                       T* values, Index* positions) {
  const auto place = [=, length = static_cast<int>(rows.length)](Index row, Index i) {
    const T* const line = keys + row * length;
    const KeyOf<T> own = kiln::radix_bits(line[i], order);
    int rank = 0;
    for (int other = 0; other < length; ++other) {
      const KeyOf<T> key = kiln::radix_bits(line[other], order);
      rank += (other < static_cast<int>(i) ? key <= own : key < own) ? 1 : 0;
    }
    if (rank < width) values[row * width + rank] = line[i], positions[row * width + rank] = i;
  };
  detail::loop_over(std::move(submission), Shape(rows.count, rows.length), place);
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
