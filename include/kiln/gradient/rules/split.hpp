// Split arrays as arguments and results, and the rules of what passes between their parts.
//
// Each rank's tape differentiates the sum of all ranks' results. So the transpose of an exchange adds each
// ghost cell to the cell that it stands for, and that of a sum over the ranks is another such sum.
#pragma once

#include "kiln/gradient/arguments.hpp"
#include "kiln/gradient/rules/elementwise.hpp"

namespace kiln {
namespace detail {

#pragma GCC visibility push(default)

/// Says how the derivatives of an array's cells are moved.
void set_derivative_packer(SplitStorage& storage, DerivativePacker packer, std::size_t real_bytes);
/// Exchanges the ghost cells of such an array, with their derivatives.
void exchange_with_derivatives(const std::shared_ptr<SplitStorage>& storage, Packer packer);
/// Whether a split has other processes. If so, the gradient in progress is one of all of them.
bool join_processes(const std::shared_ptr<SplitState>& split);

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

template <class T>
void pack_derivatives(const Array<Index>& offsets, Index first, void* cells, void* packed, Packing packing) {
  using R = Real<T>;
  constexpr Index parts = sizeof(T) / sizeof(R);
  const auto move = [cells = static_cast<R*>(cells), packed = static_cast<R*>(packed), first, packing](
                        Index k, View<const Index> at) {
    R& cell = cells[(at(k / parts) - first) * parts + k % parts];
    if (packing == Packing::pack) {
      packed[k] = cell;
    } else if (packing == Packing::unpack) {
      cell = packed[k];
    } else {
      kiln::atomic_add(cell, packed[k]);
    }
  };
  detail::loop_over({"exchange_ghosts", nullptr}, offsets.size() * parts, move, offsets);
}

template <Continuous T, int Rank>
bool apply_rule(RuleOf<Operation::exchange> /*rule*/, const SplitArray<T, Rank>& array) {
  set_derivative_packer(*array.storage(), &pack_derivatives<T>, real_bytes<T>);
  exchange_with_derivatives(array.storage(), &pack_cells<T>);
  return true;
}

template <class T, int Rank>
bool apply_rule(RuleOf<Operation::sum_over_ranks> /*rule*/, const std::shared_ptr<SplitState>& split,
                const Array<T, Rank>& sums) {
  if (!join_processes(split)) return true;
  const char* const operation = "sum_over_ranks";
  const auto summed = [=](const Array<T, Rank>& terms) {
    const auto copy = detail::values_of(operation, terms);
    add_across_processes(operation, *split, element_type_of<Real<T>>(), copy);
    return copy;
  };
  Step step(operation);
  const auto in = step.input(sums);
  add_across_processes(operation, *split, element_type_of<Real<T>>(), sums);
  const auto out = step.output(sums);
  step.finish([=](Pass& pass) { pass.derivative(out).assign(summed(pass.derivative(in))); },
              [=](Pass& pass) { detail::add_share(operation, pass, in, summed(pass.derivative(out))); },
              Step::collective);
  return true;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

/// A split array consists of its cells. Ghost cells count as copies of the cells that they stand for, and
/// those of fixed edges as constants.
template <class T, int Rank>
struct Differentiable<SplitArray<T, Rank>> {
  /// Another handle on the same cells, which may be given others.
  static SplitArray<T, Rank> like(const SplitArray<T, Rank>& x) {
    return {x.split(), detail::share_cells(*x.storage())};
  }

  /// Visits the cells of each local part.
  template <class Mode = detail::Mode>
  static void for_each(SplitArray<T, Rank>& x, auto visit) {
    if constexpr (detail::Continuous<T>)
      detail::set_derivative_packer(*x.storage(), &detail::pack_derivatives<T>, detail::real_bytes<T>);
    for (int part = 0; part < x.split().local_count(); ++part) {
      Array<T, Rank> cells = x.local(part);
      visit(cells);
      if (cells.buffer() == detail::buffer_of(*x.storage(), part)) continue;
      detail::renew_cells(*x.storage(), part);
      x.local(part).template assign<Mode>(cells);
    }
  }
};

}  // namespace kiln
