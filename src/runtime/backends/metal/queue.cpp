// Encodes launches, and stages copies between plain host memory and buffers.
#include "runtime/backends/metal/queue.hpp"

#include <atomic>
#include <cstring>

#include "kiln/detail/abi/source.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::metal {
namespace {

namespace source_abi = detail::source_abi;

/// `setBytes` is for less than this.
constexpr std::size_t inline_bytes_limit = 4096;
/// Copies through the host go in pieces of this size, and about two of them are under way at once.
constexpr std::size_t staging_bytes = std::size_t{32} << 20;

template <class Extent>
Size size_of(const Extent (&extents)[3]) {
  return {static_cast<UInteger>(extents[0]), static_cast<UInteger>(extents[1]),
          static_cast<UInteger>(extents[2])};
}

/// Shared memory that lives until the commands that use it have finished.
class Staging {
 public:
  /// Its bytes have the same places within their words as those at `partner`, so that a blit can move them.
  Staging(Id device, std::size_t bytes, UInteger partner = 0)
      : offset_(partner % 4),
        buffer_(send<"newBufferWithLength:options:", Id>(device, offset_ + bytes, Storage::shared)) {
    if (!buffer_) {
      throw OutOfMemory(
          concat("out of memory on a Metal device: cannot get ", Bytes{bytes}, " to pass data through"));
    }
  }

  Location location() const { return {*buffer_, offset_}; }
  std::byte* data() const { return send<"contents", std::byte*>(*buffer_) + offset_; }

 private:
  UInteger offset_;
  Object buffer_;
};

class Event final : public EventDriver {
 public:
  explicit Event(std::shared_ptr<Stream> stream) : stream_(std::move(stream)), mark_(stream_->mark()) {}

  void precede(Stream& follower) const { follower.follow(*stream_, mark_.batch); }
  bool done() override { return stream_->finished(mark_.batch); }
  void synchronize() override { stream_->finish(mark_.batch); }
  double seconds_since(EventDriver& start) override { return time() - static_cast<Event&>(start).time(); }

 private:
  double time() const {
    const Pool pool;
    return send<"GPUEndTime", double>(*mark_.commands);
  }

  std::shared_ptr<Stream> stream_;
  Stream::Mark mark_;
};

class Queue final : public QueueDriver {
 public:
  Queue(const Gpu& gpu, const Heap& heap, Transfers& transfers)
      : device_(*gpu.device),
        heap_(heap),
        transfers_(transfers),
        stream_(std::make_shared<Stream>(device_, heap)) {}

  void launch(const Launch& launch) override {
    const auto& kernel = static_cast<const Kernel&>(*launch.kernel);
    const Geometry& geometry = launch.geometry;
    stream_->compute(&kernel, [&](Id encoder) {
      send<"setComputePipelineState:">(encoder, *kernel.pipeline);
      bind_arguments(encoder, launch);
      if (kernel.takes_dynamic_local) {
        const UInteger bytes =
            round_up(std::max<std::size_t>(geometry.dynamic_local_bytes, 1), dynamic_local_unit);
        send<"setThreadgroupMemoryLength:atIndex:">(encoder, bytes, UInteger{0});
      }
      send<"dispatchThreadgroups:threadsPerThreadgroup:">(encoder, size_of(geometry.groups),
                                                          size_of(geometry.group_size));
      // The length outlasts the dispatch, and would count against the next kernel's own local memory.
      if (kernel.takes_dynamic_local) {
        send<"setThreadgroupMemoryLength:atIndex:">(encoder, UInteger{0}, UInteger{0});
      }
    });
  }

  void write(Place to, const void* from, std::size_t bytes) override {
    const Pool pool;
    const Location target = locate(to);
    if (const auto pinned = heap_.find_host(from, bytes))
      return transfers_.copy(*stream_, target, *pinned, bytes);
    for (std::size_t done = 0; done < bytes; done += staging_bytes) {
      const std::size_t piece = std::min(bytes - done, staging_bytes);
      const Staging staging(device_, piece, target.offset);
      std::memcpy(staging.data(), static_cast<const std::byte*>(from) + done, piece);
      transfers_.copy(*stream_, target + done, staging.location(), piece);
      limit_staging(piece);
    }
  }

  /// Plain host memory has its data when this returns, so a later `write` may read it at once.
  void read(void* to, Place from, std::size_t bytes) override {
    const Pool pool;
    const Location source = locate(from);
    if (const auto pinned = heap_.find_host(to, bytes))
      return transfers_.copy(*stream_, *pinned, source, bytes);
    if (const auto* shared = static_cast<const std::byte*>(from.memory->host)) {
      synchronize();
      std::memmove(to, shared + from.offset, bytes);
      return;
    }
    const Staging staging(device_, std::min(bytes, staging_bytes), source.offset);
    for (std::size_t done = 0; done < bytes; done += staging_bytes) {
      const std::size_t piece = std::min(bytes - done, staging_bytes);
      transfers_.copy(*stream_, staging.location(), source + done, piece);
      synchronize();
      std::memcpy(static_cast<std::byte*>(to) + done, staging.data(), piece);
    }
  }

  void copy(Place to, Place from, std::size_t bytes) override {
    const Pool pool;
    transfers_.copy(*stream_, locate(to), locate(from), bytes);
  }

  void fill(Place to, std::size_t bytes, std::uint32_t pattern, std::size_t width) override {
    const Pool pool;
    if (width == 1) pattern = (pattern & 0xff) * 0x0101;
    if (width <= 2) pattern = (pattern & 0xffff) * 0x00010001;
    transfers_.fill(*stream_, locate(to), bytes, pattern);
  }

  std::unique_ptr<EventDriver> record(bool /*timed*/) override { return std::make_unique<Event>(stream_); }
  void wait(EventDriver& event) override { static_cast<Event&>(event).precede(*stream_); }
  void synchronize() override { stream_->finish(stream_->flush(shared_)); }
  bool done() override { return stream_->finished(stream_->flush()); }

  void* native_handle() override {
    stream_->flush();
    shared_ = true;
    return stream_->queue();
  }

 private:
  void bind_arguments(Id encoder, const Launch& launch) {
    const std::uint32_t argument_bytes = launch.descriptor->argument_bytes;
    block_.assign(source_abi::block_bytes(argument_bytes), std::byte{0});
    std::memcpy(block_.data(), launch.arguments, argument_bytes);
    std::memcpy(&block_[source_abi::launch_state_offset(argument_bytes)], &launch.state, sizeof launch.state);
    if (block_.size() < inline_bytes_limit) {
      return send<"setBytes:length:atIndex:">(encoder, block_.data(), UInteger{block_.size()}, UInteger{0});
    }
    const Staging staging(device_, block_.size());
    std::memcpy(staging.data(), block_.data(), block_.size());
    send<"setBuffer:offset:atIndex:">(encoder, staging.location().buffer, UInteger{0}, UInteger{0});
  }

  /// Keeps the host from running so far ahead that staging takes up the memory.
  void limit_staging(std::size_t added_bytes) {
    staged_bytes_ += added_bytes;
    if (staged_bytes_ < staging_bytes) return;
    staged_bytes_ = 0;
    stream_->finish(std::exchange(staged_batch_, stream_->flush()));
  }

  Id device_;
  const Heap& heap_;
  Transfers& transfers_;
  std::shared_ptr<Stream> stream_;
  std::vector<std::byte> block_;
  std::size_t staged_bytes_ = 0;
  UInteger staged_batch_ = 0;
  std::atomic<bool> shared_ = false;
};

}  // namespace

std::unique_ptr<QueueDriver> make_queue(const Gpu& gpu, const Heap& heap, Transfers& transfers) {
  return std::make_unique<Queue>(gpu, heap, transfers);
}

}  // namespace kiln::runtime::metal
