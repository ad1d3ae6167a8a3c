#include "compiler/derivative/frames.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/derivative/memory.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using Axis = detail::DerivativeAxis;
using detail::Frame;

/// Makes an empty entry in the place of the kernel's, and returns its end.
Instruction& replace_entry(Function& old) {
  Function& entry = *Function::Create(old.getFunctionType(), old.getLinkage(), "", old.getParent());
  entry.takeName(&old);
  entry.copyAttributesFrom(&old);
  entry.setSubprogram(old.getSubprogram());
  old.setSubprogram(nullptr);
  return *ReturnInst::Create(old.getContext(), BasicBlock::Create(old.getContext(), "", &entry));
}

}  // namespace

bool is_short(Function& iteration) {
  constexpr std::size_t most_accesses = 24, most_instructions = 250;
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> loops;
  FindFunctionBackedges(iteration, loops);
  const std::size_t accesses = count_if(instructions(iteration), [](Instruction& each) {
    return is_shadow_mark(each) || (address_of(each) != nullptr && !is_in_arguments(address_of(each)));
  });
  return loops.empty() && accesses <= most_accesses && iteration.getInstructionCount() <= most_instructions;
}

Framer::Framer(Kernel& kernel, const detail::DerivativeLayout& layout)
    : kernel_(kernel), layout_(layout), iteration_(kernel.entry()), emit_(replace_entry(iteration_)) {}

Value* Framer::axis(unsigned number, Index Axis::* member) {
  const Axis sample{};
  const std::size_t offset =
      reinterpret_cast<const char*>(&(sample.*member)) - reinterpret_cast<const char*>(&sample);
  return emit_.argument(emit_.getInt64Ty(), layout_.axes + number * sizeof(Axis) + offset);
}

Value* Framer::query(Primitive primitive, unsigned dimension) {
  return emit_.CreateZExt(emit_.call(primitive, emit_.getInt32(dimension)), emit_.getInt64Ty());
}

SmallVector<CallInst*> Framer::iterate(const Position& position) {
  Function& entry = emit_.function();
  ValueToValueMapTy copies;
  copies[iteration_.getArg(0)] = entry.getArg(0);
  SmallVector<BasicBlock*> blocks;
  for (BasicBlock& block : iteration_)
    copies[&block] = blocks.emplace_back(CloneBasicBlock(&block, copies, "", &entry));
  remapInstructionsInBlocks(blocks, copies);

  BasicBlock* before = emit_.GetInsertBlock();
  BasicBlock* rest = before->splitBasicBlock(emit_.GetInsertPoint());
  before->getTerminator()->setSuccessor(0, blocks.front());
  SmallVector<CallInst*> marks;
  for (BasicBlock* block : blocks) {
    for (Instruction& each : make_early_inc_range(*block)) {
      if (isa<AllocaInst>(each)) {
        each.moveBefore(entry.getEntryBlock().begin());
      } else if (mark_of(each) == Mark::position) {
        replace(each, position[cast<ConstantInt>(each.getOperand(0))->getZExtValue()]);
      } else if (is_shadow_mark(each)) {
        marks.push_back(cast<CallInst>(&each));
      }
    }
    if (isa<ReturnInst>(block->getTerminator())) Emitter(*block->getTerminator()).jump(rest);
  }
  emit_.move_to(rest->front());
  return marks;
}

void Framer::iterate_in_range(const Visit& visit) {
  Position position;
  for (const auto [number, k] : enumerate(visit.position)) {
    Value* begin = axis(number, &Axis::begin);
    position.push_back(emit_.CreateNSWAdd(begin, emit_.CreateNSWMul(k, axis(number, &Axis::step))));
    emit_.call(Primitive::set_position, {emit_.getInt32(number), position.back()});
  }
  iterate(position);
}

void Framer::finish(const Framing& framing) {
  if (framing.frame == Frame::shell) {
    shell(framing);
  } else if (framing.frame == Frame::crowds) {
    crowds(framing);
  } else if (framing.on_cpu) {
    cpu_tiles(framing);
  } else {
    gpu_tiles(framing);
  }
  finish();
  kernel_.whole_groups = true;
  kernel_.group_size = {};
  if (framing.on_cpu) kernel_.group_size = {1, 1, 1};
  if (framing.frame == Frame::crowds) kernel_.group_size = {detail::crowd_items, 1, 1};
}

void Framer::visit_alone(const Framing& framing, const Visit& visit) {
  framing.visit(visit);
  if (framing.commit) framing.commit();
}

void Framer::cpu_tiles(const Framing& framing) {
  Position first(framing.rank);
  Position count(framing.rank);
  Value* rest = query(Primitive::group_id, 0);
  for (unsigned number = framing.rank; number-- > 0;) {
    Value* tile = rest;
    if (number > 0) {
      tile = emit_.CreateURem(rest, axis(number, &Axis::tiles));
      rest = emit_.CreateUDiv(rest, axis(number, &Axis::tiles));
    }
    Value* length = axis(number, &Axis::tile);
    Value* skipped = emit_.CreateNSWMul(tile, length);
    first[number] = emit_.CreateNSWAdd(axis(number, &Axis::first), skipped);
    count[number] = emit_.lesser(length, emit_.CreateNSWSub(axis(number, &Axis::end), first[number]));
  }
  Position position;
  cpu_loops(framing, first, count, position);
}

void Framer::cpu_loops(const Framing& framing, const Position& first, const Position& count,
                       Position& position) {
  const std::size_t number = position.size();
  if (number + 1 == framing.rank) return cpu_row(framing, first[number], count[number], position);
  const auto body = [&](Value* k) {
    position.push_back(emit_.CreateNSWAdd(first[number], k));
    cpu_loops(framing, first, count, position);
  };
  emit_.count_to(count[number], body, /*may_unroll=*/false);
}

// The easy stretch of a row becomes vectors with no masks. The few iterations round it run one by one.
void Framer::cpu_row(const Framing& framing, Value* first, Value* count, Position position) {
  const auto at = [&](Value* index) {
    Position whole = position;
    whole.push_back(index);
    return whole;
  };
  Value* easy_first = first;
  Value* easy_count = count;
  if (framing.is_easy) {
    const unsigned last = framing.rank - 1;
    Value* row_end = emit_.CreateNSWAdd(first, count);
    easy_first = emit_.greater(first, emit_.plus(axis(last, &Axis::inner_first), framing.margins[0]));
    Value* easy_end = emit_.lesser(row_end, emit_.plus(axis(last, &Axis::inner_end), -framing.margins[1]));
    Value* is_easy = framing.is_easy(at(easy_first), at(emit_.plus(easy_end, -1)));
    easy_count = emit_.greater(emit_.CreateNSWSub(easy_end, easy_first), emit_.getInt64(0));
    easy_count = emit_.CreateSelect(is_easy, easy_count, emit_.getInt64(0));
  }
  emit_.count_to(easy_count, [&](Value* k) {
    emit_.call(Primitive::independent_iterations);
    visit_alone(framing, {at(emit_.CreateNSWAdd(easy_first, k)), emit_.getTrue(), true});
  });
  if (!framing.is_easy) return;
  const auto visit = [&](Value* k) {
    Value* index = emit_.CreateNSWAdd(first, k);
    index = emit_.CreateSelect(emit_.CreateICmpSLT(index, easy_first), index,
                               emit_.CreateNSWAdd(index, easy_count));
    visit_alone(framing, {at(index), emit_.getTrue()});
  };
  emit_.count_to(emit_.CreateNSWSub(count, easy_count), visit, /*may_unroll=*/false);
}

std::pair<Position, Value*> Framer::locate_run(const Framing& framing, Value* length) {
  Position position(framing.rank);
  Value* is_inside = emit_.getTrue();
  Value* outer = framing.rank > 2 ? query(Primitive::group_id, 2) : nullptr;
  for (unsigned number = framing.rank; number-- > 0;) {
    const unsigned dimension = framing.rank - 1 - number;
    Value* place = outer;
    if (dimension < 2) {
      place = query(Primitive::group_id, dimension);
      // In one dimension an item's iterations are a group apart, so that the group's are adjacent.
      if (framing.rank == 1) place = emit_.CreateNSWMul(place, length);
      if (dimension == 0 || framing.frame != Frame::crowds) {
        place = emit_.CreateNSWMul(place, query(Primitive::local_size, dimension));
        place = emit_.CreateNSWAdd(place, query(Primitive::local_id, dimension));
      }
    } else if (number > 0) {
      place = emit_.CreateURem(outer, axis(number, &Axis::tiles));
      outer = emit_.CreateUDiv(outer, axis(number, &Axis::tiles));
    }
    if (number == 0 && framing.rank > 1) place = emit_.CreateNSWMul(place, length);
    position[number] = emit_.CreateNSWAdd(axis(number, &Axis::origin), place);
    if (number == 0 || dimension > 1 || (dimension == 1 && framing.frame == Frame::crowds)) continue;
    is_inside = emit_.CreateAnd(emit_.CreateICmpSLT(position[number], axis(number, &Axis::end)), is_inside);
    if (dimension == 0)
      is_inside =
          emit_.CreateAnd(emit_.CreateICmpSGE(position[number], axis(number, &Axis::first)), is_inside);
  }
  return {position, is_inside};
}

void Framer::gpu_tiles(const Framing& framing) {
  const Index depth = framing.frame == Frame::deep_tiles ? detail::tile_depth : 1;
  const auto [first, is_inside] = locate_run(framing, emit_.getInt64(depth));
  Value* gap = framing.rank == 1 ? query(Primitive::local_size, 0) : emit_.getInt64(1);
  Value* end = axis(0, &Axis::end);
  const auto at = [&](Value* k) {
    Position position = first;
    position[0] = emit_.CreateNSWAdd(first[0], emit_.CreateNSWMul(k, gap));
    return position;
  };
  const auto one_by_one = [&] {
    const auto visit = [&](Value* k) {
      const Position position = at(k);
      emit_.when(emit_.CreateICmpSLT(position[0], end),
                 [&] { visit_alone(framing, {position, emit_.getTrue()}); });
    };
    depth == 1 ? visit(emit_.getInt64(0))
               : emit_.count_to(emit_.getInt64(depth), visit, /*may_unroll=*/false);
  };
  const auto all_at_once = [&] {
    if (framing.commit) {
      for (Index k = 0; k < depth; ++k) framing.visit({at(emit_.getInt64(k)), emit_.getTrue(), true});
      return framing.commit();
    }
    emit_.count_to(emit_.getInt64(depth), [&](Value* k) {
      emit_.call(Primitive::independent_iterations);
      framing.visit({at(k), emit_.getTrue(), true});
    });
  };
  emit_.when(is_inside, [&] {
    if (depth == 1 && !framing.is_easy) return one_by_one();
    const Position last = at(emit_.getInt64(depth - 1));
    Value* is_whole = emit_.CreateICmpSLT(last[0], end);
    if (framing.is_easy) is_whole = emit_.CreateAnd(is_whole, framing.is_easy(first, last));
    emit_.when(is_whole, all_at_once, one_by_one);
  });
}

// No branch depends on the item, so that all items of the group reach each sum.
void Framer::crowds(const Framing& framing) {
  Value* length = axis(0, &Axis::tile);
  const auto [first, is_inside] = locate_run(framing, length);
  const unsigned last = framing.rank - 1;
  Value* count =
      framing.rank == 1 ? length : emit_.lesser(length, emit_.CreateNSWSub(axis(0, &Axis::end), first[0]));
  const auto visit = [&](Value* k) {
    Visit made{first, is_inside};
    Value* step = emit_.CreateNSWMul(k, emit_.getInt64(framing.rank == 1 ? detail::crowd_items : 1));
    made.position[0] = emit_.CreateNSWAdd(first[0], step);
    Value*& along = made.position[last];
    Value* end = axis(last, &Axis::end);
    if (framing.rank == 1) made.is_present = emit_.CreateICmpSLT(along, end);
    along = emit_.lesser(along, emit_.plus(end, -1));
    framing.visit(made);
  };
  emit_.count_to(count, visit, /*may_unroll=*/false);
}

void Framer::shell(const Framing& framing) {
  Value* share = axis(0, &Axis::tile);
  Value* first = emit_.CreateNSWMul(query(Primitive::group_id, 0), share);
  Value* count = emit_.lesser(share, emit_.CreateNSWSub(axis(0, &Axis::tiles), first));
  const auto visit = [&](Value* k) {
    framing.visit({place_in_shell(framing.rank, emit_.CreateNSWAdd(first, k)), emit_.getTrue()});
  };
  if (framing.on_cpu) return emit_.count_to(count, visit, /*may_unroll=*/false);
  Value* own = query(Primitive::local_id, 0);
  emit_.when(emit_.CreateICmpSLT(own, count), [&] { visit(own); });
}

// Slab `a` is outside the inner box along axis `a`, and inside it along all earlier axes.
Position Framer::place_in_shell(unsigned rank, Value* number) {
  Position whole, inner;
  const auto length = [&](unsigned a, Index Axis::* first, Index Axis::* end) {
    Value* from = axis(a, first);
    return emit_.CreateNSWSub(axis(a, end), from);
  };
  for (unsigned a = 0; a < rank; ++a) {
    whole.push_back(length(a, &Axis::first, &Axis::end));
    inner.push_back(length(a, &Axis::inner_first, &Axis::inner_end));
  }
  const auto extent = [&](Value* slab, unsigned a) {
    Value* later = emit_.CreateSelect(emit_.CreateICmpEQ(slab, emit_.getInt32(a)),
                                      emit_.CreateNSWSub(whole[a], inner[a]), whole[a]);
    return emit_.CreateSelect(emit_.CreateICmpUGT(slab, emit_.getInt32(a)), inner[a], later);
  };
  Value* slab = emit_.getInt32(0);
  for (unsigned a = 0; a + 1 < rank; ++a) {
    Value* size = extent(emit_.getInt32(a), 0);
    for (unsigned b = 1; b < rank; ++b) size = emit_.CreateNSWMul(size, extent(emit_.getInt32(a), b));
    Value* is_later = emit_.CreateICmpEQ(slab, emit_.getInt32(a));
    is_later = emit_.CreateAnd(is_later, emit_.CreateICmpSGE(number, size));
    number = emit_.CreateSelect(is_later, emit_.CreateSub(number, size), number);
    slab = emit_.CreateSelect(is_later, emit_.getInt32(a + 1), slab);
  }
  Position position(rank);
  for (unsigned a = rank; a-- > 0;) {
    Value* k = number;
    if (a > 0) {
      Value* count = extent(slab, a);
      k = emit_.CreateURem(number, count);
      number = emit_.CreateUDiv(number, count);
    }
    Value* inner_first = axis(a, &Axis::inner_first);
    Value* outer = emit_.CreateNSWAdd(axis(a, &Axis::first), k);
    Value* is_past = emit_.CreateICmpEQ(slab, emit_.getInt32(a));
    is_past = emit_.CreateAnd(is_past, emit_.CreateICmpSGE(outer, inner_first));
    outer = emit_.CreateSelect(is_past, emit_.CreateAdd(outer, inner[a]), outer);
    position[a] = emit_.CreateSelect(emit_.CreateICmpUGT(slab, emit_.getInt32(a)),
                                     emit_.CreateAdd(inner_first, k), outer);
  }
  return position;
}

}  // namespace kiln::compiler::derivative
