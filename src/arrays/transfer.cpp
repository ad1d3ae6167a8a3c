// Copies of arrays, by way of a dense copy where they are strided.
#include "kiln/arrays/transfer.hpp"

#include <algorithm>
#include <string>

#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

/// Contiguous elements in a buffer.
struct Dense {
  Buffer buffer;
  std::size_t offset = 0;
};

std::size_t bytes_of(const RawArray& array) {
  return static_cast<std::size_t>(array.count) * array.element_bytes;
}

const Queue& queue_for(const Transfer& transfer, const RawArray& array) {
  Submission submission(transfer.operation, transfer.queue);
  if (array.buffer) submission.use(array.buffer.device());
  return submission.queue();
}

void require_count(const Transfer& transfer, const RawArray& array, std::size_t count) {
  if (count == static_cast<std::size_t>(array.count)) return;
  refuse(transfer.operation, "the host memory has " + std::to_string(count) +
                                 " elements but the array, of shape " + describe(array.shape) + ", has " +
                                 std::to_string(array.count));
}

void repack(const Transfer& transfer, const Queue& queue, const RawArray& array, const Dense& dense,
            bool to_dense) {
  Repacking repacking{.strided = static_cast<unsigned char*>(array.buffer.data()) + array.offset,
                      .dense = static_cast<unsigned char*>(dense.buffer.data()) + dense.offset,
                      .count = array.count,
                      .element_bytes = static_cast<Index>(array.element_bytes),
                      .rank = static_cast<int>(array.shape.size()),
                      .to_dense = to_dense,
                      .extents = {},
                      .byte_strides = {}};
  for (int back = 0; back < repacking.rank; ++back) {
    repacking.extents[back] = Divisor(array.shape[repacking.rank - 1 - back]);
    repacking.byte_strides[back] = array.strides[repacking.rank - 1 - back] * repacking.element_bytes;
  }
  const KernelInfo& info = kernel_info(queue.device(), transfer.repacking, &repacking);
  const Index items = std::min(info.suggested_group_items, info.max_group_items);
  launch(queue, transfer.repacking, &repacking, flat_geometry(divide_up(array.count, items), items),
         transfer.operation);
}

/// The array itself if it is contiguous, and otherwise room for its elements.
Dense dense_place(const RawArray& array) {
  if (array.contiguous) return {array.buffer, array.offset};
  return {Buffer::allocate(array.buffer.device(), bytes_of(array))};
}

Dense gather(const Transfer& transfer, const Queue& queue, const RawArray& array) {
  Dense dense = dense_place(array);
  if (!array.contiguous) repack(transfer, queue, array, dense, true);
  return dense;
}

void scatter(const Transfer& transfer, const Queue& queue, const RawArray& array, const Dense& dense) {
  if (!array.contiguous) repack(transfer, queue, array, dense, false);
}

}  // namespace

void upload(const Transfer& transfer, const RawArray& to, const void* from, std::size_t count) {
  require_count(transfer, to, count);
  const Queue& queue = queue_for(transfer, to);
  if (count == 0) return;
  const Dense dense = dense_place(to);
  copy_to_device(queue, dense.buffer, dense.offset, from, bytes_of(to), transfer.completion);
  scatter(transfer, queue, to, dense);
}

void download(const Transfer& transfer, void* to, std::size_t count, const RawArray& from) {
  require_count(transfer, from, count);
  const Queue& queue = queue_for(transfer, from);
  if (count == 0) {
    if (transfer.completion == Completion::finished) queue.synchronize();
    return;
  }
  const Dense dense = gather(transfer, queue, from);
  copy_to_host(queue, to, dense.buffer, dense.offset, bytes_of(from), transfer.completion);
}

void copy_across(const Transfer& transfer, const RawArray& to, const RawArray& from) {
  if (!std::ranges::equal(to.shape, from.shape)) {
    refuse(transfer.operation,
           "the destination has shape " + describe(to.shape) + " but the source has " + describe(from.shape));
  }
  if (to.count == 0) return;
  const Queue& queue = transfer.queue != nullptr ? *transfer.queue : to.buffer.device().default_queue();
  const auto queue_of = [&](const RawArray& array) -> const Queue& {
    return array.buffer.device() == queue.device() ? queue : array.buffer.device().default_queue();
  };
  const Dense source = gather(transfer, queue_of(from), from);
  const Dense destination = dense_place(to);
  copy_bytes(queue, destination.buffer, destination.offset, source.buffer, source.offset, bytes_of(to));
  scatter(transfer, queue_of(to), to, destination);
}

}  // namespace kiln::detail
