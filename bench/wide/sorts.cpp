// The wide rows of sorts and of searches.
#include <atomic>

#include "wide/table.hpp"

namespace bench::wide {
namespace {

constexpr auto itself = [](auto value) { return value; };
constexpr auto off_centre = [](auto value) { return std::abs(value - decltype(value){0.5}); };

/// Whether sorting a line by `key` may put `value` at `place`.
bool belongs_at(const auto& line, Index place, double value, const auto& key) {
  const auto rank = static_cast<double>(place);
  return line.count([&](double other) { return key(other) < key(value); }) <= rank &&
         line.count([&](double other) { return key(other) <= key(value); }) > rank;
}

/// Whether a stable sort takes element `origin` of a line to `place`.
bool comes_from(const auto& line, Index place, double origin) {
  const auto own = static_cast<Index>(origin);
  return place == fold(line.size, [&, value = line(own)](Index k) -> Index {
           return k < own ? line(k) <= value : line(k) < value;
         });
}

Rows sort_along(int axis, const std::vector<Form>& forms) {
  return {axis == 1 ? "sort_rows" : "sort_columns",
          types<float>,
          forms,
          [=](auto& x) { return kiln::sort(x.a, Axis{axis}); },
          [=](const auto& x, Index i, double value) {
            return belongs_at(x.through(axis, i), x.place(axis, i), value, itself);
          },
          {.samples = 17}};
}

constexpr auto is_off_centre_order = [](const auto& x, Index i, double value) {
  return belongs_at(x.a, i, value, off_centre);
};

const Rows sorts[] = {
    {"sort",
     types<half, double, std::int32_t>,
     {square},
     [](auto& x) { return kiln::sort(x.u); },
     [](const auto& x, Index i, double value) { return belongs_at(x.a, i, value, itself); },
     sparsely},
    {"sort_1000_values",
     types<std::int64_t>,
     {square},
     [](auto& x) { return kiln::sort(x.indices(x.size, {1000})); },
     [](const auto& x, Index i, double value) {
       const auto below = [&](double limit) {
         return fold(x.size, [&](Index k) -> Index { return static_cast<double>(Indices{1000}(k)) < limit; });
       };
       return below(value) <= i && i < below(value + 1);
     },
     sparsely},
    sort_along(1, {odd, tall, points, flat}),
    sort_along(0, {square}),
    {"argsort",
     types<float>,
     {square},
     [](auto& x) { return kiln::argsort(x.u); },
     [](const auto& x, Index i, double origin) { return comes_from(x.a, i, origin); },
     sparsely},
    {"argsort_rows",
     types<float>,
     {square, tall},
     [](auto& x) { return kiln::argsort(x.a); },
     [](const auto& x, Index i, double origin) {
       return comes_from(x.through(1, i), x.place(1, i), origin);
     }},
    {"sort_by_key",
     types<float>,
     {square},
     [](auto& x) { return kiln::sort_by_key(kiln::abs(x.u - 0.5), x.u).second; },
     is_off_centre_order,
     sparsely},
    // Python's libraries take no order, so they sort by computed keys here too.
    {"sort_by_order",
     types<float>,
     {square},
     [](auto& x) { return kiln::sort(x.u, [](float a, float b) { return off_centre(a) < off_centre(b); }); },
     is_off_centre_order,
     sparsely},
};

/// Whether `value` is the distinct element number `place`, for floats that are multiples of 2^-24.
bool is_distinct_at(const Line<float>& line, Index place, double value) {
  std::vector<std::atomic<bool>> present(1 << 24);
  on_all_cores(line.size,
               [&](Index k) { present[Index(line(k) * 0x1p24)].store(true, std::memory_order_relaxed); });
  const auto own = present.begin() + static_cast<Index>(value * 0x1p24);
  return *own && std::count(present.begin(), own, true) == place;
}

/// Looks for all of `u` in the first 2^-`shift` of `v`, sorted.
Rows searchsorted(const std::string& name, int shift) {
  return {name,
          types<float>,
          {square},
          [=](auto& x) {
            if (x.own.empty()) x.own = kiln::sort(x.v.slice(kiln::Slice{0, x.size >> shift}));
            return kiln::searchsorted(x.own, x.u);
          },
          [=](const auto& x, Index i) {
            return x.b.head(x.size >> shift).count([&](double value) { return value < x.a(i); });
          },
          {.samples = 9, .tolerance = 1e-11}};
}

const Rows searches[] = {
    {"unique",
     types<float>,
     {square},
     [](auto& x) { return kiln::unique(x.u); },
     [](const auto& x, Index i, double value) { return is_distinct_at(x.a, i, value); },
     {.samples = 3}},
    {"unique_1000_values",
     types<std::int64_t>,
     {square},
     [](auto& x) { return kiln::unique(x.indices(x.size, {1000})); },
     [](const auto& /*x*/, Index i) { return static_cast<double>(i); }},
    searchsorted("searchsorted_in_few", 16),
    searchsorted("searchsorted", 6),
    searchsorted("searchsorted_in_many", 0),
    {"is_sorted",
     types<float>,
     {square},
     [](auto& x) {
       if (x.own.empty()) x.own = kiln::sort(x.u);
       return kiln::is_sorted(x.own);
     },
     [](const auto& /*x*/, Index /*i*/) { return 1.0; }},
    {"filter_few",
     types<double>,
     {square},
     [](auto& x) { return kiln::filter(x.u, x.u < 0.01); },
     [](const auto& x, Index i, double value) {
       const Index origin = fold(x.size, [&](Index k) { return x.a(k) == value ? k : -1; }, kiln::maximum);
       return origin >= 0 &&
              x.a.head(origin + 1).count([](double other) { return other < 0.01; }) == double(i + 1);
     },
     sparsely},
};

}  // namespace
}  // namespace bench::wide
