// HDF5 files: arrays as named datasets, and checkpoints of split arrays. This is the component hdf5, so a
// program that calls these functions links libkiln-hdf5. It needs none of HDF5's own headers.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kiln/io/array_info.hpp"
#include "kiln/io/detail/entries.hpp"

namespace kiln {

/// A dataset to save: a name, and an array, an expression or a number. An expression is computed at once.
class Hdf5Dataset {
 public:
  /// Written as `{"name", value}`.
  template <class Mode = detail::Mode, ArrayLike E>
  Hdf5Dataset(std::string name, const E& array)
      : entry_(detail::array_entry(std::move(name), nullptr, array)) {}
  template <detail::StoredNumber T>
  Hdf5Dataset(std::string name, T number) : entry_(detail::number_entry(std::move(name), number)) {}

  /// For Kiln's own use.
  explicit Hdf5Dataset(detail::FileEntry entry) : entry_(std::move(entry)) {}
  const detail::FileEntry& entry() const { return entry_; }

 private:
  detail::FileEntry entry_;
};

/// A name, and a split array or a number to put in a checkpoint.
class CheckpointValue {
 public:
  /// Written as `{"name", value}`.
  template <class Mode = detail::Mode, class T, int Rank>
  CheckpointValue(std::string name, const SplitArray<T, Rank>& array)
      : entry_(detail::split_entry(std::move(name), array)) {}
  template <detail::StoredNumber T>
  CheckpointValue(std::string name, T number) : entry_(detail::number_entry(std::move(name), number)) {}

  /// For Kiln's own use.
  const detail::FileEntry& entry() const { return entry_; }

 private:
  detail::FileEntry entry_;
};

/// A name, and a split array or a variable to set from a checkpoint.
class CheckpointTarget {
 public:
  /// Written as `{"name", target}`.
  template <class Mode = detail::Mode, class T, int Rank>
  CheckpointTarget(std::string name, const SplitArray<T, Rank>& array)
      : entry_(detail::split_entry(std::move(name), array)) {
    entry_.packer = &detail::pack_cells<T>;
  }
  template <detail::StoredNumber T>
    requires(!std::is_const_v<T>)
  CheckpointTarget(std::string name, T& variable) : entry_(detail::number_entry(std::move(name), T{})) {
    entry_.variable = &variable;
  }

  /// For Kiln's own use.
  const detail::FileEntry& entry() const { return entry_; }

 private:
  detail::FileEntry entry_;
};

#pragma GCC visibility push(default)

/// The name of each dataset in a file, with its element type and shape.
[[nodiscard]] std::map<std::string, ArrayInfo> hdf5_info(const std::filesystem::path& path);

/// Adds datasets to a file, which is made if need be. A name such as "run/u" makes groups. Datasets of the
/// same names are replaced, and all else is kept. If this fails or the program is killed, the file stays as
/// it was.
void save_hdf5(const std::filesystem::path& path, const std::vector<Hdf5Dataset>& datasets);

/// Saves split arrays and numbers as datasets, in the way of `save_hdf5`. Every rank calls it with the same
/// arguments, and none holds more than its own part and a buffer. An error on any rank is thrown on all.
void save_checkpoint(const std::filesystem::path& path, const std::vector<CheckpointValue>& values);

/// Sets split arrays and variables from a file that any number of ranks or devices has saved. Ghost cells
/// beyond fixed edges are restored too, and the others are exchanged. Every rank calls it.
void load_checkpoint(const std::filesystem::path& path, const std::vector<CheckpointTarget>& targets);

namespace detail {
Buffer read_hdf5(const std::filesystem::path& path, const std::string& name, const LoadRequest& request);
}  // namespace detail

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

/// Saves one dataset.
template <class E>
  requires ArrayLike<E> || detail::StoredNumber<E>
void save_hdf5(const std::filesystem::path& path, const std::string& name, const E& value) {
  kiln::save_hdf5(path, {Hdf5Dataset(name, value)});
}
template <ArrayLike E>
void save_hdf5(const Queue& queue, const std::filesystem::path& path, const std::string& name,
               const E& array) {
  kiln::save_hdf5(path, {Hdf5Dataset(detail::array_entry(name, &queue, array))});
}

/// A dataset, as a new row-major array on the device, or on that of the queue. Numbers of another type are
/// converted if no value changes.
template <class T, int Rank = 1>
[[nodiscard]] Array<T, Rank> load_hdf5(const Queue& queue, const std::filesystem::path& path,
                                       const std::string& name) {
  return detail::load_with<T, Rank>(
      "load_hdf5", queue, [&](const auto& request) { return detail::read_hdf5(path, name, request); });
}
template <class T, int Rank = 1>
[[nodiscard]] Array<T, Rank> load_hdf5(const std::filesystem::path& path, const std::string& name,
                                       Device device = current_device()) {
  return kiln::load_hdf5<T, Rank>(device.default_queue(), path, name);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
