// One open dataset, which is read or written in pieces.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/hdf5/types.hpp"
#include "io/pieces.hpp"

namespace kiln::io::hdf5 {

/// Runs `work`, and puts the dataset's name in front of its errors.
void on_dataset(const std::string& name, const std::function<void()>& work);

/// For rank 0, that of a single number.
Id make_space(std::span<const Index> shape);

class Dataset {
 public:
  explicit Dataset(Id id);

  const std::string& type_name() const { return reading_.name; }
  const std::vector<Index>& shape() const { return shape_; }

  /// Throws unless Kiln can read the elements, and the file has them all. Call it before `read`.
  Source source() const;

  /// The pieces' indices count from `origin`.
  void read(const CellBox& piece, StoredType type, std::byte* results, const Position<max_rank>& origin = {});
  void write(const CellBox& piece, const void* elements, const Position<max_rank>& origin = {}) const;

 private:
  /// The spaces of a piece in memory and in the file.
  std::pair<Id, Id> select(const CellBox& piece, const Position<max_rank>& origin) const;
  void require_stored() const;

  Id id_;
  Reading reading_;
  std::vector<Index> shape_;
  /// False if the elements lie in one block of the file.
  bool may_have_holes_ = true;
  std::vector<std::byte> unconverted_;
};

}  // namespace kiln::io::hdf5
