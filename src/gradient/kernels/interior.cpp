#include "gradient/kernels/interior.hpp"

#include <algorithm>
#include <bit>

namespace kiln::gradient {
namespace {

using detail::Derived;
using detail::Family;
using detail::FamilyTrait;
using detail::OperandTrait;
using detail::source_bit;
using runtime::Area;

/// The value of a polynomial: a number, plus a multiple of each index.
struct Affine {
  Index constant = 0;
  std::array<Index, max_rank> steps{};
};

/// None if it is so large that the kernel's arithmetic may have wrapped round.
std::optional<Affine> evaluate(const FrozenLaunch& launch, detail::Polynomial polynomial) {
  constexpr Index limit = Index{1} << 56;
  Affine value;
  for (const detail::Monomial& term :
       std::span(launch.derivatives.monomials + polynomial.first, polynomial.count)) {
    Index product = term.coefficient;
    for (const std::uint32_t word : term.words) {
      if (word == detail::Monomial::none) break;
      Index wide = 0;
      std::int32_t narrow = 0;
      word % 2 != 0 ? std::memcpy(&narrow, &launch.block[word / 2], sizeof narrow)
                    : std::memcpy(&wide, &launch.block[word / 2], sizeof wide);
      if (__builtin_mul_overflow(product, wide + narrow, &product)) return std::nullopt;
    }
    if (product < -limit || product > limit) return std::nullopt;
    (term.axis == detail::Monomial::none ? value.constant : value.steps[term.axis]) += product;
  }
  return value;
}

bool has(const Family& family, FamilyTrait trait) { return (family.traits & bit(trait)) != 0; }

class InteriorRun {
 public:
  InteriorRun(const DerivedLaunch& general, std::span<const Binding> bindings)
      : general_(general),
        passes_(general),
        launch_(general.frozen()),
        bindings_(bindings),
        families_(launch_.derivatives.families, launch_.derivatives.family_count),
        rank_(launch_.range.size()) {}

  bool plan() {
    return is_dense() && find_box() && find_addresses() && stores_are_apart() && choose_passes();
  }

  void run() {
    std::uint64_t fresh = 0;
    Box fresh_box = inner_;
    for (const Box& box : {inner_, range_}) {
      if (fresh == 0) fresh = waive_zeros(fresh_box = box);
    }
    for (const Binding& binding : bindings_) {
      if (binding.zeros != nullptr) binding.zeros->settle();
    }
    fill_missing_shadows();
    for (const std::vector<std::size_t>& pass : gathers_) {
      Box owners = range_;
      for (const std::size_t family : pass) widen(owners, reach_of(family));
      enable(pass);
      passes_.state.fresh = &pass == &gathers_.front() ? fresh : 0;
      passes_.run(Derived::gather, owners, inner_, fresh_box);
    }
    if (launch_.kernel(Derived::shared) != nullptr && (active() & with_trait(OperandTrait::shared)) != 0)
      passes_.run(Derived::shared, inner_, inner_);
    scatter();
    DerivedLaunch(general_).run_outside(inner_);
  }

 private:
  detail::Sources active() const { return general_.state.active; }
  bool is_active(const Family& family) const { return (active() & source_bit(family.operand)) != 0; }

  detail::Sources with_trait(OperandTrait trait) const {
    detail::Sources operands = 0;
    for (std::size_t k = 0; k < launch_.slots.size(); ++k)
      operands |= (launch_.facts()[k].traits & bit(trait)) != 0 ? source_bit(k) : 0;
    return operands;
  }

  bool is_dense() const {
    const detail::CompiledKernel& subject = *launch_.kernel(Derived::subject)->compiled;
    const auto is_one = [&](std::uint32_t offset) {
      Index stride = 0;
      std::memcpy(&stride, &launch_.block[offset], sizeof stride);
      return stride == 1;
    };
    return std::ranges::all_of(std::span(subject.stride_slots, subject.stride_slot_count), is_one) &&
           std::ranges::all_of(launch_.range, [](const detail::RangeAxis& axis) { return axis.step == 1; });
  }

  /// Narrows the interior to where the value is not negative, if it follows one index. Returns whether it
  /// does.
  bool narrow(const Affine& value) {
    const auto moves = [](Index step) { return step != 0; };
    const auto axis = std::ranges::find_if(value.steps, moves) - value.steps.begin();
    if (std::ranges::count_if(value.steps, moves) != 1 || std::abs(value.steps[axis]) != 1) return false;
    if (value.steps[axis] > 0) inner_.first[axis] = std::max(inner_.first[axis], -value.constant);
    if (value.steps[axis] < 0) inner_.end[axis] = std::min(inner_.end[axis], value.constant + 1);
    return true;
  }

  bool holds_inside(const Affine& value) const {
    auto least = static_cast<long double>(value.constant);
    for (std::size_t axis = 0; axis < rank_; ++axis)
      least += static_cast<long double>(value.steps[axis]) *
               (value.steps[axis] > 0 ? inner_.first[axis] : inner_.end[axis] - 1);
    return least >= 0;
  }

  bool find_box() {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      range_.first[axis] = launch_.range[axis].begin;
      range_.end[axis] = range_.first[axis] + launch_.range[axis].extent;
    }
    inner_ = range_;
    std::vector<Affine> others;
    for (const auto& [polynomial, is_power_of_two] :
         std::span(launch_.derivatives.conditions, launch_.derivatives.condition_count)) {
      const std::optional<Affine> value = evaluate(launch_, polynomial);
      if (!value ||
          (is_power_of_two != 0 && !std::has_single_bit(static_cast<std::uint64_t>(value->constant))))
        return false;
      if (is_power_of_two == 0 && !narrow(*value)) others.push_back(*value);
    }
    return inner_.count(rank_) > 0 &&
           std::ranges::all_of(others, [&](const Affine& value) { return holds_inside(value); });
  }

  bool find_addresses() {
    return std::ranges::all_of(families_, [&](const Family& family) {
      const std::optional<Affine> address = evaluate(launch_, family.address);
      addresses_.push_back(address.value_or(Affine{}));
      return address &&
             std::ranges::all_of(address->steps, [&](Index step) { return step % family.bytes == 0; });
    });
  }

  /// The compiler has taken the families of a written operand to be distinct elements, in each iteration.
  bool stores_are_apart() const {
    for (std::size_t k = 0; k < families_.size(); ++k) {
      for (std::size_t other = 0; other < families_.size() && has(families_[k], FamilyTrait::stored);
           ++other) {
        if (other == k || families_[other].operand != families_[k].operand) continue;
        const Index distance = addresses_[other].constant - addresses_[k].constant;
        if (addresses_[other].steps != addresses_[k].steps ||
            (distance < Index{families_[k].bytes} && -distance < Index{families_[other].bytes}))
          return false;
      }
    }
    return true;
  }

  /// A family's elements of the shadow, for the iterations in a box.
  Lattice elements_of(std::size_t family, const Box& box) const {
    const Affine& address = addresses_[family];
    Lattice elements{
        reinterpret_cast<std::uintptr_t>(general_.shadow(families_[family].operand)) + address.constant,
        families_[family].bytes,
        static_cast<int>(rank_),
        {},
        address.steps};
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      elements.first += address.steps[axis] * box.first[axis];
      elements.extents[axis] = box.end[axis] - box.first[axis];
    }
    return elements;
  }

  /// The iterations whose own elements of the family the interior touches.
  Box reach_of(std::size_t family) const {
    Box reach = inner_;
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      reach.first[axis] += families_[family].lowest[axis];
      reach.end[axis] += families_[family].highest[axis];
    }
    return reach;
  }

  void widen(Box& box, const Box& other) const {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      box.first[axis] = std::min(box.first[axis], other.first[axis]);
      box.end[axis] = std::max(box.end[axis], other.end[axis]);
    }
  }

  bool is_added_to(std::size_t family) const {
    return is_active(families_[family]) &&
           (has(families_[family], FamilyTrait::gathered) || has(families_[family], FamilyTrait::scattered));
  }

  bool reaches_distinct_elements() const {
    for (std::size_t k = 0; k < families_.size(); ++k) {
      if (is_added_to(k) && !elements_of(k, reach_of(k)).has_distinct_elements()) return false;
    }
    return true;
  }

  /// A guard may keep a stencil off the ends of its rows. Then neighbours past the range would seem to be
  /// elements of other rows, so their iterations are left to the general kernel.
  void keep_neighbours_in_range() {
    for (std::size_t k = 0; k < families_.size(); ++k) {
      for (std::size_t axis = 1; axis < rank_ && is_added_to(k); ++axis) {
        inner_.first[axis] = std::max(inner_.first[axis], range_.first[axis] - families_[k].lowest[axis]);
        inner_.end[axis] = std::min(inner_.end[axis], range_.end[axis] - families_[k].highest[axis]);
      }
    }
  }

  /// Deals the families out to passes, so that no two of one pass overlap.
  bool choose_passes() {
    if (!reaches_distinct_elements()) keep_neighbours_in_range();
    if (inner_.count(rank_) == 0 || !reaches_distinct_elements()) return false;
    std::vector<Area> areas(families_.size(), Area(nullptr, 0));
    // The first pass of `scatter` is the one that clears, so what is both read and stored must be in that.
    for (const bool is_stored : {true, false}) {
      for (std::size_t k = 0; k < families_.size(); ++k) {
        const Family& family = families_[k];
        if (!is_added_to(k) || has(family, FamilyTrait::stored) != is_stored) continue;
        areas[k] = elements_of(k, reach_of(k)).area();
        auto& passes = has(family, FamilyTrait::gathered) ? gathers_ : scatters_;
        const auto meets = [&](std::size_t other) { return areas[k].overlaps(areas[other]); };
        auto pass = std::ranges::find_if(
            passes, [&](const auto& members) { return std::ranges::none_of(members, meets); });
        if (pass != passes.begin() && is_stored) return false;
        if (pass != passes.begin() && &passes == &scatters_ && may_contend(family)) {
          for (const std::size_t other : passes.front())
            contended_ |= meets(other) ? source_bit(families_[other].operand) : 0;
          contended_ |= source_bit(family.operand);
          pass = passes.begin();
        }
        (pass != passes.end() ? *pass : passes.emplace_back()).push_back(k);
      }
    }
    return true;
  }

  /// On a GPU, atomic additions cost less than a second pass.
  bool may_contend(const Family& family) const {
    return !launch_.is_on_cpu() && (with_trait(OperandTrait::writes) & source_bit(family.operand)) == 0;
  }

  OwedZeros* zeros_of(const Family& family) const {
    return bindings_[*launch_.slots[family.operand].listed].zeros;
  }

  /// Returns the families of the first gather whose owed zeros are just their elements in the box.
  std::uint64_t waive_zeros(const Box& box) const {
    std::uint64_t fresh = 0;
    if (gathers_.empty()) return fresh;
    for (const std::size_t k : gathers_.front()) {
      OwedZeros* zeros = zeros_of(families_[k]);
      const Lattice elements = elements_of(k, box);
      Box reach = reach_of(k);
      widen(reach, box);
      const auto shares_shadow = [&](std::size_t other) {
        return other != k && zeros_of(families_[other]) == zeros;
      };
      if (zeros != nullptr && elements_of(k, reach).has_distinct_elements() &&
          (box == inner_ || std::ranges::none_of(gathers_.front(), shares_shadow)) &&
          zeros->waive(elements.area()))
        fresh |= std::uint64_t{1} << k;
    }
    return fresh;
  }

  /// The passes do not test whether what they take adjoints from has a shadow. And a processor is slow to
  /// skip the lanes of a vector at a null address.
  void fill_missing_shadows() {
    const auto some = static_cast<std::size_t>(std::countr_zero(active()));
    const FrozenOperand& sample = launch_.slots[some];
    const std::uintptr_t lowest = (sample.area().begin() + 7) / 8 * 8;
    const detail::Sources shared = with_trait(OperandTrait::shared);
    for (std::size_t k = 0; k < launch_.slots.size(); ++k) {
      const FrozenOperand& slot = launch_.slots[k];
      if (!slot.listed || ((active() | launch_.derivatives.facts->irregular) & source_bit(k)) != 0) continue;
      if (!launch_.operands[*slot.listed].writes) {
        if (launch_.is_on_cpu() && (shared & source_bit(k)) == 0)
          passes_.set_shadow(k, general_.shadow(some));
        continue;
      }
      const Area area = slot.area();
      const detail::Buffer zeros = zeroed(area.end() - area.begin());
      passes_.set_shadow(k, static_cast<std::byte*>(zeros.data()) + (slot.pointer - area.begin()));
    }
    const void* word = lowest + 8 <= sample.area().end()
                           ? general_.shadow(some) + static_cast<std::ptrdiff_t>(lowest - sample.pointer)
                           : zeroed(8).data();
    passes_.state.ranges = static_cast<const detail::ShadowRange*>(word);
  }

  detail::Buffer zeroed(std::size_t bytes) {
    const std::byte zero{};
    detail::fill_bytes(launch_.queue,
                       scratch_.emplace_back(detail::Buffer::allocate(launch_.queue.device(), bytes)), 0,
                       &zero, 1, bytes);
    return scratch_.back();
  }

  void enable(std::span<const std::size_t> families) {
    std::ranges::fill(passes_.state.enabled, 0);
    for (const std::size_t family : families) passes_.state.enabled[family / 32] |= 1U << family % 32;
  }

  /// The one family of an operand, if the kernel stores to it in every iteration.
  std::optional<std::size_t> only_store_to(std::size_t operand) const {
    const auto is_its = [&](const Family& family) { return family.operand == operand; };
    const auto found = std::ranges::find_if(families_, is_its);
    if (std::ranges::count_if(families_, is_its) != 1 || !has(*found, FamilyTrait::always_stored))
      return std::nullopt;
    return found - families_.begin();
  }

  void scatter() {
    for (std::size_t pass = scatters_.size(); pass > 1; --pass) {
      enable(scatters_[pass - 1]);
      passes_.run(Derived::scatter, inner_, inner_);
    }
    enable(scatters_.empty() ? std::span<const std::size_t>() : scatters_.front());
    detail::Sources cleared = 0;
    for (const Family& family : families_)
      cleared |= has(family, FamilyTrait::stored) && is_active(family) ? source_bit(family.operand) : 0;
    // If the pass reads nothing, it can wait: the next adjoint may well overwrite its zeros.
    const bool only_clears = std::ranges::all_of(families_, [](const Family& family) {
      return has(family, FamilyTrait::gathered) ||
             (has(family, FamilyTrait::always_stored) && !has(family, FamilyTrait::scattered));
    });
    for (std::size_t operand = 0; operand < launch_.slots.size() && only_clears; ++operand) {
      const std::optional<std::size_t> family =
          (cleared & source_bit(operand)) != 0 ? only_store_to(operand) : std::nullopt;
      if (!family || zeros_of(families_[*family]) == nullptr || !is_alone_in_its_shadow(operand)) continue;
      *zeros_of(families_[*family]) = OwedZeros(elements_of(*family, inner_).area(), clearing(operand));
      cleared -= source_bit(operand);
    }
    passes_.state.cleared = cleared;
    passes_.state.contended = contended_;
    if (cleared != 0 || !scatters_.empty()) passes_.run(Derived::scatter, inner_, inner_);
  }

  bool is_alone_in_its_shadow(std::size_t operand) const {
    const OwedZeros* own = bindings_[*launch_.slots[operand].listed].zeros;
    return std::ranges::count(bindings_, own, &Binding::zeros) == 1;
  }

  std::function<void()> clearing(std::size_t operand) const {
    DerivedLaunch later = passes_;
    later.state = {};
    later.state.cleared = source_bit(operand);
    for (std::size_t other = 0; other < launch_.slots.size(); ++other) {
      if (other != operand) later.set_shadow(other, nullptr);
    }
    return [later, box = inner_]() mutable { later.run(Derived::scatter, box, box); };
  }

  const DerivedLaunch& general_;
  DerivedLaunch passes_;
  const FrozenLaunch& launch_;
  std::span<const Binding> bindings_;
  std::span<const Family> families_;
  std::size_t rank_;
  Box range_, inner_;
  std::vector<Affine> addresses_;
  /// The families of each pass.
  std::vector<std::vector<std::size_t>> gathers_, scatters_;
  detail::Sources contended_ = 0;
  std::vector<detail::Buffer> scratch_;
};

}  // namespace

bool run_by_interior(const DerivedLaunch& general, std::span<const Binding> bindings) {
  const FrozenLaunch& launch = general.frozen();
  const bool has_passes = launch.kernel(Derived::gather) != nullptr ||
                          launch.kernel(Derived::shared) != nullptr ||
                          launch.kernel(Derived::scatter) != nullptr;
  if (!has_passes || launch.is_aliased || general.state.active == 0 ||
      (general.state.active & launch.derivatives.facts->irregular) != 0)
    return false;
  InteriorRun run(general, bindings);
  if (!run.plan()) return false;
  run.run();
  return true;
}

}  // namespace kiln::gradient
