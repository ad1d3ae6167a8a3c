// Changing an HDF5 file in one step. The library changes files in place, and leaves them damaged if it is
// stopped, so it is only ever given a draft.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/draft.hpp"
#include "io/hdf5/input.hpp"

namespace kiln::io::hdf5 {

/// A dataset that an update is to make.
struct Plan {
  /// A plain name.
  std::string name;
  StoredType type;
  std::vector<Index> shape;
};

/// For a dataset that the user has named. Throws if the name cannot be used.
Plan plan_dataset(const std::string& name, StoredType type, std::span<const Index> shape);

class Update {
 public:
  enum class Kind : bool { datasets, checkpoint };

  /// Starts from the old file without the datasets that `plans` replace, and claims room for the new ones.
  Update(const Path& path, const std::vector<Plan>& plans, Kind kind);

  /// Close it before `commit`.
  Dataset create(const Plan& plan) const;
  void commit();

 private:
  void remove_dataset(const std::string& name) const;

  Session session_;
  Draft draft_;
  /// While it is open, the library's lock keeps writers such as h5py away from it.
  Id old_;
  /// Follows links into other files only to read, since those files have no drafts.
  Id access_;
  Id file_;
};

}  // namespace kiln::io::hdf5
