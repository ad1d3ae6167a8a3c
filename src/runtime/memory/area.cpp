// Two areas share a byte if a sum of bounded multiples of their strides can bridge the distance between
// them. That is a linear Diophantine equation, which a short search solves for the slices that programs make.
#include "runtime/memory/area.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

namespace kiln::runtime {
namespace {

/// Any multiple of `stride` from 0 to `most` times it.
struct Term {
  std::uint64_t stride, most;
};

/// Whether terms in rising order of their strides can add up to `target`. The first stride is 1.
bool can_reach(std::span<const Term> terms, std::uint64_t target, int& steps_left) {
  if (terms.size() == 1) return target <= terms[0].most;
  std::uint64_t divisor = 0;
  for (const Term& term : terms.subspan(1)) divisor = std::gcd(divisor, term.stride);
  if (target % divisor > terms[0].most) return false;

  const auto [stride, most] = terms.back();
  const auto rest = terms.first(terms.size() - 1);
  std::uint64_t reach = 0;
  for (const Term& term : rest) reach += term.stride * term.most;
  const std::uint64_t fewest = target > reach ? (target - reach + stride - 1) / stride : 0;
  for (std::uint64_t times = fewest; times <= std::min(most, target / stride); ++times) {
    if (--steps_left < 0 || can_reach(rest, target - times * stride, steps_left)) return true;
  }
  return false;
}

}  // namespace

Area::Area(const detail::Elements& elements)
    : begin_(reinterpret_cast<std::uintptr_t>(elements.data)), end_(begin_) {
  for (const Index extent : elements.shape) {
    if (extent <= 0) return;
  }
  run_bytes_ = elements.element_bytes;
  end_ += run_bytes_;
  // From the last axis, which is the order of their strides in most arrays.
  for (std::size_t k = elements.shape.size(); k-- > 0;) {
    const Axis axis{std::abs(elements.strides[k]) * elements.element_bytes,
                    static_cast<std::uint64_t>(elements.shape[k])};
    if (axis.extent == 1 || axis.stride == 0) continue;
    const std::uint64_t reach = axis.stride * (axis.extent - 1);
    elements.strides[k] < 0 ? begin_ -= reach : end_ += reach;
    if (axis.stride == run_bytes_ && rank_ == 0) {
      run_bytes_ += reach;
      continue;
    }
    int place = rank_++;
    for (; place > 0 && axes_[place - 1].stride > axis.stride; --place) axes_[place] = axes_[place - 1];
    axes_[place] = axis;
  }
  int joined = 0;
  for (; joined < rank_ && axes_[joined].stride <= run_bytes_; ++joined) {
    run_bytes_ += axes_[joined].stride * (axes_[joined].extent - 1);
  }
  rank_ -= joined;
  for (int k = 0; k < rank_; ++k) axes_[k] = axes_[k + joined];
}

bool Area::overlaps(const Area& other) const {
  if (empty() || other.empty() || begin_ >= other.end_ || other.begin_ >= end_) return false;
  if (rank_ == 0 && other.rank_ == 0) return true;

  // Counting this area's bytes up from its first, and the other's down from its last, makes all terms add.
  Term terms[1 + 2 * max_rank] = {{1, run_bytes_ - 1 + other.run_bytes_ - 1}};
  std::size_t count = 1;
  for (const Area* area : {this, &other}) {
    for (const Axis& axis : area->axes()) terms[count++] = {axis.stride, axis.extent - 1};
  }
  std::ranges::sort(std::span(terms).subspan(1, count - 1), {}, &Term::stride);
  // A term is absorbed by a finer one that fills the gaps between its multiples.
  std::size_t kept = 1;
  for (const Term& term : std::span(terms).subspan(1, count - 1)) {
    Term& finer = terms[kept - 1];
    if (term.stride % finer.stride == 0 && term.stride / finer.stride <= finer.most + 1) {
      finer.most += term.stride / finer.stride * term.most;
    } else {
      terms[kept++] = term;
    }
  }
  int steps_left = 1 << 16;
  return can_reach({terms, kept}, other.end_ - 1 - begin_, steps_left);
}

void Area::widen(const Area& other) {
  begin_ = std::min(begin_, other.begin_);
  end_ = std::max(end_, other.end_);
  run_bytes_ = end_ - begin_;
  rank_ = 0;
}

}  // namespace kiln::runtime
