#include "compiler/derivative/passes.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "compiler/derivative/frames.hpp"
#include "compiler/derivative/products.hpp"
#include "compiler/derivative/reverse.hpp"
#include "compiler/derivative/shadows.hpp"
#include "compiler/derivative/sums.hpp"
#include "compiler/images.hpp"
#include "compiler/optimize.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using Axis = detail::DerivativeAxis;
using detail::DerivativeState;
using detail::Derived;
using detail::FamilyTrait;
using detail::Frame;

/// Whether all positions from `first` to `last`, less the shifts, are in a box.
Value* is_within(Framer& framer, const Position& first, const Position& last, const Shift& lowest,
                 const Shift& highest, Index Axis::* begin, Index Axis::* end) {
  Emitter& emit = framer.emit();
  Value* is = emit.getTrue();
  for (unsigned axis = 0; axis < first.size(); ++axis) {
    Value* after_begin = emit.CreateICmpSGE(first[axis], emit.plus(framer.axis(axis, begin), highest[axis]));
    Value* before_end = emit.CreateICmpSLT(last[axis], emit.plus(framer.axis(axis, end), lowest[axis]));
    is = emit.CreateAnd(emit.CreateAnd(after_begin, before_end), is);
  }
  return is;
}

/// Writes `gather` or `scatter`. In both, an iteration first works out what becomes of its element of each
/// family, and then makes those changes.
class FamilyPass {
 public:
  FamilyPass(bool gathers, const Interior& interior, const Subject& subject, PassTarget target)
      : gathers_(gathers), interior_(interior), subject_(subject), layout_(subject.layout), target_(target) {
    for (const auto& choices : interior.sites) {
      for (const auto& [family, shift] : choices) {
        if (is_own(family)) shifts_.insert(shift);
      }
    }
  }

  std::optional<Pass> make() && {
    if (shifts_.empty()) return std::nullopt;
    Kernel kernel = copy_of(interior_.adjoint);
    const Frame frame = is_short(kernel.entry()) ? Frame::deep_tiles : Frame::tiles;
    collect(kernel);
    Framer framer(kernel, layout_);
    const auto visit = [&](const Visit& each) { this->visit(framer, each); };
    const auto commit = [&] { this->commit(framer); };
    Shift lowest{}, highest{};
    for (const Shift& shift : shifts_) {
      std::ranges::transform(lowest, shift, lowest.begin(), std::ranges::min);
      std::ranges::transform(highest, shift, highest.begin(), std::ranges::max);
    }
    const auto is_easy = [&](const Position& first, const Position& last) {
      return is_within(framer, first, last, lowest, highest, &Axis::inner_first, &Axis::inner_end);
    };
    Framing framing{
        .frame = frame, .on_cpu = target_.is_cpu, .rank = subject_.rank, .visit = visit, .commit = commit};
    if (gathers_) framing.is_easy = is_easy;
    framing.margins = {highest[subject_.rank - 1], -lowest[subject_.rank - 1]};
    framer.finish(framing);
    lower_shadows(kernel.entry(), subject_.operands, layout_, /*all_exist=*/true);
    erase_marks(kernel.entry(), Mark::site);
    return Pass{std::move(kernel), frame};
  }

 private:
  /// What one iteration does to its element of one family.
  struct Change {
    const Family* family;
    Value* address;
    Value *sum, *adds, *zeroes;
  };

  bool is_own(unsigned family) const {
    const Family& own = interior_.families[family];
    return gathers_ ? own.is(FamilyTrait::gathered)
                    : own.is(FamilyTrait::scattered) || own.is(FamilyTrait::stored);
  }

  /// Makes an iteration that ends in a `Mark::add` and a `Mark::clear` for each family, whose sites are the
  /// families' numbers. It has one more index, which is 1 if all its neighbours are in the interior.
  void collect(Kernel& kernel) {
    Framer framer(kernel, layout_);
    Emitter& emit = framer.emit();
    const auto index = [&](unsigned axis) {
      return emit.mark(Mark::position, emit.getInt64Ty(), emit.getInt32(axis));
    };
    for (const auto [number, family] : enumerate(interior_.families)) {
      if (!is_own(number)) continue;
      Type* type = is_real(family.type) ? family.type : emit.getFloatTy();
      totals_[number] = {emit.variable(nothing(type)), emit.variable(emit.getFalse()),
                         emit.variable(emit.getFalse())};
    }
    for (const Shift& shift : shifts_) {
      Position own, source;
      for (unsigned axis = 0; axis < subject_.rank; ++axis) {
        own.push_back(index(axis));
        source.push_back(emit.plus(own.back(), -shift[axis]));
      }
      Value* runs = emit.getTrue();
      if (gathers_) {
        runs = is_within(framer, own, own, shift, shift, &Axis::inner_first, &Axis::inner_end);
        runs = emit.CreateOr(runs, emit.CreateIsNotNull(index(subject_.rank)));
      }
      const auto iterate = [&](Value* counts) {
        for (CallInst* mark : framer.iterate(source)) take(*mark, shift, counts);
      };
      if (target_.is_cpu || !gathers_ || subject_.rank > 2) {
        emit.when(runs, [&] { iterate(emit.getTrue()); });
        continue;
      }
      // Under branches, items at the edge wait for the loads of each neighbour in turn, and a short launch
      // waits for them. So they run an iteration of the interior, and drop the result. With three axes that
      // is slower.
      for (unsigned axis = 0; axis < subject_.rank; ++axis)
        source[axis] = emit.CreateSelect(runs, source[axis], framer.axis(axis, &Axis::inner_first));
      iterate(runs);
    }
    for (const auto& [number, total] : totals_) {
      Value* none = Constant::getNullValue(emit.getPtrTy());
      Value* site = emit.mark(Mark::site, none->getType(), {none, emit.getInt32(number), emit.getInt32(0)});
      emit.change_shadow(Mark::add, site, emit.get(total.sum), emit.get(total.is_added));
      emit.change_shadow(Mark::clear, site, emit.getInt64(0), emit.get(total.is_stored));
    }
    framer.finish();
    tidy_adjoint(kernel);
  }

  void take(CallInst& mark, const Shift& shift, Value* counts) {
    if (mark_of(mark) == Mark::get) return;
    Emitter emit(mark);
    const std::optional<unsigned> site = site_of(mark);
    for (unsigned number = 0; site && number < interior_.sites[*site].size(); ++number) {
      const Choice& choice = interior_.sites[*site][number];
      if (!is_own(choice.family) || choice.shift != shift) continue;
      const Total& total = totals_.at(choice.family);
      Value* is_chosen =
          emit.CreateICmpEQ(cast<User>(mark.getArgOperand(0))->getOperand(2), emit.getInt32(number));
      if (!isa<Constant>(counts)) is_chosen = emit.CreateAnd(counts, is_chosen);
      AllocaInst* flag = mark_of(mark) == Mark::add ? total.is_added : total.is_stored;
      emit.set(flag, emit.CreateOr(emit.get(flag), is_chosen));
      if (mark_of(mark) != Mark::add) continue;
      Value* term = mark.getArgOperand(1);
      if (!isa<Constant>(is_chosen)) term = emit.CreateSelect(is_chosen, term, nothing(term->getType()));
      emit.set(total.sum, emit.CreateFAdd(emit.get(total.sum), term));
    }
    mark.eraseFromParent();
  }

  Value* has_bit(Emitter& emit, std::size_t member, std::uint64_t number) const {
    return emit.has_any(layout_.state + member + number / 64 * sizeof(std::uint64_t),
                        std::uint64_t{1} << number % 64);
  }

  void visit(Framer& framer, const Visit& visit) {
    Emitter& emit = framer.emit();
    Position position = visit.position;
    position.push_back(emit.getInt64(visit.is_easy ? 1 : 0));
    std::map<unsigned, CallInst*> adds;
    for (CallInst* mark : framer.iterate(position)) {
      if (mark_of(*mark) == Mark::get) continue;
      const unsigned number = *site_of(*mark);
      if (mark_of(*mark) == Mark::add) {
        adds[number] = mark;
        continue;
      }
      const Family& family = interior_.families[number];
      Value* shadow =
          emit.argument(emit.getPtrTy(), layout_.mirror + subject_.operands[family.operand].offset);
      Value* is_enabled = has_bit(emit, offsetof(DerivativeState, enabled), number);
      Value* zeroes = emit.CreateAnd(has_bit(emit, offsetof(DerivativeState, cleared), family.operand),
                                     mark->getArgOperand(2));
      if (gathers_) {
        zeroes = has_bit(emit, offsetof(DerivativeState, fresh), number);
        if (!visit.is_easy) {
          zeroes = emit.CreateAnd(
              is_within(framer, visit.position, visit.position, {}, {}, &Axis::fresh_first, &Axis::fresh_end),
              zeroes);
        }
      }
      CallInst& add = *adds.at(number);
      changes_.push_back({&family, address_in(emit, shadow, family, visit.position), add.getArgOperand(1),
                          emit.CreateAnd(is_enabled, add.getArgOperand(2)), zeroes});
      add.eraseFromParent();
      mark->eraseFromParent();
    }
  }

  /// In elements where it can be, which is how the vectorizer knows that they are adjacent.
  static Value* address_in(Emitter& emit, Value* shadow, const Family& family, const Position& position) {
    const auto bytes = static_cast<std::int64_t>(emit.module().getDataLayout().getTypeAllocSize(family.type));
    Polynomial elements = family.address;
    if (any_of(elements.terms, [&](const auto& term) { return term.second % bytes != 0; }))
      return emit.CreatePtrAdd(shadow, family.address.emit(emit, position));
    for (auto& term : elements.terms) term.second /= bytes;
    return emit.CreateInBoundsGEP(family.type, shadow, elements.emit(emit, position));
  }

  /// Whether the launch has a GPU add to the family atomically, since others overlap it.
  Value* is_contended(Emitter& emit, const Family& family) const {
    if (gathers_ || target_.is_cpu || family.is(FamilyTrait::stored)) return emit.getFalse();
    return has_bit(emit, offsetof(DerivativeState, contended), family.operand);
  }

  Value* load_old(Emitter& emit, const Change& change) const {
    Type* type = change.family->type;
    Value* zero = Constant::getNullValue(type);
    Value* is_kept = emit.CreateAnd(
        change.adds, emit.CreateNot(emit.CreateOr(change.zeroes, is_contended(emit, *change.family))));
    if (target_.is_host) {
      AllocaInst* old = emit.variable(zero);
      emit.when(is_kept, [&] { emit.set(old, emit.CreateLoad(type, change.address)); });
      return emit.get(old);
    }
    // A GPU would not start a load that is under a branch before the earlier ones have finished.
    Value* harmless = emit.argument(emit.getPtrTy(), layout_.state + offsetof(DerivativeState, ranges));
    return emit.CreateSelect(
        is_kept, emit.CreateLoad(type, emit.CreateSelect(is_kept, change.address, harmless)), zero);
  }

  void commit(Framer& framer) {
    Emitter& emit = framer.emit();
    SmallVector<Value*> results;
    for (const Change& change : changes_) {
      Value* result = Constant::getNullValue(change.family->type);
      if (change.family->is(FamilyTrait::gathered) || change.family->is(FamilyTrait::scattered)) {
        // A family that is cleared is also enabled.
        result = emit.CreateFAdd(load_old(emit, change), change.sum);
      }
      results.push_back(result);
    }
    for (const auto [change, result] : zip(changes_, results)) {
      const auto add_atomically = [&] {
        emit.CreateAtomicRMW(AtomicRMWInst::FAdd, change.address, result, {}, AtomicOrdering::Monotonic,
                             emit.getContext().getOrInsertSyncScopeID("device"));
      };
      emit.when(emit.CreateOr(change.adds, change.zeroes), [&] {
        emit.when(is_contended(emit, *change.family), add_atomically,
                  [&] { emit.CreateStore(result, change.address); });
      });
    }
    changes_.clear();
  }

  struct Total {
    AllocaInst *sum, *is_added, *is_stored;
  };

  bool gathers_;
  const Interior& interior_;
  const Subject& subject_;
  const detail::DerivativeLayout& layout_;
  PassTarget target_;
  std::set<Shift> shifts_;
  std::map<unsigned, Total> totals_;
  SmallVector<Change> changes_;
};

std::optional<Pass> make_shared_pass(const Interior& interior, const Subject& subject, PassTarget target) {
  Kernel kernel = copy_of(interior.adjoint);
  for (CallInst* mark : instructions_of<CallInst>(kernel.entry())) {
    const bool stays = mark_of(*mark) == Mark::get || (mark_of(*mark) == Mark::add && !site_of(*mark));
    if (is_shadow_mark(*mark) && !stays) mark->eraseFromParent();
  }
  if (marks_in(kernel.entry(), Mark::add).empty()) return std::nullopt;
  erase_marks(kernel.entry(), Mark::site);
  tidy_adjoint(kernel);
  sum_in_loops(kernel.entry(), subject.operands);
  run_passes(*kernel.module, "function(sroa<modify-cfg>)");
  if (!kernel.has(KernelOption::strict_math)) share_reciprocals(kernel.entry());
  if (!target.is_cpu) try_plain_products(kernel.entry());

  // A loop of the CPU's own can sum what its iterations owe one element, but not what their inner loops do.
  const LoopInfo loops((DominatorTree(kernel.entry())));
  const bool needs_crowd = !target.is_cpu || any_of(marks_in(kernel.entry(), Mark::add), [&](CallInst* add) {
    return loops.getLoopFor(add->getParent()) != nullptr &&
           is_common_to_row(*add->getArgOperand(0), subject.rank);
  });
  const Frame frame = needs_crowd ? Frame::crowds : Frame::tiles;
  Framer framer(kernel, subject.layout);
  const auto visit = [&](const Visit& each) {
    // An item that is not present takes no adjoints, so all that it adds is zero.
    for (CallInst* mark : framer.iterate(each.position)) {
      if (mark_of(*mark) != Mark::get) continue;
      Emitter emit(Emitter::after(*mark));
      Instruction* taken =
          emit.Insert(SelectInst::Create(each.is_present, mark, ConstantFP::getZero(mark->getType())));
      mark->replaceUsesWithIf(taken, [&](const Use& use) { return use.getUser() != taken; });
    }
  };
  framer.finish({frame, target.is_cpu, subject.rank, visit});
  run_passes(*kernel.module, "function(sroa<modify-cfg>,early-cse,instsimplify,simplifycfg)");
  sum_in_loops(kernel.entry(), subject.operands);
  if (needs_crowd) sum_in_groups(kernel, subject.operands, target.is_cpu);
  lower_shadows(kernel.entry(), subject.operands, subject.layout);
  return Pass{std::move(kernel), frame};
}

}  // namespace

std::optional<Pass> make_pass(Derived which, const Interior& interior, const Subject& subject,
                              PassTarget target) {
  if (which == Derived::shared) return make_shared_pass(interior, subject, target);
  return FamilyPass(which == Derived::gather, interior, subject, target).make();
}

}  // namespace kiln::compiler::derivative
