#include "runtime/memory/fresh_pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "runtime/process/affinity.hpp"
#include "runtime/process/crew.hpp"

namespace kiln::runtime {

// Both calls are only advice, which an older system refuses.
void claim_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE) && defined(MADV_POPULATE_WRITE)
  constexpr std::size_t huge_page = std::size_t{2} << 20, pages_per_thread = 8, most_threads = 8;
  if (bytes < 2 * huge_page) return;
  auto* first = static_cast<std::byte*>(std::align(huge_page, huge_page, data, bytes));
  const std::size_t pages = bytes / huge_page;
  madvise(first, pages * huge_page, MADV_HUGEPAGE);
  const std::size_t threads =
      std::min({pages / pages_per_thread, most_threads, static_cast<std::size_t>(processor_count())});
  if (threads < 2) return;
  std::atomic<std::size_t> next = 0;
  work_as_crew(threads, [&](std::size_t /*member*/) {
    for (std::size_t page = next++; page < pages; page = next++)
      madvise(first + page * huge_page, huge_page, MADV_POPULATE_WRITE);
  });
#endif
}

}  // namespace kiln::runtime
