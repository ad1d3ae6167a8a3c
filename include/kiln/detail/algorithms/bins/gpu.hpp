// The GPU body that adds terms into bins. A term goes to the first of three places that takes it: the item's
// own sum of a run of terms for one bin, a slot in the group's local memory, or the table in global memory.
#pragma once

#include "kiln/detail/algorithms/bins/plan.hpp"
#include "kiln/detail/expression/arithmetic.hpp"
#include "kiln/kernel/local.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Sum, class Terms>
struct GroupBins {
  using Fetched = decltype(std::declval<Terms>().fetch(0));
  static constexpr int depth = fitting<Fetched>(64, 8);
  static constexpr std::uint32_t vacant = ~0U;

  BinPlan plan;
  Terms terms;
  T* tables;

  void operator()() const {
    const Item<1> item = current_item();
    const auto own = static_cast<std::uint32_t>(item.local(0));
    const auto items = static_cast<std::uint32_t>(item.group_size());
    Sum* const sums = dynamic_local<Sum>(item);
    const Places places{tables + (plan.tables > 1 ? item.group(0) % plan.tables * plan.pitch : 0), sums,
                        reinterpret_cast<std::uint32_t*>(sums + plan.slots),
                        own & ((1U << plan.copy_bits) - 1)};
    for (std::uint32_t slot = own; slot < plan.slots; slot += items) {
      sums[slot] = 0;
      if (plan.hash_bits != 0) places.owners[slot] = vacant;
    }
    item.barrier();

    Index run_bin = -1;
    Sum run = 0;
    const auto add_to_run = [&](Index bin, const auto& value) {
      if (bin != run_bin && run_bin >= 0) add(places, run_bin, run);
      run = bin == run_bin ? static_cast<Sum>(Add{}(run, static_cast<Sum>(value))) : static_cast<Sum>(value);
      run_bin = bin;
    };
    const Index end = lesser((item.group(0) + 1) * plan.share, plan.size);
    KILN_DETAIL_UNROLL(1)
    for (Index i = item.group(0) * plan.share + own; i < end; i += depth * items) {
      Slots<Fetched, depth> fetched;
      unroll<depth>([&](int k) { fetched.values[k] = terms.fetch(i + k * items < end ? i + k * items : i); });
      unroll<depth>([&](int k) {
        if (i + k * items < end) terms.add_to(fetched.values[k], add_to_run);
      });
    }
    if (run_bin >= 0) add(places, run_bin, run);
    item.barrier();

    const std::uint32_t copies = plan.hash_bits != 0 ? 1 : 1U << plan.copy_bits;
    for (std::uint32_t first = own * copies; first < plan.slots; first += items * copies) {
      Sum total = 0;
      // Each item starts at another copy, which is in another bank of local memory.
      for (std::uint32_t k = 0; k < copies; ++k)
        total = Add{}(total, sums[first + ((k + own) & (copies - 1))]);
      const std::uint32_t bin = plan.hash_bits != 0 ? places.owners[first] : first >> plan.copy_bits;
      if (total != 0) kiln::atomic_add(places.table[bin], static_cast<T>(total));
    }
  }

 private:
  struct Places {
    T* table;
    Sum* sums;
    /// If slots are hashed, the bin that has each.
    std::uint32_t* owners;
    std::uint32_t copy;
  };

  void add(const Places& places, Index bin, const Sum& value) const {
    const auto number = static_cast<std::uint32_t>(bin);
    std::uint32_t slot = number << plan.copy_bits | places.copy;
    bool has_slot = plan.slots != 0;
    if (plan.hash_bits != 0) {
      // A hot bin is likely to come early, while its slot is vacant.
      slot = slot * 0x9e3779b9U >> (32 - plan.hash_bits);
      std::uint32_t owner = kiln::atomic_load(places.owners[slot], Order::relaxed, Scope::group);
      if (owner == vacant)
        owner =
            kiln::atomic_compare_exchange(places.owners[slot], vacant, number, Order::relaxed, Scope::group);
      has_slot = owner == number || owner == vacant;
    }
    if (has_slot) {
      kiln::atomic_add(places.sums[slot], value, Order::relaxed, Scope::group);
    } else {
      kiln::atomic_add(places.table[bin], static_cast<T>(value));
    }
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
