// data WORK COUNT: does one kind of work on COUNT elements, checks it, and prints its least time in seconds.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include <kiln/kiln.hpp>

namespace {

using kiln::Index;
using Floats = kiln::Array<float>;

/// For sums of uniform numbers, whose standard deviation is under half the root of their count.
bool is_near_half(double sum, Index count) {
  const auto terms = static_cast<double>(count);
  return std::abs(sum - terms / 2) < 3 * std::sqrt(terms);
}

bool add_to_each_of_many_arrays(const Floats& x) {
  std::vector<Floats> arrays;
  for (Index i = 0; i < x.size() / 100; ++i) arrays.push_back(kiln::ones<float>(1 + i % 200));
  for (Floats& array : arrays) array += 1;
  return arrays.back().get(0) == 2;
}

const std::map<std::string, bool (*)(const Floats&)> kinds = {
    {"expression", [](const Floats& x) { return Floats(2 * x + 1).get(7) == 2 * x.get(7) + 1; }},
    {"sum", [](const Floats& x) { return is_near_half(kiln::sum(x), x.size()); }},
    {"cumsum", [](const Floats& x) { return is_near_half(kiln::cumsum(x).get(x.size() - 1), x.size()); }},
    {"sort", [](const Floats& x) { return kiln::is_sorted(kiln::sort(x)); }},
    {"find_all",
     [](const Floats& x) {
       return is_near_half(static_cast<double>(kiln::find_all(x < 0.5F).size()), x.size());
     }},
    {"to_host", [](const Floats& x) { return kiln::to_host(x).back() == x.get(x.size() - 1); }},
    {"live_arrays", add_to_each_of_many_arrays},
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 || !kinds.contains(argv[1])) {
    for (const auto& [name, work] : kinds) std::puts(name.c_str());
    return argc == 1 ? 0 : 2;
  }
  const Floats x = kiln::rand<float>(std::stoll(argv[2]));
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int run = 0; run < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    if (!kinds.at(argv[1])(x)) return 1;
    least = std::min<std::chrono::duration<double>>(least, std::chrono::steady_clock::now() - start);
  }
  std::printf("%g\n", least.count());
}
