#include "compiler/passes/host_paths.hpp"

#include <map>
#include <numeric>
#include <set>

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/optimize.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral bounds_name = "kiln.bounds";
constexpr std::int64_t word_bytes = sizeof(void*);

// A path that needs more than these is left to be read in place.
constexpr std::size_t max_places = 32;
constexpr std::size_t max_objects = 1024;
constexpr int max_depth = 8;
constexpr int max_rounds = 16;
/// What a declared array may take, and what the values of an index alone may span.
constexpr std::int64_t max_declared_bytes = std::int64_t{64} << 20;
constexpr std::int64_t max_inferred_bytes = std::int64_t{64} << 10;

/// One of length 1 may be the start of a longer one.
bool holds_array(const Type* type) {
  return type->isArrayTy() ? type->getArrayNumElements() > 1 || holds_array(type->getArrayElementType())
                           : type->isStructTy() && any_of(type->subtypes(), holds_array);
}

bool is_bounds(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call != nullptr && call->getCalledFunction() != nullptr &&
         call->getCalledFunction()->getName() == bounds_name;
}

/// What `address` is a member of, or an element of if that is a declared array.
const Value* whole_of(const Value* address) {
  const auto stays_inside = [](const Value* part) {
    const auto* step = dyn_cast<GEPOperator>(part);
    return step != nullptr ? step->getNumIndices() != 0 && isa<Constant>(step->getOperand(1))
                           : is_bounds(*part);
  };
  while (stays_inside(address)) address = cast<User>(address)->getOperand(0);
  return address;
}

/// Whether a path leads to `address` from the arguments or a global. Marking any other address would only
/// hinder simplifying.
bool is_behind_pointer(const Value* address, int depth = 0) {
  const Value* whole = whole_of(address);
  if (const auto* global = dyn_cast<GlobalVariable>(whole))
    return global->isDeclaration() && !is_local_memory(*global);
  if (depth == max_depth) return false;
  if (const auto* load = dyn_cast<LoadInst>(whole)) {
    return isa<Argument>(whole_of(load->getPointerOperand())) ||
           is_behind_pointer(load->getPointerOperand(), depth + 1);
  }
  return isa<SelectInst, PHINode>(whole) && depth < 2 &&
         all_of(
             drop_begin(cast<User>(whole)->operand_values(), isa<SelectInst>(whole) ? 1 : 0),
             [&](const Value* choice) { return is_behind_pointer(choice, depth + 1); });
}

bool is_member_of_std_array(const Function* function) {
  StringRef name = function != nullptr ? function->getName() : "";
  if (!name.consume_front("_ZNSt") && !name.consume_front("_ZNKSt")) return false;
  name.consume_front("3__1");
  return name.starts_with("5arrayI");
}

CallInst* wrap(Value& address, Type& type, Instruction& before) {
  IRBuilder<> builder(&before);
  FunctionCallee bounds = before.getModule()->getOrInsertFunction(
      bounds_name, builder.getPtrTy(), builder.getPtrTy(), builder.getInt64Ty(), builder.getInt1Ty());
  auto& function = *cast<Function>(bounds.getCallee());
  function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setSpeculatable();
  return builder.CreateCall(bounds,
                            {&address, builder.getInt64(before.getDataLayout().getTypeAllocSize(&type)),
                             builder.getInt1(type.isArrayTy())});
}

std::int64_t number(const Value& constant) { return cast<ConstantInt>(constant).getSExtValue(); }

Place anywhere_in(unsigned object) { return {.object = object, .is_bounded = false}; }

/// Keeps an address within the `bytes` that start at it. C code walks from one row of an array to the next.
void enter(Place& place, std::int64_t bytes, bool is_array) {
  if (!place.is_bounded || place.is_in_array || bytes > max_declared_bytes) return;
  place.begin = place.first;
  place.end = place.last + bytes;
  place.is_in_array = is_array;
}

/// Adds `stride` times any number of `range`, which is unknown if absent.
void spread(Place& place, std::int64_t stride, std::optional<std::pair<std::int64_t, std::int64_t>> range) {
  place.step = std::gcd(place.step, stride);
  if (!place.is_bounded || place.step == 0) {
    place.step = 0;
  } else if (place.is_declared()) {
    // A partial sum, as of `a[i + j]`, may be outside the array, so a range cannot narrow this.
    place.first = place.begin + mod(place.first - place.begin, place.step);
    place.last = std::max(place.first, place.end - 1 - mod(place.end - 1 - place.first, place.step));
  } else if (range && std::abs(stride) <= max_inferred_bytes) {
    const auto [least, most] = std::minmax({range->first * stride, range->second * stride});
    place.first += least;
    place.last += most;
    if (place.last - place.first > max_inferred_bytes) place = anywhere_in(place.object);
  } else {
    place = anywhere_in(place.object);
  }
}

Place shifted(Place place, std::int64_t distance) {
  if (!place.is_bounded || std::abs(place.first + distance) > max_declared_bytes)
    return anywhere_in(place.object);
  place.first += distance;
  place.last += distance;
  if (place.is_declared()) spread(place, 0, {});
  return place;
}

void join(Places& places, const Places& more) {
  places.elsewhere |= more.elsewhere;
  for (const Place& place : more.known) {
    if (!is_contained(places.known, place)) places.known.push_back(place);
  }
}

/// The values of a choice among constants.
SmallVector<std::int64_t> choices_of(const Value& index) {
  if (!isa<PHINode, SelectInst>(index)) return {};
  const auto choices = drop_begin(cast<User>(index).operand_values(), isa<SelectInst>(index) ? 1 : 0);
  if (!all_of(choices, IsaPred<ConstantInt>)) return {};
  return to_vector(map_range(choices, [](const Value* choice) { return number(*choice); }));
}

/// Adds the stores to a private variable. False unless all that happens to it is plain loads and stores.
bool add_stores(const Value& address, SmallVectorImpl<const StoreInst*>& stores) {
  return all_of(address.users(), [&](const User* user) {
    if (const auto* store = dyn_cast<StoreInst>(user)) {
      if (store->getValueOperand()->getType()->isPointerTy()) stores.push_back(store);
      return store->getValueOperand() != &address;
    }
    return isa<GetElementPtrInst>(user) ? add_stores(*user, stores)
                                        : isa<LoadInst, MemSetInst, LifetimeIntrinsic>(user);
  });
}

class PathFinder {
 public:
  PathFinder(Function& kernel, const Spans& arrays, std::int64_t addresses)
      : kernel_(kernel), arrays_(arrays), addresses_(addresses) {}

  HostPaths find() && {
    const ReversePostOrderTraversal<Function*> blocks(&kernel_);
    for (const BasicBlock* block : blocks) order_.try_emplace(block, order_.size());
    for (const AllocaInst* variable : instructions_of<AllocaInst>(kernel_)) {
      if (!add_stores(*variable, stores_[variable])) stores_.erase(variable);
    }
    for (bool changed = true; changed; ++round_) {
      if (round_ == max_rounds) return {};
      changed = false;
      for (BasicBlock* block : blocks) {
        for (Instruction& instruction : *block) changed |= update(instruction);
      }
    }
    find_views();
    for (Instruction& instruction : instructions(kernel_)) {
      add_accesses(instruction);
      note_escapes(instruction);
    }
    return std::move(paths_);
  }

 private:
  Places places_of(const Value* pointer) const {
    if (pointer == kernel_.getArg(0)) return {.known = {Place{}}};
    if (isa<Instruction>(pointer)) return places_.lookup(pointer);
    return {.known = {}, .elsewhere = !isa<UndefValue, ConstantPointerNull>(pointer)};
  }

  bool update(Instruction& instruction) {
    if (!instruction.getType()->isPointerTy()) return false;
    Places places = transfer(instruction);
    if (places.known.size() > max_places) {
      Places anywhere{.known = {}, .elsewhere = true};
      for (const Place& place : places.known) join(anywhere, {{anywhere_in(place.object)}});
      places = std::move(anywhere);
    }
    Places& known = places_[&instruction];
    if (known == places) return false;
    known = std::move(places);
    return true;
  }

  Places transfer(Instruction& pointer) {
    if (auto* step = dyn_cast<GetElementPtrInst>(&pointer)) return after_step(*step);
    if (auto* load = dyn_cast<LoadInst>(&pointer)) return loaded_by(*load);
    if (auto* phi = dyn_cast<PHINode>(&pointer); phi != nullptr && is_in_cycle(*phi)) return after_walk(*phi);
    Places places;
    if (is_bounds(pointer)) {
      places = places_of(pointer.getOperand(0));
      for (Place& place : places.known)
        enter(place, number(*pointer.getOperand(1)), number(*pointer.getOperand(2)) != 0);
    } else if (isa<PHINode, SelectInst, FreezeInst>(pointer) || is_hint(pointer)) {
      for (const Value* operand : is_hint(pointer) ? SmallVector<Value*>{pointer.getOperand(0)}
                                                   : SmallVector<Value*>(pointer.operand_values())) {
        if (operand->getType()->isPointerTy()) join(places, places_of(operand));
      }
    } else {
      places.elsewhere = true;
    }
    return places;
  }

  static bool is_hint(const Value& value) {
    return is_contained({Primitive::read_only, Primitive::no_alias, Primitive::scoped},
                        primitive_called(value));
  }

  bool is_in_cycle(const PHINode& phi) const {
    return any_of(phi.blocks(), [&](const BasicBlock* from) {
      return order_.lookup(from) >= order_.lookup(phi.getParent());
    });
  }

  template <class Analysis>
  Analysis::Result& analyze() {
    if (!analyses_) analyses_.emplace(*kernel_.getParent());
    return analyses_->analyze<Analysis>(kernel_);
  }
  ScalarEvolution& evolution() { return analyze<ScalarEvolutionAnalysis>(); }

  std::optional<std::pair<std::int64_t, std::int64_t>> range_of(Value& index) {
    const ConstantRange range = evolution().getSignedRange(evolution().getSCEV(&index));
    if (range.isEmptySet() || range.getMinSignedBits() > 28) return std::nullopt;
    return std::pair(range.getSignedMin().getSExtValue(), range.getSignedMax().getSExtValue());
  }

  /// A guess, since the constant in `a[k - 1]` may have moved the address into a neighbour.
  void enter_argument(Place& place) const {
    const auto array = find_if(arrays_, [&](const auto& span) {
      return span.first <= place.first && place.first < span.first + span.second;
    });
    if (array == arrays_.end() || place.is_declared() || !place.is_bounded) return;
    place.begin = array->first;
    place.end = array->first + array->second;
  }

  Places after_step(GetElementPtrInst& step) {
    Places places = places_of(step.getPointerOperand());
    APInt constant(64, 0);
    SmallMapVector<Value*, APInt, 4> scales;
    step.collectOffset(kernel_.getDataLayout(), 64, scales, constant);
    for (Place& place : places.known) place = shifted(place, constant.getSExtValue());
    for (const auto& [index, scale] : scales) {
      if (none_of(places.known, [](const Place& place) { return place.is_bounded; })) break;
      Places next{.known = {}, .elsewhere = places.elsewhere};
      const SmallVector<std::int64_t> choices = choices_of(*index);
      for (Place place : places.known) {
        for (const std::int64_t choice : choices)
          join(next, {{shifted(place, choice * scale.getSExtValue())}});
        if (!choices.empty()) continue;
        if (place.object == 0) enter_argument(place);
        spread(place, scale.getSExtValue(), range_of(*index));
        join(next, {{place}});
      }
      places = std::move(next);
    }
    return places;
  }

  /// A pointer that changes in a loop.
  Places after_walk(PHINode& pointer) {
    Places places;
    const auto* walk = dyn_cast<SCEVAddRecExpr>(evolution().getSCEV(&pointer));
    const auto* step =
        walk != nullptr ? dyn_cast<SCEVConstant>(walk->getStepRecurrence(evolution())) : nullptr;
    const Loop* loop = step != nullptr ? walk->getLoop() : nullptr;
    if (loop != nullptr && loop->getHeader() == pointer.getParent() &&
        loop->getLoopPredecessor() != nullptr) {
      std::int64_t trips = evolution().getSmallConstantMaxTripCount(loop);
      // A loop that tests first passes through its header once more than through its body.
      if (trips > 1 && none_of(*loop->getHeader(), std::mem_fn(&Instruction::mayReadOrWriteMemory)) &&
          loop->getExitingBlock() == loop->getHeader())
        --trips;
      places = places_of(pointer.getIncomingValueForBlock(loop->getLoopPredecessor()));
      for (Place& place : places.known) {
        spread(
            place, step->getAPInt().getSExtValue(),
            trips != 0 ? std::optional(std::pair<std::int64_t, std::int64_t>(0, trips - 1)) : std::nullopt);
      }
      return places;
    }
    for (const Value* incoming : pointer.incoming_values()) {
      Places more = places_of(incoming);
      for (Place& place : more.known) spread(place, 1, {});
      join(places, more);
    }
    return places;
  }

  /// Any of the pointers that a private table holds. One that keeps changing is being stepped in a loop.
  Places loaded_from(ArrayRef<const StoreInst*> stores) const {
    Places places{.known = {}, .elsewhere = true};
    for (const StoreInst* store : stores) {
      for (const Place& place : places_of(store->getValueOperand()).known)
        join(places, {{round_ < max_rounds / 2 ? place : anywhere_in(place.object)}});
    }
    return places;
  }

  Places loaded_by(const LoadInst& load) {
    if (const auto table = stores_.find(getUnderlyingObject(load.getPointerOperand(), 0));
        table != stores_.end())
      return loaded_from(table->second);
    const Places addresses = places_of(load.getPointerOperand());
    Places places{.known = {}, .elsewhere = addresses.elsewhere || !load.isSimple()};
    for (const Place& from : addresses.known) {
      const std::int64_t step = from.step == 0 ? word_bytes : from.step;
      const bool is_guess = from.object == 0 && from.step != 0;
      places.elsewhere |= is_guess;
      if (!from.is_bounded || (is_guess && !from.is_declared()) || step % word_bytes != 0 ||
          from.last - from.first >= std::min<std::int64_t>(max_piece_bytes, step * max_places) ||
          depth_of(from.object) == max_depth || paths_.objects.size() > max_objects) {
        places.elsewhere = true;
        continue;
      }
      for (std::int64_t word = from.first; word <= from.last; word += step) {
        Place place{.object = child_of(from.object, word)};
        Object& object = paths_.objects[place.object];
        object.is_named |= load.hasMetadata(LLVMContext::MD_nonnull);
        if (const MDNode* size = load.getMetadata(LLVMContext::MD_dereferenceable))
          enter(place, number(*mdconst::extract<ConstantInt>(size->getOperand(0))), false);
        join(places, {{place}});
      }
    }
    return places;
  }

  int depth_of(unsigned object) const {
    return object == 0 ? 0 : 1 + depth_of(paths_.objects[object].parent);
  }

  unsigned child_of(unsigned parent, std::int64_t word) {
    const auto [child, is_new] = children_.try_emplace({parent, word}, paths_.objects.size());
    if (is_new) paths_.objects.push_back({.parent = parent, .word = word});
    return child->second;
  }

  /// Adds the words that `value` may have been loaded from.
  void add_sources(const Value& value, std::set<std::pair<unsigned, std::int64_t>>& words, int depth) const {
    if (const auto* load = dyn_cast<LoadInst>(&value)) {
      for (const Place& place : places_of(load->getPointerOperand()).known) {
        if (!place.is_bounded || place.last - place.first > max_piece_bytes) continue;
        for (std::int64_t word = place.first; word <= place.last; word += std::max(place.step, word_bytes))
          words.emplace(place.object, word);
      }
    } else if (isa<PHINode, SelectInst, FreezeInst>(value) && depth < max_depth / 2) {
      for (const Value* choice : cast<User>(value).operand_values()) add_sources(*choice, words, depth + 1);
    }
  }

  /// A view is a pointer, a tag and then its extents, against which its indices are checked.
  void find_views() {
    std::set<std::pair<unsigned, std::int64_t>> extents;
    for (const CallInst* check : calls_to(*kernel_.getParent(), Primitive::check_index))
      add_sources(*check->getArgOperand(1), extents, 0);
    for (Object& object : drop_begin(paths_.objects)) {
      while (extents.contains({object.parent, object.word + (2 + object.view_rank) * word_bytes}))
        ++object.view_rank;
    }
  }

  /// The word that `value` is surely loaded from.
  std::optional<Place> source_of(const Value* value) const {
    const auto* load = dyn_cast<LoadInst>(value);
    const Places places = load != nullptr ? places_of(load->getPointerOperand()) : Places{};
    if (places.known.size() != 1 || places.elsewhere || !places.known[0].is_bounded ||
        places.known[0].step != 0)
      return std::nullopt;
    return places.known[0];
  }

  /// Adds what follows, for numbers at fixed places, from `condition` being `outcome`.
  void add_tests(const Value* condition, bool outcome, SmallVectorImpl<Test>& tests) const {
    using namespace PatternMatch;
    const Value* left = nullptr;
    const Value* right = nullptr;
    CmpPredicate predicate;
    if (outcome ? match(condition, m_LogicalAnd(m_Value(left), m_Value(right)))
                : match(condition, m_LogicalOr(m_Value(left), m_Value(right)))) {
      add_tests(left, outcome, tests);
      add_tests(right, outcome, tests);
    } else if (match(condition, m_NUWTrunc(m_Value(left)))) {
      if (const std::optional<Place> flag = source_of(left))
        tests.push_back(
            {flag->object, flag->first, APInt(left->getType()->getIntegerBitWidth(), outcome), {}});
    } else if (match(condition, m_ICmp(predicate, m_Value(left), m_Value(right)))) {
      add_comparison(outcome ? CmpInst::Predicate(predicate) : CmpInst::getInversePredicate(predicate), left,
                     right, tests);
    }
  }

  void add_comparison(CmpInst::Predicate predicate, const Value* left, const Value* right,
                      SmallVectorImpl<Test>& tests) const {
    const auto is_address = [&](const std::optional<Place>& word) {
      return word && word->object == 0 && word->first >= addresses_;
    };
    if (predicate == CmpInst::ICMP_EQ && is_address(source_of(left))) std::swap(left, right);
    const std::optional<Place> tested = source_of(left);
    if (!tested) return;
    if (isa<ConstantInt, ConstantPointerNull>(right)) {
      const APInt value = isa<ConstantInt>(right) ? cast<ConstantInt>(right)->getValue() : APInt(64, 0);
      tests.push_back(
          {tested->object, tested->first, ConstantRange::makeExactICmpRegion(predicate, value), {}});
    } else if (const std::optional<Place> other = source_of(right);
               predicate == CmpInst::ICMP_EQ && is_address(other)) {
      tests.push_back({tested->object, tested->first, APInt(64, 0), other->first});
    }
  }

  SmallVector<Test, 0> tests_before(const Instruction& access) {
    SmallVector<Test, 0> tests;
    for (const auto* node = analyze<DominatorTreeAnalysis>().getNode(access.getParent()); node != nullptr;
         node = node->getIDom()) {
      const BasicBlock* before = node->getBlock()->getSinglePredecessor();
      const Instruction* fork = before != nullptr ? before->getTerminator() : nullptr;
      if (const auto* branch = dyn_cast_or_null<BranchInst>(fork);
          branch != nullptr && branch->isConditional()) {
        add_tests(branch->getCondition(), branch->getSuccessor(0) == node->getBlock(), tests);
      } else if (auto* choice = dyn_cast_or_null<SwitchInst>(const_cast<Instruction*>(fork))) {
        if (const ConstantInt* value = choice->findCaseDest(node->getBlock()))
          add_comparison(CmpInst::ICMP_EQ, choice->getCondition(), value, tests);
      }
    }
    return tests;
  }

  void add_access(Instruction& instruction, unsigned operand, std::int64_t bytes, bool is_plain_read,
                  bool writes) {
    Places places = places_of(instruction.getOperand(operand));
    const std::size_t count = places.known.size();
    // A virtual function of one class may take some words of another for a view.
    const bool has_addresses =
        addresses_ < static_cast<std::int64_t>(kernel_.getParamDereferenceableBytes(0));
    erase_if(places.known, [&](const Place& place) {
      const Object& object = paths_.objects[place.object];
      return place.object == 0 || (object.view_rank != 0 && object.parent == 0 && !has_addresses);
    });
    if (places.known.empty()) return;
    places.elsewhere |= places.known.size() != count;
    for (Place& place : places.known) place.is_bounded &= bytes != 0;
    paths_.accesses.push_back(
        {&instruction, operand, bytes, std::move(places), is_plain_read, writes, tests_before(instruction)});
  }

  void add_accesses(Instruction& instruction) {
    if (auto* block = dyn_cast<MemIntrinsic>(&instruction)) {
      const auto* length = dyn_cast<ConstantInt>(block->getLength());
      const std::int64_t bytes = length != nullptr ? length->getLimitedValue(max_declared_bytes) : 0;
      add_access(instruction, 0, bytes, false, true);
      if (isa<MemTransferInst>(block)) add_access(instruction, 1, bytes, !block->isVolatile(), false);
    } else if (isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
      const auto* load = dyn_cast<LoadInst>(&instruction);
      add_access(
          instruction, isa<StoreInst>(instruction) ? 1 : 0,
          static_cast<std::int64_t>(kernel_.getDataLayout().getTypeStoreSize(instruction.getAccessType())),
          load != nullptr && load->isSimple(), load == nullptr);
    } else if (auto* call = dyn_cast<CallInst>(&instruction); call != nullptr &&
                                                              call->getCalledFunction() != nullptr &&
                                                              !call->getCalledFunction()->isDeclaration()) {
      for (const Use& argument : call->args()) {
        if (argument->getType()->isPointerTy())
          add_access(*call, argument.getOperandNo(), 0, false,
                     !call->onlyReadsMemory(argument.getOperandNo()));
      }
    }
  }

  void note_escapes(const Instruction& instruction) {
    if (isa<LoadInst, MemIntrinsic, GetElementPtrInst, PHINode, SelectInst, FreezeInst, ICmpInst>(
            instruction) ||
        is_bounds(instruction) || is_hint(instruction))
      return;
    if (isa<StoreInst>(instruction) && stores_.contains(getUnderlyingObject(instruction.getOperand(1), 0)))
      return;
    for (const Value* operand : instruction.operand_values()) {
      if (!operand->getType()->isPointerTy()) continue;
      for (const Place& place : places_of(operand).known) paths_.objects[place.object].escapes = true;
    }
  }

  Function& kernel_;
  const Spans& arrays_;
  std::int64_t addresses_;
  HostPaths paths_{.objects = {Object{}}, .accesses = {}};
  DenseMap<const BasicBlock*, unsigned> order_;
  int round_ = 0;
  DenseMap<const Value*, Places> places_;
  /// The pointers that are stored in each private variable whose uses are all in sight.
  DenseMap<const Value*, SmallVector<const StoreInst*, 0>> stores_;
  std::map<std::pair<unsigned, std::int64_t>, unsigned> children_;
  std::optional<Optimizer> analyses_;
};

}  // namespace

Spans mark_array_bounds(Function& kernel) {
  Spans arguments;
  for (GetElementPtrInst* step : instructions_of<GetElementPtrInst>(kernel)) {
    Type& source = *step->getSourceElementType();
    if (step->getNumIndices() < 2 || !holds_array(&source)) continue;
    std::int64_t offset = 0;
    if (source.isArrayTy() && user_frame(step->getDebugLoc().get()) != nullptr &&
        isa<Argument>(
            GetPointerBaseWithConstantOffset(step->getPointerOperand(), offset, kernel.getDataLayout())))
      arguments[offset] =
          std::max<std::int64_t>(arguments[offset], kernel.getDataLayout().getTypeAllocSize(&source));
    if (!is_behind_pointer(step)) continue;
    if (source.isArrayTy()) {
      if (cast<Constant>(step->getOperand(1))->isNullValue() && source.getArrayNumElements() > 1)
        step->setOperand(0, wrap(*step->getPointerOperand(), source, *step));
    } else if (holds_array(step->getResultElementType())) {
      CallInst* member = wrap(*step, *step->getResultElementType(), *step->getNextNode());
      step->replaceUsesWithIf(member, [&](const Use& use) { return use.getUser() != member; });
    }
  }
  return arguments;
}

bool follows_host_path(const Instruction& instruction) {
  return is_bounds(instruction) ||
         (isa<LoadInst>(instruction) && is_behind_pointer(instruction.getOperand(0)));
}

void mark_variable(LoadInst& address, std::uint64_t bytes) {
  LLVMContext& context = address.getContext();
  address.setMetadata(LLVMContext::MD_nonnull, MDNode::get(context, {}));
  address.setMetadata(
      LLVMContext::MD_dereferenceable,
      MDNode::get(context, ConstantAsMetadata::get(ConstantInt::get(Type::getInt64Ty(context), bytes))));
}

void mark_array_references(Module& module) {
  for (Function& function : module) {
    for (LoadInst* load : instructions_of<LoadInst>(function)) {
      if (!load->hasMetadata(LLVMContext::MD_nonnull) || !load->hasOneUse()) continue;
      const auto* step = dyn_cast<GetElementPtrInst>(load->user_back());
      const auto* call = dyn_cast<CallInst>(load->user_back());
      std::uint64_t bytes = 0;
      if (step != nullptr && step->getSourceElementType()->isArrayTy() && step->hasAllZeroIndices()) {
        bytes = module.getDataLayout().getTypeAllocSize(step->getSourceElementType());
      } else if (call != nullptr && call->arg_size() != 0 && call->getArgOperand(0) == load &&
                 is_member_of_std_array(call->getCalledFunction())) {
        bytes = call->getParamDereferenceableBytes(0);
      }
      if (bytes != 0) mark_variable(*load, bytes);
    }
  }
}

HostPaths find_host_paths(Function& kernel, const Spans& arrays, std::int64_t addresses) {
  HostPaths paths = PathFinder(kernel, arrays, addresses).find();
  // A device must not be led to read the host's memory ahead of the test that guards it.
  for (LoadInst* load : instructions_of<LoadInst>(kernel))
    load->setMetadata(LLVMContext::MD_dereferenceable, nullptr);
  if (Function* bounds = kernel.getParent()->getFunction(bounds_name)) {
    for (User* call : make_early_inc_range(bounds->users()))
      replace(*cast<Instruction>(call), call->getOperand(0));
    bounds->eraseFromParent();
  }
  return paths;
}

}  // namespace kiln::compiler
