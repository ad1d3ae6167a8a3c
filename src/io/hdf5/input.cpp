// Opens files and datasets, and has the public functions that load them.
#include "io/hdf5/input.hpp"

#include <algorithm>
#include <sstream>

#include "kiln/io/hdf5.hpp"

namespace kiln::io::hdf5 {
namespace {

constexpr const char* own_group = ".kiln";

herr_t add_name(hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* names) noexcept {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

void for_each_dataset(hid_t file, const std::function<void(const std::string& name, Id dataset)>& visit) {
  for (const std::string& name : list_links(file)) {
    if (is_kilns_own(name)) continue;
    if (Id object = open_object(file, name); H5Iget_type(object) == H5I_DATASET)
      visit(name, std::move(object));
  }
}

std::string list_some_datasets(hid_t file) {
  constexpr int most = 12;
  std::string list;
  int count = 0;
  for_each_dataset(file, [&](const std::string& name, Id /*dataset*/) {
    if (++count <= most) list += (list.empty() ? "" : ", ") + quoted_text(name);
  });
  return count == 0 ? "none" : count <= most ? list : list + " and " + std::to_string(count - most) + " more";
}

}  // namespace

std::string plain_name(const std::string& name) {
  std::string plain;
  std::istringstream steps(name);
  for (std::string step; std::getline(steps, step, '/');) {
    if (!step.empty() && step != ".") plain += (plain.empty() ? "" : "/") + step;
  }
  if (plain.empty() || plain.find('\0') != std::string::npos) throw Error("that is not a name for a dataset");
  return plain;
}

bool is_kilns_own(const std::string& name) { return name.substr(0, name.find('/')) == own_group; }

std::string edges_group(const std::string& name) { return own_group + ("/edges/" + plain_name(name)); }

// Where a group on the way is missing, the call fails rather than say no.
bool has_link(hid_t file, const std::string& name) { return H5Lexists(file, name.c_str(), H5P_DEFAULT) > 0; }

std::vector<std::string> list_links(hid_t file) {
  std::vector<std::string> names;
  checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, &add_name, &names));
  return names;
}

Id open_object(hid_t file, const std::string& name) {
  const bool exists = H5Oexists_by_name(file, name.c_str(), H5P_DEFAULT) > 0;
  return exists ? Id(H5Oopen(file, name.c_str(), H5P_DEFAULT)) : Id();
}

Id open_to_read(const Path& path) {
  const File file = File::open_to_read(path);
  std::string start(std::min<std::uint64_t>(file.size(), 6), '\0');
  file.read(0, start.data(), start.size());
  if (start.empty()) throw Error("it is empty");
  if (start == "\x93NUMPY") throw Error("it is a .npy file, not an HDF5 file; use kiln::load_npy");
  // Where it ends within its very first record, the library's reason makes no sense.
  if (start.starts_with("\x89HDF") && file.size() < 100) throw Error("it is cut short within its header");
  return Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
}

Dataset open_dataset(hid_t file, const std::string& name) {
  Id object = open_object(file, plain_name(name));
  if (H5Iget_type(object) == H5I_DATASET) return Dataset(std::move(object));
  throw Error((H5Iget_type(object) == H5I_GROUP ? "it is a group" : "there is no such dataset") +
              ("; the file has " + list_some_datasets(file)));
}

bool is_checkpoint(hid_t file) {
  if (checked(H5Aexists(file, version_attribute)) == 0) return false;
  const Id attribute(H5Aopen(file, version_attribute, H5P_DEFAULT));
  int version = 0;
  if (H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))) == 1)
    checked(H5Aread(attribute, H5T_NATIVE_INT, &version));
  if (version == checkpoint_version) return true;
  throw Error("it is a checkpoint of format " + std::to_string(version) +
              ", but this release of Kiln knows format " + std::to_string(checkpoint_version));
}

}  // namespace kiln::io::hdf5

namespace kiln {

using namespace io::hdf5;

std::map<std::string, ArrayInfo> hdf5_info(const std::filesystem::path& path) {
  std::map<std::string, ArrayInfo> infos;
  io::on_file("hdf5_info", path, [&] {
    const Session session;
    for_each_dataset(open_to_read(path), [&](const std::string& name, Id id) {
      const Dataset dataset(std::move(id));
      infos[name] = {dataset.type_name(), dataset.shape()};
    });
  });
  return infos;
}

detail::Buffer detail::read_hdf5(const std::filesystem::path& path, const std::string& name,
                                 const LoadRequest& request) {
  Buffer buffer;
  io::on_file(request.transfer.operation, path, [&] {
    const Session session;
    const Id file = open_to_read(path);
    on_dataset(name, [&] {
      Dataset dataset = open_dataset(file, name);
      buffer = io::load_in_pieces(request, dataset.source(), [&](const CellBox& piece, std::byte* elements) {
        dataset.read(piece, request.type, elements);
      });
    });
  });
  return buffer;
}

}  // namespace kiln
