// Keeps the plans that were used last, for all threads and devices.
#pragma once

#include <array>
#include <memory>

#include "fft/recipe.hpp"
#include "kiln/runtime/device.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::detail::fourier {

/// It does not change once it is made.
struct CachedPlan {
  virtual ~CachedPlan() = default;

  /// The memory that it holds.
  std::size_t bytes = 0;
};

/// What a type of plan depends on.
using PlanFacts = std::array<Index, 8>;

struct PlanKey {
  const void *type, *device;
  PlanFacts facts;

  auto operator<=>(const PlanKey&) const = default;
};

std::shared_ptr<const CachedPlan> find_plan(const PlanKey& key);
void keep_plan(const PlanKey& key, const std::shared_ptr<const CachedPlan>& plan);

/// The plan for these facts, which is made from `arguments` if it is not kept. No lock is held meanwhile.
template <class Plan, class... A>
std::shared_ptr<const Plan> cached_plan(Device device, const PlanFacts& facts, const A&... arguments) {
  static char type;
  const PlanKey key{&type, &device.state(), facts};
  if (const auto found = find_plan(key)) return std::static_pointer_cast<const Plan>(found);
  const runtime::DefaultFloatEnvironment floats;
  auto plan = std::make_shared<const Plan>(arguments...);
  keep_plan(key, plan);
  return plan;
}

}  // namespace kiln::detail::fourier
