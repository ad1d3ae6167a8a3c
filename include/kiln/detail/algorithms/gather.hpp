// Moves elements from or to the positions that an array of integers gives.
//
// The indices pick along the middle axis of `Lines`. Without `along_axis`, there is just one line.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/algorithms/bins/cpu.hpp"
#include "kiln/detail/algorithms/bins/gpu.hpp"
#include "kiln/detail/algorithms/lines.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/kernel/divisor.hpp"

namespace kiln::detail {

/// Gives each of the picked elements, in row-major order, the row-major index of its source.
template <bool along_axis, class Indices>
class Picks {
 public:
  struct Fetched {
    typename Indices::Fetched index;
    /// The source, were the index 0.
    std::conditional_t<along_axis, Index, std::integral_constant<Index, 0>> first;
  };

  /// There is something to pick.
  Picks(const Indices& indices, Index count, const Lines& lines)
      : indices_(indices), count_(count), lines_(lines) {
    if constexpr (along_axis) by_count_ = Divisor(count), by_inner_ = Divisor(lines.inner);
  }

  Index size() const { return along_axis ? lines_.count() * count_ : count_; }

  Fetched fetch(Index i) const {
    if constexpr (along_axis) {
      const Index inner = lines_.inner > 1 ? by_inner_.take(i) : 0;
      const Index k = lines_.outer > 1 ? by_count_.take(i) : std::exchange(i, 0);
      return {indices_.fetch(k), i * lines_.length * lines_.inner + inner};
    } else {
      return {indices_.fetch(i), {}};
    }
  }
  Index source(const Fetched& fetched) const {
    const auto index = static_cast<Index>(indices_.compute(fetched.index));
    require_index(index, lines_.length);
    return fetched.first + index * (along_axis ? lines_.inner : 1);
  }

  /// Calls `move(picked, source)` for some of them in turn, with no division for each.
  void visit(Index begin, Index end, const auto& move) const {
    if (begin >= end) return;
    Index outer = along_axis ? begin : 0;
    Index inner = along_axis ? by_inner_.take(outer) : 0;
    Index k = along_axis ? by_count_.take(outer) : begin;
    for (Index i = begin; i < end; k = 0, ++outer) {
      Fetched fetched{indices_.fetch(k), {}};
      if constexpr (along_axis) fetched.first = outer * lines_.length * lines_.inner;
      for (; k < count_ && i < end; ++k) {
        fetched.index = indices_.fetch(k);
        const Index first = source(fetched) + inner;
        if (!along_axis || lines_.inner == 1) {
          move(i++, first);
        } else {
          const Index run = lesser(lines_.inner - std::exchange(inner, 0), end - i);
          for (Index step = 0; step < run; ++step) move(i + step, first + step);
          i += run;
        }
      }
    }
  }

 private:
  Indices indices_;
  Index count_;
  Lines lines_;
  Divisor by_count_, by_inner_;
};

/// A move in two steps, so that a GPU can start several loads before its first store.
template <class Read, class Write>
struct TwoSteps {
  Read read;
  Write write;

  void operator()(Index picked, const auto& source) const { write(picked, source, read(picked, source)); }
};
template <class Read, class Write>
TwoSteps(Read, Write) -> TwoSteps<Read, Write>;

template <class T, class Reader>
auto gathering(const Reader& in, T* out) {
  return TwoSteps{[in](Index /*to*/, Index from) { return convert<T>(in[from]); },
                  [out](Index to, Index /*from*/, const T& value) { out[to] = value; }};
}

/// The terms of a `scatter_add`.
template <class T, class Picked, class Values>
struct Addends {
  struct Fetched {
    typename Picked::Fetched pick;
    typename Values::Fetched value;
  };

  Picked picks;
  Values values;

  Fetched fetch(Index i) const { return {picks.fetch(i), values.fetch(i)}; }
  void add_to(const Fetched& fetched, const auto& add) const {
    add(picks.source(fetched.pick), convert<T>(values.compute(fetched.value)));
  }
  void visit(Index begin, Index end, const auto& add) const {
    picks.visit(begin, end, [&](Index from, Index to) { add(to, convert<T>(values[from])); });
  }
};

inline namespace KILN_DETAIL_MODE {

/// An item finds all of its sources before it moves anything, so that its loads overlap.
template <int depth, class Picked, class Move>
struct GpuPicks {
  Picked picks;
  Move move;

  void operator()() const {
    const Item<1> item = current_item();
    const Index first = item.group_origin(0) * depth + item.local(0), gap = item.group_size();
    if (first + (depth - 1) * gap >= picks.size()) {
      KILN_DETAIL_UNROLL(1)
      for (Index i = first; i < picks.size(); i += gap) move(i, picks.source(picks.fetch(i)));
      return;
    }
    const auto picked = [&](Index k) { return first + k * gap; };
    Slots<typename Picked::Fetched, depth> fetched;
    Slots<decltype(picks.source(fetched.values[0])), depth> sources;
    unroll<depth>([&](Index k) { fetched.values[k] = picks.fetch(picked(k)); });
    unroll<depth>([&](Index k) { sources.values[k] = picks.source(fetched.values[k]); });
    if constexpr (requires { move.read; }) {
      Slots<decltype(move.read(0, sources.values[0])), depth> values;
      unroll<depth>([&](Index k) { values.values[k] = move.read(picked(k), sources.values[k]); });
      unroll<depth>([&](Index k) { move.write(picked(k), sources.values[k], values.values[k]); });
    } else {
      unroll<depth>([&](Index k) { move(picked(k), sources.values[k]); });
    }
  }
};

template <int depth, class Picked, class Move>
void move_picked_on_gpu(const Submission& submission, const Picked& picks, const Move& move) {
  const GpuPicks<depth, Picked, Move> body{picks, move};
  const PendingLaunch launch = pending_on_gpu(submission, body);
  const Index items = lesser(256, launch.info().max_group_items);
  start_groups(launch, divide_up(picks.size(), items * depth), items, 0);
}

template <class Picked, class Move>
void move_picked_on_cpu(const Submission& submission, const Picked& picks, const Move& move) {
  constexpr Index share = 1 << 13;
  detail::run_tasks(submission, divide_up(picks.size(), share), [picks, move](Index task) {
    picks.visit(task * share, lesser((task + 1) * share, picks.size()), move);
  });
}

/// Calls `move(picked, source)` with the row-major index of each picked element, and that of its source.
template <bool along_axis, ArrayLike I, class Move>
void for_each_picked(Submission& submission, const Lines& lines, const I& indices, const Move& move) {
  const Flat flat(submission, indices);
  if (lines.count() == 0 || indices.size() == 0) return;
  const Picks<along_axis, FlatReader<I>> picks(flat.reader(), indices.size(), lines);
  if (wants_cpu_body(submission.queue())) return detail::move_picked_on_cpu(submission, picks, move);
  constexpr int depth = along_axis ? 8 : 4;
  if constexpr (requires { move.read; }) {
    detail::move_picked_on_gpu<fitting<decltype(move.read(0, 0))>(64, depth)>(submission, picks, move);
  } else {
    detail::move_picked_on_gpu<depth>(submission, picks, move);
  }
}

/// What a GPU moves at once, where rows are made of such pieces.
struct alignas(16) RowPiece {
  std::uint32_t words[4];
};

template <bool along_axis, ArrayLike E, ArrayLike I, class T>
void gather_elements(Submission& submission, const Lines& lines, const E& source, const I& indices, T* out) {
  const Flat flat(submission, source);
  if constexpr (along_axis && is_array<E> && std::same_as<ValueOf<E>, T>) {
    const void* const in = Operand(source).data;
    const std::uintptr_t row_bytes = lines.inner * sizeof(T);
    const auto alignment =
        reinterpret_cast<std::uintptr_t>(in) | reinterpret_cast<std::uintptr_t>(out) | row_bytes;
    if (!wants_cpu_body(submission.queue()) && source.is_contiguous() && alignment % sizeof(RowPiece) == 0) {
      const Flat picked(submission, indices);
      const Lines pieces{lines.outer, lines.length, static_cast<Index>(row_bytes / sizeof(RowPiece))};
      return detail::move_picked_on_gpu<4>(
          submission, Picks<true, FlatReader<I>>(picked.reader(), indices.size(), pieces),
          detail::gathering(static_cast<const RowPiece*>(in), reinterpret_cast<RowPiece*>(out)));
    }
  }
  detail::for_each_picked<along_axis>(submission, lines, indices, detail::gathering(flat.reader(), out));
}

template <bool along_axis, bool adds, ArrayLike E, ArrayLike I, class T>
void scatter_elements(Submission& submission, const Lines& lines, const E& values, const I& indices, T* out) {
  const Flat flat(submission, values);
  if constexpr (adds && (Integer<T> || Floating<T>)) {
    const Flat picked(submission, indices);
    using Terms = Addends<T, Picks<along_axis, FlatReader<I>>, FlatReader<E>>;
    const Terms terms{{picked.reader(), indices.size(), lines}, flat.reader()};
    // With no elements, every index is out of range, and no bin is touched.
    const Index bins = maximum(lines.count() * lines.length, Index{1});
    if (wants_cpu_body(submission.queue()))
      return detail::add_to_bins_on_cpu(submission, terms, terms.picks.size(), bins, out);
    using Sum = decltype(+Computed<T>{});
    GroupBins<T, Sum, Terms> body{{}, terms, out};
    const PendingLaunch launch = pending_on_gpu(submission, body);
    body.plan = plan_bins_on_gpu(launch, terms.picks.size(), bins, sizeof(Sum));
    start_groups(launch, body.plan.groups, body.plan.items, body.plan.local_bytes);
  } else {
    const auto read = [in = flat.reader()](Index from, Index /*to*/) { return convert<T>(in[from]); };
    const auto write = [out](Index /*from*/, Index to, const T& value) {
      if constexpr (adds) {
        kiln::atomic_add(out[to], value);
      } else {
        detail::store_racing(out[to], value);
      }
    };
    detail::for_each_picked<along_axis>(submission, lines, indices, TwoSteps{read, write});
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
