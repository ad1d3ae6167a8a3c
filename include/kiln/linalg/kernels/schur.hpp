// Eigenvalues and eigenvectors of any complex matrix, by the steps of EISPACK: balancing, reduction to
// Hessenberg's form, and QR steps with Wilkinson's shift. A team has a whole matrix, in global memory. Each
// of its items works out every reflection, rotation and decision for itself, and then applies them to its own
// rows or columns.
#pragma once

#include "kiln/linalg/kernels/reflector.hpp"
#include "kiln/linalg/kernels/team.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T, bool serial>
struct Schur : SchurArguments {
  using R = Real<T>;
  using Code = Encoding<R>;
  static constexpr R epsilon = std::numeric_limits<R>::epsilon();
  /// The matrix has been scaled to about 1.
  static constexpr R negligible = std::numeric_limits<R>::min() / epsilon;

  void operator()() const {
    const JobTeam<serial> team(teams);
    if (team.is_spare()) return;
    const Job job{team, a.at<T>(team.matrix()), basis.at<T>(team.matrix()), scratch.at<T>(team.matrix()),
                  rows, vectors ? rows : 0};
    job.balance();
    job.reduce();
    if (!job.iterate()) team.mark(failed);
    team.each(rows, [&](int k) {
      values.at<T>(team.matrix())(k, 0) =
          job.h(k, k) * Code::two_to(Code::exponent(exponents[team.matrix()]));
      if (vectors) job.find_vector(k, vectors.at<T>(team.matrix()));
    });
  }

 private:
  static R size_of(const T& x) { return std::fabs(x.real()) + std::fabs(x.imag()); }

  static T root_of(const T& x) {
    const R larger = std::sqrt((linalg::magnitude(x) + std::fabs(x.real())) / 2);
    const R other = linalg::over_pivot(x.imag(), 2 * larger);
    return x.real() >= 0 ? T(larger, other) : T(other, larger);
  }

  struct Job {
    /// A team is one item or one subgroup, so its matrix may take more steps than others of the group.
    void wait() const {
      if (team.size() > 1) team.item().subgroup().barrier();
    }

    /// Calls `f(matrix, i, is_h)` for the first rows of `h`, and for those of the basis if it is wanted.
    template <class F>
    void each_row(int count, const F& f) const {
      team.each(count + basis_rows, [&](int i) { i < count ? f(h, i, true) : f(z, i - count, false); });
    }

    /// Scales rows against columns by powers of two, which changes no eigenvalue but may shrink the norm
    /// greatly.
    void balance() const {
      constexpr int most_passes = 32;
      bool has_changed = true;
      for (int pass = 0; pass < most_passes && has_changed; ++pass) {
        has_changed = false;
        for (int i = 0; i < n; ++i) {
          R row = 0, column = 0;
          for_each_rolled(n, [&](Index j) { row += size_of(h(i, j)), column += size_of(h(j, i)); });
          const int exponent = (Code::field(row) - Code::field(column)) / 2;
          // The diagonal counts too, as in LAPACK, which keeps the vectors of a nearly triangular matrix
          // accurate.
          if (exponent == 0 || !(smaller(row, column) > negligible)) continue;
          const R up = Code::two_to(exponent), down = Code::two_to(-exponent);
          has_changed = true;
          wait();
          team.each(n, [&](int j) {
            if (j != i) h(i, j) *= down, h(j, i) *= up;
            if (j == i && basis_rows > 0) z(i, i) *= up;
          });
          wait();
        }
      }
      wait();
    }

    void reduce() const {
      for (int k = 0; k + 2 < n; ++k) {
        const auto over_tail = [&](const auto& f) {
          for_each_rolled(n - k - 2, [&](Index i) { f(k + 2 + i, h(k + 2 + i, k)); });
        };
        R squares = 0;
        over_tail([&](Index /*i*/, const T& x) { squares += linalg::squared_magnitude(x); });
        const Reflector<T> reflector = Reflector<T>::of(h(k + 1, k), squares);
        // A reflection of a row is the conjugate of that of a column.
        const auto reflect = [&](T* line, Index step, bool is_row) {
          T product{};
          over_tail([&](Index i, const T& x) {
            product = linalg::plus_product(product, linalg::conjugated(x),
                                           linalg::conjugated(line[i * step], is_row));
          });
          const T change = reflector.change(linalg::conjugated(line[(k + 1) * step], is_row), product);
          const T multiple = linalg::times(change, reflector.scale);
          line[(k + 1) * step] -= linalg::conjugated(change, is_row);
          over_tail([&](Index i, const T& x) {
            line[i * step] -= linalg::conjugated(linalg::times(x, multiple), is_row);
          });
        };
        team.each(n - k - 1, [&](int j) { reflect(&h(0, k + 1 + j), h.row_stride, false); });
        wait();
        each_row(n,
                 [&](const Matrix<T>& m, int i, bool /*is_h*/) { reflect(&m(i, 0), m.column_stride, true); });
        wait();
        team.each(n - k - 1, [&](int i) { h(k + 1 + i, k) = i == 0 ? reflector.diagonal : T{}; });
      }
      wait();
    }

    /// Makes `h` triangular, but for elements below the diagonal that are too small to matter.
    bool iterate() const {
      int steps_left = 30 * (n < 10 ? 10 : n), steps_here = 0;
      for (int last = n - 1; last > 0;) {
        int first = last;
        while (first > 0 &&
               size_of(h(first, first - 1)) >
                   epsilon * (size_of(h(first, first)) + size_of(h(first - 1, first - 1))) + negligible) {
          --first;
        }
        if (first == last) {
          --last;
          steps_here = 0;
        } else if (--steps_left < 0) {
          return false;
        } else {
          step(first, last, shift(last, ++steps_here % 10 == 0));
        }
      }
      return true;
    }

    /// The nearer eigenvalue of the last two rows; or one that breaks a cycle, as of a permutation.
    T shift(int last, bool is_stuck) const {
      const T corner = h(last, last), below = h(last, last - 1);
      if (is_stuck) return corner + R{0.75} * size_of(below);
      const T half_gap = (h(last - 1, last - 1) - corner) * R{0.5}, above = h(last - 1, last);
      const int exponent = Code::exponent(
          Code::field(size_of(half_gap) + std::sqrt(size_of(below)) * std::sqrt(size_of(above))));
      const R scale = Code::two_to(-exponent);
      const T gap = half_gap * scale, product = linalg::times(below * scale, above * scale);
      const T root = root_of(linalg::plus_product(product, gap, gap));
      const bool is_aligned = gap.real() * root.real() + gap.imag() * root.imag() >= 0;
      return corner -
             linalg::over_pivot(product, is_aligned ? gap + root : gap - root) * Code::two_to(exponent);
    }

    /// Factors the shifted rows into rotations and a triangle, and multiplies those in the other order.
    void step(int first, int last, const T& shift) const {
      const int end = basis_rows > 0 ? n : last + 1, top = basis_rows > 0 ? 0 : first;
      wait();
      team.each(last + 1 - first, [&](int i) { h(first + i, first + i) -= shift; });
      if (first > 0 && team.lane() == 0) h(first, first - 1) = T{};
      for (int k = first; k < last; ++k) {
        wait();
        const T upper = h(k, k), lower = h(k + 1, k);
        const R length = linalg::length_of_pair(linalg::magnitude(upper), linalg::magnitude(lower));
        const T cosine = upper / length, sine = lower / length;
        if (team.lane() == 0) spare(0, k) = cosine, spare(1, k) = sine, spare(2, k) = T(length);
        team.each(end - k - 1, [&](int j) {
          const T x = h(k, k + 1 + j), y = h(k + 1, k + 1 + j);
          h(k, k + 1 + j) =
              linalg::plus_product(linalg::times(linalg::conjugated(cosine), x), linalg::conjugated(sine), y);
          h(k + 1, k + 1 + j) = linalg::minus_product(linalg::times(cosine, y), sine, x);
        });
      }
      wait();
      each_row(last + 1 - top, [&](const Matrix<T>& m, int place, bool is_h) {
        const int i = is_h ? top + place : place;
        const bool is_shifted = is_h && i >= first;
        if (is_shifted && i < last) m(i, i) = spare(2, i);
        const int start = is_shifted && i > first ? i - 1 : first;
        T x = is_shifted && i > first ? T{} : m(i, start);
        KILN_DETAIL_UNROLL(1)
        for (int k = start; k < last; ++k) {
          const T y = m(i, k + 1), cosine = spare(0, k), sine = spare(1, k);
          m(i, k) = linalg::plus_product(linalg::times(x, cosine), y, sine);
          x = linalg::minus_product(linalg::times(y, linalg::conjugated(cosine)), x,
                                    linalg::conjugated(sine));
        }
        m(i, last) = x;
        if (is_shifted) m(i, i) += shift;
      });
      wait();
    }

    /// Solves the triangle for a vector, and takes that back to the first basis. As in LAPACK, its length is
    /// 1 and its largest element is real.
    void find_vector(int k, const Matrix<T>& out) const {
      const auto y = [&](Index i) -> T& { return spare(3 + i, k); };
      const R least = epsilon * size_of(h(k, k)) + negligible;
      y(k) = T(1);
      for (int i = k - 1; i >= 0; --i) {
        T rest{};
        for_each_rolled(k - i,
                        [&](Index j) { rest = linalg::minus_product(rest, h(i, i + 1 + j), y(i + 1 + j)); });
        const T gap = size_of(h(i, i) - h(k, k)) < least ? T(least) : h(i, i) - h(k, k);
        // The elements are held to about 1, since those of a defective matrix grow without bound.
        const R shrink = size_of(rest) > size_of(gap) ? size_of(gap) / size_of(rest) : 1;
        for_each_rolled(shrink < 1 ? k - i : 0, [&](Index j) { y(i + 1 + j) *= shrink; });
        y(i) = linalg::over_pivot(rest * shrink, gap);
      }
      int largest = 0;
      for (int i = 0; i < n; ++i) {
        T sum{};
        for_each_rolled(k + 1, [&](Index j) { sum = linalg::plus_product(sum, z(i, j), y(j)); });
        out(i, k) = sum;
        if (linalg::magnitude(sum) > linalg::magnitude(out(largest, k))) largest = i;
      }
      const T peak = out(largest, k);
      R squares = 0;
      for_each_rolled(n, [&](Index i) {
        squares += linalg::squared_magnitude(out(i, k) = linalg::over_pivot(out(i, k), peak));
      });
      for_each_rolled(n, [&](Index i) { out(i, k) /= std::sqrt(squares); });
    }

    const JobTeam<serial>& team;
    Matrix<T> h, z, spare;
    int n, basis_rows;
  };
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
