// Batches commands. Metal sees no dependency through a device address, so a fence chains the encoders.
#include "runtime/backends/metal/stream.hpp"

#include "runtime/support.hpp"

namespace kiln::runtime::metal {
namespace {

/// While the GPU is busy, a command buffer takes this many operations before it is committed.
constexpr int batch_operations = 32;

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
  event_ = required(send<"newSharedEvent", Id>(device), "an event");
  if (const Id set = heap.residency_set()) send<"addResidencySet:">(*queue_, set);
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
  send<"commit">(*open_.commands);
  open_.number = ++last_batch_;
  committed_.push_back(std::exchange(open_, {}));
}

void Stream::collect() {
  for (; !committed_.empty(); committed_.pop_front()) {
    const Batch& batch = committed_.front();
    const auto status = send<"status", UInteger>(*batch.commands);
    if (status != status_completed && status != status_error) return;
    if (status == status_error && failure_.empty()) {
      failure_ = describe_failure(*batch.commands, batch.last_kernel);
    }
  }
}

Stream::Mark Stream::mark() {
  const Pool pool;
  const std::scoped_lock lock(mutex_);
  // A signal follows the encoders of its own command buffer, and through their fence all earlier ones.
  if (!encoder_) encoder(Pass::compute);
  end_encoder();
  Mark mark{.batch = last_batch_ + 1, .commands = open_.commands, .event = event_};
  send<"encodeSignalEvent:value:">(*mark.commands, *event_, mark.batch);
  commit();
  return mark;
}

void Stream::wait(const Mark& mark) {
  const Pool pool;
  const std::scoped_lock lock(mutex_);
  end_encoder();
  send<"encodeWaitForEvent:value:">(commands(), *mark.event, mark.batch);
  // Likewise, a wait holds back only its own command buffer, and the fence passes that on.
  encoder(Pass::compute);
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
  for (collect(); !committed_.empty() && committed_.front().number <= batch; collect()) {
    const Object commands = committed_.front().commands;
    lock.unlock();
    send<"waitUntilCompleted">(*commands);
    lock.lock();
  }
  if (!failure_.empty()) fail(std::exchange(failure_, {}));
}

}  // namespace kiln::runtime::metal
