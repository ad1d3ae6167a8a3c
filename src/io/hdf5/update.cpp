// Makes the draft, and has the public function that saves datasets.
#include "io/hdf5/update.hpp"

#include <algorithm>

#include "kiln/io/hdf5.hpp"

namespace kiln::io::hdf5 {
namespace {

// The library cannot close a file that it fails to write to, and then crashes when the program exits. So it
// never finds the disk full: Kiln writes the start of a new file, and claims the room for the rest
// beforehand.

void write_empty_file(Draft& draft) {
  const Id in_memory(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(in_memory, 4096, false));
  const Id file(H5Fcreate(draft.name().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, in_memory));
  checked(H5Fflush(file, H5F_SCOPE_LOCAL));
  std::string image(static_cast<std::size_t>(checked(H5Fget_file_image(file, nullptr, 0))), '\0');
  checked(H5Fget_file_image(file, image.data(), image.size()));
  draft.file().append(image.data(), image.size());
}

/// Unlike the standard library's, it says why a write has failed.
void copy_file(const File& from, const File& to) {
  const std::uint64_t size = from.size();
  std::vector<std::byte> block(std::min<std::uint64_t>(size, 1 << 20));
  for (std::uint64_t done = 0; done < size; done += block.size()) {
    block.resize(std::min<std::uint64_t>(block.size(), size - done));
    from.read(done, block.data(), block.size());
    to.append(block.data(), block.size());
  }
}

/// Errs on the high side. The library gives back what is left over when it closes the file.
std::uint64_t room_for(const std::vector<Plan>& plans, std::size_t old_names_bytes) {
  constexpr std::uint64_t bytes_per_object = 4096;
  // A group's table of names doubles when it is full.
  std::uint64_t bytes = 8 * bytes_per_object + 4 * old_names_bytes;
  for (const Plan& plan : plans) {
    const auto objects = static_cast<std::uint64_t>(1 + std::ranges::count(plan.name, '/'));
    bytes += detail::count_bytes("its shape", plan.shape, plan.type.bytes) + objects * bytes_per_object +
             8 * plan.name.size();
  }
  return bytes;
}

herr_t count_attribute(hid_t /*object*/, const char* /*name*/, const H5A_info_t* /*info*/,
                       void* count) noexcept {
  ++*static_cast<int*>(count);
  return 0;
}

int count_attributes(hid_t object) {
  int count = 0;
  checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, &count_attribute, &count));
  return count;
}

/// Whether the plans replace all that a checkpoint holds, as they mostly do. It then need not be copied.
bool is_all_replaced(hid_t checkpoint, const std::vector<std::string>& names,
                     const std::vector<Plan>& plans) {
  const auto is_replaced = [&](const std::string& name) {
    if (is_kilns_own(name)) return true;
    const Id object = open_object(checkpoint, name);
    if (H5Iget_type(object) != H5I_GROUP) return std::ranges::count(plans, name, &Plan::name) > 0;
    return count_attributes(object) == 0 &&
           std::ranges::any_of(plans, [&](const Plan& plan) { return plan.name.starts_with(name + "/"); });
  };
  return count_attributes(checkpoint) == 1 && std::ranges::all_of(names, is_replaced);
}

void mark_as_checkpoint(hid_t file) {
  if (is_checkpoint(file)) return;
  const Id attribute(
      H5Acreate2(file, version_attribute, H5T_NATIVE_INT, make_space({}), H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute, H5T_NATIVE_INT, &checkpoint_version));
}

}  // namespace

Plan plan_dataset(const std::string& name, StoredType type, std::span<const Index> shape) {
  Plan plan{{}, type, {shape.begin(), shape.end()}};
  on_dataset(name, [&] {
    plan.name = plain_name(name);
    if (is_kilns_own(plan.name)) throw Error("Kiln keeps that group for itself");
  });
  return plan;
}

Update::Update(const Path& path, const std::vector<Plan>& plans, Kind kind)
    : draft_(path), access_(H5Pcreate(H5P_DATASET_ACCESS)) {
  // An empty file is what a program gets that asks the system for an unused name.
  if (std::filesystem::exists(path) && !std::filesystem::is_empty(path)) old_ = open_to_read(path);
  const std::vector<std::string> old_names = old_.is_open() ? list_links(old_) : std::vector<std::string>{};
  if (!old_.is_open() ||
      (is_checkpoint(old_) && kind == Kind::checkpoint && is_all_replaced(old_, old_names, plans))) {
    write_empty_file(draft_);
  } else {
    copy_file(File::open_to_read(path), draft_.file());
  }
  std::size_t old_names_bytes = 0;
  for (const std::string& name : old_names) old_names_bytes += name.size() + 16;
  draft_.reserve(draft_.file().size() + room_for(plans, old_names_bytes));

  checked(H5Pset_elink_acc_flags(access_, H5F_ACC_RDONLY));
  file_ = Id(H5Fopen(draft_.name().c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
  for (const Plan& plan : plans) on_dataset(plan.name, [&] { remove_dataset(plan.name); });
  if (kind == Kind::checkpoint) mark_as_checkpoint(file_);
}

void Update::remove_dataset(const std::string& name) const {
  if (H5Lexists(file_, name.c_str(), access_) <= 0) return;
  if (H5Iget_type(open_object(old_, name)) == H5I_GROUP) throw Error("the file has a group of that name");
  checked(H5Ldelete(file_, name.c_str(), access_));
  if (has_link(file_, edges_group(name))) checked(H5Ldelete(file_, edges_group(name).c_str(), access_));
}

Dataset Update::create(const Plan& plan) const {
  if (H5Lexists(file_, plan.name.c_str(), access_) > 0) throw Error("this save uses that name twice");
  const Id link(H5Pcreate(H5P_LINK_CREATE)), properties(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_create_intermediate_group(link, 1));
  checked(H5Pset_char_encoding(link, H5T_CSET_UTF8));
  checked(H5Pset_obj_track_times(properties, false));
  return Dataset(Id(H5Dcreate2(file_, plan.name.c_str(), make_type(plan.type), make_space(plan.shape), link,
                               properties, access_)));
}

void Update::commit() {
  file_.close();
  draft_.commit_update();
}

}  // namespace kiln::io::hdf5

void kiln::save_hdf5(const std::filesystem::path& path, const std::vector<Hdf5Dataset>& datasets) {
  using namespace io::hdf5;
  constexpr const char* operation = "save_hdf5";
  io::on_file(operation, path, [&] {
    std::vector<Plan> plans;
    for (const Hdf5Dataset& given : datasets) {
      plans.push_back(plan_dataset(given.entry().name, given.entry().type, given.entry().array.shape));
    }
    Update update(path, plans, Update::Kind::datasets);
    for (std::size_t k = 0; k < plans.size(); ++k) {
      const detail::FileEntry& entry = datasets[k].entry();
      on_dataset(entry.name, [&] {
        const Dataset dataset = update.create(plans[k]);
        if (!entry.owner) return dataset.write(io::box_of({}), entry.number.data());
        io::save_in_pieces(
            {operation, entry.queue, *entry.repacking}, entry.array,
            [&](const io::CellBox& piece, const std::byte* elements) { dataset.write(piece, elements); });
      });
    }
    update.commit();
  });
}
