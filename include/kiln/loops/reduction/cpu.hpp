// The CPU body of a reduction: the steps that src/algorithms/cpu/reduce.cpp runs on blocks.
//
// Terms go round many lanes, each with a total of its own, and the lanes are then combined pairwise. So the
// loops vectorize without being reassociated, and the result is the same for any instruction set and any
// number of threads.
#pragma once

#include "kiln/loops/blocks.hpp"
#include "kiln/loops/reduction/plan.hpp"

namespace kiln::detail {

/// How the lanes hold a total: as so many words, each in an array of its own.
struct TotalLayout {
  Index word_bytes, words;
  /// Whether the body has the step `pick`.
  bool picks = false;
};

/// The totals of some lanes. A vector of structs would need shuffles, so each word has its own array.
template <class T>
class Lanes {
  static constexpr Index natural_bytes = lesser(alignof(T), 8);
  static constexpr Index words = sizeof(T) <= 16 * natural_bytes ? sizeof(T) / natural_bytes : 1;
  using Piece = std::conditional_t<words == 1, T, Word<natural_bytes>>;

 public:
  static constexpr TotalLayout layout = {sizeof(Piece), words};

  Lanes(const Block& block, Index first)
      : data_(static_cast<Piece*>(block.to) + first), pitch_(block.pitch) {}

  T get(Index lane) const {
    if constexpr (words == 1) {
      return data_[lane];
    } else {
      Piece pieces[words];
      unroll<words>([&](Index word) { pieces[word] = array(word)[lane]; });
      return from_bytes<T>(pieces);
    }
  }

  void set(Index lane, const T& total) const {
    if constexpr (words == 1) {
      data_[lane] = total;
    } else {
      Piece pieces[words];
      to_bytes(pieces, total);
      unroll<words>([&](Index word) { array(word)[lane] = pieces[word]; });
    }
  }

 private:
  Piece* array(Index word) const {
    return reinterpret_cast<Piece*>(reinterpret_cast<std::byte*>(data_) + word * pitch_);
  }

  Piece* data_;
  Index pitch_;
};

/// The step `merge`, as a tree. With more than two rows, they have no gaps between them.
template <class T, class Op>
void merge_lanes(const Block& block, const Op& op) {
  const Lanes<T> lanes(block, 0);
  KILN_DETAIL_UNROLL(1)
  for (Index rows = block.rows; rows > 1;) {
    const Index pairs = rows / 2;
    rows -= pairs;
    const Lanes<T> later(block, rows * block.to_row_step);
    for_each_independent(pairs * block.count,
                         [&](Index k) { lanes.set(k, detail::combine(op, lanes.get(k), later.get(k))); });
  }
}

inline namespace KILN_DETAIL_MODE {

/// `Terms` starts with `blocks`, and has a `rule`, `take_terms()` for the steps that read terms, and
/// `finish()`.
template <class Terms>
struct CpuReduction : Terms {
  KILN_DETAIL_CHUNK void operator()() const {
    const Block& block = this->blocks.header.block;
    if (block.step == BlockStep::merge) {
      detail::merge_lanes<typename Terms::T>(block, this->rule.op);
    } else if (block.step == BlockStep::finish) {
      this->finish();
    } else {
      this->take_terms();
    }
    *block.done = 1;
  }
};

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
