// Reading an HDF5 file: its names, its datasets, and what marks a checkpoint.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "io/hdf5/dataset.hpp"

namespace kiln::io::hdf5 {

/// An attribute of the root group says in which format a checkpoint is. docs/files.md describes it.
inline constexpr const char* version_attribute = "kiln_checkpoint_version";
inline constexpr int checkpoint_version = 1;

/// A name without needless slashes: "/run//u" is "run/u". Throws if nothing is left.
std::string plain_name(const std::string& name);

/// Whether a plain name is in the group that Kiln keeps for itself.
bool is_kilns_own(const std::string& name);
/// Where in that group the ghost cells beyond the fixed edges of a dataset are.
std::string edges_group(const std::string& name);

/// Whether a plain name is taken.
bool has_link(hid_t file, const std::string& name);
/// Every plain name.
std::vector<std::string> list_links(hid_t file);
/// What a name leads to. It is not open if that is nothing.
Id open_object(hid_t file, const std::string& name);

/// Throws unless it is a whole HDF5 file.
Id open_to_read(const Path& path);
/// Throws if there is no such dataset, and says which there are.
Dataset open_dataset(hid_t file, const std::string& name);
/// Whether the file is a checkpoint. Throws if it is one of a format that this release does not know.
bool is_checkpoint(hid_t file);

}  // namespace kiln::io::hdf5
