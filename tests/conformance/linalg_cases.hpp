// Seeded matrices that are hard for solvers, and checks of each solver's results on the host. As in LAPACK's
// own tests, a check bounds a residual in units of the type's epsilon, the order, and the norms that are
// involved.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <random>
#include <vector>

#include "harness.hpp"
#include "kiln/linalg.hpp"

namespace conformance::linalg {

using Wide = std::complex<double>;

/// LAPACK's tests allow 30.
inline constexpr double most_units = 10;

/// A row-major matrix on the host.
struct Dense {
  Dense(Index height, Index width, double diagonal = 0)
      : rows(height), columns(width), values(height * width) {
    for (Index k = 0; k < std::min(rows, columns); ++k) (*this)(k, k) = diagonal;
  }

  Wide& operator()(Index i, Index j) { return values[i * columns + j]; }
  Wide operator()(Index i, Index j) const { return values[i * columns + j]; }

  template <class F>
  static Dense of(Index rows, Index columns, const F& element) {
    Dense result(rows, columns);
    for (Index k = 0; k < rows * columns; ++k) result.values[k] = element(k / columns, k % columns);
    return result;
  }

  Dense adjoint() const {
    return of(columns, rows, [&](Index i, Index j) { return std::conj((*this)(j, i)); });
  }
  /// The part from the diagonal `lowest` to the diagonal `highest`.
  Dense band(Index lowest, Index highest) const {
    return of(rows, columns,
              [&](Index i, Index j) { return j - i < lowest || j - i > highest ? 0 : (*this)(i, j); });
  }
  Dense lower() const { return band(-rows, 0); }
  Dense upper() const { return band(0, columns); }
  /// The Frobenius norm, at any scale.
  double norm() const {
    double length = 0;
    for (const Wide value : values) length = std::hypot(length, std::abs(value));
    return length;
  }

  friend Dense operator*(const Dense& a, const Dense& b) {
    Dense c(a.rows, b.columns);
    for (Index i = 0; i < a.rows; ++i) {
      for (Index k = 0; k < a.columns; ++k) {
        for (Index j = 0; j < b.columns; ++j) c(i, j) += a(i, k) * b(k, j);
      }
    }
    return c;
  }
  friend Dense operator*(Dense a, double factor) {
    for (Wide& value : a.values) value *= factor;
    return a;
  }
  friend Dense operator-(Dense a, const Dense& b) {
    for (std::size_t k = 0; k < a.values.size(); ++k) a.values[k] -= b.values.at(k);
    return a;
  }

  Index rows, columns;
  std::vector<Wide> values;
};

using Batch = std::vector<Dense>;

/// The singular values of a test matrix.
enum class Spectrum : std::uint8_t { even, ill_conditioned, repeated, huge, tiny, deficient, zero };

inline const std::vector<Spectrum> regular{Spectrum::even, Spectrum::ill_conditioned, Spectrum::repeated,
                                           Spectrum::huge, Spectrum::tiny};
inline const std::vector<Spectrum> any{
    Spectrum::even, Spectrum::ill_conditioned, Spectrum::repeated, Spectrum::huge,
    Spectrum::tiny, Spectrum::deficient,       Spectrum::zero};

template <class T>
class Cases {
 public:
  using R = kiln::detail::Real<T>;
  static constexpr double epsilon = std::numeric_limits<R>::epsilon();

  /// The most units that any check has seen.
  double worst() const { return worst_; }

  void solve(Index order, Index sides, const std::vector<Spectrum>& spectra = regular) {
    SCOPED_TRACE("solve of " + describe(order, sides));
    const Batch a = general(order, order, spectra), b = noise(order, sides, a.size());
    const auto matrices = upload(a);
    const Batch x = download(kiln::solve(matrices, upload(b)));
    const Batch again = download(kiln::lu_solve(kiln::lu_factor(matrices), upload(b)));
    const Batch inverse = download(kiln::inv(matrices));
    const auto [signs, logarithms] = kiln::slogdet(matrices);
    for (std::size_t k = 0; k < a.size(); ++k) {
      expect_solves("solve", a[k], x[k], b[k]);
      expect_solves("lu_solve", a[k], again[k], b[k]);
      expect_solves("inv", a[k], inverse[k], Dense(order, order, 1));
      if (spectra[k] == Spectrum::ill_conditioned) continue;
      double expected = 0;
      for (const double value : values_of(spectra[k], order)) expected += std::log(value);
      expect_small("slogdet", std::abs(logarithms.get(k) - expected), order, std::abs(expected) + 4);
      expect_small("the sign", std::abs(std::abs(signs.get(k)) - 1), 1, 1);
    }
  }

  void lu(Index rows, Index columns, const std::vector<Spectrum>& spectra = any) {
    SCOPED_TRACE("lu of " + describe(rows, columns));
    const Batch a = general(rows, columns, spectra);
    const auto factors = kiln::lu(upload(a));
    const Batch p = download(factors.p), l = download(factors.l), u = download(factors.u);
    for (std::size_t k = 0; k < a.size(); ++k) {
      expect_small("p * l * u", (p[k] * (l[k] * u[k]) - a[k]).norm(), std::min(rows, columns), a[k].norm());
      EXPECT_EQ(l[k].band(0, columns).values, Dense(rows, l[k].columns, 1).values);
      EXPECT_EQ(u[k].upper().values, u[k].values);
      EXPECT_EQ(std::ranges::count(p[k].values, 1.0), rows);
      // A tournament does not hold the multipliers to 1.
      for (const Wide multiplier : l[k].values) ASSERT_LE(std::abs(multiplier), 8);
    }
  }

  void cholesky(Index order, Index sides, const std::vector<Spectrum>& spectra = regular) {
    SCOPED_TRACE("cholesky of " + describe(order, sides));
    const Batch a = hermitian(order, spectra, true), b = noise(order, sides, a.size());
    for (const auto triangle : {kiln::Triangle::lower, kiln::Triangle::upper}) {
      const auto factors = kiln::cholesky(upload(half_of(a, triangle)), triangle);
      const Batch found = download(factors), x = download(kiln::cholesky_solve(factors, upload(b), triangle));
      const Batch y = download(kiln::solve_triangular(upload(half_of(found, triangle)), upload(b), triangle));
      for (std::size_t k = 0; k < a.size(); ++k) {
        const Dense l = triangle == kiln::Triangle::lower ? found[k] : found[k].adjoint();
        EXPECT_EQ(l.lower().values, l.values);
        expect_small("l times its adjoint", (l * l.adjoint() - a[k]).norm(), order, a[k].norm());
        expect_solves("cholesky_solve", a[k], x[k], b[k]);
        expect_solves("solve_triangular", found[k], y[k], b[k]);
      }
    }
  }

  void qr(Index rows, Index columns, const std::vector<Spectrum>& spectra = any,
          kiln::Basis basis = kiln::Basis::reduced) {
    SCOPED_TRACE("qr of " + describe(rows, columns));
    const Batch a = general(rows, columns, spectra);
    const auto factors = kiln::qr(upload(a), basis);
    ASSERT_EQ(factors.q.extent(2), basis == kiln::Basis::complete ? rows : std::min(rows, columns));
    const Batch q = download(factors.q), r = download(factors.r);
    for (std::size_t k = 0; k < a.size(); ++k) {
      expect_small("q * r", (q[k] * r[k] - a[k]).norm(), rows, a[k].norm());
      expect_orthonormal("q", q[k]);
      EXPECT_EQ(r[k].upper().values, r[k].values);
    }
  }

  /// The residual of a tall system is orthogonal to its columns. The solution of a wide one is known.
  void qr_solve(Index rows, Index columns, Index sides) {
    SCOPED_TRACE("qr_solve of " + describe(rows, columns));
    const Dense a = general(rows, columns, {Spectrum::even})[0], y = noise(rows, sides, 1)[0];
    const Dense b = rows < columns ? rounded(a * (a.adjoint() * y)) : y;
    const Dense x = download(kiln::qr_solve(upload({a}), upload({b})))[0];
    const Dense error = rows < columns ? x - a.adjoint() * y : a.adjoint() * (a * x - b);
    expect_small("x", error.norm(), std::max(rows, columns), y.norm());
  }

  void eigh(Index order, const std::vector<Spectrum>& spectra = any,
            kiln::Triangle triangle = kiln::Triangle::lower) {
    SCOPED_TRACE("eigh of " + describe(order, order));
    const Batch a = hermitian(order, spectra, false);
    const auto matrices = upload(half_of(a, triangle));
    const auto found = kiln::eigh(matrices, triangle);
    const Batch values = diagonals(found.values), vectors = download(found.vectors);
    const Batch alone = diagonals(kiln::eigvalsh(matrices, triangle));
    for (std::size_t k = 0; k < a.size(); ++k) {
      expect_small("a * v", (a[k] * vectors[k] - vectors[k] * values[k]).norm(), order, a[k].norm());
      expect_orthonormal("v", vectors[k]);
      std::vector<double> expected = signed_values_of(spectra[k], order);
      std::ranges::sort(expected);
      expect_values("eigh", values[k], expected);
      expect_values("eigvalsh", alone[k], expected);
    }
  }

  void svd(Index rows, Index columns, const std::vector<Spectrum>& spectra = any,
           kiln::Basis basis = kiln::Basis::reduced) {
    SCOPED_TRACE("svd of " + describe(rows, columns));
    const Batch a = general(rows, columns, spectra);
    const auto found = kiln::svd(upload(a), basis);
    const Index least = std::min(rows, columns);
    ASSERT_EQ(found.u.extent(2), basis == kiln::Basis::complete ? rows : least);
    ASSERT_EQ(found.vh.extent(1), basis == kiln::Basis::complete ? columns : least);
    const Batch u = download(found.u), s = diagonals(found.s), vh = download(found.vh);
    const Batch alone = diagonals(kiln::svdvals(upload(a)));
    for (std::size_t k = 0; k < a.size(); ++k) {
      const Dense middle = Dense::of(u[k].columns, vh[k].rows,
                                     [&](Index i, Index j) { return i == j && i < least ? s[k](i, i) : 0; });
      expect_small("u * s * vh", (u[k] * (middle * vh[k]) - a[k]).norm(), std::max(rows, columns),
                   a[k].norm());
      expect_orthonormal("u", u[k]);
      expect_orthonormal("v", vh[k].adjoint());
      expect_values("svd", s[k], values_of(spectra[k], least));
      expect_values("svdvals", alone[k], values_of(spectra[k], least));
    }
  }

  /// Among the matrices are a cyclic permutation, a defective one, and one whose rows and columns are out of
  /// balance.
  void eig(Index order, const std::vector<Spectrum>& spectra = any) {
    SCOPED_TRACE("eig of " + describe(order, order));
    Batch a = general(order, order, spectra);
    a.push_back(Dense::of(order, order, [&](Index i, Index j) { return j == (i + 1) % order ? 1 : 0; }));
    a.push_back(Dense::of(order, order, [](Index i, Index j) { return i == j ? 2 : i == j + 1 ? 1 : 0; }));
    a.push_back(Dense::of(order, order,
                          [&](Index i, Index j) { return a[0](i, j) * std::exp2(12 * (i % 3 - j % 3)); }));
    const auto found = kiln::eig(upload(a));
    using Complexes = Cases<std::complex<R>>;
    const Batch vectors = Complexes::download(found.vectors),
                values = Complexes::download(found.values.unsqueezed(1));
    const Batch alone = Complexes::download(kiln::eigvals(upload(a)).unsqueezed(1));
    for (std::size_t k = 0; k < a.size(); ++k) {
      const Dense stretched =
          Dense::of(order, order, [&](Index i, Index j) { return vectors[k](i, j) * values[k](0, j); });
      expect_small("a * v", (a[k] * vectors[k] - stretched).norm(), order, a[k].norm());
      expect_small("the lengths of v", std::abs(vectors[k].norm() - std::sqrt(order)), order, 1);
    }
    // Balancing makes the values of the last as accurate as those of the first, which are the same.
    for (const Wide value : alone.back().values) {
      const auto distance = [&](Wide other) { return std::abs(other - value); };
      expect_small("eigvals", distance(std::ranges::min(values[0].values, {}, distance)), order, a[0].norm());
    }
  }

  /// Compares with LAPACK's results in `complex<double>`, for a matrix with no chosen spectrum. `library` is
  /// from `dlopen`.
  void compare_with_lapack(void* library, int order) {
    const auto call = [&](const char* name, auto... arguments) {
      int info = 0;
      using Routine = void(decltype(arguments)..., int*, std::size_t, std::size_t);
      reinterpret_cast<Routine*>(dlsym(library, name))(arguments..., &info, 1, 1);
      EXPECT_EQ(info, 0) << name;
    };
    const Dense a = noise(order, order, 1)[0];
    const auto matrix = upload({a});
    const auto column_major = [&] {
      return Dense::of(order, order, [&](Index i, Index j) { return a(j, i); }).values;
    };
    const int room = 64 * order;
    std::vector<Wide> copy = column_major(), work(room), factors(order);
    std::vector<double> values(order), reals(room);
    std::vector<int> pivots(order);
    const auto expect_same_triangle = [&](const char* what, const Dense& found) {
      const Dense expected = Dense::of(order, order, [&](Index i, Index j) { return copy[j * order + i]; });
      expect_small(what, (found - expected).upper().norm(), order, expected.norm() * std::sqrt(order));
    };

    call("zgetrf_", &order, &order, copy.data(), &order, pivots.data());
    const auto factored = kiln::lu_factor(matrix);
    EXPECT_TRUE(holds(factored.pivots, pivots));
    expect_same_triangle("u", download(factored.factors)[0]);
    Wide determinant = 1;
    for (int k = 0; k < order; ++k) determinant *= copy[k * order + k] * (pivots[k] == k + 1 ? 1.0 : -1.0);
    expect_small("det", std::abs(Wide(kiln::det(matrix).get(0)) - determinant), order * order,
                 std::abs(determinant));

    copy = column_major();
    call("zgeqrf_", &order, &order, copy.data(), &order, factors.data(), work.data(), &room);
    expect_same_triangle("r", download(kiln::qr(matrix).r)[0]);

    copy = column_major();
    call("zheev_", "N", "L", &order, copy.data(), &order, values.data(), work.data(), &room, reals.data());
    expect_values("eigvalsh", diagonals(kiln::eigvalsh(matrix))[0], values);

    copy = column_major();
    call("zgesvd_", "N", "N", &order, &order, copy.data(), &order, values.data(), work.data(), &order,
         work.data(), &order, work.data(), &room, reals.data());
    expect_values("svdvals", diagonals(kiln::svdvals(matrix))[0], values);
  }

  Batch general(Index rows, Index columns, const std::vector<Spectrum>& spectra) {
    Batch batch;
    for (const Spectrum spectrum : spectra) {
      const Index least = std::min(rows, columns);
      const Dense left = orthonormal(rows, least), right = orthonormal(columns, least);
      batch.push_back(rounded(left * (diagonal(values_of(spectrum, least)) * right.adjoint())));
    }
    return batch;
  }

  Batch noise(Index rows, Index columns, std::size_t count) {
    const auto draw = [&] { return static_cast<double>(random_()) * 0x1p-31 - 1; };
    Batch batch;
    while (batch.size() < count)
      batch.push_back(rounded(Dense::of(rows, columns, [&](Index, Index) { return Wide{draw(), draw()}; })));
    return batch;
  }

  static kiln::Array<T, 3> upload(const Batch& batch) {
    std::vector<T> elements;
    for (const Dense& matrix : batch)
      std::ranges::transform(matrix.values, std::back_inserter(elements), narrow);
    return kiln::to_device(elements).reshape({std::ssize(batch), batch[0].rows, batch[0].columns});
  }

  static Batch download(const kiln::Array<T, 3>& array) {
    const std::vector<T> elements = kiln::to_host(array);
    Batch batch(array.extent(0), Dense(array.extent(1), array.extent(2)));
    auto next = elements.begin();
    for (Dense& matrix : batch) {
      for (Wide& value : matrix.values) value = *next++;
    }
    return batch;
  }

  void expect_small(const char* what, double error, Index order, double scale) {
    const double units =
        error == 0 ? 0 : error / scale / epsilon / static_cast<double>(std::max<Index>(order, 1));
    worst_ = std::max(worst_, units);
    EXPECT_LE(units, most_units) << what << ", at a scale of " << scale;
  }

 private:
  static std::string describe(Index rows, Index columns) {
    return std::to_string(rows) + " x " + std::to_string(columns);
  }

  static T narrow(Wide value) {
    if constexpr (std::is_same_v<T, R>) {
      return static_cast<T>(value.real());
    } else {
      return T(value);
    }
  }

  static Dense rounded(Dense matrix) {
    for (Wide& value : matrix.values) value = narrow(value);
    return matrix;
  }

  /// From the greatest to the least. Squares of the huge and the tiny ones are out of range.
  static std::vector<double> values_of(Spectrum spectrum, Index count) {
    const double far = std::pow(std::numeric_limits<R>::max(), 0.7);
    return tabulate(count, [&](Index k) {
      const double along = static_cast<double>(k) / static_cast<double>(count);
      const double choices[] = {2 - along,
                                std::pow(200 * epsilon, along),
                                along < 0.5 ? 2.0 : 1.0,
                                (2 - along) * far,
                                (2 - along) / far,
                                along < 0.4 ? 2 - along : 0,
                                0};
      return choices[static_cast<int>(spectrum)];
    });
  }

  static std::vector<double> signed_values_of(Spectrum spectrum, Index count) {
    std::vector<double> values = values_of(spectrum, count);
    for (Index k = 1; k < count; k += 3) values[k] = -values[k];
    return values;
  }

  static Dense diagonal(const std::vector<double>& values) {
    return Dense::of(std::ssize(values), std::ssize(values),
                     [&](Index i, Index j) { return i == j ? values[i] : 0; });
  }

  static Batch diagonals(const kiln::Array<R, 2>& array) {
    const std::vector<R> values = kiln::to_host(array);
    return tabulate(array.extent(0), [&](Index k) {
      return diagonal({values.begin() + k * array.extent(1), values.begin() + (k + 1) * array.extent(1)});
    });
  }

  /// By Gram and Schmidt's method, twice over.
  Dense orthonormal(Index rows, Index columns) {
    Dense q = noise(columns, rows, 1)[0];
    for (Index j = 0; j < columns; ++j) {
      for (Index step = 0; step < 2 * j; ++step) {
        Wide overlap = 0;
        for (Index i = 0; i < rows; ++i) overlap += std::conj(q(step % j, i)) * q(j, i);
        for (Index i = 0; i < rows; ++i) q(j, i) -= overlap * q(step % j, i);
      }
      const double length = Dense::of(1, rows, [&](Index, Index i) { return q(j, i); }).norm();
      for (Index i = 0; i < rows; ++i) q(j, i) /= length;
    }
    return q.adjoint();
  }

  Batch hermitian(Index order, const std::vector<Spectrum>& spectra, bool definite) {
    Batch batch;
    for (const Spectrum spectrum : spectra) {
      const Dense q = orthonormal(order, order);
      const Dense a =
          q *
          (diagonal(definite ? values_of(spectrum, order) : signed_values_of(spectrum, order)) * q.adjoint());
      batch.push_back(rounded((a - a.adjoint() * -1) * 0.5));
    }
    return batch;
  }

  /// With NaNs in the half that must not be read.
  static Batch half_of(Batch batch, kiln::Triangle triangle) {
    for (Dense& a : batch) {
      a = Dense::of(a.rows, a.columns, [&](Index i, Index j) {
        return (triangle == kiln::Triangle::lower ? j > i : j < i) ? std::nan("") : a(i, j);
      });
    }
    return batch;
  }

  void expect_solves(const char* what, const Dense& a, const Dense& x, const Dense& b) {
    expect_small(what, (a * x - b).norm(), a.rows, a.norm() * x.norm());
  }

  void expect_orthonormal(const char* what, const Dense& q) {
    expect_small(what, (q.adjoint() * q - Dense(q.columns, q.columns, 1)).norm(), q.rows, 1);
  }

  void expect_values(const char* what, const Dense& found, const std::vector<double>& expected) {
    expect_small(what, (found - diagonal(expected)).norm(), found.rows, diagonal(expected).norm());
  }

  std::mt19937 random_{20};
  double worst_ = 0;
};

}  // namespace conformance::linalg
