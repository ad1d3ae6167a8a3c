// Copies of arrays, by way of a dense copy where they are strided.
#include "kiln/arrays/transfer.hpp"

#include <algorithm>
#include <string>

#include "algorithms/layout.hpp"
#include "kernel/describe.hpp"
#include "runtime/memory/fresh_pages.hpp"

namespace kiln::detail {
namespace {

/// Row-major elements with no gaps: the array itself if it is so, and otherwise room for them.
class Dense {
 public:
  Dense(const Transfer& transfer, const Queue& queue, const Operand& array)
      : transfer_(transfer),
        queue_(queue),
        array_(array),
        dense_(is_contiguous(array) ? array : room_.allocate(queue.device(), array, array.shape)) {}

  const Buffer& buffer() const { return *dense_.buffer; }
  std::size_t offset() const { return byte_offset_of(dense_); }

  void gather() const { copy(dense_, array_); }
  void scatter() const { copy(array_, dense_); }

 private:
  void copy(const Operand& to, const Operand& from) const {
    if (room_) repack(transfer_.operation, queue_, transfer_.repacking, to, from);
  }

  const Transfer& transfer_;
  const Queue& queue_;
  const Operand& array_;
  StandIn room_;
  Operand dense_;
};

const Queue& queue_for(const Transfer& transfer, const Operand& array) {
  Submission submission(transfer.operation, transfer.queue);
  use_operands(submission, {&array, 1});
  return submission.queue();
}

void require_count(const Transfer& transfer, const Operand& array, std::size_t count) {
  if (count == static_cast<std::size_t>(count_of(array))) return;
  refuse(transfer.operation, "the host memory has " + std::to_string(count) +
                                 " elements but the array, of shape " + describe(array.shape) + ", has " +
                                 std::to_string(count_of(array)));
}

}  // namespace

void upload(const Transfer& transfer, const Operand& to, const void* from, std::size_t count) {
  require_count(transfer, to, count);
  check_writable(transfer.operation, to);
  const Queue& queue = queue_for(transfer, to);
  if (count == 0) return;
  const Dense dense(transfer, queue, to);
  copy_to_device(queue, dense.buffer(), dense.offset(), from, bytes_of(to), transfer.completion);
  dense.scatter();
}

void download(const Transfer& transfer, void* to, std::size_t count, const Operand& from) {
  require_count(transfer, from, count);
  const Queue& queue = queue_for(transfer, from);
  if (count == 0) {
    if (transfer.completion == Completion::finished) queue.synchronize();
    return;
  }
  const Dense dense(transfer, queue, from);
  dense.gather();
  copy_to_host(queue, to, dense.buffer(), dense.offset(), bytes_of(from), transfer.completion);
}

void prepare_host_memory(void* data, std::size_t bytes) { runtime::claim_pages(data, bytes); }

void copy_across(const Transfer& transfer, const Operand& to, const Operand& from) {
  if (!std::ranges::equal(to.shape, from.shape)) {
    refuse(transfer.operation,
           "the destination has shape " + describe(to.shape) + " but the source has " + describe(from.shape));
  }
  check_writable(transfer.operation, to);
  if (count_of(to) == 0) return;
  const Queue& queue = transfer.queue != nullptr ? *transfer.queue : to.buffer->device().default_queue();
  const auto queue_of = [&](const Operand& array) -> const Queue& {
    return array.buffer->device() == queue.device() ? queue : array.buffer->device().default_queue();
  };
  const Dense source(transfer, queue_of(from), from);
  const Dense destination(transfer, queue_of(to), to);
  source.gather();
  copy_bytes(queue, destination.buffer(), destination.offset(), source.buffer(), source.offset(),
             bytes_of(to));
  destination.scatter();
}

}  // namespace kiln::detail
