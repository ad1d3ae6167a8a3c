#include "compiler/passes/host_copies.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using detail::HostPiece;
using detail::PieceTrait;
using detail::SlotUse;

constexpr StringLiteral read_number_name = "kiln.read";
constexpr std::int64_t word_bytes = sizeof(void*);
/// Where only the values of an index bound a read, its pointer most likely leads to the device. Little room
/// is given to such a piece.
constexpr std::int64_t max_inferred_piece_bytes = 256;

bool has(const HostPiece& piece, PieceTrait trait) { return (piece.traits & bit(trait)) != 0; }

bool is_table(const Place& place, std::int64_t bytes) {
  return place.last + bytes - place.first >
         (place.is_declared() || place.step == 0 ? max_piece_bytes : max_inferred_piece_bytes);
}

bool is_users(const Instruction& instruction) {
  return !instruction.getDebugLoc() || user_frame(instruction.getDebugLoc().get()) != nullptr;
}

/// An address as a pointer, plus a constant, plus multiples of some values.
struct Sum {
  explicit Sum(Value* address, const DataLayout& layout) : base(address) {
    for (const GEPOperator* step = nullptr; (step = dyn_cast<GEPOperator>(base)) != nullptr;) {
      step->collectOffset(layout, 64, scales, constant);
      base = step->getOperand(0);
    }
  }

  Value* added_to(IRBuilder<>& builder, Value* start, std::int64_t shift) const {
    start = builder.CreatePtrAdd(start, builder.getInt64(constant.getSExtValue() + shift));
    for (const auto& [index, scale] : scales)
      start = builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), scale.getZExtValue()), start, index);
    return start;
  }

  Value* base;
  APInt constant{64, 0};
  SmallMapVector<Value*, APInt, 4> scales;
};

Value* choice_among(ArrayRef<Value*> addresses, Instruction& before) {
  if (addresses.size() == 1) return addresses.front();
  const std::size_t half = addresses.size() / 2;
  Value* first = choice_among(addresses.take_front(half), before);
  Value* second = choice_among(addresses.drop_front(half), before);
  return SelectInst::Create(UndefValue::get(Type::getInt1Ty(before.getContext())), first, second, "",
                            before.getIterator());
}

/// Dense images rely on the pieces that can hardly be anywhere but on the host: those that hold views, those
/// of references and globals, and those of a captured pointer, such as `this`, that lead on to others.
std::vector<bool> assumed_objects(const std::vector<Object>& objects, function_ref<bool(unsigned)> is_used) {
  std::vector<bool> assumed(objects.size());
  for (unsigned number = objects.size() - 1; number > 0; --number) {
    const Object& object = objects[number];
    if (assumed[number] || object.view_rank != 0 || (is_used(number) && objects[object.parent].parent == 0))
      assumed[object.parent] = true;
    if (object.parent == 0 && object.is_named) assumed[number] = true;
  }
  return assumed;
}

}  // namespace

void resize_arguments(Kernel& kernel, std::uint32_t bytes, std::uint32_t alignment) {
  kernel.argument_bytes = bytes;
  kernel.argument_alignment = alignment;
  AttrBuilder attributes(kernel.module->getContext());
  kernel.entry().addParamAttrs(0, attributes.addDereferenceableAttr(bytes).addAlignmentAttr(alignment));
}

HostCopies::HostCopies(Kernel& kernel, HostPaths paths, CompiledKernel& result)
    : kernel_(kernel),
      paths_(std::move(paths)),
      result_(result),
      data_(result.host_data),
      given_bytes_(kernel.argument_bytes),
      uses_(paths_.objects.size()),
      pieces_(paths_.objects.size()) {
  for (const Access& access : paths_.accesses) {
    for (const Place& place : access.places.known) uses_[place.object].emplace_back(&access, place);
  }
  data_.block.bytes = alignTo(given_bytes_, word_bytes);
  if (!paths_.accesses.empty()) {
    const std::vector<bool> assumed =
        assumed_objects(paths_.objects, [&](unsigned object) { return !uses_[object].empty(); });
    for (unsigned object = 1; object < uses_.size(); ++object) choose_pieces(object, assumed[object]);
  }
  for (const Access& access : paths_.accesses) add_access(access);
  sort(data_.accesses, [](const detail::DirectAccess& first, const detail::DirectAccess& second) {
    return std::tie(first.pointer, second.writes, first.guard_count, first.first_guard) <
           std::tie(second.pointer, first.writes, second.guard_count, second.first_guard);
  });
  lay_out();
}

void HostCopies::lay_out() {
  detail::BlockLayout& block = data_.block;
  if (!data_.pieces.empty()) {
    block.all_copied = alignTo(block.bytes, word_bytes);
    block.in_place = block.all_copied + sizeof(Index);
    const std::uint32_t bytes = block.in_place + divideCeil(data_.pieces.size(), 64) * word_bytes;
    resize_arguments(kernel_, bytes, std::max<std::uint32_t>(kernel_.argument_alignment, word_bytes));
  }
  block.bytes = kernel_.argument_bytes;
  block.alignment = kernel_.argument_alignment;
}

bool HostCopies::is_changed(unsigned object, std::int64_t begin, std::int64_t end) const {
  return any_of(uses_[object], [&](const auto& use) {
    // Another class may have other members there. If such a write does happen, the launch uses no copies.
    if (any_of(use.first->tests, [](const Test& test) { return test.address.has_value(); })) return false;
    return !use.first->is_plain_read && use.second.is_bounded && use.second.first < end &&
           begin < use.second.last + use.first->bytes;
  });
}

std::optional<unsigned> HostCopies::piece_with(unsigned object, std::int64_t begin, std::int64_t end,
                                               bool table) const {
  const auto found = find_if(pieces_[object], [&](unsigned number) {
    const HostPiece& piece = data_.pieces[number];
    return has(piece, PieceTrait::table) == table && piece.distance <= begin &&
           end <= piece.distance + std::int64_t{piece.bytes};
  });
  if (found == pieces_[object].end() || is_changed(object, begin, end)) return std::nullopt;
  return *found;
}

std::optional<std::uint32_t> HostCopies::offset_of(unsigned object, std::int64_t at,
                                                   std::int64_t bytes) const {
  if (object == 0) return at >= 0 && at + bytes <= given_bytes_ ? std::optional(at) : std::nullopt;
  const std::optional<unsigned> piece = piece_with(object, at, at + bytes, false);
  return piece ? std::optional(data_.pieces[*piece].copy + at - data_.pieces[*piece].distance) : std::nullopt;
}

bool HostCopies::is_librarys(unsigned object) const {
  return paths_.objects[object].parent == 0 && paths_.objects[object].word < data_.block.addresses &&
         none_of(uses_[object], [](const auto& use) { return is_users(*use.first->instruction); });
}

void HostCopies::choose_pieces(unsigned object, bool is_assumed) {
  const Object& self = paths_.objects[object];
  const std::optional<std::uint32_t> pointer = offset_of(self.parent, self.word);
  const auto& uses = uses_[object];
  // An object that the kernel also changes is on the device, unless the kernel is meant for the host alone.
  // An access that a launch may rule out, as in another class's virtual function, says nothing about that.
  const auto rules_out = [&](const auto& use) {
    return (!use.second.is_bounded || (!use.first->is_plain_read && !is_assumed)) &&
           none_of(use.first->tests, [](const Test& test) { return test.object != 0 || test.address; });
  };
  if (!pointer || self.view_rank != 0 || any_of(uses, rules_out) || is_librarys(object)) return;

  std::vector<std::tuple<bool, std::int64_t, std::int64_t>> spans;
  for (const auto& [access, place] : uses) {
    if (access->is_plain_read && place.is_bounded &&
        !is_changed(object, place.first, place.last + access->bytes))
      spans.emplace_back(is_table(place, access->bytes), place.first, place.last + access->bytes);
  }
  // The runtime knows a view by its tag and its whole layout.
  for (const Object& child : drop_begin(paths_.objects, object)) {
    if (child.parent == object && child.view_rank != 0)
      spans.emplace_back(false, child.word, child.word + (2 + 2 * child.view_rank) * word_bytes);
  }
  sort(spans);
  for (auto span = spans.begin(); span != spans.end();) {
    auto [table, begin, end] = *span;
    for (; span != spans.end() && get<0>(*span) == table && get<1>(*span) <= end + 2 * word_bytes; ++span)
      end = std::max(end, get<2>(*span));
    const std::uint32_t copy = alignTo(data_.block.bytes, word_bytes) + (table ? 0 : mod(begin, word_bytes));
    data_.block.bytes = copy + (table ? word_bytes : end - begin);
    pieces_[object].push_back(data_.pieces.size());
    data_.pieces.push_back({.pointer = *pointer,
                            .copy = copy,
                            .distance = static_cast<std::int32_t>(begin),
                            .bytes = static_cast<std::uint32_t>(end - begin),
                            .traits = table        ? bit(PieceTrait::table)
                                      : is_assumed ? bit(PieceTrait::assumed)
                                                   : 0});
  }
}

void HostCopies::add_access(const Access& access) {
  Read read{.access = &access, .sources = {}, .is_complete = !access.places.elsewhere, .is_direct = false};
  for (const Place& place : access.places.known) {
    const std::optional<unsigned> piece =
        access.is_plain_read && place.is_bounded
            ? piece_with(place.object, place.first, place.last + access.bytes, is_table(place, access.bytes))
            : std::nullopt;
    if (piece) read.sources.push_back({*piece, place});
    read.is_complete &= piece.has_value();
    paths_.objects[place.object].escapes |= !piece;
    if (!piece || !has(data_.pieces[*piece], PieceTrait::assumed)) note_direct(access, place.object, piece);
  }
  if (read.sources.empty()) return;
  Instruction& instruction = *access.instruction;
  const Sum address(instruction.getOperand(access.operand), instruction.getDataLayout());
  read.is_direct = read.is_complete && read.sources.size() == 1 && isa<LoadInst>(address.base);
  IRBuilder<> builder(&instruction);
  instruction.setMetadata(
      read_number_name,
      MDNode::get(instruction.getContext(), ConstantAsMetadata::get(builder.getInt32(reads_.size()))));
  reads_.push_back(std::move(read));
}

std::vector<detail::Guard> HostCopies::guards_of(const Access& access) const {
  std::vector<detail::Guard> guards;
  for (const auto& [object, offset, values, address] : access.tests) {
    const std::uint32_t bytes = values.getBitWidth() / 8;
    if (!is_contained({8U, 16U, 32U, 64U}, values.getBitWidth()) || values.isEmptySet()) continue;
    const std::optional<unsigned> piece = piece_with(object, offset, offset + bytes, false);
    if (const std::optional<std::uint32_t> at = offset_of(object, offset, bytes)) {
      guards.push_back({.low = values.getLower().getZExtValue(),
                        .span = (values.getUpper() - values.getLower() - 1).getZExtValue(),
                        .offset = *at,
                        .bytes = bytes,
                        .piece = piece.value_or(detail::Guard::none),
                        .low_address = static_cast<std::uint32_t>(address.value_or(detail::Guard::none))});
    }
  }
  return guards;
}

void HostCopies::note_direct(const Access& access, unsigned object, std::optional<unsigned> piece) {
  const std::optional<std::uint32_t> pointer =
      offset_of(paths_.objects[object].parent, paths_.objects[object].word);
  if (!pointer || is_librarys(object)) return;
  std::vector<detail::Guard> guards = guards_of(access);
  if (piece) {
    guards.push_back(
        {.low = 0, .span = 0, .offset = 0, .bytes = 0, .piece = *piece, .low_address = detail::Guard::none});
  }
  const auto is_implied = [&](const detail::Guard& guard) { return is_contained(guards, guard); };
  const auto stands_for_it = [&](const detail::DirectAccess& each) {
    return each.pointer == *pointer && each.writes >= access.writes &&
           all_of(ArrayRef(data_.guards).slice(each.first_guard, each.guard_count), is_implied);
  };
  if (any_of(data_.accesses, stands_for_it)) return;
  const std::string place = place_of(*access.instruction);
  data_.accesses.push_back({.place = detail::text_id(place.data(), place.size()),
                            .pointer = *pointer,
                            .writes = access.writes,
                            .first_guard = static_cast<std::uint32_t>(data_.guards.size()),
                            .guard_count = static_cast<std::uint32_t>(guards.size())});
  result_.texts[data_.accesses.back().place] = place;
  append_range(data_.guards, guards);
}

Value* HostCopies::stand_in(const Read& read) const {
  Instruction& access = *read.access->instruction;
  Value* address = access.getOperand(read.access->operand);
  IRBuilder<> builder(&access);
  SmallVector<Value*> choices;
  if (!read.is_complete) choices.push_back(address);
  for (const auto& [number, place] : read.sources) {
    const HostPiece& piece = data_.pieces[number];
    const std::int64_t shift = std::int64_t{piece.copy} - piece.distance;
    if (has(piece, PieceTrait::table)) {
      // What a table holds is out of the runtime's sight, like what an array holds.
      choices.push_back(builder.CreateAlignedLoad(
          builder.getPtrTy(), builder.CreatePtrAdd(kernel_.entry().getArg(0), builder.getInt64(piece.copy)),
          Align(word_bytes)));
    } else if (read.is_direct &&
               (place.step % word_bytes != 0 || place.last - place.first >= 32 * place.step)) {
      choices.push_back(
          Sum(address, access.getDataLayout()).added_to(builder, kernel_.entry().getArg(0), shift));
    } else {
      for (std::int64_t at = place.first; at <= place.last; at += std::max(place.step, word_bytes))
        choices.push_back(builder.CreatePtrAdd(kernel_.entry().getArg(0), builder.getInt64(at + shift)));
    }
  }
  return choice_among(choices, access);
}

void HostCopies::as_if_copied(function_ref<void()> analyze) {
  // Each address is kept by an instruction, because `analyze` replaces the hints in it.
  std::vector<Instruction*> kept;
  std::vector<Instruction*> added;
  for (const Read& read : reads_) {
    Instruction& access = *read.access->instruction;
    kept.push_back(new FreezeInst(access.getOperand(read.access->operand), "", access.getIterator()));
    access.setOperand(read.access->operand, stand_in(read));
    for (Instruction* each = kept.back(); each != &access; each = each->getNextNode()) added.push_back(each);
  }
  analyze();
  for (const auto [read, keeper] : zip(reads_, kept))
    read.access->instruction->setOperand(read.access->operand, keeper->getOperand(0));
  for (Instruction* each : reverse(added)) each->eraseFromParent();
  complete_slots();
}

void HostCopies::complete_slots() {
  auto& slots = result_.pointer_slots;
  // A read that may also go elsewhere has kept its own address, and so seems to follow its pieces' pointers.
  for (const auto [object, pieces] : zip(paths_.objects, pieces_)) {
    if (object.escapes || pieces.empty()) continue;
    const std::uint32_t pointer = data_.pieces[pieces.front()].pointer;
    erase_if(slots, [&](const detail::PointerSlot& slot) {
      return slot.offset == pointer && (slot.uses & bit(SlotUse::stored)) == 0;
    });
  }
  const std::uint32_t followed = bit(SlotUse::reads) | bit(SlotUse::writes);
  for (detail::PointerSlot& slot : slots) {
    const auto is_at_slot = [&](const auto& each) { return each.pointer == slot.offset; };
    const bool is_address = slot.offset >= data_.block.addresses && slot.offset < given_bytes_;
    if (is_address) slot.uses &= ~(bit(SlotUse::pointer) | bit(SlotUse::stored));
    if ((slot.uses & followed) != 0 && (is_address || any_of(data_.pieces, is_at_slot)))
      slot.uses |= bit(SlotUse::pointer);
  }
  // Children come after their parents.
  for (HostPiece& piece : reverse(data_.pieces)) {
    if (has(piece, PieceTrait::table)) {
      erase_if(slots, [&](const detail::PointerSlot& slot) { return slot.offset == piece.copy; });
      continue;
    }
    const auto holds = [&](std::uint32_t offset) { return offset - piece.copy < piece.bytes; };
    for (const detail::PointerSlot& slot : slots) {
      if (!holds(slot.offset)) continue;
      if ((slot.uses & bit(SlotUse::may_read)) != 0) piece.traits |= bit(PieceTrait::leads_to_reads);
      if ((slot.uses & bit(SlotUse::may_write)) != 0) piece.traits |= bit(PieceTrait::leads_to_writes);
    }
    for (const HostPiece& child : data_.pieces) {
      if (holds(child.pointer))
        piece.traits |= bit(PieceTrait::leads_to_reads) | (child.traits & bit(PieceTrait::leads_to_writes));
    }
  }
  if (any_of(data_.pieces, [](const HostPiece& piece) { return has(piece, PieceTrait::assumed); }))
    result_.stride_slots.push_back(data_.block.all_copied);
}

/// Rewrites one read.
class HostCopies::Redirection {
 public:
  Redirection(const HostData& data, const Read& read, Instruction& access)
      : data_(data), read_(read), access_(access), builder_(&access) {}

  void apply(bool runs_on_host) {
    Value* const address = access_.getOperand(read_.access->operand);
    Value* rest = address;
    SmallVector<Copy, 1> apart;
    for (const Source& source : read_.sources) {
      const Copy copy = find_copy(source, address);
      // A GPU has no pointer that can lead both to its arguments and to its memory.
      if (runs_on_host || has(data_.pieces[source.piece], PieceTrait::table)) {
        rest = builder_.CreateSelect(copy.is_taken, copy.address, rest);
        limit_alignment(access_, copy.alignment);
      } else {
        apart.push_back(copy);
      }
    }
    access_.setOperand(read_.access->operand, rest);
    for (const Copy& copy : apart) read_apart(copy);
  }

 private:
  struct Copy {
    Value* is_taken;
    Value* address;
    Align alignment;
  };

  Value* argument_at(std::int64_t offset) {
    return builder_.CreatePtrAdd(access_.getFunction()->getArg(0), builder_.getInt64(offset));
  }
  Value* argument(Type* type, std::uint32_t offset) {
    return builder_.CreateAlignedLoad(type, argument_at(offset), commonAlignment(Align(word_bytes), offset));
  }

  Value* is_copied(unsigned number) {
    Value* flags = argument(builder_.getInt32Ty(), data_.block.in_place + number / 32 * 4);
    Value* copied = builder_.CreateIsNull(builder_.CreateAnd(flags, std::uint32_t{1} << number % 32));
    if (!has(data_.pieces[number], PieceTrait::assumed)) return copied;
    Value* all = argument(builder_.getInt64Ty(), data_.block.all_copied);
    return builder_.CreateOr(builder_.CreateICmpEQ(all, builder_.getInt64(1)), copied);
  }

  Copy find_copy(const Source& source, Value* address) {
    const HostPiece& piece = data_.pieces[source.piece];
    const Place& place = source.place;
    Copy copy{is_copied(source.piece), nullptr,
              commonAlignment(commonAlignment(Align(word_bytes), place.first), place.step)};
    Value* start =
        has(piece, PieceTrait::table) ? argument(builder_.getPtrTy(), piece.copy) : argument_at(piece.copy);
    if (read_.is_direct) {
      copy.address = Sum(address, access_.getDataLayout()).added_to(builder_, start, -piece.distance);
      return copy;
    }
    // Whichever way the address came about, it is in the piece just if the numbers say so.
    Value* first =
        builder_.CreateAdd(argument(builder_.getInt64Ty(), piece.pointer), builder_.getInt64(place.first));
    Value* past = builder_.CreateSub(builder_.CreatePtrToInt(address, builder_.getInt64Ty()), first);
    Value* is_inside = builder_.CreateICmpULE(past, builder_.getInt64(place.last - place.first));
    copy.is_taken = builder_.CreateAnd(copy.is_taken, is_inside);
    copy.address = builder_.CreatePtrAdd(start, builder_.getInt64(place.first - piece.distance));
    if (place.step != 0)
      copy.address =
          builder_.CreatePtrAdd(copy.address, builder_.CreateSelect(is_inside, past, builder_.getInt64(0)));
    return copy;
  }

  static void limit_alignment(Instruction& access, Align most) {
    if (auto* load = dyn_cast<LoadInst>(&access)) return load->setAlignment(std::min(load->getAlign(), most));
    auto& transfer = cast<MemTransferInst>(access);
    transfer.setSourceAlignment(std::min(transfer.getSourceAlign().valueOrOne(), most));
  }

  void read_apart(const Copy& copy) {
    auto* load = dyn_cast<LoadInst>(&access_);
    if (load == nullptr) return transfer_apart(copy);
    // Both loads always happen, since a branch would keep a loop's iterations from being overlapped.
    builder_.SetInsertPoint(load);
    Value* copied =
        builder_.CreateAlignedLoad(load->getType(), copy.address, std::min(load->getAlign(), copy.alignment));
    load->setOperand(0, builder_.CreateSelect(copy.is_taken, zeros_for(*load), load->getPointerOperand()));
    load->dropUnknownNonDebugMetadata();
    Instruction* value = SelectInst::Create(copy.is_taken, copied, load, "", std::next(load->getIterator()));
    load->replaceUsesWithIf(value, [&](const Use& use) { return use.getUser() != value; });
  }

  /// Somewhere harmless for a load whose value is not wanted.
  static Constant* zeros_for(LoadInst& load) {
    const std::uint64_t bytes = alignTo(load.getDataLayout().getTypeStoreSize(load.getType()), word_bytes);
    Module& module = *load.getModule();
    const std::string name = "kiln.zeros." + std::to_string(bytes);
    GlobalVariable* zeros = module.getNamedGlobal(name);
    if (zeros == nullptr) {
      Type* type = ArrayType::get(Type::getInt64Ty(load.getContext()), bytes / word_bytes);
      zeros = new GlobalVariable(module, type, true, GlobalValue::InternalLinkage,
                                 Constant::getNullValue(type), name);
    }
    zeros->setAlignment(std::max({zeros->getAlign().valueOrOne(), load.getAlign(), Align(word_bytes)}));
    return zeros;
  }

  void transfer_apart(const Copy& copy) {
    Instruction* copied = nullptr;
    Instruction* in_place = nullptr;
    SplitBlockAndInsertIfThenElse(copy.is_taken, access_.getIterator(), &copied, &in_place);
    Instruction* twin = access_.clone();
    twin->insertBefore(copied->getIterator());
    twin->setOperand(1, copy.address);
    limit_alignment(*twin, copy.alignment);
    access_.moveBefore(in_place->getIterator());
  }

  const HostData& data_;
  const Read& read_;
  Instruction& access_;
  IRBuilder<> builder_;
};

void HostCopies::redirect(Kernel& copy, bool runs_on_host) const {
  for (Instruction* access : instructions_of(copy.entry())) {
    if (const MDNode* note = access->getMetadata(read_number_name)) {
      const Read& read = reads_[mdconst::extract<ConstantInt>(note->getOperand(0))->getZExtValue()];
      access->setMetadata(read_number_name, nullptr);
      Redirection(data_, read, *access).apply(runs_on_host);
    }
  }
}

void spill_arguments(Kernel& kernel) {
  Function& entry = kernel.entry();
  Argument* arguments = entry.getArg(0);
  for (LoadInst* load : instructions_of<LoadInst>(entry)) {
    if (getUnderlyingObject(load->getPointerOperand(), 0) == arguments)
      load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(entry.getContext(), {}));
  }
  IRBuilder<> builder(entry.getContext());
  builder.SetInsertPointPastAllocas(&entry);
  LoadInst* block = builder.CreateAlignedLoad(arguments->getType(), arguments, Align(word_bytes));
  arguments->replaceUsesWithIf(block, [&](const Use& use) { return use.getUser() != block; });
  resize_arguments(kernel, word_bytes, word_bytes);
}

}  // namespace kiln::compiler
