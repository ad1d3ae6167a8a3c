// The two ends of a gradient that several ranks take together.
//
// The cells of a split array belong to one rank each. Any other argument or result stands for one array, of
// which each rank holds a copy. So no gradient depends on the number of ranks.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kiln/gradient/tape.hpp"

namespace kiln::detail {
struct SplitState;
struct SplitStorage;
}  // namespace kiln::detail

namespace kiln::gradient {

class Ranks {
 public:
  /// Returns whether it is the cells of a split array.
  bool add_argument(const detail::TapeArray& argument);
  void add_result(const detail::TapeArray& result);

  /// Calls the function, after saying that the arguments' ghost cells are copies. If it has used a split with
  /// several ranks, this then throws on all of them unless their copies are equal.
  void record(const char* name, const std::function<void()>& call);

  /// Whether this rank's adjoint of a result starts from its weights. Of a copy, only the first rank's does.
  bool is_seeded(std::size_t result) const;
  /// Adds up the ranks' adjoints of each argument that is a copy. They are row-major.
  void complete(std::span<const detail::BufferPart> adjoints) const;

 private:
  struct End {
    explicit End(const detail::TapeArray& array);

    /// Only until the function has returned.
    detail::Buffer buffer;
    const void* data;
    std::size_t element_bytes, real_bytes;
    std::vector<Index> shape, strides;
    bool is_split;
  };

  void require_equal(const char* name, const char* what, std::span<const End> ends) const;

  std::vector<End> arguments_, results_;
  std::vector<std::shared_ptr<detail::SplitStorage>> storages_;
  /// Null if there is only this rank.
  std::shared_ptr<detail::SplitState> split_;
};

}  // namespace kiln::gradient
