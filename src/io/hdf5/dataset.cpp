// The library undoes compression and byte order. Other conversions are Kiln's, since the library's clip and
// round.
#include "io/hdf5/dataset.hpp"

#include <algorithm>

#include "io/file.hpp"
#include "kernel/describe.hpp"

namespace kiln::io::hdf5 {
namespace {

void require_filters(hid_t properties) {
  for (int place = 0; place < checked(H5Pget_nfilters(properties)); ++place) {
    char name[64] = {};
    std::size_t no_settings = 0;
    const H5Z_filter_t filter =
        checked(H5Pget_filter2(properties, static_cast<unsigned>(place), nullptr, &no_settings, nullptr,
                               sizeof name - 1, name, nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    throw Error("it is compressed with the filter " + quoted_text(name) + ", number " +
                std::to_string(filter) +
                ", which libhdf5 lacks here; name the folder of its plugin in HDF5_PLUGIN_PATH, or use gzip");
  }
}

}  // namespace

void on_dataset(const std::string& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    throw Error("dataset " + quoted_text(name) + ": " + error.what());
  }
}

Id make_space(std::span<const Index> shape) {
  if (shape.empty()) return Id(H5Screate(H5S_SCALAR));
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return Id(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Dataset::Dataset(Id id) : id_(std::move(id)), reading_(reading_of(Id(H5Dget_type(id_)))) {
  const Id space(H5Dget_space(id_));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) reading_ = {"nothing, not even a shape"};
  may_have_holes_ = H5Dget_offset(id_) == HADDR_UNDEF;
  hsize_t extents[H5S_MAX_RANK];
  shape_.assign(extents, extents + checked(H5Sget_simple_extent_dims(space, extents, nullptr)));
}

Source Dataset::source() const {
  if (!reading_.in_memory.is_open()) throw Error("it holds " + reading_.name + ", which Kiln does not read");
  Source source{reading_.type, shape_};
  const Id properties(H5Dget_create_plist(id_));
  if (H5Pget_layout(properties) != H5D_CHUNKED) {
    require_stored();
    return source;
  }
  require_filters(properties);
  hsize_t chunk[max_rank];
  const int rank = checked(H5Pget_chunk(properties, max_rank, chunk));
  std::copy_n(chunk, std::min(rank, max_rank), source.block.begin());
  if (std::ranges::min(source.block) < 1) throw Error("it is damaged: its chunks are empty");
  return source;
}

/// A dataset that has no storage at all has never been written, and holds its fill value.
void Dataset::require_stored() const {
  const hsize_t stored = H5Dget_storage_size(id_);
  const haddr_t offset = H5Dget_offset(id_);
  hsize_t file_bytes = 0;
  checked(H5Fget_filesize(Id(H5Iget_file_id(id_)), &file_bytes));
  const std::size_t claimed = detail::count_bytes("its shape", shape_, H5Tget_size(Id(H5Dget_type(id_))));
  const bool is_in_file = offset == HADDR_UNDEF || (offset <= file_bytes && claimed <= file_bytes - offset);
  if (stored == 0 || (claimed <= stored && is_in_file)) return;
  throw Error("it is damaged: it claims " + detail::describe(shape_) +
              " elements, which the file does not hold");
}

std::pair<Id, Id> Dataset::select(const CellBox& piece, const Position<max_rank>& origin) const {
  const Shape<max_rank> extents = io::extents_of(piece);
  hsize_t start[max_rank], count[max_rank];
  for (int axis = 0; axis < max_rank; ++axis) {
    start[axis] = static_cast<hsize_t>(piece.begin[axis] - origin[axis]);
    count[axis] = static_cast<hsize_t>(extents[axis]);
  }
  Id in_file(H5Dget_space(id_));
  if (!shape_.empty()) checked(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, nullptr, count, nullptr));
  return {make_space(std::span(extents).first(shape_.size())), std::move(in_file)};
}

void Dataset::read(const CellBox& piece, StoredType type, std::byte* results,
                   const Position<max_rank>& origin) {
  const StoredType stored = reading_.type;
  const auto count = static_cast<std::size_t>(io::extents_of(piece).count());
  if (stored != type) unconverted_.resize(count * stored.bytes);
  std::byte* const numbers = stored == type ? results : unconverted_.data();
  // The library leaves memory as it is where a dataset has neither elements nor a fill value.
  if (may_have_holes_) std::fill_n(numbers, count * stored.bytes, std::byte{});
  const auto [in_memory, in_file] = select(piece, origin);
  checked(H5Dread(id_, reading_.in_memory, in_memory, in_file, H5P_DEFAULT, numbers));
  if (stored.kind == StoredType::Kind::boolean) normalize_booleans(numbers, count);
  if (stored != type) convert(stored, numbers, type, results, count);
}

void Dataset::write(const CellBox& piece, const void* elements, const Position<max_rank>& origin) const {
  const auto [in_memory, in_file] = select(piece, origin);
  checked(H5Dwrite(id_, Id(H5Dget_type(id_)), in_memory, in_file, H5P_DEFAULT, elements));
}

}  // namespace kiln::io::hdf5
