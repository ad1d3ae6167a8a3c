// The wide rows of reductions and scans, and of expressions that hold a reduction.
#include "wide/table.hpp"

namespace bench::wide {
namespace {

using kiln::keepdims;

/// Rows that reduce everything, and each row and each column of the forms. `call` takes the options of a
/// reduction, and `expected` a `Line`.
template <class... T>
Rows reduction(const std::string& name, Types<T...> of, const std::vector<Form>& by_rows,
               const std::vector<Form>& by_columns, auto call, auto expected) {
  for (const int axis : {0, 1}) {
    [[maybe_unused]] const Rows along(
        name + (axis == 1 ? "_rows" : "_columns"), of, axis == 1 ? by_rows : by_columns,
        [=](auto& x) { return call(x.a, Axis{axis}); },
        [=](const auto& x, Index i) { return expected(x.along(axis, i)); });
  }
  return {name,
          of,
          {square},
          [=](auto& x) { return call(x.a); },
          [=](const auto& x, Index /*i*/) { return expected(x.a); }};
}

double place_of_greatest(const auto& line) {
  const auto place = [&, top = line.max()](Index k) { return line(k) == top ? k : line.size; };
  return static_cast<double>(fold(line.size, place, kiln::minimum));
}

const Rows along_axes[] = {
    reduction(
        "sum", types<half, double>, {odd, tall}, {tall}, [](const auto&... a) { return kiln::sum(a...); },
        [](const auto& line) { return line.sum(); }),
    reduction(
        "mean", types<float>, {odd, flat}, {odd}, [](const auto&... a) { return kiln::mean(a...); },
        [](const auto& line) { return line.mean(); }),
    reduction(
        "var", types<float, double>, {square, tall, points}, {square, points},
        [](const auto&... a) { return kiln::var(a...); }, [](const auto& line) { return line.variance(); }),
    reduction(
        "norm", types<float>, {odd, points}, {flat}, [](const auto&... a) { return kiln::norm(a...); },
        [](const auto& line) { return std::sqrt(line.sum([](double value) { return value * value; })); }),
    reduction(
        "max", types<float, std::uint8_t>, {odd}, {square}, [](const auto&... a) { return kiln::max(a...); },
        [](const auto& line) { return line.max(); }),
    reduction(
        "argmax", types<float>, {odd, tall}, {square}, [](const auto&... a) { return kiln::argmax(a...); },
        [](const auto& line) { return place_of_greatest(line); }),
    reduction(
        "count", types<bool>, {square}, {square}, [](const auto&... a) { return kiln::count(a...); },
        [](const auto& line) { return line.sum(); }),
};

const Rows to_one_value[] = {
    {"stddev",
     types<half>,
     {square},
     [](auto& x) { return kiln::stddev(x.a); },
     [](const auto& x, Index /*i*/) { return std::sqrt(x.a.variance()); }},
    {"extrema",
     types<std::int32_t>,
     {square},
     [](auto& x) {
       const auto [least, greatest] = kiln::extrema(x.a);
       return greatest - least;
     },
     [](const auto& x, Index /*i*/) { return x.a.max() - x.a.min(); }},
    {"any",
     types<float>,
     {square},
     [](auto& x) { return kiln::any(kiln::isnan(x.a)); },
     [](const auto& /*x*/, Index /*i*/) { return 0.0; }},
    {"allclose",
     types<float>,
     {square},
     [](auto& x) { return kiln::allclose(x.a, x.b, 0.5, 1); },
     [](const auto& /*x*/, Index /*i*/) { return 1.0; }},
    {"dot",
     types<float, Complex>,
     {square},
     [](auto& x) { return kiln::dot(x.u, x.v); },
     [](const auto& x, Index /*i*/) { return fold(x.size, [&](Index k) { return x.a(k) * x.b(k); }); },
     {.tolerance = 1e-2}},
    {"norm_1",
     types<double>,
     {square},
     [](auto& x) { return kiln::norm_1(x.a); },
     [](const auto& x, Index /*i*/) { return x.a.sum(); }},
};

const Rows with_vectors[] = {
    {"prod_rows",
     types<float>,
     {points},
     [](auto& x) { return kiln::prod(x.a, Axis{1}); },
     [](const auto& x, Index i) { return fold(x.columns, x.along(1, i), std::multiplies<>()); }},
    {"times_vector",
     types<float, double>,
     {square, tall},
     [](auto& x) { return kiln::matmul(x.a, x.row); },
     [](const auto& x, Index i) {
       return fold(x.columns, [&](Index k) { return x.a(i * x.columns + k) * x.row(k); });
     }},
    {"transposed_times_vector",
     types<float, double>,
     {square, tall},
     [](auto& x) { return kiln::matmul(x.a.transposed(), x.column.reshape({x.rows})); },
     [](const auto& x, Index i) {
       return fold(x.rows, [&](Index k) { return x.a(k * x.columns + i) * x.column(k); });
     }},
    {"normalize",
     types<float>,
     {square},
     [](auto& x) { return kiln::normalize(x.a); },
     [](const auto& x, Index i, double value) {
       const double norm = std::sqrt(x.a.sum([](double term) { return term * term; }));
       return std::abs(value * norm - x.a(i)) < 1e-5;
     },
     sparsely},
};

const Rows scans[] = {
    {"cumsum",
     types<std::int32_t, double>,
     {square},
     [](auto& x) { return kiln::cumsum(x.u); },
     [](const auto& x, Index i) { return x.a.head(i + 1).sum(); },
     sparsely},
    {"cumsum_rows",
     types<float>,
     {odd, tall},
     [](auto& x) { return kiln::cumsum(x.a, Axis{1}); },
     [](const auto& x, Index i) { return x.through(1, i).head(x.place(1, i) + 1).sum(); }},
    {"cumsum_columns",
     types<float>,
     {odd, tall},
     [](auto& x) { return kiln::cumsum(x.a, Axis{0}); },
     [](const auto& x, Index i) { return x.through(0, i).head(x.place(0, i) + 1).sum(); },
     sparsely},
    {"cumprod_rows",
     types<float>,
     {points},
     [](auto& x) { return kiln::cumprod(x.a, Axis{1}); },
     [](const auto& x, Index i) { return fold(x.place(1, i) + 1, x.through(1, i), std::multiplies<>()); }},
    {"running_max_rows",
     types<float>,
     {square},
     [](auto& x) { return kiln::inclusive_scan(x.a, kiln::maximum, Axis{1}); },
     [](const auto& x, Index i) { return x.through(1, i).head(x.place(1, i) + 1).max(); }},
};

// The peers of these are kernels that were fused by hand.
const Rows composed[] = {
    {"composed/softmax",
     types<float>,
     {square, odd, tall},
     [](auto& x) {
       const auto weights = kiln::exp(x.a - kiln::max(x.a, Axis{1}, keepdims));
       return weights / kiln::sum(weights, Axis{1}, keepdims);
     },
     [](const auto& x, Index i, double value) {
       const double total = x.through(1, i).sum([](double term) { return std::exp(term); });
       return std::abs(value * total - std::exp(x.a(i))) < 1e-5;
     }},
    {"composed/layer_norm",
     types<float>,
     {square, odd, tall},
     [](auto& x) {
       const Array<float, 2> spread = kiln::sqrt(kiln::var(x.a, Axis{1}, keepdims) + 1e-5);
       return (x.a - kiln::mean(x.a, Axis{1}, keepdims)) / spread;
     },
     [](const auto& x, Index i) {
       return (x.a(i) - x.through(1, i).mean()) / std::sqrt(x.through(1, i).variance() + 1e-5);
     }},
};

}  // namespace
}  // namespace bench::wide
