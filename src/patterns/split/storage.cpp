// The memory of split arrays, and copies of whole arrays to and from the host of one process.
#include <cstring>
#include <string>

#include "kernel/describe.hpp"
#include "patterns/split/agreement.hpp"
#include "patterns/split/state.hpp"

namespace kiln::detail {
namespace {

using Bytes = std::vector<std::byte>;

/// The cells of `box`, from row-major elements that cover `outer`.
Bytes cut_out(const SplitStorage& storage, const CellBox& box, const CellBox& outer, const void* from) {
  Bytes cells;
  cells.reserve(storage.bytes(count_cells(box)));
  for_each_row(box, outer, storage.split->decomposition.rank(), [&](Index offset, Index length) {
    const std::byte* row = static_cast<const std::byte*>(from) + storage.bytes(offset);
    cells.insert(cells.end(), row, row + storage.bytes(length));
  });
  return cells;
}

void paste(const SplitStorage& storage, const Bytes& cells, const CellBox& box, const CellBox& outer,
           void* to) {
  const std::byte* next = cells.data();
  for_each_row(box, outer, storage.split->decomposition.rank(), [&](Index offset, Index length) {
    std::memcpy(static_cast<std::byte*>(to) + storage.bytes(offset), next, storage.bytes(length));
    next += storage.bytes(length);
  });
}

Bytes download(const Buffer& buffer) {
  Bytes stored(buffer.bytes());
  copy_to_host(buffer.device().default_queue(), stored.data(), buffer, 0, stored.size());
  return stored;
}

/// Passes the cells of one part between the process that holds it and the root.
class Courier {
 public:
  /// Throws on every process if they disagree, or if one has an objection.
  Courier(const char* operation, const SplitStorage& storage, int root, std::string objection = {})
      : storage_(storage), split_(*storage.split), tag_(split_.next_tag(operation)) {
    const std::string named_root = "the root " + std::to_string(root);
    if (const int count = split_.network ? split_.network->process_count() : 1; root < 0 || root >= count) {
      objection = named_root + " is not a rank from 0 to " + std::to_string(count - 1);
    }
    split_.agree_on(operation, describe(storage.element) + " and " + named_root, objection);
  }

  void send(int to, const Bytes& cells) const {
    split_.network->send(to, tag_, cells.data(), cells.size());
    split_.network->wait(tag_);
  }

  Bytes receive(int from, int part) const {
    Bytes cells(storage_.bytes(count_cells(split_.decomposition.cells(part))));
    split_.network->receive(from, tag_, cells.data(), cells.size());
    split_.network->wait(tag_);
    return cells;
  }

  Bytes read(int part) const {
    const HeldPart& held = split_.parts[slot(part)];
    return cut_out(storage_, held.cells, held.stored, download(storage_.parts[slot(part)].cells).data());
  }

  void write(int part, const Bytes& cells) const {
    const HeldPart& held = split_.parts[slot(part)];
    const Buffer& buffer = storage_.parts[slot(part)].cells;
    Bytes stored = download(buffer);
    paste(storage_, cells, held.cells, held.stored, stored.data());
    copy_to_device(held.device.default_queue(), buffer, 0, stored.data(), stored.size());
  }

 private:
  int slot(int part) const { return part - split_.parts[0].number; }

  const SplitStorage& storage_;
  SplitState& split_;
  int tag_;
};

}  // namespace

std::shared_ptr<SplitStorage> make_split_storage(const std::shared_ptr<SplitState>& split,
                                                 const ElementType& element) {
  auto storage = std::make_shared<SplitStorage>(SplitStorage{split, element, {}});
  for (const HeldPart& part : split->parts) {
    Shape<max_rank> extents;
    for (int axis = 0; axis < max_rank; ++axis)
      extents[axis] = part.stored.end[axis] - part.stored.begin[axis];
    const Buffer cells = Buffer::allocate(part.device, count_bytes("SplitArray", extents, element.bytes));
    const std::byte zero{};
    fill_bytes(part.device.default_queue(), cells, 0, &zero, 1, cells.bytes());
    storage->parts.push_back({cells, {}, {}});
  }
  return storage;
}

const Buffer& buffer_of(const SplitStorage& storage, int part) { return storage.parts[part].cells; }

void gather_cells(const SplitStorage& storage, void* all, int root) {
  const SplitState& split = *storage.split;
  const Decomposition& whole = split.decomposition;
  const Courier courier("gather", storage, root);
  if (!is_process(split, root)) return courier.send(root, courier.read(split.parts[0].number));
  for (int part = 0; part < whole.part_count(); ++part) {
    const Bytes cells = split.holds(part) ? courier.read(part) : courier.receive(part, part);
    paste(storage, cells, whole.cells(part), whole.all_cells(), all);
  }
}

void scatter_cells(const SplitStorage& storage, const void* all, std::size_t count, int root) {
  const SplitState& split = *storage.split;
  const Decomposition& whole = split.decomposition;
  const bool is_root = is_process(split, root);
  std::string objection;
  if (is_root && static_cast<Index>(count) != count_cells(whole.all_cells())) {
    objection = std::to_string(count) + " values were given for the shape " + describe(whole.shape());
  }
  const Courier courier("scatter", storage, root, objection);
  const int own = split.parts[0].number;
  if (!is_root) return courier.write(own, courier.receive(root, own));
  for (int part = 0; part < whole.part_count(); ++part) {
    const Bytes cells = cut_out(storage, whole.cells(part), whole.all_cells(), all);
    if (split.holds(part)) {
      courier.write(part, cells);
    } else {
      courier.send(part, cells);
    }
  }
}

}  // namespace kiln::detail
