// Checkpoints. A split array is one dataset of its whole shape, so the file does not show how it was cut. The
// first rank alone opens the file, which therefore needs neither a parallel libhdf5 nor a shared file system.
#include <algorithm>
#include <cstring>
#include <optional>

#include "io/hdf5/update.hpp"
#include "io/split_pieces.hpp"
#include "kernel/describe.hpp"
#include "kiln/io/hdf5.hpp"

namespace kiln {
namespace {

using namespace io;
using namespace io::hdf5;
using detail::FileEntry;
using Entries = std::vector<std::reference_wrapper<const FileEntry>>;

Entries entries_of(const auto& given) {
  Entries entries;
  for (const auto& each : given) entries.push_back(each.entry());
  return entries;
}

SplitPieces pieces_of(const char* operation, const FileEntry& entry) {
  return {{operation, nullptr, *entry.repacking}, *entry.cells};
}

std::string describe_entry(const char* operation, const FileEntry& entry) {
  const std::string start = quoted_text(entry.name) + ", " + name_of(entry.type);
  if (entry.cells)
    return start + " cells with shape " + detail::describe(pieces_of(operation, entry).shape());
  return start + " " + show_number(entry.type, entry.number.data());
}

/// Runs `work` once it is sure that all ranks are doing the same.
void on_checkpoint(const char* operation, const Path& path, const Entries& entries,
                   const std::function<void(const Ranks&)>& work) {
  const auto first =
      std::ranges::find_if(entries, [](const FileEntry& entry) { return entry.cells != nullptr; });
  if (first == entries.end()) {
    return on_file(operation, path,
                   [] { throw Error("no SplitArray is given; without one, use save_hdf5 and load_hdf5"); });
  }
  const Ranks ranks(*first->get().cells);
  ranks.agree(operation, std::to_string(entries.size()) + " names in " + quoted_text(path.native()));
  on_file(operation, path, [&] {
    for (const FileEntry& entry : entries) {
      ranks.agree(operation, describe_entry(operation, entry));
      if (!entry.cells) continue;
      ranks.on_each([&] {
        if (const Ranks own(*entry.cells); own.own() == ranks.own() && own.count() == ranks.count()) return;
        throw Error("the arrays " + quoted_text(first->get().name) + " and " + quoted_text(entry.name) +
                    " are split over different ranks; give each a file of its own");
      });
    }
    work(ranks);
  });
}

// The ghost cells beyond fixed edges hold boundary values, which no exchange would bring back. They are saved
// as two slabs for each axis. A slab has the corners that it shares with the slabs of later axes.

struct Side {
  int axis;
  bool is_high;
};

std::vector<Side> sides_of(std::span<const Index> shape) {
  std::vector<Side> sides;
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    sides.insert(sides.end(), {{axis, false}, {axis, true}});
  return sides;
}

std::string slab_name(const std::string& name, Side side) {
  return edges_group(name) + "/axis" + std::to_string(side.axis) + (side.is_high ? "_high" : "_low");
}

std::vector<Index> slab_shape(const SplitPieces& array, Side side) {
  const CellBox outer = array.with_fixed_edges();
  std::vector<Index> extents(array.shape().begin(), array.shape().end());
  extents[side.axis] = -outer.begin[side.axis];
  for (int axis = side.axis + 1; axis < std::ssize(extents); ++axis)
    extents[axis] = outer.end[axis] - outer.begin[axis];
  return extents;
}

/// A slab lies against its side of the array, and overhangs both ends of the other axes alike.
CellBox slab_box(std::span<const Index> shape, Side side, std::span<const Index> extents) {
  CellBox box = box_of(extents);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const Index against_side = side.is_high ? shape[axis] : -extents[axis];
    box.begin[axis] = axis == side.axis ? against_side : (shape[axis] - extents[axis]) / 2;
    box.end[axis] += box.begin[axis];
  }
  return box;
}

/// The datasets of a checkpoint, and for each the entry and the box of it that it takes.
struct Contents {
  std::vector<Plan> plans;
  std::vector<std::pair<const FileEntry*, CellBox>> origins;

  void add(Plan plan, const FileEntry& entry, const CellBox& box) {
    plans.push_back(std::move(plan));
    origins.emplace_back(&entry, box);
  }
};

Contents plan_checkpoint(const char* operation, const Entries& entries) {
  Contents contents;
  for (const FileEntry& entry : entries) {
    if (!entry.cells) {
      contents.add(plan_dataset(entry.name, entry.type, {}), entry, box_of({}));
      continue;
    }
    const SplitPieces array = pieces_of(operation, entry);
    contents.add(plan_dataset(entry.name, entry.type, array.shape()), entry, box_of(array.shape()));
    for (const Side side : sides_of(array.shape())) {
      const std::vector<Index> extents = slab_shape(array, side);
      if (extents[side.axis] == 0) continue;
      contents.add({slab_name(entry.name, side), entry.type, extents}, entry,
                   slab_box(array.shape(), side, extents));
    }
  }
  return contents;
}

/// What all ranks must know of a dataset that is loaded.
struct Region {
  std::size_t entry;
  CellBox box;
  Cutting cutting;
};

/// The first rank's side of loading. It checks all datasets before any array is changed.
class Reader {
 public:
  Reader(const char* operation, const Path& path, const Entries& entries) : file_(open_to_read(path)) {
    const bool has_slabs = is_checkpoint(file_);
    for (std::size_t k = 0; k < entries.size(); ++k) {
      const FileEntry& entry = entries[k];
      on_dataset(entry.name, [&] {
        if (!entry.cells) return read_number(entry);
        const std::span<const Index> shape = pieces_of(operation, entry).shape();
        add_region(k, entry.type, open_with_shape(entry, shape), box_of(shape));
        for (const Side side : sides_of(shape)) {
          if (!has_slabs || !has_link(file_, slab_name(entry.name, side))) continue;
          Dataset slab = open_dataset(file_, slab_name(entry.name, side));
          if (slab.shape().size() != shape.size()) throw Error("its ghost cells have another rank");
          const CellBox box = slab_box(shape, side, slab.shape());
          add_region(k, entry.type, std::move(slab), box);
        }
      });
    }
  }

  /// The bytes of the regions, and those of the numbers, one after another.
  std::string regions() const {
    return {reinterpret_cast<const char*>(regions_.data()), regions_.size() * sizeof(Region)};
  }
  const std::string& numbers() const { return numbers_; }
  Dataset& dataset(std::size_t region) { return datasets_[region]; }

 private:
  Dataset open_with_shape(const FileEntry& entry, std::span<const Index> shape) const {
    Dataset dataset = open_dataset(file_, entry.name);
    require_convertible(dataset.source().type, entry.type);
    if (std::ranges::equal(dataset.shape(), shape)) return dataset;
    throw Error(
        "it has shape " + detail::describe(dataset.shape()) +
        (shape.empty() ? ", so it is not one number" : ", but the array has " + detail::describe(shape)));
  }

  void read_number(const FileEntry& entry) {
    std::vector<std::byte> number(entry.type.bytes);
    open_with_shape(entry, {}).read(box_of({}), entry.type, number.data());
    numbers_.append(reinterpret_cast<const char*>(number.data()), number.size());
  }

  void add_region(std::size_t entry, StoredType type, Dataset dataset, const CellBox& box) {
    const Source source = dataset.source();
    require_convertible(source.type, type);
    regions_.push_back({entry, box, {std::max(source.type.bytes, type.bytes), source.block}});
    datasets_.push_back(std::move(dataset));
  }

  Session session_;
  Id file_;
  std::vector<Dataset> datasets_;
  std::vector<Region> regions_;
  std::string numbers_;
};

/// `numbers` has the bytes of each variable in turn.
void finish_loading(const Entries& entries, std::string_view numbers) {
  detail::GhostExchange exchange;
  for (const FileEntry& entry : entries) {
    if (entry.cells) {
      exchange.start(entry.cells, entry.packer);
    } else {
      numbers.remove_prefix(numbers.copy(static_cast<char*>(entry.variable), entry.type.bytes));
    }
  }
  exchange.finish();
}

}  // namespace

void save_checkpoint(const Path& path, const std::vector<CheckpointValue>& values) {
  constexpr const char* operation = "save_checkpoint";
  const Entries entries = entries_of(values);
  on_checkpoint(operation, path, entries, [&](const Ranks& ranks) {
    const Contents contents = plan_checkpoint(operation, entries);
    std::optional<Update> update;
    ranks.on_first([&] { update.emplace(path, contents.plans, Update::Kind::checkpoint); });
    for (std::size_t k = 0; k < contents.plans.size(); ++k) {
      const FileEntry& entry = *contents.origins[k].first;
      const CellBox& box = contents.origins[k].second;
      on_dataset(entry.name, [&] {
        std::optional<Dataset> dataset;
        ranks.on_first([&] {
          dataset.emplace(update->create(contents.plans[k]));
          if (!entry.cells) dataset->write(box, entry.number.data());
        });
        if (!entry.cells) return;
        pieces_of(operation, entry).save(box, [&](const CellBox& piece, const std::byte* elements) {
          dataset->write(piece, elements, box.begin);
        });
      });
    }
    ranks.on_first([&] { update->commit(); });
  });
}

void load_checkpoint(const Path& path, const std::vector<CheckpointTarget>& targets) {
  constexpr const char* operation = "load_checkpoint";
  const Entries entries = entries_of(targets);
  on_checkpoint(operation, path, entries, [&](const Ranks& ranks) {
    std::optional<Reader> reader;
    ranks.on_first([&] { reader.emplace(operation, path, entries); });
    const std::string regions = ranks.share(reader ? reader->regions() : "");
    for (std::size_t k = 0; k < regions.size() / sizeof(Region); ++k) {
      const auto region = detail::from_bytes<Region>(&regions[k * sizeof(Region)]);
      const FileEntry& entry = entries[region.entry];
      on_dataset(entry.name, [&] {
        pieces_of(operation, entry)
            .load(region.box, region.cutting, [&](const CellBox& piece, std::byte* elements) {
              reader->dataset(k).read(piece, entry.type, elements, region.box.begin);
            });
      });
    }
    finish_loading(entries, ranks.share(reader ? reader->numbers() : ""));
  });
}

}  // namespace kiln
