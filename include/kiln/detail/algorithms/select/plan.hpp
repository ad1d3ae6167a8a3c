// How the GPU body of stream compaction is launched.
#pragma once

#include <cstdint>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/group/look_back.hpp"

namespace kiln::detail {

/// A tile has `chunks` consecutive chunks for each subgroup, and a chunk `depth` elements for each lane.
struct SelectionPlan {
  static constexpr int depth = 32;
  /// An element's place in its chunk.
  using Offset = std::uint16_t;

  Index size = 0;
  int chunks = 1;
  LookBackPlan look_back{};
  /// A word for each lane of each chunk, with a bit for each of its elements.
  std::uint32_t* marks = nullptr;
  /// For each subgroup, how many elements before its own are selected.
  Index* starts = nullptr;
  /// Where the last tile leaves the number selected. Null in a launch that only writes.
  Index* count = nullptr;
  /// Null, or where to tell the host that `count` is ready.
  std::uint32_t* flag = nullptr;
};

/// Completes `plan`, which is part of the closure, and holds its memory.
class [[gnu::visibility("default")]] SelectionLaunches {
 public:
  SelectionLaunches(const PendingLaunch& launch, SelectionPlan& plan);

  /// Marks the elements, and waits for their number. If the closure has an output, this writes them too.
  Index mark();
  void write();

 private:
  const PendingLaunch& launch_;
  SelectionPlan& plan_;
  Index tiles_;
  Index items_;
  std::size_t local_bytes_;
  Buffer memory_;
};

}  // namespace kiln::detail
