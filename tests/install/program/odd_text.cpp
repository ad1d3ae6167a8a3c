// Text that would break generated code or a report if it were not treated as text.
#include <cstdio>
#include <initializer_list>

#include "kiln/kernel/kernel.hpp"

int main() {
  const auto kernel = [](kiln::Item<1> item) {
    kiln::print("printed \"%s\" */ \\ é\n{}\n", item.global(0) + 1);
    kiln::require(item.global(0) != 0, "required \"%n\" */ \\ é");
  };
  for (const kiln::Range<1>& range : {kiln::Range{1}, kiln::Range{1}.label("a \"label\"\n%s é\xff")}) {
    try {
      kiln::launch(range, kernel);
      kiln::synchronize();
      return 1;
    } catch (const kiln::Error& error) {
      std::puts(error.what());
    }
  }
}
