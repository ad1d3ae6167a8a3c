// The CPU body that adds terms into bins. Each task has a table to itself, and so needs no atomics.
#pragma once

#include "kiln/detail/algorithms/bins/plan.hpp"
#include "kiln/detail/expression/arithmetic.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class Sum, class Terms>
void add_to_tables_on_cpu(const Submission& submission, const BinPlan& plan, const Terms& terms,
                          Sum* tables) {
  detail::run_tasks(submission, plan.groups, [=](Index task) {
    Sum* const own = tables + task * plan.pitch;
    terms.visit(task * plan.share, lesser((task + 1) * plan.share, plan.size),
                [&](Index bin, const auto& value) {
                  own[bin] = static_cast<Sum>(Add{}(own[bin], static_cast<Sum>(value)));
                });
  });
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
