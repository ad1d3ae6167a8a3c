// The wide rows of the analysis of data: ranks, groups, sets, borders, signals and softmax.
#include "wide/table.hpp"

namespace bench::wide {
namespace {

constexpr int top = 100, few = 10, taps = 31, run_length = 100;

/// Whether `value` lies at the fraction `q` of the way through a sorted line.
bool is_quantile(const auto& line, double q, double value) {
  const double place = q * static_cast<double>(line.size - 1);
  return line.count([&](double other) { return other < value; }) <= std::ceil(place) &&
         line.count([&](double other) { return other <= value; }) > std::floor(place);
}

/// Whether it is number `place` from the greatest.
bool is_top(const auto& line, Index place, double value) {
  return line.count([&](double other) { return other > value; }) <= static_cast<double>(place) &&
         line.count([&](double other) { return other >= value; }) > static_cast<double>(place);
}

const Rows ranks[] = {
    {"median",
     types<float, double>,
     {square},
     [](auto& x) { return kiln::median(x.u); },
     [](const auto& x, Index /*i*/, double value) { return is_quantile(x.a, 0.5, value); }},
    {"median_rows",
     types<float>,
     {square, odd, tall, points},
     [](auto& x) { return kiln::median(x.a, Axis{1}); },
     [](const auto& x, Index i, double value) { return is_quantile(x.along(1, i), 0.5, value); }},
    {"median_columns",
     types<float>,
     {flat},
     [](auto& x) { return kiln::median(x.a, Axis{0}); },
     [](const auto& x, Index i, double value) { return is_quantile(x.along(0, i), 0.5, value); }},
    {"quartiles",
     types<float>,
     {square},
     [](auto& x) { return kiln::quantile(x.u, {0.25, 0.5, 0.75}); },
     [](const auto& x, Index i, double value) {
       return is_quantile(x.a, 0.25 * static_cast<double>(i + 1), value);
     }},
    {"top_k",
     types<float>,
     {square},
     [](auto& x) { return kiln::top_k(x.u, top).values; },
     [](const auto& x, Index i, double value) { return is_top(x.a, i, value); },
     sparsely},
    {"top_k_rows",
     types<float>,
     {square, odd, tall},
     [](auto& x) { return kiln::top_k(x.a, few).values; },
     [](const auto& x, Index i, double value) { return is_top(x.along(1, i / few), i % few, value); }},
    {"partition",
     types<float>,
     {square},
     [](auto& x) { return kiln::partition(x.u, x.size / 3); },
     [](const auto& x, Index i, double value) {
       return (x.a.count([&](double other) { return other < value; }) < static_cast<double>(x.size / 3)) ==
              (i < x.size / 3);
     },
     sparsely},
};

double log_sum_exp(const auto& line) {
  return std::log(line.sum([](double value) { return std::exp(value); }));
}

const Rows sums[] = {
    {"nanmean",
     types<float>,
     {square},
     [](auto& x) { return kiln::nanmean(x.u); },
     [](const auto& x, Index /*i*/) { return x.a.mean(); }},
    {"nanstd_columns",
     types<float>,
     {square},
     [](auto& x) { return kiln::nanstd(x.a, Axis{0}); },
     [](const auto& x, Index i) { return std::sqrt(x.along(0, i).variance()); }},
    {"nanmax_rows",
     types<float>,
     {square},
     [](auto& x) { return kiln::nanmax(x.a, Axis{1}); },
     [](const auto& x, Index i) { return x.along(1, i).max(); }},
    {"logsumexp_rows",
     types<float>,
     {square, tall},
     [](auto& x) { return kiln::logsumexp(x.a, Axis{1}); },
     [](const auto& x, Index i) { return log_sum_exp(x.along(1, i)); }},
    {"softmax_rows",
     types<float>,
     {square, odd, tall, points, flat},
     [](auto& x) { return kiln::softmax(x.a, Axis{1}); },
     [](const auto& x, Index i, double value) {
       return std::abs(value / std::exp(x.a(i) - log_sum_exp(x.through(1, i))) - 1) < 1e-5;
     },
     sparsely},
};

/// Keys that change after every `run_length` elements. The first call makes them, and is not timed.
const Array<float>& run_keys(Inputs<float>& x) {
  if (x.own.empty()) x.own = kiln::astype<float>(kiln::arange(x.size) / run_length);
  return x.own;
}

Index count_of(Index size, Indices which, Index value) {
  return fold(size, [&](Index k) -> Index { return which(k) == value; });
}

const Rows groups[] = {
    {"reduce_by_key",
     types<float>,
     {square},
     [](auto& x) { return kiln::reduce_by_key(run_keys(x), x.u).values; },
     [](const auto& x, Index i) {
       return Line<float>{0, std::min<Index>(run_length, x.size - i * run_length), i * run_length}.sum();
     }},
    {"scatter_max",
     types<float>,
     {square},
     [](auto& x) {
       const auto greatest = kiln::zeros<float>(x.size >> 6);
       kiln::scatter_reduce(greatest, x.indices(x.size, {x.size >> 6}), x.u, kiln::maximum);
       return greatest;
     },
     [](const auto& x, Index i) {
       return fold(x.size, [&](Index k) { return Indices{x.size >> 6}(k) == i ? x.a(k) : 0; }, kiln::maximum);
     },
     sparsely},
    {"unique_counts",
     types<std::int64_t>,
     {square},
     [](auto& x) { return kiln::unique_counts(x.indices(x.size, {1000})).counts; },
     [](const auto& x, Index i) { return static_cast<double>(count_of(x.size, {1000}, i)); },
     sparsely},
    {"unique_inverse",
     types<std::int64_t>,
     {square},
     [](auto& x) { return kiln::unique_inverse(x.indices(x.size, {1000})).inverse_indices; },
     [](const auto& /*x*/, Index i) { return static_cast<double>(Indices{1000}(i)); }},
    {"isin",
     types<float>,
     {square},
     [](auto& x) { return kiln::isin(x.u, x.v.slice(kiln::Slice{0, x.size >> 6})); },
     [](const auto& x, Index i) {
       return x.b.head(x.size >> 6).count([&](double other) { return other == x.a(i); }) > 0 ? 1.0 : 0.0;
     },
     {.samples = 65}},
    {"lexsort",
     types<float>,
     {square},
     [](auto& x) { return kiln::lexsort({x.v, x.u}); },
     [](const auto& x, Index i, double origin) {
       const auto key = [&](Index k) { return std::tuple{x.a(k), x.b(k), k}; };
       return i == fold(x.size, [&, own = key(static_cast<Index>(origin))](Index k) -> Index {
                return key(k) < own;
              });
     },
     sparsely},
};

/// How many elements of a line are below a half.
double count_low(const auto& line) {
  return line.count([](double value) { return value < 0.5; });
}

const Rows moves[] = {
    {"nonzero",
     types<float>,
     {square},
     [](auto& x) { return kiln::argwhere(x.a < 0.5); },
     [](const auto& x, Index i, double index) {
       // Of a position's two numbers, the row says how many come before it.
       const auto before = [&](double row) {
         return row == 0 ? 0 : count_low(x.a.head(static_cast<Index>(row) * x.columns));
       };
       const auto number = static_cast<double>(i / 2);
       return i % 2 == 0 ? before(index) <= number && number < before(index + 1)
                         : index < static_cast<double>(x.columns);
     },
     {.samples = 7}},
    {"filter_rows",
     types<float>,
     {tall},
     [](auto& x) { return kiln::filter(x.a, x.column.slice(kiln::Slice{}, 0) < 0.5); },
     [](const auto& x, Index i) {
       Index row = 0;
       for (Index left = i / x.columns; !(x.column(row) < 0.5) || left-- > 0;) ++row;
       return x.a(row * x.columns + i % x.columns);
     },
     sparsely},
    {"take_along_axis",
     types<float>,
     {square},
     [](auto& x) { return kiln::take_along_axis(x.a, x.indices(x.size, {x.columns}).reshape(x.a.shape())); },
     [](const auto& x, Index i) { return x.through(1, i)(Indices{x.columns}(i)); }},
    {"roll",
     types<float>,
     {square},
     [](auto& x) { return kiln::roll(x.a, 3, Axis{1}); },
     [](const auto& x, Index i) { return x.through(1, i)((x.place(1, i) + x.columns - 3) % x.columns); }},
    {"pad_edge",
     types<float>,
     {square},
     [](auto& x) { return kiln::pad(x.a, 2, kiln::PadMode::edge); },
     [](const auto& x, Index i) {
       return x.along(1, std::clamp<Index>(i / (x.columns + 4) - 2, 0, x.rows - 1))(
           std::clamp<Index>(i % (x.columns + 4) - 2, 0, x.columns - 1));
     }},
    {"permutation",
     types<std::int64_t>,
     {square},
     [](auto& x) { return kiln::permutation(x.size); },
     [](const auto& x, Index /*i*/, double value) {
       return value >= 0 && value < static_cast<double>(x.size);
     }},
};

const Rows signals[] = {
    {"diff",
     types<float>,
     {square},
     [](auto& x) { return kiln::diff(x.u); },
     [](const auto& x, Index i, double value) { return std::abs(value - (x.a(i + 1) - x.a(i))) < 1e-7; }},
    {"convolve",
     types<float>,
     {square},
     [](auto& x) {
       return kiln::convolve(x.u, x.row.slice(kiln::Slice{0, taps}), kiln::ConvolveMode::valid);
     },
     [](const auto& x, Index i) {
       return fold(taps, [&](Index k) { return x.a(i + k) * x.row(taps - 1 - k); });
     }},
    {"interp",
     types<float>,
     {square},
     [](auto& x) {
       if (x.own.empty()) x.own = kiln::sort(x.column.slice(kiln::Slice{}, 0));
       return kiln::interp(x.u, x.own, x.own);
     },
     [](const auto& x, Index i) { return std::clamp(x.a(i), x.column.min(), x.column.max()); }},
};

}  // namespace
}  // namespace bench::wide
