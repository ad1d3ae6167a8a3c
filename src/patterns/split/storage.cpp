// The memory of split arrays, and copies of whole arrays to and from the host of one process.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <string>

#include "algorithms/layout.hpp"
#include "kernel/describe.hpp"
#include "kiln/runtime/differentiation.hpp"
#include "kiln/runtime/mutex.hpp"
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

Buffer zero_cells(Device device, std::size_t bytes) {
  Buffer cells = Buffer::allocate(device, bytes);
  const std::byte zero{};
  fill_bytes(device.default_queue(), cells, 0, &zero, 1, bytes);
  return cells;
}

/// All split arrays, so that a gradient can tell their cells from other arrays.
struct Storages {
  Mutex mutex;
  std::vector<std::weak_ptr<SplitStorage>> all;
};

Storages& storages() {
  static auto* const list = new Storages;
  return *list;
}

std::shared_ptr<SplitStorage> listed(std::shared_ptr<SplitStorage> storage) {
  const std::scoped_lock lock(storages().mutex);
  auto& all = storages().all;
  if (all.size() == all.capacity()) std::erase_if(all, [](const auto& each) { return each.expired(); });
  all.push_back(storage);
  return storage;
}

/// `bytes` points to the size of each list.
template <class T>
void add_numbers(const void* bytes, const void* earlier, void* later) {
  for (std::size_t at = 0; at < *static_cast<const std::size_t*>(bytes); at += sizeof(T)) {
    std::byte* const to = static_cast<std::byte*>(later) + at;
    to_bytes(to, from_bytes<T>(static_cast<const std::byte*>(earlier) + at) + from_bytes<T>(to));
  }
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
    storage->parts.push_back(
        {zero_cells(part.device, count_bytes("SplitArray", extents, element.bytes)), {}, {}});
  }
  return listed(std::move(storage));
}

std::shared_ptr<SplitStorage> share_cells(const SplitStorage& storage) {
  auto shared = std::make_shared<SplitStorage>(SplitStorage{storage.split, storage.element, {}});
  for (const SplitStorage::Part& part : storage.parts) shared->parts.push_back({part.cells, {}, {}});
  return listed(std::move(shared));
}

void renew_cells(SplitStorage& storage, int part) {
  Buffer& cells = storage.parts[part].cells;
  cells = zero_cells(cells.device(), cells.bytes());
}

std::vector<std::shared_ptr<SplitStorage>> storages_holding(const Buffer& cells) {
  std::vector<std::shared_ptr<SplitStorage>> holders;
  const std::scoped_lock lock(storages().mutex);
  for (const auto& each : storages().all) {
    const auto storage = each.lock();
    if (storage && std::ranges::count(storage->parts, cells, &SplitStorage::Part::cells) != 0)
      holders.push_back(storage);
  }
  return holders;
}

std::shared_ptr<SplitState>& differentiated_split() {
  thread_local std::shared_ptr<SplitState> split;
  return split;
}

const Buffer& buffer_of(const SplitStorage& storage, int part) {
  if (storage.split->network && is_differentiating() && !differentiated_split())
    differentiated_split() = storage.split;
  return storage.parts[part].cells;
}

void add_across_processes(const char* operation, SplitState& split, const ElementType& number,
                          const Operand& array) {
  if (!split.network) return;
  const std::size_t bytes = bytes_of(array);
  split.agree_on(operation, std::to_string(bytes / number.bytes) + " " + describe(number));
  if (bytes == 0) return;
  const Queue& queue = array.buffer->device().default_queue();
  Bytes numbers(bytes);
  copy_to_host(queue, numbers.data(), *array.buffer, byte_offset_of(array), bytes);
  const Combiner adder{bytes, number.bytes == sizeof(float) ? &add_numbers<float> : &add_numbers<double>,
                       &bytes};
  split.communicate([&] { split.network->combine_all(numbers.data(), adder); });
  copy_to_device(queue, *array.buffer, byte_offset_of(array), numbers.data(), bytes);
}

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
