// Divides copies and fills between the blit engine and a kernel.
#include "runtime/backends/metal/transfer.hpp"

#include "runtime/support.hpp"

namespace kiln::runtime::metal {
namespace {

constexpr std::size_t word_bytes = 4;
/// Blits of more than 4 GiB fail silently.
constexpr std::size_t piece_bytes = std::size_t{2} << 30;
constexpr UInteger group_items = 256;

struct Request {
  std::uint64_t to, from, bytes;
  std::uint32_t word, copies;
};

/// Each item writes its part of one aligned word of the destination.
constexpr std::string_view transfer_source = R"(#include <metal_stdlib>
using namespace metal;

struct Request {
  ulong to, from, bytes;
  uint word, copies;
};

kernel void kiln_transfer(constant Request& request [[buffer(0)]], device uchar* to [[buffer(1)]],
                          const device uchar* from [[buffer(2)]], uint item [[thread_position_in_grid]]) {
  const ulong start = (request.to / 4 + item) * 4;
  const ulong end = request.to + request.bytes;
  if (request.copies == 0 && start >= request.to && start + 4 <= end) {
    *(device uint*)(to + start) = request.word;
    return;
  }
  for (uint i = 0; i < 4; ++i) {
    const ulong at = start + i;
    if (at >= request.to && at < end) {
      to[at] = request.copies != 0 ? from[at - request.to + request.from] : uchar(request.word >> (8 * i));
    }
  }
}
)";

template <class Transfer>
void in_pieces(std::size_t begin, std::size_t end, const Transfer& transfer) {
  for (; begin < end; begin += piece_bytes) transfer(begin, std::min(end - begin, piece_bytes));
}

/// Gives the whole words of the destination to `blit`, if it can take them, and all else to `kernel`.
template <class Blit, class Kernel>
void divide(Location to, std::size_t bytes, bool can_blit, const Blit& blit, const Kernel& kernel) {
  const std::size_t head = round_up(to.offset, word_bytes) - to.offset;
  if (!can_blit || bytes < head + word_bytes) return in_pieces(0, bytes, kernel);
  const std::size_t tail = bytes - (bytes - head) % word_bytes;
  in_pieces(head, tail, blit);
  in_pieces(0, head, kernel);
  in_pieces(tail, bytes, kernel);
}

}  // namespace

void Transfers::copy(Stream& stream, Location to, Location from, std::size_t bytes) {
  const auto blit = [&](UInteger offset, UInteger length) {
    stream.blit([&](Id encoder) {
      send<"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:">(
          encoder, from.buffer, from.offset + offset, to.buffer, to.offset + offset, length);
    });
  };
  divide(to, bytes, to.offset % word_bytes == from.offset % word_bytes, blit,
         [&](std::size_t offset, std::size_t length) {
           run_kernel(stream, to + offset, from + offset, length, 0);
         });
}

void Transfers::fill(Stream& stream, Location to, std::size_t bytes, std::uint32_t word) {
  const auto byte = static_cast<std::uint8_t>(word);
  const auto blit = [&](UInteger offset, UInteger length) {
    stream.blit([&](Id encoder) {
      send<"fillBuffer:range:value:">(encoder, to.buffer, Range{to.offset + offset, length}, byte);
    });
  };
  divide(to, bytes, word == byte * 0x01010101U, blit,
         [&](std::size_t offset, std::size_t length) { run_kernel(stream, to + offset, {}, length, word); });
}

void Transfers::run_kernel(Stream& stream, Location to, Location from, std::size_t bytes,
                           std::uint32_t word) {
  {
    const std::scoped_lock lock(mutex_);
    if (!pipeline_) pipeline_ = make_pipeline(gpu_, transfer_source, "kiln_transfer");
  }
  const bool copies = from.buffer != nullptr;
  const Request request{to.offset, from.offset, bytes, word, copies};
  const UInteger words = round_up(to.offset % word_bytes + bytes, word_bytes) / word_bytes;
  stream.compute(nullptr, [&](Id encoder) {
    send<"setComputePipelineState:">(encoder, *pipeline_);
    send<"setBytes:length:atIndex:">(encoder, &request, UInteger{sizeof request}, UInteger{0});
    send<"setBuffer:offset:atIndex:">(encoder, to.buffer, UInteger{0}, UInteger{1});
    send<"setBuffer:offset:atIndex:">(encoder, (copies ? from : to).buffer, UInteger{0}, UInteger{2});
    send<"dispatchThreadgroups:threadsPerThreadgroup:">(
        encoder, Size{round_up(words, group_items) / group_items, 1, 1}, Size{group_items, 1, 1});
  });
}

}  // namespace kiln::runtime::metal
