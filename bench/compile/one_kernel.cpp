#include <kiln/kiln.hpp>

int main() {
  const auto x = kiln::ones<float>(1000);
  kiln::parallel_for(x.size(), [](kiln::Index i, auto x) { x(i) = 2 * x(i) + 1; }, x);
  return x.get(0) == 3 ? 0 : 1;
}
