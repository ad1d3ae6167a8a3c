// Writes the code by which the items of a derived kernel find their iterations: see `detail::Frame`.
// src/gradient/kernels/geometry.cpp plans the launches that go with it.
#pragma once

#include "compiler/derivative/emitter.hpp"
#include "compiler/lowering.hpp"
#include "kiln/detail/abi/derivatives.hpp"

namespace kiln::compiler::derivative {

using Position = llvm::SmallVector<llvm::Value*, 4>;

/// One iteration that an item is to run.
struct Visit {
  /// Before the range's `begin` and `step` apply.
  Position position;
  /// False for an item of a crowd that has no iteration, and repeats another's. It must change nothing.
  llvm::Value* is_present;
  /// Whether the condition of `Framing::is_easy` is known to hold.
  bool is_easy = false;
};

struct Framing {
  detail::Frame frame;
  bool on_cpu;
  unsigned rank;
  llvm::function_ref<void(const Visit&)> visit;
  /// For tiles: a test of the box between two positions, by which its iterations can be simpler.
  llvm::function_ref<llvm::Value*(const Position& first, const Position& last)> is_easy = {};
  /// Along the last axis, that holds only so far from each end of the inner box.
  std::array<std::int32_t, 2> margins = {};
  /// Follows one visit, or all those of an item that can overlap. Its stores then hold up no load of theirs.
  llvm::function_ref<void()> commit = {};
};

/// Gives a kernel that is one iteration a new entry, whose code is written here.
class Framer {
 public:
  Framer(Kernel& kernel, const detail::DerivativeLayout& layout);
  Framer(const Framer&) = delete;
  Framer& operator=(const Framer&) = delete;

  Emitter& emit() { return emit_; }
  /// Loads a member of a `DerivativeAxis`.
  llvm::Value* axis(unsigned number, Index detail::DerivativeAxis::* member);
  /// Writes a copy of the iteration, and returns the marks in it that act on shadows.
  llvm::SmallVector<llvm::CallInst*> iterate(const Position& position);
  /// The same at the index that the range gives a visit.
  void iterate_in_range(const Visit& visit);

  /// Writes the frame, and drops the old entry.
  void finish(const Framing& framing);
  /// Only drops it, so that the new entry is an iteration in its turn.
  void finish() { iteration_.eraseFromParent(); }

 private:
  void cpu_tiles(const Framing& framing);
  void cpu_loops(const Framing& framing, const Position& first, const Position& count, Position& position);
  void cpu_row(const Framing& framing, llvm::Value* first, llvm::Value* count, Position position);
  /// Where the item's run along the first axis starts, and whether it is inside the box along the others.
  std::pair<Position, llvm::Value*> locate_run(const Framing& framing, llvm::Value* length);
  void gpu_tiles(const Framing& framing);
  void crowds(const Framing& framing);
  void shell(const Framing& framing);
  Position place_in_shell(unsigned rank, llvm::Value* number);
  static void visit_alone(const Framing& framing, const Visit& visit);
  llvm::Value* query(Primitive primitive, unsigned dimension);

  Kernel& kernel_;
  const detail::DerivativeLayout& layout_;
  llvm::Function& iteration_;
  Emitter emit_;
};

/// Whether an item of a GPU should run several such iterations.
bool is_short(llvm::Function& iteration);

}  // namespace kiln::compiler::derivative
