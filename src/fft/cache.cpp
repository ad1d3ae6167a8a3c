// A list of plans in the order of their last use, which is cut to a number and to a size.
#include "fft/cache.hpp"

#include <list>
#include <map>

#include "kiln/runtime/mutex.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln::detail::fourier {
namespace {

constexpr std::size_t max_plans = 256, max_bytes = std::size_t{256} << 20;
/// These are kept whatever their size, so that a loop over a few huge transforms plans them once.
constexpr std::size_t min_plans = 4;

struct Cache {
  using Entries = std::list<std::pair<PlanKey, std::shared_ptr<const CachedPlan>>>;

  Mutex mutex;
  /// The newest first.
  Entries entries;
  std::map<PlanKey, Entries::iterator> places;
  std::size_t bytes = 0;
};

}  // namespace

std::shared_ptr<const CachedPlan> find_plan(const PlanKey& key) {
  auto& cache = runtime::immortal<Cache>();
  const std::scoped_lock lock(cache.mutex);
  const auto found = cache.places.find(key);
  if (found == cache.places.end()) return nullptr;
  cache.entries.splice(cache.entries.begin(), cache.entries, found->second);
  return found->second->second;
}

void keep_plan(const PlanKey& key, const std::shared_ptr<const CachedPlan>& plan) {
  auto& cache = runtime::immortal<Cache>();
  Cache::Entries dropped;  // after the lock, since a plan may call its driver
  const std::scoped_lock lock(cache.mutex);
  if (cache.places.contains(key)) return;
  cache.entries.emplace_front(key, plan);
  cache.places.emplace(key, cache.entries.begin());
  cache.bytes += plan->bytes;
  // A capture would take a dropped table for an array that the program has dropped.
  if (runtime::current_recording() != nullptr) return;
  while (cache.entries.size() > (cache.bytes > max_bytes ? min_plans : max_plans)) {
    dropped.splice(dropped.begin(), cache.entries, std::prev(cache.entries.end()));
    cache.places.erase(dropped.front().first);
    cache.bytes -= dropped.front().second->bytes;
  }
}

}  // namespace kiln::detail::fourier
