// The wide rows that move elements: rearranging, gathers and scatters, and histograms.
#include "wide/table.hpp"

namespace bench::wide {
namespace {

using kiln::Slice;

const Rows rearranging[] = {
    {"transpose",
     types<half, double>,
     {odd, points},
     [](auto& x) { return kiln::transpose(x.a); },
     [](const auto& x, Index i) { return x.a(i % x.rows * x.columns + i / x.rows); }},
    {"reverse_rows",
     types<float, std::uint8_t>,
     {odd},
     [](auto& x) { return kiln::reverse(x.a, Axis{1}); },
     [](const auto& x, Index i) { return x.through(1, i)(x.columns - 1 - x.place(1, i)); }},
    {"every_other",
     types<float>,
     {square},
     [](auto& x) { return kiln::copy(x.u.slice(Slice{}.by(2))); },
     [](const auto& x, Index i) { return x.a(2 * i); }},
    {"concatenate",
     types<float, half>,
     {square, points},
     [](auto& x) { return kiln::concatenate({x.a, x.b}, Axis{1}); },
     [](const auto& x, Index i) {
       return (i / x.columns % 2 == 0 ? x.a : x.b)(i / x.columns / 2 * x.columns + i % x.columns);
     }},
    {"stack_last",
     types<float>,
     {square},
     [](auto& x) { return kiln::stack({x.a, x.b}, Axis{-1}); },
     [](const auto& x, Index i) { return (i % 2 == 0 ? x.a : x.b)(i / 2); }},
    {"repeat",
     types<float>,
     {square},
     [](auto& x) { return kiln::repeat(x.u, 3); },
     [](const auto& x, Index i) { return x.a(i / 3); }},
    {"tile",
     types<float>,
     {square},
     [](auto& x) { return kiln::tile(x.a, {2, 2}); },
     [](const auto& x, Index i) { return x.a(i / x.columns / 2 % x.rows * x.columns + i % x.columns); }},
    {"resize",
     types<float>,
     {odd},
     [](auto& x) { return kiln::resize(x.a, {x.rows, x.columns + 23}); },
     [](const auto& x, Index i) {
       const Index column = i % (x.columns + 23);
       return column < x.columns ? x.a(i / (x.columns + 23) * x.columns + column) : 0;
     }},
    {"tril",
     types<float>,
     {square},
     [](auto& x) { return kiln::tril(x.a); },
     [](const auto& x, Index i) { return i % x.columns <= i / x.columns ? x.a(i) : 0; }},
    {"kron",
     types<float>,
     {square},
     [](auto& x) { return kiln::kron(x.a, x.b.slice(Slice{0, 1}, Slice{0, 2})); },
     [](const auto& x, Index i) { return x.a(i / 2) * x.b(i % 2); }},
};

/// The sum of the first `count` values of `line` whose index is `bin`.
double sum_in_bin(Index count, const auto& line, Indices indices, Index bin) {
  return fold(count, [&](Index k) { return indices(k) == bin ? line(k) : 0; });
}

template <class... T>
Rows scatter_add(const std::string& name, Types<T...> of, Indices indices) {
  return {"scatter_add_" + name,
          of,
          {square},
          [=]<class U>(Inputs<U>& x) {
            const Array<U> sums = kiln::zeros<U>(indices.limit);
            kiln::scatter_add(sums, x.indices(x.size, indices), x.u);
            return sums;
          },
          [=](const auto& x, Index i) { return sum_in_bin(x.size, x.a, indices, i); },
          {.samples = 5, .tolerance = 1e-3}};
}

Rows scatter_add_rows(Indices indices) {
  return {"scatter_add_rows_" + std::to_string(indices.limit),
          types<float>,
          {tall},
          [=](auto& x) {
            const Array<float, 2> sums = kiln::zeros<float>({indices.limit, x.columns});
            kiln::scatter_add(sums, x.indices(x.rows, indices), x.a, Axis{0});
            return sums;
          },
          [=](const auto& x, Index i) { return sum_in_bin(x.rows, x.through(0, i), indices, i / x.columns); },
          {.samples = 17, .tolerance = 1e-4}};
}

Rows bincount(Indices indices) {
  return {"bincount_" + std::to_string(indices.limit),
          types<std::int64_t>,
          {square},
          [=](auto& x) { return kiln::histogram(x.indices(x.size, indices), indices.limit); },
          [=](const auto& x, Index i) { return sum_in_bin(x.size, [](Index) { return 1.0; }, indices, i); },
          sparsely};
}

const Rows picking[] = {
    {"gather",
     types<float>,
     {square},
     [](auto& x) { return kiln::gather(x.u, x.indices(x.size, {x.size})); },
     [](const auto& x, Index i) { return x.a(Indices{x.size}(i)); }},
    {"gather_1000",
     types<float>,
     {square},
     [](auto& x) { return kiln::gather(x.u, x.indices(x.size, {1000})); },
     [](const auto& x, Index i) { return x.a(Indices{1000}(i)); }},
    {"gather_rows",
     types<float, half>,
     {odd, tall, points},
     [](auto& x) { return kiln::gather(x.a, x.indices(x.rows, {x.rows}), Axis{0}); },
     [](const auto& x, Index i) { return x.through(0, i)(Indices{x.rows}(i / x.columns)); }},
    {"gather_columns",
     types<float>,
     {square},
     [](auto& x) { return kiln::gather(x.a, x.indices(x.columns, {x.columns}), Axis{1}); },
     [](const auto& x, Index i) { return x.through(1, i)(Indices{x.columns}(i % x.columns)); }},
    {"scatter_one_value",
     types<float>,
     {square},
     [](auto& x) { return kiln::scatter(x.u, x.indices(x.size, {x.size}), 2), x.u; },
     [](const auto& x, Index i) {
       return sum_in_bin(x.size, [](Index) { return 1.0; }, {x.size}, i) > 0 ? 2 : x.a(i);
     },
     sparsely},
    scatter_add("16", types<float, double>, {16}),
    scatter_add("1000", types<float>, {1000}),
    scatter_add("million", types<float>, {1'000'000}),
    scatter_add("skewed", types<float>, {1'000'000, true}),
    scatter_add_rows({16}),
    scatter_add_rows({50'000}),
    bincount({256}),
    bincount({100'000}),
    {"histogram",
     types<float, double>,
     {square},
     [](auto& x) { return kiln::histogram(x.u, 128, 0, 1); },
     [](const auto& x, Index i) { return x.a.count([&](double value) { return Index(value * 128) == i; }); },
     {.samples = 5, .tolerance = 1e-11}},
};

}  // namespace
}  // namespace bench::wide
