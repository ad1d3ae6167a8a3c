// libgomp pins the main thread as it loads, perhaps before Kiln does, so the job's own mask cannot be noted
// in time. But a runtime draws its places from that mask, and tells what they are.
#include "runtime/process/affinity.hpp"

#include <algorithm>
#include <thread>

#if defined(__linux__)
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "runtime/support.hpp"
#endif

namespace kiln::runtime {
namespace {

int online_count() { return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1); }

}  // namespace

#if defined(__linux__)

namespace {

/// By their names, because a library that Python has loaded is not among the global symbols.
std::vector<std::string> openmp_runtimes() {
  const auto note = [](dl_phdr_info* library, std::size_t /*bytes*/, void* found) {
    const std::string_view path = library->dlpi_name;
    for (const char* name : {"/libgomp", "/libomp", "/libiomp"}) {
      if (path.find(name) != std::string_view::npos)
        static_cast<std::vector<std::string>*>(found)->emplace_back(path);
    }
    return 0;
  };
  std::vector<std::string> paths;
  dl_iterate_phdr(note, &paths);
  return paths;
}

std::vector<cpu_set_t> places_of(const std::string& path) {
  void* const runtime = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (runtime == nullptr) return {};
  const auto count = reinterpret_cast<int (*)()>(dlsym(runtime, "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(runtime, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(runtime, "omp_get_place_proc_ids"));
  std::vector<cpu_set_t> places(count != nullptr && size != nullptr && list != nullptr ? count() : 0);
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> processors(size(place));
    list(place, processors.data());
    for (const int processor : processors) CPU_SET(processor, &places[place]);
  }
  dlclose(runtime);
  return places;
}

bool openmp_may_pin() {
  const auto is_set = [](const char* name) { return !setting(name).empty(); };
  return std::ranges::any_of(std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"},
                             is_set);
}

std::optional<cpu_set_t> job_mask() {
  cpu_set_t main_thread;
  if (sched_getaffinity(getpid(), sizeof main_thread, &main_thread) != 0) return std::nullopt;
  cpu_set_t job = main_thread;
  // Asking starts a runtime that has not yet started, so it is done only where the answer can matter.
  if (CPU_COUNT(&job) == online_count() || !openmp_may_pin()) return job;
  for (const std::string& runtime : openmp_runtimes()) {
    const std::vector<cpu_set_t> places = places_of(runtime);
    // Any other mask is the choice of the program or of its MPI.
    if (std::ranges::none_of(places, [&](const cpu_set_t& place) { return CPU_EQUAL(&place, &main_thread); }))
      continue;
    for (const cpu_set_t& place : places) CPU_OR(&job, &job, &place);
  }
  return job;
}

}  // namespace

int processor_count() {
  const std::optional<cpu_set_t> job = job_mask();
  return job ? CPU_COUNT(&*job) : online_count();
}

std::vector<int> job_processors() {
  std::vector<int> numbers;
  const std::optional<cpu_set_t> job = job_mask();
  for (int number = 0; job && number < CPU_SETSIZE; ++number) {
    if (CPU_ISSET(number, &*job)) numbers.push_back(number);
  }
  return numbers;
}

Unpinned::Unpinned() {
  const std::optional<cpu_set_t> job = job_mask();
  changed_ = job && sched_getaffinity(0, sizeof own_, &own_) == 0 && !CPU_EQUAL(&own_, &*job) &&
             sched_setaffinity(0, sizeof *job, &*job) == 0;
}

Unpinned::~Unpinned() {
  if (changed_) sched_setaffinity(0, sizeof own_, &own_);
}

#else

int processor_count() { return online_count(); }
std::vector<int> job_processors() { return {}; }
Unpinned::Unpinned() = default;
Unpinned::~Unpinned() = default;

#endif

}  // namespace kiln::runtime
