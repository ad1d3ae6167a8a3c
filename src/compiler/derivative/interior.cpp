#include "compiler/derivative/interior.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/derivative/edges.hpp"
#include "compiler/derivative/reverse.hpp"
#include "compiler/derivative/shadows.hpp"
#include "compiler/images.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/slots.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using detail::FamilyTrait;
using detail::OperandTrait;

constexpr std::int64_t widest_shift = 8;
constexpr int most_conditions = 3;

/// An address that an access has where some conditions hold.
struct Alternative {
  SmallVector<std::pair<Value*, bool>, 2> conditions;
  Address address;
};

struct Access {
  Instruction* instruction;
  Regions regions;
  /// Empty unless all are regular.
  SmallVector<Alternative, 1> alternatives;
};

/// Takes whole steps along the axes out of an address.
Shift take_shift(Polynomial& address, unsigned rank) {
  Shift shift{};
  for (unsigned axis = 0; axis < rank; ++axis) {
    const Polynomial step = address.part(static_cast<int>(axis));
    if (step.terms.size() != 1) continue;
    const auto& [factors, size] = *step.terms.begin();
    // What is left along the last axis chooses a member of the element. Along another it may be negative.
    const std::int64_t rounding = axis + 1 == rank ? 0 : size / 2;
    const std::int64_t steps = divideFloorSigned(address.coefficient(factors) + rounding, size);
    if (std::abs(steps) > widest_shift) continue;
    shift[axis] = static_cast<std::int32_t>(steps);
    address = address - step * steps;
  }
  return shift;
}

/// How much arithmetic and how many loads it takes to compute these.
std::size_t cost_of(ArrayRef<Value*> values) {
  SmallSetVector<Value*, 32> parts(values.begin(), values.end());
  std::size_t cost = 0;
  for (std::size_t next = 0; next < parts.size(); ++next) {
    auto* part = dyn_cast<Instruction>(parts[next]);
    if (part == nullptr || part->getType()->isPointerTy()) continue;
    const bool is_dear = part->getOpcode() == Instruction::FDiv ||
                         (isa<CallInst>(part) && !mark_of(*part) && !isa<IntrinsicInst>(part));
    cost += !is_real(part->getType()) ? 0 : is_dear ? 8 : 1;
    parts.insert_range(part->operand_values());
  }
  return cost;
}

class Sorter {
 public:
  Sorter(const Subject& subject, Derivatives& derivatives)
      : subject_(subject), derivatives_(derivatives), interior_{copy_of(subject.kernel), {}, {}} {}

  std::optional<Interior> run() && {
    Kernel& kernel = interior_.adjoint;
    assume_unit_strides(kernel.entry(), subject_.compiled.stride_slots);
    clean_up(*kernel.module);
    prepare_to_reverse(kernel.entry());
    leave_out_edges(kernel, subject_.rank, subject_.operands, assumptions_);
    forward_stores(kernel, subject_.operands);
    if (!mark_sites()) return std::nullopt;
    const AdjointFacts facts =
        reverse_kernel(kernel.entry(), subject_.operands, subject_.layout, Aliasing::none, tight_stack_bytes);
    if (!facts.refusal.empty() || facts.can_overflow) return std::nullopt;
    tidy_adjoint(kernel);
    lower_private_shadows(kernel.entry(), subject_.operands);
    if (!keeps_sites()) return std::nullopt;
    gather_if_cheaper();
    if (interior_.families.size() > detail::max_families) return std::nullopt;
    for (const auto [operand, needed_for] : zip(derivatives_.operands, facts.needed_for))
      operand.needed_for |= needed_for;
    derivatives_.facts.irregular = irregular_ | facts.obstructed;
    record();
    return std::move(interior_);
  }

 private:
  bool has(const Region& operand, OperandTrait trait) const {
    return !operand.is_variable() && (derivatives_.operands[operand.number].traits & bit(trait)) != 0;
  }

  bool add_alternatives(Access& access, Memory& memory, Evaluator& evaluator,
                        SmallVector<std::pair<Value*, bool>, 2> conditions) {
    evaluator.forget();
    evaluator.ranges.clear();
    evaluator.take_open_condition();
    const std::optional<Address> address = evaluator.address_of(address_of(*access.instruction), memory);
    Value* open = evaluator.take_open_condition();
    if (address && is_regular(address->bytes, subject_.rank)) {
      access.alternatives.push_back({conditions, *address});
      // A range that fails only under some condition still fails, which costs speed alone.
      assumptions_.not_negative.merge(evaluator.ranges);
      return true;
    }
    const auto* computed = dyn_cast_or_null<Instruction>(open);
    if (computed == nullptr || conditions.size() == most_conditions ||
        !dominators_->dominates(computed, access.instruction))
      return false;
    conditions.emplace_back(open, false);
    const bool are_regular = all_of(std::array{true, false}, [&](bool holds) {
      conditions.back().second = holds;
      evaluator.suppose(open, holds);
      return add_alternatives(access, memory, evaluator, conditions);
    });
    evaluator.suppose(open, std::nullopt);
    return are_regular;
  }

  /// The accesses that matter: the loads that have adjoints, and all accesses to what is written.
  std::vector<Access> find_accesses(Memory& memory, const Activity& activity) {
    std::vector<Access> accesses;
    for (Instruction& each : instructions(interior_.adjoint.entry())) {
      if (address_of(each) == nullptr) continue;
      Access access{&each, memory.regions_of(address_of(each)), {}};
      if (auto* copy = dyn_cast<MemTransferInst>(&each))
        access.regions.append(memory.regions_of(copy->getRawSource()));
      if (all_of(access.regions, std::mem_fn(&Region::is_variable)) ||
          !(activity.is_active(each) ||
            any_of(access.regions, [&](const Region* region) { return has(*region, OperandTrait::writes); })))
        continue;
      Evaluator evaluator;
      if (!isa<LoadInst, StoreInst>(each) || each.isAtomic() ||
          !add_alternatives(access, memory, evaluator, {}))
        access.alternatives.clear();
      accesses.push_back(std::move(access));
    }
    return accesses;
  }

  /// Takes out of `accesses` those to written operands that need no families: the operands that are only
  /// added to, and those of integers that are never read. Returns whether all that is left of such operands
  /// is regular.
  bool excuse_writes(std::vector<Access>& accesses) {
    Sources added = 0, stored = 0, other = 0;
    for (const Access& access : accesses) {
      Instruction& each = *access.instruction;
      const bool is_plain_write = is_write(each) && !isa<MemTransferInst>(each) && each.use_empty();
      const bool is_integer = is_plain_write && (isa<MemSetInst>(each) || !is_real(each.getAccessType()));
      for (const Region* region : access.regions)
        (is_integer ? stored : is_plain_write && Activity::accumulates(each) ? added : other) |= region->bit;
    }
    irregular_ = stored & ~added & ~other;
    const Sources excused = irregular_ | (added & ~stored & ~other);
    erase_if(accesses, [&](const Access& access) {
      return all_of(access.regions, [&](const Region* region) { return (region->bit & excused) != 0; });
    });
    return none_of(accesses, [&](const Access& access) {
      return access.alternatives.empty() &&
             any_of(access.regions, [&](const Region* region) { return has(*region, OperandTrait::writes); });
    });
  }

  /// The passes read the adjoint of a stored element before any clears it, so no access may follow its store.
  static bool stores_come_last(ArrayRef<Access> accesses, const LoopInfo& loops) {
    Order order(loops);
    const auto may_meet = [](const Access& a, const Access& b) {
      return any_of(a.alternatives, [&](const Alternative& first) {
        return any_of(b.alternatives, [&](const Alternative& second) {
          const auto excludes = [&](const auto& each) {
            return is_contained(second.conditions, std::pair(each.first, !each.second));
          };
          return first.address.operand == second.address.operand &&
                 first.address.bytes == second.address.bytes && none_of(first.conditions, excludes);
        });
      });
    };
    return none_of(accesses, [&](const Access& store) {
      return isa<StoreInst>(store.instruction) && any_of(accesses, [&](const Access& later) {
               return may_meet(store, later) &&
                      order.may_precede(*store.instruction, *later.instruction, true);
             });
    });
  }

  bool mark_sites() {
    Function& entry = interior_.adjoint.entry();
    Memory memory(entry, subject_.operands);
    const Activity activity(entry, memory);
    const LoopInfo loops(dominators_.emplace(entry));
    const PostDominatorTree joins(entry);
    std::vector<Access> accesses = find_accesses(memory, activity);
    if (!excuse_writes(accesses) || !stores_come_last(accesses, loops)) return false;
    // Another pass would run such a loop once more, for the iteration's own element.
    Sources shared_in_loops = 0;
    for (const Access& access : accesses) {
      if (!access.alternatives.empty() || loops.getLoopFor(access.instruction->getParent()) == nullptr)
        continue;
      for (const Region* region : access.regions) shared_in_loops |= region->bit;
    }
    for (const Access& access : accesses) {
      const bool is_shared = access.alternatives.empty() || all_of(access.regions, [&](const Region* region) {
                               return (region->bit & shared_in_loops) != 0;
                             });
      if (!is_shared) {
        mark_site(access, activity, joins.dominates(access.instruction->getParent(), &entry.getEntryBlock()));
        continue;
      }
      for (const Region* region : access.regions) shared_ |= region->bit;
    }
    return true;
  }

  void mark_site(const Access& access, const Activity& activity, bool is_certain) {
    Instruction& instruction = *access.instruction;
    std::uint32_t traits = activity.is_active(instruction) ? bit(FamilyTrait::scattered) : 0;
    if (isa<StoreInst>(instruction)) {
      traits = bit(FamilyTrait::stored) |
               (is_certain && access.alternatives.size() == 1 ? bit(FamilyTrait::always_stored) : 0);
    }
    Emitter emit(instruction);
    Value* choice = emit.getInt32(0);
    auto& choices = interior_.sites.emplace_back();
    for (const auto& [conditions, address] : access.alternatives) {
      Value* is_chosen = emit.getTrue();
      for (const auto& [condition, holds] : conditions)
        is_chosen = emit.CreateLogicalAnd(is_chosen, holds ? condition : emit.CreateNot(condition));
      if (!choices.empty()) choice = emit.CreateSelect(is_chosen, emit.getInt32(choices.size()), choice);
      choices.push_back(
          {family_of({address.operand->number, address.bytes, instruction.getAccessType(), traits},
                     interior_.families),
           {}});
    }
    Use& pointer = instruction.getOperandUse(isa<StoreInst>(instruction) ? 1 : 0);
    pointer = emit.mark(Mark::site, pointer->getType(),
                        {pointer, emit.getInt32(interior_.sites.size() - 1), choice});
  }

  static unsigned family_of(const Family& wanted, std::vector<Family>& families) {
    const auto found = find_if(families, [&](const Family& each) {
      return each.operand == wanted.operand && each.address == wanted.address && each.type == wanted.type;
    });
    const unsigned number = found - families.begin();
    if (found == families.end()) families.push_back(wanted);
    families[number].traits |= wanted.traits;
    return number;
  }

  /// Whether only the marks of shared or excused operands have no site.
  bool keeps_sites() {
    Function& entry = interior_.adjoint.entry();
    Memory memory(entry, subject_.operands);
    return all_of(instructions_of<CallInst>(entry), [&](CallInst* mark) {
      if (!is_shadow_mark(*mark) || mark_of(*mark) == Mark::get || site_of(*mark)) return true;
      const Sources allowed = mark_of(*mark) == Mark::add ? shared_ : irregular_;
      return all_of(memory.regions_of(mark->getArgOperand(0)),
                    [&](const Region* region) { return (region->bit & allowed) != 0; });
    });
  }

  /// A gather computes each neighbour's term anew. Scattering computes all at once, but in a pass of its own
  /// for each of the families that overlap.
  void gather_if_cheaper() {
    std::vector<Family> gathered, others;
    std::vector<Choice> moved;
    std::map<unsigned, std::vector<Shift>> shifts;
    for (Family family : interior_.families) {
      const bool may_gather = (derivatives_.operands[family.operand].traits & bit(OperandTrait::writes)) == 0;
      const Shift shift = may_gather ? take_shift(family.address, subject_.rank) : Shift{};
      if (may_gather) family.traits = bit(FamilyTrait::gathered);
      moved.push_back({family_of(family, may_gather ? gathered : others), shift});
      if (may_gather) shifts[moved.back().family].push_back(shift);
      // The others are numbered from the end for now.
      if (!may_gather) moved.back().family = ~moved.back().family;
    }
    std::size_t passes = 1;
    for (const auto& [number, all] : shifts) {
      passes = std::max(passes, all.size());
      centre(gathered[number], all, number, moved);
    }
    if (passes == 1 || gathered.size() > detail::max_gathered_families || !is_cheaper(moved, passes)) return;
    for (Choice& choice : moved) {
      if (choice.family >= gathered.size()) choice.family = gathered.size() + ~choice.family;
    }
    for (auto& choices : interior_.sites) {
      for (Choice& choice : choices) choice = moved[choice.family];
    }
    interior_.families = gathered;
    append_range(interior_.families, others);
  }

  /// Makes the middle of its neighbours the family's own element, which is then likely to be the one stored
  /// to.
  void centre(Family& family, ArrayRef<Shift> shifts, unsigned number, std::vector<Choice>& choices) const {
    for (unsigned axis = 0; axis < subject_.rank; ++axis) {
      const auto [lowest, highest] =
          std::ranges::minmax(shifts, {}, [&](const Shift& shift) { return shift[axis]; });
      const std::int32_t middle = (lowest[axis] + highest[axis]) / 2;
      family.address = family.address + family.address.part(static_cast<int>(axis)) * middle;
      for (Choice& choice : choices) choice.shift[axis] -= choice.family == number ? middle : 0;
    }
  }

  bool is_cheaper(ArrayRef<Choice> moved, std::size_t passes) const {
    constexpr std::size_t cost_of_pass = 40;
    std::map<Shift, SmallVector<Value*>> terms;
    SmallVector<Value*> all;
    for (CallInst* add : marks_in(interior_.adjoint.entry(), Mark::add)) {
      const std::optional<unsigned> site = site_of(*add);
      if (!site) continue;
      all.push_back(add->getArgOperand(1));
      for (const Choice& choice : interior_.sites[*site])
        terms[moved[choice.family].shift].push_back(all.back());
    }
    std::size_t cost = 0;
    for (const auto& [shift, values] : terms) cost += cost_of(values);
    return cost <= passes * (cost_of(all) + cost_of_pass);
  }

  detail::Polynomial record(const Polynomial& value) {
    const auto first = static_cast<std::uint32_t>(derivatives_.monomials.size());
    for (const auto& [factors, coefficient] : value.terms) {
      detail::Monomial& monomial = derivatives_.monomials.emplace_back(coefficient);
      copy(factors.words, monomial.words);
      monomial.axis = static_cast<std::uint32_t>(factors.axis);
    }
    return {first, static_cast<std::uint32_t>(value.terms.size())};
  }

  void record() {
    for (const Polynomial& value : assumptions_.not_negative) {
      if (value.as_constant().value_or(-1) < 0) derivatives_.conditions.push_back({record(value), 0});
    }
    for (const Polynomial& value : assumptions_.powers_of_two)
      derivatives_.conditions.push_back({record(value), 1});
    for (const Family& family : interior_.families) {
      const std::uint32_t bytes = interior_.adjoint.module->getDataLayout().getTypeStoreSize(family.type);
      derivatives_.families.push_back({record(family.address), family.operand, bytes, family.traits});
    }
    for (const auto& choices : interior_.sites) {
      for (const auto& [number, shift] : choices) {
        detail::Family& family = derivatives_.families[number];
        for (unsigned axis = 0; axis < subject_.rank; ++axis) {
          family.lowest[axis] = std::min(family.lowest[axis], shift[axis]);
          family.highest[axis] = std::max(family.highest[axis], shift[axis]);
        }
      }
    }
    for (const auto [number, operand] : enumerate(derivatives_.operands))
      operand.traits |= (shared_ & detail::source_bit(number)) != 0 ? bit(OperandTrait::shared) : 0;
  }

  const Subject& subject_;
  Derivatives& derivatives_;
  Interior interior_;
  Assumptions assumptions_;
  std::optional<DominatorTree> dominators_;
  Sources irregular_ = 0, shared_ = 0;
};

}  // namespace

std::optional<unsigned> site_of(const CallInst& mark) {
  const Value& address = *mark.getArgOperand(0);
  const auto* number =
      mark_of(address) == Mark::site ? dyn_cast<ConstantInt>(cast<User>(address).getOperand(1)) : nullptr;
  return number != nullptr ? std::optional<unsigned>(number->getZExtValue()) : std::nullopt;
}

std::optional<Interior> find_interior(const Subject& subject, Derivatives& derivatives) {
  if (derivatives.facts.reads_indirectly != 0 || derivatives.facts.writes_indirectly != 0 ||
      subject.operands.size() > detail::distinct_sources ||
      !calls_to(*subject.kernel.module, Primitive::stack_bytes).empty())
    return std::nullopt;
  return Sorter(subject, derivatives).run();
}

}  // namespace kiln::compiler::derivative
