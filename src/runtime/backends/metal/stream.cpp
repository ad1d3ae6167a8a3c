// Batches commands. Metal sees no dependency through a device address, so a fence chains the encoders.
#include "runtime/backends/metal/stream.hpp"

#include "runtime/support.hpp"

namespace kiln::runtime::metal {
namespace {

/// While the GPU is busy, a command buffer takes this many operations before it is committed.
constexpr int batch_operations = 32;

constexpr UInteger marker_bytes = 4;

constexpr UInteger usage_read_write = 3;
constexpr UInteger status_completed = 4;
constexpr UInteger status_error = 5;

Object required(Id owned, const char* what) {
  if (owned == nullptr) fail("Metal could not make ", what);
  return Object(owned);
}

Object kept(Id autoreleased, const char* what) { return required(send<"retain", Id>(autoreleased), what); }

std::string describe_failure(Id commands, const Kernel* last_kernel) {
  const Id error = send<"error", Id>(commands);
  return concat("queued work failed on a Metal device: ", describe_error(error), " (command buffer error ",
                send<"code", std::int64_t>(error),
                last_kernel != nullptr ? "; its last kernel was " + last_kernel->symbol : "", ")");
}

}  // namespace

Stream::Stream(Id device, const Heap& heap) : heap_(heap) {
  const Pool pool;
  queue_ = required(send<"newCommandQueue", Id>(device), "a command queue");
  fence_ = required(send<"newFence", Id>(device), "a fence");
  marker_ = required(send<"newBufferWithLength:options:", Id>(device, marker_bytes, Storage::gpu_only),
                     "a buffer for a queue");
  heap.attach_to(*queue_);
}

Stream::~Stream() {
  // Releasing an open encoder aborts the process.
  const Pool pool;
  end_encoder();
}

Id Stream::commands() {
  if (!open_.commands) open_.commands = kept(send<"commandBuffer", Id>(*queue_), "a command buffer");
  return *open_.commands;
}

Id Stream::encoder(Pass pass) {
  if (encoder_ && pass_ == pass) return *encoder_;
  end_encoder();
  encoder_ = kept(pass == Pass::compute ? send<"computeCommandEncoder", Id>(commands())
                                        : send<"blitCommandEncoder", Id>(commands()),
                  "a command encoder");
  pass_ = pass;
  if (fence_updated_) send<"waitForFence:">(*encoder_, *fence_);
  return *encoder_;
}

void Stream::prepare_for(const Kernel& kernel) {
  open_.last_kernel = &kernel;
  Heap::Buffers buffers = heap_.buffers_to_declare();
  if (buffers.get() == declared_to_encoder_) return;
  static_assert(sizeof(Object) == sizeof(Id));
  send<"useResources:count:usage:">(*encoder_, buffers->data(), UInteger{buffers->size()}, usage_read_write);
  declared_to_encoder_ = buffers.get();
  open_.declared.push_back(std::move(buffers));
}

void Stream::count_operation() {
  collect();
  if (++open_.operations >= batch_operations || committed_.empty()) commit();
}

void Stream::end_encoder() {
  if (!encoder_) return;
  send<"updateFence:">(*encoder_, *fence_);
  send<"endEncoding">(*encoder_);
  encoder_ = {};
  declared_to_encoder_ = nullptr;
  fence_updated_ = true;
}

void Stream::commit() {
  if (!open_.commands) return;
  end_encoder();
  heap_.commit(*open_.commands);
  open_.number = ++last_batch_;
  committed_.push_back(std::exchange(open_, {}));
}

void Stream::collect() {
  for (; !committed_.empty(); committed_.pop_front()) {
    const Batch& batch = committed_.front();
    const auto status = send<"status", UInteger>(*batch.commands);
    if (status != status_completed && status != status_error) return;
    if (status == status_error && !failure_) {
      failure_ = std::make_shared<const std::string>(describe_failure(*batch.commands, batch.last_kernel));
    }
  }
}

void Stream::await(std::unique_lock<std::mutex>& lock, UInteger batch) {
  for (collect(); !committed_.empty() && committed_.front().number <= batch; collect()) {
    const Object commands = committed_.front().commands;
    lock.unlock();
    send<"waitUntilCompleted">(*commands);
    lock.lock();
  }
}

Stream::Mark Stream::mark() {
  const Pool pool;
  const std::scoped_lock lock(mutex_);
  // Through the fence, a command buffer with an encoder ends after all earlier ones.
  if (!encoder_) {
    send<"fillBuffer:range:value:">(encoder(Pass::blit), *marker_, Range{0, marker_bytes}, std::uint8_t{0});
  }
  Mark mark{.batch = last_batch_ + 1, .commands = open_.commands};
  commit();
  return mark;
}

void Stream::follow(Stream& source, UInteger batch) {
  const Pool pool;
  // What is held back here can run meanwhile.
  flush();
  std::unique_lock source_lock(source.mutex_);
  source.await(source_lock, batch);
  const auto failure = source.failure_;
  source_lock.unlock();
  const std::scoped_lock lock(mutex_);
  if (failure && !failure_ && failure != inherited_) failure_ = inherited_ = failure;
}

UInteger Stream::flush(bool after_others) {
  const Pool pool;
  const std::scoped_lock lock(mutex_);
  if (after_others) commands();
  commit();
  return last_batch_;
}

bool Stream::finished(UInteger batch) {
  const Pool pool;
  const std::scoped_lock lock(mutex_);
  collect();
  return committed_.empty() || committed_.front().number > batch;
}

void Stream::finish(UInteger batch) {
  const Pool pool;
  std::unique_lock lock(mutex_);
  await(lock, batch);
  if (failure_) fail(*std::exchange(failure_, {}));
}

}  // namespace kiln::runtime::metal
