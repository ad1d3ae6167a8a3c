// Fourier and cosine transforms, beside transforms in long double that follow the definitions.
#include "kiln/fft.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <random>
#include <thread>

#include "harness.hpp"

namespace {

using namespace conformance;
using kiln::Axes, kiln::Axis, kiln::FftNorm, kiln::Slice;
using Exact = std::complex<long double>;
using Line = std::vector<Exact>;
using Shape = kiln::Shape<3>;

KILN_DEVICE_SUITE(Fft);

/// The sums of the definition, grouped by the remainders of the indices after division by a factor.
Line exact_fft(const Line& x, std::span<const Exact> roots) {
  const std::size_t n = x.size(), scale = roots.size() / n;
  if (n == 1) return x;
  std::size_t factor = 2;
  while (n % factor != 0) ++factor;
  Line y(n), part(n / factor);
  for (std::size_t r = 0; r < factor; ++r) {
    for (std::size_t j = 0; j < part.size(); ++j) part[j] = x[r + j * factor];
    part = exact_fft(part, roots);
    for (std::size_t k = 0, power = 0; k < n;) {
      for (const Exact& term : part) {
        y[k++] += term * roots[power * scale];
        power += power + r < n ? r : r - n;
      }
    }
  }
  return y;
}

Line exact_fft(Line x, Index n) {
  static Line roots;
  if (std::ssize(roots) != n)
    roots =
        tabulate(n, [&](Index k) { return std::polar(1.L, -2 * std::numbers::pi_v<long double> * k / n); });
  x.resize(n);
  return exact_fft(x, roots);
}

/// The same with the opposite sign.
Line exact_backward(const Line& x, Index n) {
  Line y = exact_fft(x, n);
  std::reverse(y.begin() + 1, y.end());
  return y;
}

/// SciPy's sums, each as part of a longer Fourier transform.
Line exact_dct(Line x, int type, bool ortho) {
  const Index n = std::ssize(x), period = type == 1 ? 2 * (n - 1) : type == 4 ? 8 * n : 4 * n;
  const auto weight = [&](Index j, bool has_end) {
    return has_end && (j == 0 || (type == 1 && j == n - 1)) ? ortho ? std::sqrt(0.5L) : 0.5L : 1;
  };
  Line spread(period);
  for (Index j = 0; j < n; ++j) spread[type % 2 == 0 ? 2 * j + 1 : j] = 2 * weight(j, type % 2 == 1) * x[j];
  spread = exact_fft(spread, period);
  const long double scale = ortho ? 1 / std::sqrt(2.L * (type == 1 ? n - 1 : n)) : 1;
  for (Index k = 0; k < n; ++k)
    x[k] = spread[type > 2 ? 2 * k + 1 : k].real() * weight(k, ortho && type < 3) * scale;
  return x;
}

/// An array on the host, and what the transforms should make of it.
struct Model {
  Shape shape;
  Line values;

  template <class T>
  static Model of(const kiln::Array<T, 3>& array) {
    const std::vector<T> values = kiln::to_host(array);
    return {array.shape(), Line(values.begin(), values.end())};
  }

  /// Keeps the first `length` of what `f` gives for each line.
  Model along(int axis, Index length, const std::function<Line(Line)>& f) const {
    Model result{shape, {}};
    result.shape[axis] = length;
    result.values.resize(result.shape.count());
    const Index inner = kiln::detail::row_major_strides(shape)[axis], n = shape[axis];
    for (Index line = 0; line < result.shape.count() / length; ++line) {
      const Index outer = line / inner, own = line % inner;
      const Line y = f(tabulate(n, [&](Index j) { return values[(outer * n + j) * inner + own]; }));
      for (Index k = 0; k < length; ++k) result.values[(outer * length + k) * inner + own] = y[k];
    }
    return result;
  }
  Model operator/(long double divisor) const {
    return {shape, tabulate(std::ssize(values), [&](Index i) { return values[i] / divisor; })};
  }

  Model fft(int axis, Index n) const {
    return along(axis, n, [&](const Line& x) { return exact_fft(x, n); });
  }
  Model ifft(int axis, Index n) const {
    return along(axis, n, [&](const Line& x) { return exact_backward(x, n); }) / n;
  }
  Model rfft(int axis, Index n) const {
    return along(axis, n / 2 + 1, [&](const Line& x) { return exact_fft(x, n); });
  }
  Model irfft(int axis, Index n) const {
    return along(axis, n, [&](Line x) {
      x.resize(n / 2 + 1);
      for (Index k = 1; 2 * k < n; ++k) x[k] *= 2;
      x = exact_backward(x, n);
      for (Exact& value : x) value = value.real() / n;
      return x;
    });
  }
  Model dct(int axis, int type, bool ortho = false) const {
    return along(axis, shape[axis], [&](const Line& x) { return exact_dct(x, type, ortho); });
  }
};

/// The bound that the manual states: the root mean square of the errors is at most this many times the type's
/// epsilon, relative to that of the result.
double bound(Index size) { return 1 + 0.25 * std::log2(static_cast<double>(size)); }

template <class T>
testing::AssertionResult is_near(const kiln::Array<T, 3>& array, const Model& expected) {
  const Model found = Model::of(array);
  if (found.shape != expected.shape)
    return testing::AssertionFailure() << "the shape is " << testing::PrintToString(found.shape);
  long double errors = 0, squares = 0;
  for (std::size_t i = 0; i < found.values.size(); ++i) {
    errors += std::norm(found.values[i] - expected.values[i]);
    squares += std::norm(expected.values[i]);
  }
  // Where long double is only a double, the model has errors of its own.
  const long double epsilon =
      std::numeric_limits<kiln::detail::Real<T>>::epsilon() + 2 * std::numeric_limits<long double>::epsilon();
  if (errors <= squares * std::pow(bound(array.size()) * epsilon, 2)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the error is " << std::sqrt(errors / squares) / epsilon
                                     << " epsilon";
}

template <class T>
kiln::Array<T, 3> random_array(const Shape& shape) {
  std::mt19937_64 bits(shape.count());
  std::uniform_real_distribution<kiln::detail::Real<T>> uniform(-1, 1);
  return kiln::to_device(tabulate(shape.count(),
                                  [&](Index) {
                                    if constexpr (kiln::detail::Complex<T>) {
                                      return T{uniform(bits), uniform(bits)};
                                    } else {
                                      return uniform(bits);
                                    }
                                  }))
      .reshape(shape);
}

/// Each Fourier transform along the middle axis.
template <class T>
void check_fourier(const Shape& shape) {
  SCOPED_TRACE(testing::PrintToString(shape));
  const Index n = shape[1];
  const auto z = random_array<std::complex<T>>(shape);
  const auto x = random_array<T>(shape);
  const Model model = Model::of(z);
  EXPECT_TRUE(is_near(kiln::fft(z, Axis{1}), model.fft(1, n)));
  EXPECT_TRUE(is_near(kiln::rfft(x, Axis{1}), Model::of(x).rfft(1, n)));
  EXPECT_TRUE(is_near(kiln::irfft(z, n, Axis{1}), model.irfft(1, n)));
  kiln::ifft(z, Axis{1}, kiln::into(z));
  EXPECT_TRUE(is_near(z, model.ifft(1, n)));
}

template <class T>
void check_cosines(const Shape& shape) {
  const auto x = random_array<T>(shape);
  const Model model = Model::of(x);
  for (int type = shape[1] > 1 ? 1 : 2; type <= 4; ++type) {
    SCOPED_TRACE(testing::PrintToString(shape) + " of type " + std::to_string(type));
    const kiln::DctType named{type};
    EXPECT_TRUE(is_near(kiln::dct(x, Axis{1}, named), model.dct(1, type)));
    const int inverse = type == 2 || type == 3 ? 5 - type : type;
    EXPECT_TRUE(is_near(kiln::idct(x, Axis{1}, named, FftNorm::ortho), model.dct(1, inverse, true)));
  }
}

TEST_P(Fft, HasEveryRadixAndPrimes) {
  for (Index n = 1; n <= 19; ++n) check_fourier<float>({3, n, 1});
  for (const Index n : {64, 89, 178, 210, 1024}) check_fourier<float>({2, n, 1});
  for (const Index n : {1, 26, 77, 97, 240}) check_fourier<double>({2, n, 1});
}

TEST_P(Fft, TakesBatchesOfRowsAndOfColumns) {
  for (const Shape& shape : {Shape{70, 2, 1}, {50, 13, 1}, {37, 32, 1}, {1, 36, 21}, {5, 16, 3}, {2, 34, 17}})
    check_fourier<float>(shape);
  check_fourier<double>({2, 20, 9});
}

TEST_P(Fft, TakesLinesThatAreLongerThanATile) {
  for (const Shape& shape : {Shape{1, 4400, 5}, {1, 36'000, 1}, {1, Index{89} * 100, 1}})
    check_fourier<float>(shape);
  if (scaled(1, 0) == 0) return;
  check_fourier<double>({1, 10'240, 1});
  check_cosines<float>({1, 4096, 1});
}

TEST_P(Fft, HasFourCosineTransforms) {
  for (const Shape& shape : {Shape{2, 1, 1}, {2, 2, 1}, {3, 9, 1}, {1, 20, 17}, {1, 89, 1}, {1, 178, 1}})
    check_cosines<float>(shape);
  check_cosines<double>({2, 12, 1});

  const auto x = random_array<double>({3, 4, 5});
  EXPECT_TRUE(is_near(kiln::dctn(x, Axes{0, 2}), Model::of(x).dct(0, 2).dct(2, 2)));
  EXPECT_TRUE(is_near(kiln::idctn(kiln::dctn(x)), Model::of(x)));
  EXPECT_TRUE(is_near(kiln::dct(x, FftNorm::forward), Model::of(x).dct(2, 2) / 10));
}

TEST_P(Fft, TakesSeveralAxesWithLengthsAndNorms) {
  const auto z = random_array<std::complex<float>>({6, 5, 8});
  const auto x = random_array<float>({6, 5, 8});
  const Model mz = Model::of(z), mx = Model::of(x);
  EXPECT_TRUE(is_near(kiln::fftn(z), mz.fft(0, 6).fft(1, 5).fft(2, 8)));
  EXPECT_TRUE(is_near(kiln::fftn(x, {7, 3}), mx.fft(1, 7).fft(2, 3)));
  EXPECT_TRUE(is_near(kiln::ifftn(z, {4, 17}, Axes{-1, 0}), mz.ifft(2, 4).ifft(0, 17)));
  EXPECT_TRUE(is_near(kiln::rfftn(x), mx.rfft(2, 8).fft(1, 5).fft(0, 6)));
  EXPECT_TRUE(is_near(kiln::rfftn(x, {9, 12}, Axes{2, 0}), mx.rfft(0, 12).fft(2, 9)));
  EXPECT_TRUE(is_near(kiln::irfftn(z), mz.ifft(0, 6).ifft(1, 5).irfft(2, 14)));
  EXPECT_TRUE(is_near(kiln::irfftn(z, {8, 20}), mz.ifft(1, 8).irfft(2, 20)));
  EXPECT_TRUE(is_near(kiln::irfftn(z, Shape{9, 5, 8}, Axes{2, 0}), mz.ifft(2, 8).irfft(0, 9)));
  EXPECT_TRUE(is_near(kiln::fftn(z, Axes{0, 1}, FftNorm::ortho), mz.fft(0, 6).fft(1, 5) / std::sqrt(30.L)));
  EXPECT_TRUE(is_near(kiln::rfft(x, FftNorm::forward), mx.rfft(2, 8) / 8));
  EXPECT_TRUE(is_near(kiln::ifft(z, FftNorm::forward), mz.ifft(2, 8) / 0.125L));
  EXPECT_TRUE(holds(z, kiln::to_host(random_array<std::complex<float>>({6, 5, 8}))));
}

TEST_P(Fft, ReadsAndWritesAnyStrides) {
  const auto z = random_array<std::complex<float>>({6, 6, 18});
  const auto x = random_array<float>({6, 6, 18});
  const auto part = z.slice(Slice{1, 5}, Slice{}.by(-2), Slice{1}).permuted({2, 0, 1});
  EXPECT_TRUE(is_near(kiln::fftn(part), Model::of(part).fft(0, 17).fft(1, 4).fft(2, 3)));
  const auto repeated = x.slice(Slice{0, 1}, Slice{}, Slice{3, 4}).broadcast_to({2, 6, 4});
  EXPECT_TRUE(is_near(kiln::rfftn(repeated, Axes{1, 2}), Model::of(repeated).rfft(2, 4).fft(1, 6)));

  // Neither these real numbers nor the complex ones that they make start at a multiple of 8 bytes.
  const auto odd = x.slice(Slice{}, Slice{}, Slice{1, 17});
  EXPECT_TRUE(is_near(kiln::rfft(odd), Model::of(odd).rfft(2, 16)));
  EXPECT_TRUE(is_near(kiln::irfft(z, 16, kiln::into(odd)), Model::of(z).irfft(2, 16)));
  EXPECT_EQ(x.get(5, 5, 17), random_array<float>({6, 6, 18}).get(5, 5, 17));
  const auto pairs = odd.reinterpret<std::complex<float>>();
  Model expected = Model::of(pairs).fft(1, 6);
  EXPECT_TRUE(is_near(kiln::fft(pairs, Axis{1}, kiln::into(pairs)), expected));

  expected = Model::of(z).fft(2, 18);
  EXPECT_TRUE(is_near(kiln::fft(z, kiln::into(z.permuted({1, 0, 2}))), expected));
}

TEST_P(Fft, FusesAnExpression) {
  for (const Shape& shape : {Shape{3, 20, 18}, {1, 1, 18'000}}) {
    const auto x = random_array<float>(shape);
    const auto column = random_array<float>({1, shape[1], 1});
    const auto terms = x * kiln::sqrt(column + 1);
    const Model model = Model::of(kiln::copy(terms));
    EXPECT_TRUE(is_near(kiln::rfft(terms), model.rfft(2, shape[2])));
    EXPECT_TRUE(is_near(kiln::irfft(terms, shape[2]), model.irfft(2, shape[2])));
    EXPECT_TRUE(is_near(kiln::fftn(terms), model.fft(0, shape[0]).fft(1, shape[1]).fft(2, shape[2])));
    if (shape[1] == 1) continue;
    EXPECT_TRUE(is_near(kiln::fft(terms, Axis{1}), model.fft(1, shape[1])));
    EXPECT_TRUE(is_near(kiln::ifft(terms, 23, Axis{1}), model.ifft(1, 23)));
    EXPECT_TRUE(is_near(kiln::dct(terms, kiln::into(x)), model.dct(2, 2)));
    EXPECT_TRUE(fails_with({"has been written"}, [&] { return kiln::fft(terms); }));
  }
}

TEST_P(Fft, KeepsEachLineToItself) {
  const auto x = random_array<float>({3, 1, 10});
  const Model expected = Model::of(x.slice(Slice{1})).rfft(2, 9);
  kiln::transfer(x.slice(0, 0, Slice{0, 1}), std::vector<float>{NAN});
  const auto y = kiln::rfft(x, 9);
  EXPECT_TRUE(std::isnan(y.get(0, 0, 1).real()));
  EXPECT_TRUE(is_near(y.slice(Slice{1}), expected));
}

TEST_P(Fft, TakesEmptyArrays) {
  const auto none = random_array<float>({3, 0, 4});
  EXPECT_EQ(kiln::fftn(none).shape(), (Shape{3, 0, 4}));
  EXPECT_EQ(kiln::rfft(none).shape(), (Shape{3, 0, 3}));
  EXPECT_EQ(kiln::irfft(kiln::rfft(none, Axis{1}), Axis{1}).shape(), (Shape{3, 0, 4}));
  EXPECT_TRUE(holds(kiln::fft(none, 2, Axis{1}), std::vector<std::complex<float>>(24)));
}

TEST_P(Fft, RefusesWhatDoesNotFit) {
  const auto x = random_array<float>({2, 1, 4});
  EXPECT_TRUE(fails_with({"fft", "axis 3"}, [&] { return kiln::fft(x, Axis{3}); }));
  EXPECT_TRUE(fails_with({"rfft", "the length"}, [&] { return kiln::rfft(x, 0); }));
  EXPECT_TRUE(fails_with({"fftn", "axis 2 is named twice"}, [&] { return kiln::fftn(x, Axes{2, -1}); }));
  EXPECT_TRUE(fails_with({"fftn", "4 axes"}, [&] { return kiln::fftn(x, {1, 1, 1, 1}); }));
  EXPECT_TRUE(fails_with({"irfftn", "each of 2 axes"}, [&] { return kiln::irfftn(x, {4}, Axes{0, 1}); }));
  EXPECT_TRUE(
      fails_with({"irfftn", "not transformed"}, [&] { return kiln::irfftn(x, {3, 1, 6}, Axes{1, 2}); }));
  EXPECT_TRUE(fails_with({"irfft", "give one"}, [&] { return kiln::irfft(x, Axis{1}); }));
  EXPECT_TRUE(fails_with({"dct", "the type"}, [&] { return kiln::dct(x, kiln::DctType{5}); }));
  EXPECT_TRUE(fails_with({"dct", "at least 2"}, [&] { return kiln::dct(x, Axis{1}, kiln::DctType{1}); }));
  EXPECT_TRUE(fails_with({"irfft", "2 x 1 x 6"}, [&] { return kiln::irfft(x, kiln::into(x)); }));
  EXPECT_TRUE(fails_with({"fftfreq", "spacing"}, [&] { return kiln::fftfreq<float>(4, 0); }));
}

TEST_P(Fft, IsPlannedDuringACaptureAndReplayed) {
  const kiln::Queue queue;
  const Shape shape{1, 7, 38};
  const auto x = random_array<float>(shape), y = random_array<float>(shape);
  const auto column = random_array<float>({1, 7, 1});
  const kiln::Graph graph = kiln::capture(queue, [&] {
    kiln::irfftn(queue, kiln::rfftn(queue, x * kiln::sqrt(column + 1)), shape, kiln::into(y));
  });
  for (int replay = 0; replay < 2; ++replay) {
    kiln::transfer(x, random_array<float>({1, 7, 39 + replay}).slice(Slice{}, Slice{}, Slice{0, 38}));
    graph.replay();
    EXPECT_TRUE(is_near(y, Model::of(kiln::copy(x * kiln::sqrt(column + 1)))));
  }
}

TEST_P(Fft, SharesPlansAmongThreadsAndOutlivesTheirCache) {
  const auto z = random_array<std::complex<float>>({1, 1, 6});
  const Index lengths = scaled(300, 8);
  std::vector<kiln::Array<std::complex<float>, 3>> results[2];
  {
    const auto work = [&](int own) {
      const kiln::Queue queue(device());
      for (Index n = 20; n < 20 + lengths; ++n) results[own].push_back(kiln::fft(queue, z, n));
    };
    std::thread other(work, 1);
    work(0);
    other.join();
  }
  for (Index k = 0; k < lengths; k += 7) EXPECT_TRUE(is_near(results[k % 2][k], Model::of(z).fft(2, 20 + k)));
}

TEST_P(Fft, GivesAndShiftsFrequencies) {
  EXPECT_TRUE(holds(kiln::fftfreq<float>(4, 0.125), {0.F, 2.F, -4.F, -2.F}));
  EXPECT_TRUE(holds(kiln::fftfreq<float>(5, 0.2), {0.F, 1.F, 2.F, -2.F, -1.F}));
  EXPECT_TRUE(holds(kiln::rfftfreq<float>(4), {0.F, 0.25F, 0.5F}));
  EXPECT_TRUE(kiln::rfftfreq<float>(0).empty());
  const auto a = kiln::to_device(iota<float>(6)).reshape({2, 3});
  EXPECT_TRUE(holds(kiln::fftshift(a), {5.F, 3.F, 4.F, 2.F, 0.F, 1.F}));
  EXPECT_TRUE(holds(kiln::ifftshift(a, Axis{-1}), {1.F, 2.F, 0.F, 4.F, 5.F, 3.F}));
}

/// Run with --gtest_also_run_disabled_tests.
TEST_P(Fft, DISABLED_TakesRandomShapes) {
  std::mt19937 bits(1);
  const auto up_to = [&](double most) {
    return static_cast<Index>(std::pow(most, std::uniform_real_distribution()(bits)));
  };
  const auto length = [&](double most) {
    Index n = up_to(std::min(most, 200.0));
    for (const Index wanted = up_to(most); n < wanted;) n *= 2 + bits() % 6;
    return n;
  };
  const double most = device().is_gpu() ? 4e5 : scaled(100'000, 10'000);
  for (int round = 0; round < 60; ++round) {
    const Index n = length(most / 4), inner = round % 2 == 0 ? 1 : up_to(std::max(most / n, 1.0));
    const Shape shape{up_to(std::max(most / n / inner, 1.0)), n, inner};
    round % 3 == 0 ? check_fourier<double>(shape) : check_fourier<float>(shape);
    if (shape.count() < most / 16)
      round % 3 == 0 ? check_cosines<double>(shape) : check_cosines<float>(shape);
  }
}

}  // namespace
