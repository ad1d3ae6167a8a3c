// The rows of kiln-bench-linalg, named linalg/FUNCTION/TYPE/COUNTxROWSxCOLUMNS. compare_solvers.py runs them
// beside peers.
#include <kiln/linalg.hpp>
#include <string>
#include <vector>

#include "harness/data.hpp"

namespace bench {
namespace {

using Vector = std::vector<double>;

/// The last matrix of a batch, on the host. Results are checked by what they do to one random vector.
template <class T>
class Last {
 public:
  explicit Last(const kiln::Array<T, 3>& batch)
      : rows_(batch.extent(1)),
        columns_(batch.extent(2)),
        values_(kiln::to_host(batch.slice(batch.extent(0) - 1))) {}

  Vector operator*(const Vector& x) const {
    return tabulate<double>(rows_, [&](Index i) { return dot(x, i * columns_, 1); });
  }
  Vector transposed_times(const Vector& x) const {
    return tabulate<double>(columns_, [&](Index j) { return dot(x, j, columns_); });
  }
  Vector probe() const {
    return tabulate<double>(columns_, [](Index i) { return random_float(7, i) - 0.5; });
  }

 private:
  double dot(const Vector& x, Index first, Index step) const {
    double sum = 0;
    for (Index k = 0; k < std::ssize(x); ++k) sum += values_[first + k * step] * x[k];
    return sum;
  }

  Index rows_, columns_;
  std::vector<T> values_;
};

double length(const Vector& x) {
  double sum = 0;
  for (const double value : x) sum += value * value;
  return std::sqrt(sum);
}

/// One row's matrices, which are uniform from -1/2 to 1/2.
template <class T>
struct Problem {
  using Batch = kiln::Array<T, 3>;

  Batch random(Index width, std::uint64_t seed) const {
    return filled(width, [=](Index matrix, Index i, Index j, Index size) {
      return random_float(seed, matrix * size + i * width + j) - 0.5F;
    });
  }

  /// With `shift` added to the diagonal.
  Batch symmetric(Index shift) const {
    return filled(rows, [shift, order = rows](Index matrix, Index i, Index j, Index size) {
      return random_float(0, matrix * size + std::max(i, j) * order + std::min(i, j)) - 0.5F +
             (i == j ? shift : 0);
    });
  }

  template <class Element>
  Batch filled(Index width, const Element& element) const {
    const Index size = rows * width;
    return kiln::to_device(
               tabulate<T>(count * size,
                           [&](Index k) { return element(k / size, k % size / width, k % width, size); }))
        .reshape({count, rows, width});
  }

  /// A backward error that is stable is a modest multiple of the order times epsilon.
  void expect_close(Vector found, const Vector& expected, double scale) const {
    for (std::size_t k = 0; k < found.size(); ++k) found[k] -= expected[k];
    const double units = length(found) / scale / std::numeric_limits<T>::epsilon() /
                         static_cast<double>(std::max(rows, columns));
    expect(units < 10, "the residual is " + std::to_string(units) + " units");
  }
  void expect_same(const Vector& found, const Vector& expected) const {
    expect_close(found, expected, length(expected));
  }

  void expect_solves(const Batch& a, const Batch& x, const Vector& weights, const Vector& b) const {
    const Last<T> matrix(a);
    const Vector combined = Last<T>(x) * weights;
    expect_close(matrix * combined, b,
                 length(matrix * matrix.probe()) / length(matrix.probe()) * length(combined));
  }

  static Vector stretched(Vector x, const kiln::Array<T, 2>& values) {
    const std::vector<T> factors = kiln::to_host(values.slice(values.extent(0) - 1));
    for (std::size_t k = 0; k < x.size(); ++k) x[k] *= factors[k];
    return x;
  }

  /// Times `call`, and passes its first result to `check`.
  template <class Call, class Check>
  void measure(const Call& call, const Check& check) const {
    trial.measure([&] { static_cast<void>(call()); }, [&] { check(call()); });
  }

  void solve() const {
    const Batch a = random(rows, 0), b = random(1, 1);
    measure([&] { return kiln::solve(a, b); },
            [&](const Batch& x) { expect_solves(a, x, {1}, Last<T>(b) * Vector{1}); });
  }

  void inv() const {
    const Batch a = random(rows, 0);
    const Vector weights = Last<T>(a).probe();
    measure([&] { return kiln::inv(a); }, [&](const Batch& x) { expect_solves(a, x, weights, weights); });
  }

  void lu_factor() const {
    const Batch a = random(rows, 0), b = random(1, 1);
    measure([&] { return kiln::lu_factor(a); },
            [&](const auto& factors) {
              expect_solves(a, kiln::lu_solve(factors, b), {1}, Last<T>(b) * Vector{1});
            });
  }

  void cholesky() const {
    const Batch a = symmetric(rows);
    measure([&] { return kiln::cholesky(a); },
            [&](const Batch& factor) {
              const Last<T> l(factor);
              expect_same(l * l.transposed_times(l.probe()), Last<T>(a) * l.probe());
            });
  }

  void solve_triangular() const {
    const Batch a = kiln::cholesky(symmetric(rows)), b = random(columns, 1);
    const Last<T> sides(b);
    measure([&] { return kiln::solve_triangular(a, b, kiln::Triangle::lower); },
            [&](const Batch& x) { expect_solves(a, x, sides.probe(), sides * sides.probe()); });
  }

  void qr() const {
    const Batch a = random(columns, 0);
    measure([&] { return kiln::qr(a); },
            [&](const auto& factors) {
              const Last<T> r(factors.r);
              expect_same(Last<T>(factors.q) * (r * r.probe()), Last<T>(a) * r.probe());
            });
  }

  void eigh() const {
    const Batch a = symmetric(0);
    measure([&] { return kiln::eigh(a); },
            [&](const auto& pairs) {
              const Last<T> v(pairs.vectors);
              expect_same(v * stretched(v.transposed_times(v.probe()), pairs.values), Last<T>(a) * v.probe());
            });
  }

  void svd() const {
    const Batch a = random(columns, 0);
    measure([&] { return kiln::svd(a); },
            [&](const auto& parts) {
              const Last<T> vh(parts.vh);
              expect_same(Last<T>(parts.u) * stretched(vh * vh.probe(), parts.s), Last<T>(a) * vh.probe());
            });
  }

  Trial& trial;
  Index count, rows, columns;
};

struct Extents {
  Index count, rows, columns = rows;
};

/// The small size has a sixteenth of the matrices, or else a quarter of the extents.
template <class T>
bool add_rows(const std::string& type) {
  const auto add = [&](const char* function, void (Problem<T>::*run)() const,
                       std::initializer_list<Extents> all) {
    for (const Extents large : all) {
      const Extents small = large.count >= 16 ? Extents{large.count / 16, large.rows, large.columns}
                                              : Extents{large.count, large.rows / 4, large.columns / 4};
      for (const auto& [size, e] : {std::pair{Size::small, small}, std::pair{Size::large, large}}) {
        const Row row("linalg/" + (function + ("/" + type)) + "/" + std::to_string(e.count) + "x" +
                          std::to_string(e.rows) + "x" + std::to_string(e.columns),
                      size,
                      [run, e = e](Trial& trial) { (Problem<T>{trial, e.count, e.rows, e.columns}.*run)(); });
      }
    }
  };
  using P = Problem<T>;
  add("solve", &P::solve,
      {{1 << 20, 3},
       {1 << 18, 8},
       {1 << 16, 16},
       {1 << 14, 32},
       {1 << 13, 48},
       {1 << 12, 64},
       {1024, 128},
       {64, 512},
       {1, 32},
       {1, 128},
       {1, 256},
       {1, 4096}});
  add("lu_factor", &P::lu_factor,
      {{1 << 16, 16}, {1 << 14, 32}, {1 << 12, 64}, {256, 256}, {2, 2048}, {1, 1024}, {1, 8192}});
  add("inv", &P::inv, {{1 << 14, 32}, {1, 2048}});
  add("cholesky", &P::cholesky,
      {{1 << 16, 16}, {1 << 12, 64}, {256, 256}, {2, 2048}, {1, 128}, {1, 1024}, {1, 8192}});
  add("solve_triangular", &P::solve_triangular, {{1 << 14, 32}, {1, 4096}, {1, 4096, 4}});
  add("qr", &P::qr, {{256, 32}, {1, 64}, {1, 8192, 256}, {1, 1 << 18, 32}, {1, 256}, {1, 2048}});
  add("eigh", &P::eigh, {{1 << 14, 3}, {8192, 16}, {1, 16}, {2048, 32}, {256, 64}, {1, 1024}});
  add("svd", &P::svd,
      {{1 << 14, 3}, {4096, 16}, {1, 32}, {1, 96}, {1024, 32}, {16, 64}, {1, 256}, {1, 1024}});
  return true;
}

const bool added = add_rows<float>("float") && add_rows<double>("double");

}  // namespace
}  // namespace bench
