// Keeps the numbers above a half with the kernel of compaction.hpp, and compares that with Kiln's own filter.
#include "compaction.hpp"

#include <cstdio>

#include "program.hpp"

int main() {
  const auto values = kiln::rand<float>(50'001);
  const kiln::Array<bool> flags = kiln::copy(values > 0.5F);
  const auto kept = kiln::to_host(compact(values, flags));
  std::printf("kept %zu of %td on %s\n", kept.size(), std::ptrdiff_t{values.size()},
              kiln::current_device().name().c_str());
  return program::verdict(kept == kiln::to_host(kiln::filter(values, flags)));
}
