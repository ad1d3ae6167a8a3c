// Threads and memory for the untimed work around a row.
#include "harness/host.hpp"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace bench {

void split_among_cores(Index count, const std::function<void(Index, Index)>& work) {
  const Index parts = std::min<Index>(count, std::clamp(std::thread::hardware_concurrency(), 1U, 32U));
  std::vector<std::future<void>> tasks;
  for (Index part = 0; part < parts; ++part) {
    tasks.push_back(std::async(std::launch::async, work, count * part / parts, count * (part + 1) / parts));
  }
  for (std::future<void>& task : tasks) task.get();
}

void recycle_host_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);

  // Fault in what the largest rows need, with huge pages and on all cores.
  const Index page = sysconf(_SC_PAGESIZE);
  const Index pages = std::min<Index>((Index{3} << 30) / page, sysconf(_SC_AVPHYS_PAGES) / 4);
  void* memory = std::aligned_alloc(page, pages * page);
  if (memory == nullptr) return;
  madvise(memory, pages * page, MADV_HUGEPAGE);
  on_all_cores(pages, [=](Index i) { static_cast<volatile char*>(memory)[i * page] = 0; });
  std::free(memory);
#endif
}

}  // namespace bench
